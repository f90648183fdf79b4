"""A song: tracks of notes with their played timing, under a plan of bars and sections."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from tokenizer.theory import Chord, Key, Meter

NOTE = np.dtype([("tick", np.int64), ("ticks", np.int64), ("pitch", np.int16), ("velocity", np.int16)])
CONTROL = np.dtype([("tick", np.int64), ("number", np.int16), ("value", np.int16)])
BEND = np.dtype([("tick", np.int64), ("value", np.int16)])


@dataclass(frozen=True, eq=False)
class Track:
    """One instrument. Its arrays are sorted by tick and never changed in place."""

    name: str
    program: int
    is_drum: bool
    notes: np.ndarray  # NOTE
    role: str = "piano"
    controls: np.ndarray = field(default_factory=lambda: np.empty(0, CONTROL))
    bends: np.ndarray = field(default_factory=lambda: np.empty(0, BEND))
    lyrics: tuple[tuple[int, str], ...] = ()
    doubles: int | None = None  # the index of the track that this one doubles or echoes

    @property
    def is_effect(self) -> bool:
        """Timpani, agogo, wood blocks, toms, gunshots and the like, whose pitches make no line."""
        return not self.is_drum and (self.program in (47, 113) or self.program >= 115)


@dataclass(frozen=True)
class Bar:
    """One bar of the plan. `chords` has one chord for each of the meter's beats."""

    tick: int
    ticks: int
    meter: Meter
    bpm: float  # quarters a minute at the bar line
    chords: tuple[Chord, ...]
    key: Key = Key()
    feel: str = "straight"


@dataclass(frozen=True)
class Section:
    """A run of bars. Sections with the same `letter` (0 for the first heard, and so on) repeat each other."""

    name: str  # as shown: "Pre-chorus", "Verse 2"
    label: str  # one of theory.SECTIONS
    letter: int
    bars: int


@dataclass(frozen=True, eq=False)
class Song:
    """Bars run from tick 0 without gaps and hold every onset; sections cover the bars exactly."""

    ticks_per_quarter: int
    tracks: tuple[Track, ...]
    bars: tuple[Bar, ...]
    sections: tuple[Section, ...]
    tempos: tuple[tuple[int, int], ...]  # (tick, microseconds a quarter), the first at tick 0
    markers: tuple[tuple[int, str], ...] = ()  # the file's own
    genre: str = "unknown"
    has_plan: bool = False  # roles, keys, chords and sections are known, by analysis or by composition
    on_grid: bool = True  # False where the playing ignores the bar lines
    notices: tuple[str, ...] = ()  # what the user should be told: anything dropped, changed or doubtful
    settings: Mapping[str, Any] = field(default_factory=dict)  # the job and arguments that made it, as JSON values

    @cached_property
    def bar_ticks(self) -> np.ndarray:
        """Every bar line, the closing one included."""
        return np.array([*(bar.tick for bar in self.bars), self.bars[-1].tick + self.bars[-1].ticks])

    def section_spans(self) -> Iterator[tuple[Section, range]]:
        """Each section with the indices of its bars."""
        start = 0
        for section in self.sections:
            yield section, range(start, start + section.bars)
            start += section.bars

    def with_chords(self, asked: Mapping[int, Sequence[Chord | None]]) -> Self:
        """`asked` has a chord for each beat of some bars. Beats left open keep the chords that they have."""
        bars = list(self.bars)
        for bar, beats in asked.items():
            chords = tuple(new or old for new, old in zip(beats, bars[bar].chords, strict=True))
            bars[bar] = replace(bars[bar], chords=chords)
        return replace(self, bars=tuple(bars))

    def seconds(self, ticks: np.ndarray) -> np.ndarray:
        """The clock time of `ticks` under the tempo map."""
        starts, microseconds = np.array(self.tempos, np.int64).T
        per_tick = microseconds / 1e6 / self.ticks_per_quarter
        elapsed = np.concatenate([[0.0], np.cumsum(np.diff(starts) * per_tick[:-1])])
        index = np.searchsorted(starts, ticks, side="right") - 1
        return elapsed[index] + (ticks - starts[index]) * per_tick[index]
