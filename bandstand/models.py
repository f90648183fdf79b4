"""Find and load the weights that a job asks for."""

from __future__ import annotations

import gc
from functools import lru_cache
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from tokenizer.errors import BandstandError
from tokenizer.typed import quoted

if TYPE_CHECKING:
    from modeling.checkpoint import MusicModel
    from modeling.engines import Engine

_NAMES = {"sympac": "SymPAC", "bandcondinet": "BandCondiNet"}
KINDS = tuple(_NAMES)
_LOADING = Lock()


def bundled(kind: str) -> Path:
    """The folder of the weights that come with Bandstand: "sympac" or "bandcondinet"."""
    return Path(__file__).parents[1] / "checkpoints" / kind


def load_model(kind: str, source: str | PathLike[str] | None = None) -> MusicModel:
    """The bundled weights, a folder, or `owner/name[/subfolder][@revision]` on the Hugging Face Hub."""
    from transformers import AutoModel
    from transformers.utils import logging

    import modeling  # noqa: F401 - registers the two models

    name, options = hub_address(str(source or bundled(kind)))
    showed_progress = logging.is_progress_bar_enabled()
    try:
        logging.disable_progress_bar()
        model = AutoModel.from_pretrained(name, trust_remote_code=False, use_safetensors=True, **options)
    except BandstandError:
        raise
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise BandstandError(
            f"No {_NAMES[kind]} model could be loaded from {quoted(name)}: {cause}", "model"
        ) from error
    finally:
        if showed_progress:
            logging.enable_progress_bar()
    return _checked(kind, model)


def hub_address(source: str) -> tuple[str, dict[str, Any]]:
    """The name and options for `from_pretrained`."""
    if Path(source).exists():
        return source, {}
    if source.startswith((".", "/", "~")) or Path(source).is_absolute():
        raise BandstandError(f"There is no model folder {quoted(source)}.", "model")
    path, _, revision = source.partition("@")
    parts = path.split("/")
    options = {"subfolder": "/".join(parts[2:]), "revision": revision}
    return "/".join(parts[:2]), {name: value for name, value in options.items() if value}


def engine_for(
    kind: str, model: str | PathLike[str] | MusicModel | Engine | None = None, device: str | None = None
) -> Any:
    """Weights given by name are loaded once for the life of the process, or until their folder changes.

    A loaded model may have been changed since the last job, so it is traced again. Its engine can be passed instead.
    """
    from modeling.engines import Engine

    if isinstance(model, Engine):
        _checked(kind, model.model)
        return model
    if model is not None and not isinstance(model, str | PathLike):
        return _engine(_checked(kind, model), device or str(model.device))
    source = str(model or bundled(kind))
    config = Path(source, "config.json")
    with _LOADING:
        return _named_engine(kind, source, device, config.stat().st_mtime_ns if config.is_file() else 0)


def warm_up(sympac: str | None = None, bandcondinet: str | None = None) -> None:
    """For a long-lived process: load both models now, so that the first job does not wait for them."""
    engine_for("sympac", sympac)
    engine_for("bandcondinet", bandcondinet)
    # torch and transformers bring so many objects that a full collection would stall a job for a fifth of a second.
    gc.freeze()


@lru_cache(maxsize=4)
def _named_engine(kind: str, source: str, device: str | None, changed_at: int) -> Any:
    return _engine(load_model(kind, source), device)


def _engine(model: MusicModel, device: str | None) -> Any:
    import torch

    from modeling.engines import engine_of

    try:
        model.to(device or ("cuda" if torch.cuda.is_available() else "cpu"))  # type: ignore[arg-type]
    except (RuntimeError, AssertionError) as error:
        raise BandstandError(f"{quoted(device)} is not a device that this machine has. Try cpu.", "device") from error
    return engine_of(model.eval())


def _checked(kind: str, model: Any) -> MusicModel:
    if getattr(getattr(model, "config", None), "model_type", None) != kind:
        raise BandstandError(f"This job needs a {_NAMES[kind]} model, and the one given is not.", "model")
    return model
