"""Bandstand: type a chart or drop in a MIDI file, and hear a band play it.

Importing this is quick. torch is imported by the first job that needs it, and the two models are registered with
the Auto classes as soon as transformers is imported, before or after this.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wrapt import register_post_import_hook

if TYPE_CHECKING:
    from bandstand.jobs.compose import compose as compose
    from bandstand.jobs.cover import cover as cover
    from bandstand.jobs.edit import arrange as arrange
    from bandstand.jobs.edit import extend as extend
    from bandstand.jobs.edit import retake as retake
    from bandstand.jobs.genres import GENRES as GENRES
    from bandstand.jobs.restyle import Restyle as Restyle
    from bandstand.jobs.running import Options as Options
    from bandstand.jobs.running import Progress as Progress
    from bandstand.jobs.running import Stop as Stop
    from bandstand.listening import analyze as analyze
    from bandstand.models import load_model as load_model
    from bandstand.models import warm_up as warm_up
    from bandstand.song import Song as Song
    from bandstand.transcription.transcribe import transcribe as transcribe
    from tokenizer.errors import BandstandError as BandstandError

_HOMES = {
    "bandstand.jobs.compose": ("compose",),
    "bandstand.jobs.cover": ("cover",),
    "bandstand.jobs.edit": ("arrange", "extend", "retake"),
    "bandstand.jobs.restyle": ("Restyle",),
    "bandstand.jobs.running": ("Options", "Progress", "Stop"),
    "bandstand.listening": ("analyze",),
    "bandstand.models": ("load_model", "warm_up"),
    "bandstand.prompts": ("compose_prompt", "cover_prompt"),
    "bandstand.song": ("Song",),
    "bandstand.training.dataset": ("WindowDataset", "collate"),
    "bandstand.transcription.transcribe": ("transcribe",),
    "tokenizer.errors": ("BandstandError",),
    "bandstand.jobs.genres": ("GENRES",),
    "tokenizer.formats": ("BandCondiNetTokenizer", "SymPACTokenizer"),
    "modeling": ("BandCondiNet", "BandCondiNetConfig", "SymPAC", "SymPACConfig"),
    "modeling.processors": ("BandCondiNetLogitsProcessor", "SymPACLogitsProcessor"),
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = list(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'bandstand' has no attribute {name!r}")
    return getattr(import_module(_HOME_OF[name]), name)


def __dir__() -> list[str]:
    return __all__


register_post_import_hook(lambda _: import_module("modeling"), "transformers")
