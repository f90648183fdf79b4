"""What both grammars share: a state machine driven by a script, and the script for one cell."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Protocol, TypeVar

import numpy as np

from tokenizer import grid
from tokenizer.cell_reader import CellReader
from tokenizer.cells import cell_tokens, choose_source
from tokenizer.grid import Cell
from tokenizer.theory import STEPS_PER_QUARTER
from tokenizer.tokens import DRUM, DYNAMIC, MAX_BARS_BACK, PITCH, POSITION, SAME, TOUCH, Vocabulary

MAX_VOICES = 8
MAX_CELL_NOTES = 128
# The steps of a quarter on which each of theory.FEELS plays.
FEEL_STEPS = (frozenset({0, 3, 6, 9}), frozenset({0, 4, 8}), frozenset({0, 2, 4, 6, 8, 10}))
_DYNAMICS = tuple(DYNAMIC(index) for index, level in enumerate(grid.DYNAMICS) if level)

Result = TypeVar("Result")
# A script yields a forced token, or the tokens to choose from, and is sent the one that was taken.
Script = Generator[int | Sequence[int], int, Result]


class Reader(Protocol):
    vocabulary: Vocabulary
    cell: CellReader | None

    def advance(self, token: int) -> None: ...

    def cues(self) -> list[int]: ...


@dataclass(frozen=True)
class CellRule:
    """What an open cell must keep to."""

    lowest: int = 0
    highest: int = 127
    steps: frozenset[int] = frozenset(range(STEPS_PER_QUARTER))  # within each quarter
    latest: int = grid.MAX_STEPS  # the last step of the bar on which a note may start
    voices: tuple[int, ...] = (1,) * grid.DENSITIES  # the fewest notes of the first onset, at each density
    kit: frozenset[int] = frozenset(grid.DRUM_PITCHES)  # the drums that may be hit
    repeats_within: int = MAX_BARS_BACK  # how many bars back a Same may reach
    varies_within: int = MAX_BARS_BACK  # and a Like
    unlike: Cell = ()  # the cell being replaced, which must not simply be copied back

    def accepts(self, cell: Cell) -> bool:
        return cell != self.unlike and all(
            self.lowest <= pitch <= self.highest and step % STEPS_PER_QUARTER in self.steps and step <= self.latest
            for step, pitch, _, _ in cell
        )


class Grammar:
    """The finite state machine: `allowed()` lists what may come next, and `advance()` takes one of them."""

    def __init__(self, reader: Reader, script: Script[None]) -> None:
        self.reader = reader
        self.is_done = False
        self._script = script
        self._next = next(script)

    @property
    def forced(self) -> int | None:
        """The next token, where there is no choice."""
        if self.is_done:
            return None
        if isinstance(self._next, int):
            return self._next
        return self._next[0] if len(self._next) == 1 else None

    def allowed(self) -> Sequence[int]:
        if self.is_done:
            return ()
        return (self._next,) if isinstance(self._next, int) else self._next

    def advance(self, token: int) -> None:
        if token != self._next and token not in self.allowed():
            raise ValueError(f"{self.reader.vocabulary.name(token)} breaks the grammar here")
        self.reader.advance(token)
        try:
            self._next = self._script.send(token)
        except StopIteration:
            self.is_done = True

    def run_forced(self, most: float = math.inf) -> tuple[list[int], list[list[int]]]:
        """Advance until there is a choice to make. Returns those tokens and their cues."""
        tokens: list[int] = []
        cues = []
        while (token := self.forced) is not None and len(tokens) < most:
            self.advance(token)
            tokens.append(token)
            cues.append(self.reader.cues())
        return tokens, cues

    def take(self, token: int) -> tuple[list[int], list[list[int]]]:
        """Make a choice, and run on to the next one. Returns the tokens from `token` on, and their cues."""
        self.advance(token)
        token_cues = self.reader.cues()
        forced, cues = self.run_forced()
        return [token, *forced], [token_cues, *cues]


def force(tokens: Iterable[int]) -> Script[None]:
    for token in tokens:  # noqa: UP028 - a list's iterator cannot be sent tokens
        yield token


def locked_cell(reader: CellReader, cell: Cell) -> Script[None]:
    """Spell out a known cell, up to and including the token that ends it."""
    is_drum = reader.role == grid.DRUMS
    opening = choose_source(cell, reader.sources, reader.chords, reader.meter, is_drum)
    yield opening
    if opening not in SAME.ids:
        yield from force(cell_tokens(cell, is_drum, reader.vocabulary))
    yield reader.end


def open_notes(reader: CellReader, rule: CellRule, density: int) -> Script[None]:
    """Let the model write at least one note, and then the token that ends the cell."""
    vocabulary = reader.vocabulary
    is_drum = reader.role == grid.DRUMS
    voices = 1 if reader.role in (grid.MELODY, grid.BASS) else MAX_VOICES
    positions = _positions(min(reader.steps, rule.latest + 1), rule.steps)

    def touches() -> tuple[int, ...]:
        return () if is_drum else _other_touches(reader.touch)

    def higher_notes() -> tuple[int, ...]:
        lowest = max(rule.lowest, reader.notes[-1][1] + 1 if reader.voices else 0)
        return _notes(vocabulary, lowest, rule.highest, voices - reader.voices, rule.kit if is_drum else None)

    dynamics = () if is_drum else _DYNAMICS
    token = yield dynamics + positions
    while token != reader.end:
        kind = vocabulary.kinds[token]
        if kind is DYNAMIC:
            token = yield positions
        elif kind is POSITION:
            token = yield touches() + (higher_notes() if is_drum or reader.touch >= 0 else ())
        elif kind is TOUCH:
            token = yield higher_notes()
        else:
            more = higher_notes()
            later = positions[bisect_right(positions, POSITION(reader.position)) :]
            has_room = len(reader.notes) < MAX_CELL_NOTES
            if more and len(reader.notes) < rule.voices[density]:
                token = yield touches() + more
            else:
                token = yield (touches() + more if more else ()) + (later if has_room else ()) + (reader.end,)


@lru_cache(maxsize=4096)
def _positions(bar_steps: int, steps: frozenset[int]) -> tuple[int, ...]:
    return tuple(POSITION(step) for step in range(bar_steps) if step % STEPS_PER_QUARTER in steps)


@cache
def _other_touches(held: int) -> tuple[int, ...]:
    return tuple(token for token in TOUCH.ids if token != TOUCH(held))


@lru_cache(maxsize=4096)
def _notes(vocabulary: Vocabulary, lowest: int, highest: int, most: int, kit: frozenset[int] | None) -> tuple[int, ...]:
    """The tokens of at most so many notes within a range: drums of the kit, or pitches if there is none."""
    fits = vocabulary.kind_starts == (PITCH if kit is None else DRUM).start
    fits &= (vocabulary.lowest >= lowest) & (vocabulary.highest <= highest) & (vocabulary.note_counts <= most)
    tokens = np.flatnonzero(fits).tolist()
    return tuple(token for token in tokens if kit is None or kit.issuperset(vocabulary.pitches[token]))
