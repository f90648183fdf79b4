"""The densities that each track may have in each bar: the chart's wishes, and a few rules of arranging.

The rules only bound SymPAC's choice. Someone always holds the harmony, everyone plays in a chorus, a sung section has
a tune in at least every other bar and a breath in every fourth, and an outro ends on a sparse bar.
"""

from __future__ import annotations

from collections.abc import Sequence

from bandstand.jobs.genres import harmony_roles
from tokenizer.form import SectionForm

_SILENT, _PLAYING = (0,), (1, 2, 3, 4)
_LEVELS = {"low": (1, 2), "medium": (2, 3), "high": (3, 4), None: _PLAYING}
_STRINGS_LEVELS = {"low": (1,), "medium": (1, 2), "high": (1, 2, 3), None: _PLAYING}
_LAST_RESORTS = ("strings", "bass", "melody", "drums")  # for holding the harmony
_SUNG = ("verse", "chorus", "bridge", "inst")


def lineup(forms: Sequence[SectionForm], roles: Sequence[str], genre: str) -> list[list[tuple[int, ...]]]:
    """For each track, for each bar of `forms`, whose lengths are all known."""
    free = [form for form in forms if form.roles is None and form.label != "silence"]
    # Without a chorus, the whole band is heard in the longest section.
    fullest = None if any(form.label == "chorus" for form in free) else max(reversed(free), key=_bars, default=None)
    anchor = roles.index(min(roles, key=(*harmony_roles(genre), *_LAST_RESORTS).index))
    return [
        [
            _levels(role, form, into, track == anchor or form is fullest, number == len(forms) - 1)
            for number, form in enumerate(forms)
            for into in range(_bars(form))
        ]
        for track, role in enumerate(roles)
    ]


def _bars(form: SectionForm) -> int:
    return form.bars or 0


def _levels(role: str, form: SectionForm, into: int, is_needed: bool, is_last: bool) -> tuple[int, ...]:
    if form.label == "silence" if form.roles is None else role not in form.roles:
        return _SILENT
    is_needed |= form.roles is not None
    if is_last and form.label == "outro" and into == _bars(form) - 1 > 0:
        return (0, 1) if role == "melody" and not is_needed else (1,)
    if role == "melody":
        is_sung = is_needed or form.label in _SUNG
        if into % 4 == 3:
            return (0, 1, 2)
        return (2, 3, 4) if is_sung and into % 2 == 0 else (0, *_PLAYING)
    levels = (_STRINGS_LEVELS if role == "strings" else _LEVELS)[form.energy]
    is_rhythm_section = role in ("bass", "drums") and form.label in _SUNG and form.energy != "low"
    if form.energy is None and form.label == "verse":
        levels = levels[:-1]  # which leaves the chorus room to be bigger
    if is_rhythm_section and role == "drums":
        levels = tuple(level for level in levels if level > 1)
    must_play = is_needed or is_rhythm_section or form.label == "chorus" or form.energy == "high"
    return levels if must_play else (0, *levels)
