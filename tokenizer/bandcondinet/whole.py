"""A whole grid as BandCondiNet's sequences, and back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tokenizer import grid as g
from tokenizer.bandcondinet.features import CODES, expert_features
from tokenizer.bandcondinet.grammar import BandCondiNetGrammar, CellBrief, TrackBrief, TrackReader, hear
from tokenizer.grid import Cell, Grid, Part, PlanBar
from tokenizer.tokens import Vocabulary


def locked_brief(cell: Cell, role: int, bar: PlanBar) -> CellBrief:
    """A known cell with all its conditions."""
    features = expert_features(cell, role == g.DRUMS, bar.steps)
    return CellBrief(g.density(cell, role), features, cell, cell, (True,) * CODES)


def encode(grid: Grid, vocabulary: Vocabulary) -> list[list[int]]:
    return [BandCondiNetGrammar(vocabulary, grid.bars, _track(grid, part)).run_forced()[0] for part in grid.parts]


def decode(tracks: Sequence[Sequence[int]], reference: Grid, vocabulary: Vocabulary) -> Grid:
    parts = []
    for tokens, part in zip(tracks, reference.parts, strict=True):
        reader = TrackReader(vocabulary, reference.bars, _track(reference, part))
        for token in tokens:
            reader.advance(token)
        cells = [cell.notes if cell else () for cell in reader.cells]
        parts.append(replace(part, cells=(*cells, *[()] * (len(reference.bars) - len(cells)))))
    return replace(reference, parts=tuple(parts))


def _track(grid: Grid, part: Part) -> TrackBrief:
    cells = tuple(locked_brief(cell, part.role, bar) for cell, bar in zip(part.cells, grid.bars, strict=True))
    return TrackBrief(part.role, part.program, cells, hear(grid.bars, ()))
