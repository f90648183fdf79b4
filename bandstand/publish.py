"""Upload the two models and the studio to the Hugging Face Hub, under the user's own name."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import requires, version
from pathlib import Path

from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalTokenNotFoundError
from huggingface_hub.utils import validate_repo_id

from bandstand.models import KINDS, bundled, load_model
from bandstand.transcription.extra import BASIC_PITCH
from tokenizer.errors import BandstandError

_ROOT = Path(__file__).parents[1]
_PACKAGES = ("bandstand", "modeling", "tokenizer")
_SOURCE_SUFFIXES = (".py", ".npz", ".json", ".js", ".css", ".html", ".mid")
# Named one by one, so that a training folder's optimizer state and songs stay at home.
_MODEL_FILES = ("config.json", "generation_config.json", "tokenizer.json", "model*.safetensors*", "README.md")
_CPU_TORCH = "--extra-index-url https://download.pytorch.org/whl/cpu\ntorch==2.13.0"
_APP = f"""import os
import subprocess
import sys
from importlib.util import find_spec
from tempfile import mkdtemp

from bandstand.ui import launch

if not find_spec("basic_pitch"):  # requirements.txt would bring TensorFlow with it
    folder = mkdtemp()
    subprocess.run([sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder, "{BASIC_PITCH}"])
    sys.path.append(folder)

os.environ.setdefault("BANDSTAND_MAX_CELLS", "3000")  # visitors wait their turn, so no job may be long
launch()
"""
_SPACE_CARD = """---
title: Bandstand
emoji: 🎷
sdk: gradio
sdk_version: {gradio}
python_version: "3.11"
app_file: app.py
license: mit
models:
{models}
---

Type a structure and chords, drop in a song or hum a tune, and hear a band play it.
"""
_OWN_MODEL_CARD = """---
library_name: transformers
tags: [music, midi, bandstand, {kind}]
---

A `{kind}` model trained with Bandstand, which must be installed to load it. Pass this repository's name as `--model`.
"""


@dataclass(frozen=True)
class Repository:
    name: str
    kind: str  # "model" or "space"
    files: Mapping[str, Path | bytes]

    @property
    def size(self) -> int:
        return sum(len(file) if isinstance(file, bytes) else file.stat().st_size for file in self.files.values())


def repositories(
    owner: str, name: str = "bandstand", models: Mapping[str, Path | None] | None = None
) -> list[Repository]:
    """Everything that `publish` uploads. `models` has folders to use instead of the bundled weights, by kind."""
    try:
        validate_repo_id(f"{owner}/{name}-{KINDS[1]}")
    except HFValidationError as error:
        raise BandstandError(
            f"{owner}/{name} is not a name that the Hub takes: use letters, digits and dashes."
        ) from error
    weights = [
        Repository(f"{owner}/{name}-{kind}", "model", _model_files(kind, (models or {}).get(kind) or bundled(kind)))
        for kind in KINDS
    ]
    listed = (line.removesuffix('; extra == "audio"') for line in requires("bandstand") or ())
    needs = [line for line in listed if "extra ==" not in line and not line.startswith("torch")]
    card = _SPACE_CARD.format(gradio=version("gradio"), models="\n".join(f"- {model.name}" for model in weights))
    files: dict[str, Path | bytes] = {
        "README.md": card.encode(),
        "app.py": _APP.encode(),
        "packages.txt": b"libfluidsynth3\nfluid-soundfont-gm\n",
        "requirements.txt": "\n".join([_CPU_TORCH, *needs, ""]).encode(),
    }
    sources = (path for package in _PACKAGES for path in sorted((_ROOT / package).rglob("*")))
    files |= {path.relative_to(_ROOT).as_posix(): path for path in sources if path.suffix in _SOURCE_SUFFIXES}
    for kind, model in zip(KINDS, weights, strict=True):
        files |= {f"checkpoints/{kind}/{path}": file for path, file in model.files.items()}
    return [*weights, Repository(f"{owner}/{name}", "space", files)]


def _model_files(kind: str, folder: Path) -> dict[str, Path | bytes]:
    if not folder.is_dir():
        raise BandstandError(f"There is no model folder {folder}.", "model")
    load_model(kind, folder)  # refuses a folder that would not load from the Hub either
    files = {path.name: path for pattern in _MODEL_FILES for path in sorted(folder.glob(pattern))}
    return {"README.md": _OWN_MODEL_CARD.format(kind=kind).encode(), **files}


def signed_in_user() -> str:
    try:
        return str(HfApi().whoami()["name"])
    except (LocalTokenNotFoundError, HfHubHTTPError) as error:
        raise BandstandError("Sign in to the Hugging Face Hub first, with `hf auth login`.") from error


def publish(repository: Repository, private: bool = False) -> str:
    """Upload in one commit, and return the repository's address. Weights from an earlier upload are replaced."""
    api, name, kind = HfApi(), repository.name, repository.kind
    try:
        sdk = "gradio" if kind == "space" else None
        address = api.create_repo(name, repo_type=kind, private=private, exist_ok=True, space_sdk=sdk)
        stale = [
            path
            for path in api.list_repo_files(name, repo_type=kind)
            if ".safetensors" in path and path not in repository.files
        ]
        operations: list[CommitOperation] = [
            *map(CommitOperationDelete, stale),
            *(CommitOperationAdd(*file) for file in repository.files.items()),
        ]
        api.create_commit(name, operations, commit_message=f"Publish Bandstand {version('bandstand')}", repo_type=kind)
    except HfHubHTTPError as error:
        raise BandstandError(f"The Hub refused {name}: {error.server_message or error.response.status_code}") from error
    return str(address)
