"""How one cell is spelled in tokens, in both formats.

    cell  = Same | (New | Like) [Dynamic] onset+
    onset = Position ([Touch] Pitch)+  |  Position Drum+

`Same` repeats a source cell. `Like` names the source that the cell is a variation of, which the model is then
shown token by token. A Touch (duration and accent) holds until the next one. Pitches rise within an onset.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from tokenizer import grid
from tokenizer.grid import Cell, ChordRow
from tokenizer.tokens import ACCENTS, DRUM, DYNAMIC, LIKE, NEW, PITCH, POSITION, SAME, TOUCH, Vocabulary

# Among equally good sources the first of these wins: the other statement, then the commonest periods.
SOURCE_ORDER = (0, 1, 2, 4, 8, 3, 6, 5, 7)
_LEAST_LIKENESS = 0.6
_TOUCHES = {steps: TOUCH(len(ACCENTS) * index + 1) for index, steps in enumerate(grid.DURATIONS)}


@dataclass(frozen=True, eq=False)
class WrittenCell:
    """A finished cell, as a source for later ones."""

    notes: Cell
    tokens: Sequence[int]
    chords: ChordRow
    meter: int

    @cached_property
    def shape(self) -> tuple[int, int]:
        return shape(self.notes)

    def can_repeat(self, chords: ChordRow, meter: int, is_drum: bool) -> bool:
        return self.meter == meter and (is_drum or self.chords == chords)


def shape(cell: Cell) -> tuple[int, int]:
    """Bit sets of a cell's onsets and of its (onset, pitch) pairs."""
    onsets = pairs = 0
    for step, pitch, _, _ in cell:
        onsets |= 1 << step
        pairs |= 1 << (pitch * grid.MAX_STEPS + step)
    return onsets, pairs


def choose_source(
    cell: Cell, sources: Sequence[WrittenCell | None], chords: ChordRow, meter: int, is_drum: bool
) -> int:
    """The Same, Like or New token that opens a known cell."""
    found = [(index, source) for index in SOURCE_ORDER if (source := sources[index])]
    for index, source in found:
        if source.notes == cell and source.can_repeat(chords, meter, is_drum):
            return SAME(index)
    own = shape(cell)
    best, best_likeness = NEW(), _LEAST_LIKENESS
    for index, source in found:
        if (alike := likeness(own, source.shape)) > best_likeness:
            best, best_likeness = LIKE(index), alike
    return best


def likeness(one: tuple[int, int], other: tuple[int, int]) -> float:
    """From 0 to 2: the Jaccard overlap of two shapes' onsets, plus that of their notes."""
    return sum((a & b).bit_count() / (a | b).bit_count() for a, b in zip(one, other, strict=True))


def cell_tokens(cell: Cell, is_drum: bool, vocabulary: Vocabulary) -> list[int]:
    """The tokens that follow a cell's New or Like."""
    median = 0 if is_drum else sorted(note[3] for note in cell)[(len(cell) - 1) // 2]
    dynamic = min(max(median, grid.DYNAMICS[0]), grid.DYNAMICS[-1])
    tokens = [DYNAMIC(dynamic - grid.DYNAMICS[0])] if dynamic else []
    run: tuple[int, ...] = ()
    position = touch = -1
    for step, pitch, steps, level in cell:
        accent = (level - dynamic >= grid.ACCENT_LEVELS) - (dynamic - level >= grid.ACCENT_LEVELS)
        wanted = touch if is_drum else _TOUCHES[steps] + accent
        if step != position or wanted != touch:
            tokens += vocabulary.merge(run)
            run = ()
            if step != position:
                tokens.append(POSITION.start + step)
            if wanted != touch:
                tokens.append(wanted)
            position, touch = step, wanted
        if is_drum:
            run += (DRUM.start + len(ACCENTS) * (pitch - grid.DRUM_PITCHES[0]) + 1 + accent,)
        else:
            run += (PITCH.start + pitch,)
    return [*tokens, *vocabulary.merge(run)]


@lru_cache(maxsize=4096)
def chord_timeline(chords: ChordRow, steps: int, following: int) -> tuple[tuple[int, int, int], ...]:
    """For each step: its chord code, the next chord's, and the steps until that one."""
    changes = [*(chords or ((0, grid.SILENT_CHORD),)), (steps, following)]
    timeline = [
        (code, next_code, end - step)
        for (start, code), (end, next_code) in pairwise(changes)
        for step in range(start, end)
    ]
    return (*timeline, *timeline[-1:] * (grid.MAX_STEPS - len(timeline)))
