"""The wheel, the Hub and the Space, each used from outside the checkout."""

import os
import re
import shutil
import site
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from gradio_client import Client
from huggingface_hub import ModelCard, SpaceCard
from stand_in_hub import USER, stand_in_hub

import bandstand
from bandstand.cli import main
from bandstand.models import KINDS, bundled
from bandstand.publish import repositories

ROOT = Path(__file__).parents[1]
CLEAN = ROOT / "tests/fixtures/midi-cases/clean.mid"


def isolated(code_folder):
    """Python with the libraries and `code_folder`. Without site, the checkout's editable install is not seen."""
    path = os.pathsep.join([str(code_folder), *site.getsitepackages()])
    return [sys.executable, "-S"], os.environ | {"PYTHONPATH": path, "HF_HUB_OFFLINE": "1"}


@contextmanager
def serving(command, environment, folder):
    with closing(socket.create_server(("127.0.0.1", 0))) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(command, env=environment | {"GRADIO_SERVER_PORT": str(port)}, cwd=folder) as server:
        try:
            for _ in range(600):
                assert server.poll() is None
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield Client(f"http://127.0.0.1:{port}", verbose=False)
        finally:
            server.kill()


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    with stand_in_hub() as (address, files):
        home = str(tmp_path_factory.mktemp("hf"))
        environment = os.environ | {
            "HF_ENDPOINT": address,
            "HF_HOME": home,
            "HF_HUB_CACHE": home,
            "HF_TOKEN": "hf_stand_in",
        }
        files["model", f"{USER}/bandstand-sympac"] = {"model-00001-of-00002.safetensors": b"an earlier upload"}
        subprocess.run([sys.executable, "-m", "bandstand", "publish"], env=environment, check=True)
        yield environment, files


def test_the_wheel_composes_and_covers_with_its_own_weights(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "runs", "data", "build", "tests", "*.egg-info"))
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation", "-w", tmp_path, source],
        check=True,
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "installed")
    shutil.rmtree(source)
    python, environment = isolated(tmp_path / "installed")
    code = (
        "import bandstand.cli as cli; assert 'installed' in cli.__file__\n"
        "assert not cli.main('compose --structure verse*2 -o a.mid --audio a.ogg'.split())\n"
        "assert not cli.main('cover a.mid -o b.mid'.split())"
    )
    subprocess.run([*python, "-c", code], env=environment, cwd=tmp_path, check=True)
    assert len(bandstand.analyze(tmp_path / "b.mid").bars) == 2
    shipped = {path.relative_to(tmp_path / "installed").as_posix() for path in (tmp_path / "installed").rglob("*")}
    assert {path for path, file in repositories(USER)[-1].files.items() if isinstance(file, Path)} <= shipped


def test_published_models_load_by_id_revision_and_subfolder(hub, tmp_path):
    environment, files = hub
    assert "model-00001-of-00002.safetensors" not in files["model", f"{USER}/bandstand-sympac"]
    files["model", f"{USER}/both"] = {
        f"{kind}/{path}": data for kind in KINDS for path, data in files["model", f"{USER}/bandstand-{kind}"].items()
    }
    code = f"""
import bandstand, bandstand.cli, transformers
for kind, tokenizer in [("sympac", bandstand.SymPACTokenizer), ("bandcondinet", bandstand.BandCondiNetTokenizer)]:
    nested = {{"subfolder": kind, "revision": "v1"}}
    for name, options in [(f"{USER}/bandstand-{{kind}}", {{}}), ("{USER}/both", nested)]:
        model = transformers.AutoModel.from_pretrained(name, **options)
        assert tokenizer.from_pretrained(name, **options).vocabulary.words == model.vocabulary.words
command = "compose --structure verse*2 --seed 1 -o a.mid --model "
assert bandstand.cli.main((command + "{USER}/both/sympac@v1").split()) == 0
assert bandstand.cli.main((command + "{USER}/both/sympac@v2").split()) == 1
"""
    subprocess.run([sys.executable, "-c", code], env=environment, cwd=tmp_path, check=True)
    assert (tmp_path / "a.mid").read_bytes() == bandstand.compose("verse*2", seed=1).to_bytes()


def test_the_published_space_runs_from_its_own_files(hub, tmp_path):
    files = hub[1]["space", f"{USER}/bandstand"]
    for path, data in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(data)
    card = SpaceCard(files["README.md"].decode()).data
    assert (card.sdk, card.python_version, card.app_file) == ("gradio", "3.11", "app.py")
    needed, listed = (
        re.findall(rb"(?m)^\w+", text) for text in ((ROOT / "requirements.txt").read_bytes(), files["requirements.txt"])
    )
    assert b"libfluidsynth" in files["packages.txt"] and {*needed, b"soxr", b"swift"} == set(listed)
    python, environment = isolated(tmp_path)
    with serving([*python, "app.py"], environment, tmp_path) as client:
        midi = client.predict(structure="verse 2", api_name="/compose")[0]
    assert len(bandstand.analyze(midi).bars) == 2


def test_a_dry_run_lists_the_files_and_leaves_out_a_training_folders_private_ones(tmp_path, capsys):
    shutil.copytree(bundled("sympac"), tmp_path, dirs_exist_ok=True)
    (tmp_path / "training-state.pt").write_bytes(b"")
    assert main(["publish", "--dry-run", "--owner", "us", "--sympac", str(tmp_path)]) == 0
    listed = capsys.readouterr().out
    assert "space us/bandstand:" in listed and "tokenizer.json" in listed and "training-state" not in listed


def test_the_bundled_weights_fit_their_limits_and_have_cards():
    sizes = [path.stat().st_size for kind in KINDS for path in bundled(kind).iterdir()]
    assert sum(sizes) <= 60e6 and max(sizes) < 16 << 20
    assert [ModelCard.load(bundled(kind) / "README.md").data.library_name for kind in KINDS] == ["transformers"] * 2
