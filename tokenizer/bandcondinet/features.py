"""The paper's expert features of a cell (section 3.1.1), and the two views of it that the VQ-VAE encodes."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tokenizer import grid
from tokenizer.grid import Cell, PlanBar

# Each feature's bins. In all of them 0 stands for a feature that is withheld or that the cell does not have.
FEATURE_BINS = {
    "note_density": 66,
    "mean_pitch": 34,
    "mean_duration": 30,
    "mean_velocity": 34,
    "drum_density": 50,
    "drum_types": 32,
}
DURATION_BINS = (*range(1, 13), 15, 16, 18, 20, 21, 24, 30, 36, 42, *range(48, 133, 12))
BINS_PER_NOTE_A_STEP = 64 / 2.5
CHORD_SLOTS = 4  # the seventh feature: the chord at each quarter of the bar
_LEVEL_ZERO_VELOCITY = 80

SPANS = 4  # the VQ-VAE gives each quarter of a cell a rhythm code and a pitch code
CODES = 2 * SPANS
_SPAN_STEPS = grid.MAX_STEPS // SPANS
RHYTHM_WIDTH = 4 * _SPAN_STEPS + 1
PITCH_WIDTH = 12 + 3 + 12
_KIT = ((36,), (38, 39), (37,), (42, 44), (46,), (41, 43, 45), (47, 48, 50), (49, 52, 55), (51, 53), (54, 56), (69, 70))
_DRUM_FAMILY = np.array([next((n for n, family in enumerate(_KIT) if pitch in family), 11) for pitch in range(128)])


class ExpertFeatures(NamedTuple):
    note_density: int = 0
    mean_pitch: int = 0
    mean_duration: int = 0
    mean_velocity: int = 0
    drum_density: int = 0
    drum_types: int = 0

    def note_count(self, steps: int) -> int | None:
        """About how many notes a bar of `steps` with these features has."""
        if self.drum_density:
            return self.drum_density - 1
        return round((self.note_density - 1) * steps / BINS_PER_NOTE_A_STEP) if self.note_density else None

    @property
    def pitch(self) -> int | None:
        return min(4 * (self.mean_pitch - 1), 127) if self.mean_pitch else None


def expert_features(cell: Cell, is_drum: bool, steps: int) -> ExpertFeatures:
    if not cell:
        return ExpertFeatures()
    if is_drum:
        return ExpertFeatures(drum_density=1 + min(len(cell), 48), drum_types=min(len({n[1] for n in cell}), 31))
    _, pitch, duration, level = (sum(column) / len(cell) for column in zip(*cell, strict=True))
    return ExpertFeatures(
        1 + min(round(len(cell) / steps * BINS_PER_NOTE_A_STEP), 64),
        1 + round(pitch / 4),
        1 + min(bisect_left(DURATION_BINS, duration - 0.5), len(DURATION_BINS) - 1),
        1 + round((_LEVEL_ZERO_VELOCITY + level * grid.VELOCITY_PER_LEVEL) / 4),
    )


def chord_feature(bar: PlanBar) -> list[int]:
    span = span_steps(bar.steps)
    return [grid.chord_at(bar.chords, span * slot) % grid.CHORDS for slot in range(CHORD_SLOTS)]


def span_steps(steps: int) -> int:
    return 12 if steps <= 12 * SPANS else _SPAN_STEPS


def views(cells: Sequence[tuple[Cell, PlanBar, bool]]) -> np.ndarray:
    """Each (cell, bar, is_drum)'s rhythm and pitch content: (cells, SPANS, RHYTHM_WIDTH + PITCH_WIDTH).

    Pitch classes count from the chord's root, so that a code names a figure and still fits when the chord is changed.
    """
    rows = [
        (number, is_drum, span_steps(bar.steps), grid.chord_at(bar.chords, note[0]) % grid.CHORDS % 12, *note)
        for number, (cell, bar, is_drum) in enumerate(cells)
        for note in cell
    ]
    number, is_drum, span_length, root, step, pitch, steps, level = np.array(rows, np.int64).reshape(-1, 8).T
    span, offset = np.divmod(step, span_length)
    counts = np.maximum(np.bincount(number, minlength=len(cells)), 1)

    def from_mean(values: np.ndarray) -> np.ndarray:
        return values - (np.bincount(number, values, len(cells)) / counts)[number]

    def total(column: np.ndarray, width: int, values: np.ndarray) -> np.ndarray:
        index = (number * SPANS + span) * width + column
        return np.bincount(index, values, len(cells) * SPANS * width).reshape(len(cells), SPANS, width)

    ones, family = np.ones(len(number)), _DRUM_FAMILY[pitch]
    voices = total(offset, _SPAN_STEPS, ones)
    weight = total(offset, _SPAN_STEPS, np.where(is_drum, family == 0, 0.3))
    length = total(offset, _SPAN_STEPS, np.where(is_drum, family == 1, np.log2(steps) / 4))
    drums = np.array([flag for _, _, flag in cells], bool).reshape(-1, 1, 1)
    third = 3 * offset // span_length
    parts = [
        1.5 * (voices > 0),
        np.where(drums, weight, np.sqrt(np.maximum(weight - 0.3, 0))),
        np.where(drums, length, length / np.maximum(voices, 1)),
        total(offset, _SPAN_STEPS, from_mean(level) / 5) / np.maximum(voices, 1),
        np.broadcast_to(drums, (len(cells), SPANS, 1)),
        np.sqrt(total((pitch - root) % 12, 12, 1.0 - is_drum)),
        total(third, 3, from_mean(pitch) / 12 * (1 - is_drum)) / np.maximum(total(third, 3, ones), 1),
        np.sqrt(total(family, 12, is_drum)),
    ]
    return np.concatenate(parts, axis=2, dtype=np.float32)
