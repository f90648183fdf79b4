"""What a cover is told about its reference at each closeness, and which of its cells repeat which."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from random import Random

from tokenizer import grid
from tokenizer import tokens as t
from tokenizer.bandcondinet.features import SPANS, ExpertFeatures
from tokenizer.bandcondinet.grammar import CellBrief
from tokenizer.cells import WrittenCell, choose_source, likeness, shape
from tokenizer.grid import Part, PlanBar

_RETURNING_LIKENESS = 1.3  # of 2: a bar of a returning section that is this close to its first statement repeats it


def at_closeness(cell: CellBrief, role: int, closeness: float, rng: Random) -> CellBrief:
    """At 0, a cell knows its chords and rough density. The expert features come first, then the rhythm codes (the
    groove of bass and drums soonest), and then the pitch codes, which only drums get below one half.
    """
    has_features = rng.random() < 4 * closeness
    has_rhythm = rng.random() < (2 * closeness if role in (grid.BASS, grid.DRUMS) else closeness**2)
    has_pitch = rng.random() < (closeness if role == grid.DRUMS else 2 * closeness - 1) and has_rhythm
    features = cell.features if has_features else ExpertFeatures()
    return replace(cell, features=features, codes_given=(has_rhythm, has_pitch) * SPANS)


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
