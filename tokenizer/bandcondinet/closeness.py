"""What a cover is told about its reference at each closeness, and which of its cells repeat which."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import chain
from random import Random

from tokenizer import grid
from tokenizer import tokens as t
from tokenizer.bandcondinet.features import SPANS, ExpertFeatures, span_steps
from tokenizer.bandcondinet.grammar import CellBrief
from tokenizer.cells import WrittenCell, choose_source, likeness, shape
from tokenizer.grid import Part, PlanBar

_RETURNING_LIKENESS = 1.3  # of 2: a bar of a returning section that is this close to its first statement repeats it
_HELD_STEPS, _HELD_ALONE_STEPS = 9, 5  # a note this long is held; the second is for a quarter's only onset
# The closeness at which each condition is first given to some sections, and that at which all have it.
_LEVELS = (0, 0.25)  # register and loudness
_GROOVE_TEXTURE, _TEXTURE = (0, 0.25), (0.5, 0.7)  # the number and length of notes: for bass and drums, and the rest
_GROOVE_RHYTHM, _RHYTHM = (0, 0.5), (0.55, 0.9)
_DRUM_SOUNDS, _PITCHES = (0, 1), (0.7, 1)


def at_closeness(cell: CellBrief, role: int, bar: PlanBar, closeness: float, rng: Random) -> CellBrief:
    """At 0, a cell knows its chords and rough density. At 1 it lacks only the pitches of quick figures.

    With those too, a cover would be its reference note for note.
    """

    def is_given(ramp: tuple[float, float]) -> bool:
        return rng.uniform(*ramp) < closeness

    is_groove, is_drum = role in (grid.BASS, grid.DRUMS), role == grid.DRUMS
    levels = ExpertFeatures(mean_pitch=cell.features.mean_pitch, mean_velocity=cell.features.mean_velocity)
    features = levels if is_given(_LEVELS) else ExpertFeatures()
    features = cell.features if is_given(_GROOVE_TEXTURE if is_groove else _TEXTURE) else features
    has_rhythm = is_given(_GROOVE_RHYTHM if is_groove else _RHYTHM)
    has_pitch = is_given(_DRUM_SOUNDS if is_drum else _PITCHES) and has_rhythm
    quarters = ([note for note in cell.reference if note[0] // span_steps(bar.steps) == span] for span in range(SPANS))
    given = ((has_rhythm, has_pitch and (is_drum or not _is_quick(notes))) for notes in quarters)
    return replace(cell, features=features, codes_given=tuple(chain.from_iterable(given)))


def _is_quick(notes: Sequence[grid.Note]) -> bool:
    held = _HELD_STEPS if len({note[0] for note in notes}) > 1 else _HELD_ALONE_STEPS
    return bool(notes) and all(note[2] < held for note in notes)


def openings(part: Part, bars: Sequence[PlanBar]) -> list[int]:
    """The New or Like that each of the reference's cells has, so that a cover varies what the reference varies."""
    tokens: list[int] = []
    recent: list[WrittenCell | None] = [None] * t.MAX_BARS_BACK
    for cell, bar in zip(part.cells, bars, strict=True):
        token = (
            choose_source(cell, [None, *recent], bar.chords, bar.settings.meter, part.role == grid.DRUMS)
            if cell
            else t.NEW()
        )
        tokens.append(t.LIKE(token - t.SAME.start) if token in t.SAME.ids else token)
        recent = [WrittenCell(cell, (), bar.chords, bar.settings.meter) if cell else None, *recent[:-1]]
    return tokens


def repeats(part: Part, bars: Sequence[PlanBar], styles: Sequence[Hashable], closeness: float) -> dict[int, int]:
    """For each cell that repeats an earlier one under the same chords and style, that earlier bar."""
    copies: dict[int, int] = {}
    by_notes: dict[Hashable, int] = {}
    by_place: dict[Hashable, int] = {}
    for number, (cell, bar, style) in enumerate(zip(part.cells, bars, styles, strict=True)):
        if not cell:
            continue
        setting = style, bar.settings.meter, () if part.role == grid.DRUMS else bar.chords
        # Below full closeness, the same notes played a little differently are the same cell.
        first = by_notes.setdefault((setting, cell if closeness == 1 else shape(cell)), number)
        statement = by_place.setdefault((setting, bar.place.letter, bar.place.into), number)
        if (
            first == number
            and closeness < 1
            and likeness(shape(cell), shape(part.cells[statement])) >= _RETURNING_LIKENESS
        ):
            first = statement
        if first != number:
            copies[number] = copies.get(first, first)
    return copies
