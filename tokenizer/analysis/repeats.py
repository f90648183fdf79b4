"""Measures how alike every two bars are, in chords, tune, rhythm and line-up.

Each likeness is a cosine. Chords and tune are compared in whichever transposition fits the surrounding bars best, so a
chorus that returns a tone higher is still a repeat. A repeated passage shows as a bright diagonal.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tokenizer.analysis.lines import bar_positions, line_of
from tokenizer.song import Song, Track

SLOTS = 16  # to a bar, whatever its meter
_TRANSPOSING_COST = 0.12


@dataclass(frozen=True)
class Likeness:
    """Four matrices of (bars, bars), from 0 to 1."""

    chords: np.ndarray
    tune: np.ndarray
    rhythm: np.ndarray
    line_up: np.ndarray

    @property
    def kinds(self) -> tuple[np.ndarray, ...]:
        return self.chords, self.tune, self.rhythm, self.line_up

    @property
    def overall(self) -> np.ndarray:
        return 0.4 * self.chords + 0.4 * self.tune + 0.2 * self.rhythm

    @property
    def strict(self) -> np.ndarray:
        """Squared, so that chords which merely share two notes count for little."""
        return 0.4 * self.chords**2 + 0.45 * self.tune**2 + 0.15 * self.rhythm


def likeness(song: Song, bars: range) -> Likeness:
    """How alike the given bars are. The song's roles and chords must be known."""
    part = slice(bars.start, bars.stop)
    chords, tune = _chord_grid(song)[part], _tune_grid(song)[part]
    onsets = np.stack([onset_grid(song, track)[part] > 0 for track in song.tracks], axis=1)  # (bars, tracks, slots)
    rhythm = _cosines(np.concatenate([onsets, _drum_grid(song)[part]], axis=1))
    best = np.full((len(bars), len(bars)), -1, np.float32)
    in_chords, in_tune = np.zeros_like(best), np.zeros_like(best)
    for semitones in range(12):
        pair = _cosines(chords, semitones), _cosines(tune, semitones)
        fit = around(pair[0] + pair[1]) / 2 - _TRANSPOSING_COST * (semitones > 0)
        better = fit > best
        for kept, new in zip((best, in_chords, in_tune), (fit, *pair), strict=True):
            np.copyto(kept, new, where=better)
    # Two bars without chords, or without a tune, are as alike as what they do have.
    bare, rests = ~chords.any(axis=(1, 2)), ~tune.any(axis=(1, 2))
    in_chords = np.where(np.outer(bare, bare), rhythm, in_chords)
    in_tune = np.where(np.outer(rests, rests), in_chords * rhythm, in_tune)
    return Likeness(in_chords, in_tune, rhythm, _cosines(onsets.sum(axis=2, keepdims=True) ** 0.25))


def ahead(matrix: np.ndarray, bars: int) -> np.ndarray:
    """The mean over the next `bars` steps down each diagonal, a power of two. Beyond the song's end counts as 0."""
    total, step = matrix.copy(), 1
    while step < bars:
        total[:-step, :-step] += total[step:, step:]
        step *= 2
    return total / bars


def behind(matrix: np.ndarray, bars: int) -> np.ndarray:
    """The mean over the `bars` steps before each cell on its diagonal."""
    return ahead(np.pad(matrix, (bars, 0)), bars)[:-bars, :-bars]


def around(matrix: np.ndarray) -> np.ndarray:
    """The mean over the four steps up to each cell or the four from it, whichever is higher."""
    padded = np.zeros(np.add(matrix.shape, 3), matrix.dtype)
    padded[3:, 3:] = matrix
    means = ahead(padded, 4)
    return np.maximum(means[3:, 3:], means[:-3, :-3])


def note_slots(song: Song, ticks: np.ndarray) -> np.ndarray:
    """The nearest slot to each tick, counted from the song's start."""
    return np.minimum(np.rint(bar_positions(song, ticks) * SLOTS).astype(np.int64), len(song.bars) * SLOTS - 1)


def onset_grid(song: Song, track: Track) -> np.ndarray:
    """How many notes the track starts in each slot: (bars, slots)."""
    return np.bincount(note_slots(song, track.notes["tick"]), minlength=len(song.bars) * SLOTS).reshape(-1, SLOTS)


def tune_pitches(song: Song) -> np.ndarray:
    """The pitch of the melody in each slot, or 0: (bars, slots). A note counts for two slots at least."""
    pitches = np.zeros(len(song.bars) * SLOTS, np.int64)
    slots = np.arange(len(pitches))
    tunes = [track for track in song.tracks if track.role == "melody" and track.doubles is None and len(track.notes)]
    for track in sorted(tunes, key=lambda track: len(track.notes)):
        line = line_of(song, track)
        starts = note_slots(song, line["tick"])
        ends = np.maximum(note_slots(song, line["tick"] + line["ticks"]), starts + 2)
        latest = np.searchsorted(starts, slots, side="right") - 1
        pitches = np.where((latest >= 0) & (slots < ends[latest]), line["pitch"][latest], pitches)
    return pitches.reshape(-1, SLOTS)


def _tune_grid(song: Song) -> np.ndarray:
    pitches = tune_pitches(song)[..., None]
    held = (pitches > 0) & (pitches % 12 == np.arange(12))
    return np.sqrt(held.reshape(len(song.bars), 4, -1, 12).sum(axis=2))  # (bars, quarters of a bar, pitch classes)


def _chord_grid(song: Song) -> np.ndarray:
    chords = [bar.chords[quarter * len(bar.chords) // 4] for bar in song.bars for quarter in range(4)]
    tones = {chord: np.zeros(12) for chord in set(chords)}
    for chord, vector in tones.items():
        for pitch, weight in zip(chord.pitch_classes, (1.6, 1, 0.8, 0.3), strict=False):
            vector[pitch] = weight
    return np.array([tones[chord] for chord in chords]).reshape(-1, 4, 12)


def _drum_grid(song: Song) -> np.ndarray:
    """Whether the kick, the snare, a hi-hat and a ride are struck: (bars, 4, slots)."""
    grid = np.zeros((4, len(song.bars) * SLOTS), bool)
    for track in song.tracks:
        if track.is_drum:
            slots, pitch = note_slots(song, track.notes["tick"]), track.notes["pitch"]
            for row, pieces in zip(grid, ((35, 36), (38, 40), (42, 44), (46, 51, 53, 59)), strict=True):
                row[slots[(pitch[:, None] == pieces).any(axis=1)]] = True
    return grid.reshape(4, -1, SLOTS).transpose(1, 0, 2)


def _cosines(grid: np.ndarray, semitones: int = 0) -> np.ndarray:
    """Every bar of a (bars, rows, columns) grid against every bar with its columns rotated."""
    unit = grid.astype(np.float32)
    unit /= np.sqrt((unit**2).sum(axis=(1, 2), keepdims=True)) + 1e-6
    return unit.reshape(len(grid), -1) @ np.roll(unit, semitones, axis=2).reshape(len(grid), -1).T
