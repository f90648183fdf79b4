"""A song's notes as one table, rounded to twelve steps a quarter, and the rolls made from it.

The models' own quantiser is not used here, so that its faults show in the figures.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tokenizer.analysis.timing import beat_grid
from tokenizer.song import Song
from tokenizer.theory import ROLES, STEPS_PER_QUARTER

SIXTEENTH = STEPS_PER_QUARTER // 4
BAR_STEPS = 4 * STEPS_PER_QUARTER
# `time` counts steps from the song's start and `step` from the bar line; `steps` is the duration.
_ROW = np.dtype([(name, np.int64) for name in ("track", "role", "bar", "step", "time", "steps", "pitch", "velocity")])
_DRUMS = ROLES.index("drums")
_CLASHING_SEMITONES = (1, 13)


@dataclass(frozen=True, eq=False)
class Notes:
    """`notes["pitch"]` is a column. Rows are in order of time, then of pitch."""

    rows: np.ndarray
    bar_lines: np.ndarray  # in steps, the closing one included
    beat_lines: np.ndarray

    @classmethod
    def of(cls, song: Song) -> Notes:
        def in_steps(ticks: np.ndarray) -> np.ndarray:
            return np.rint(ticks * STEPS_PER_QUARTER / song.ticks_per_quarter).astype(np.int64)

        lines, tables = in_steps(song.bar_ticks), [np.empty(0, _ROW)]
        for index, track in enumerate(song.tracks):
            rows = np.empty(len(track.notes), _ROW)
            rows["track"], rows["role"] = index, _DRUMS if track.is_drum else ROLES.index(track.role)
            rows["time"] = in_steps(track.notes["tick"])
            rows["steps"] = np.maximum(in_steps(track.notes["tick"] + track.notes["ticks"]) - rows["time"], 1)
            rows["pitch"], rows["velocity"] = track.notes["pitch"], track.notes["velocity"]
            tables.append(rows[rows["time"] < lines[-1]])
        rows = np.concatenate(tables)
        rows["bar"] = np.searchsorted(lines, rows["time"], "right") - 1
        rows["step"] = rows["time"] - lines[rows["bar"]]
        return cls(rows[np.lexsort((rows["pitch"], rows["time"]))], lines, in_steps(beat_grid(song)[0]))

    def __getitem__(self, column: str) -> np.ndarray:
        return self.rows[column]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def bars(self) -> int:
        return len(self.bar_lines) - 1

    @property
    def pitched(self) -> Notes:
        return self.where(self["role"] != _DRUMS)

    @property
    def melody(self) -> Notes:
        """The highest melody note at each onset."""
        notes = self.played_by("melody")
        return notes.where(np.diff(notes["time"], append=-1) != 0)

    def where(self, is_kept: Any) -> Notes:
        return replace(self, rows=self.rows[is_kept])

    def played_by(self, role: str) -> Notes:
        return self.where(self["role"] == ROLES.index(role))

    def within(self, bars: Sequence[int]) -> Notes:
        return self.where(np.isin(self["bar"], bars))

    def by_bar(self, column: str) -> list[np.ndarray]:
        return np.split(self[column], np.searchsorted(self["bar"], np.arange(1, self.bars)))

    def roll(self) -> np.ndarray:
        """How many pitched notes sound: (steps, 128)."""
        notes, end = self.pitched, self.bar_lines[-1]
        changes = np.zeros((end + 1, 128), np.int32)
        np.add.at(changes, (notes["time"], notes["pitch"]), 1)
        np.add.at(changes, (np.minimum(notes["time"] + notes["steps"], end), notes["pitch"]), -1)
        return changes[:-1].cumsum(0, dtype=np.int32)

    def mean_roll(self, lines: np.ndarray) -> np.ndarray:
        """The roll averaged between bar lines or beat lines: (spans, 128)."""
        totals = np.pad(self.roll().cumsum(0, dtype=np.int32), ((1, 0), (0, 0)))
        return np.diff(totals[lines], axis=0) / np.maximum(np.diff(lines), 1)[:, None]

    def chroma(self, lines: np.ndarray) -> np.ndarray:
        """How much each pitch class sounds: (spans, 12)."""
        return self.mean_roll(lines) @ np.eye(12)[np.arange(128) % 12]


def clashes(notes: Notes, others: Notes | None = None) -> tuple[int, int]:
    """The steps at which `notes` clash with `others`, or else with each other, and the steps at which both sound."""
    own = notes.roll() > 0
    other = own if others is None else others.roll() > 0
    is_clash = np.zeros(len(own), bool)
    for gap in _CLASHING_SEMITONES:
        is_clash |= (own[:, gap:] & other[:, :-gap] | own[:, :-gap] & other[:, gap:]).any(1)
    return int(is_clash.sum()), int((own.any(1) & other.any(1)).sum())


def is_copied(notes: Notes, source: Notes, later_steps: int = 0) -> np.ndarray:
    """For each note, whether its track in `source`, moved `later_steps` on, has its pitch class within a 16th."""

    def keys(table: Notes) -> np.ndarray:
        return (table["track"] * 12 + table["pitch"] % 12 << 32) + table["time"]

    near = keys(source)[:, None] + later_steps + np.arange(-SIXTEENTH, SIXTEENTH + 1)
    return np.isin(keys(notes), near)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each row at length 1, so that products are cosines. A row of zeros stays so."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
