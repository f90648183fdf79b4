"""Measures how far each track repeats the notes of each other one: in unison, in octaves, or as a delayed echo."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tokenizer.song import Song, Track
from tokenizer.theory import STEPS_PER_QUARTER

_DELAYS = np.array([0, 2, 3, 4, 6, 8, 9, 12])  # steps; each also matches one step to either side
_CLOSER = 0.1  # an echo must fit this much better than a unison, since repeated notes fit at any delay


def copied_shares(song: Song, tracks: Sequence[Track]) -> tuple[np.ndarray, np.ndarray]:
    """How much of each track is a copy of each other one, from 0 to 1, and whether it follows with a delay.

    Both are indexed [copy, source]. The share is the lesser of two: the copy's notes that the source also plays, and
    the source's notes, in the bars where the copy plays, that the copy also plays. The second keeps a line that merely
    lies inside another track's chords from counting.
    """
    onsets = [_onsets(song, track) for track in tracks]
    known = np.unique(np.concatenate([cells + 12 * step for cells in onsets for step in (-1, 0, 1)]))
    plays = np.zeros((len(known), len(tracks)), bool)
    for index, cells in enumerate(onsets):
        plays[np.searchsorted(known, cells + 12 * np.array([[-1], [0], [1]])), index] = True
    matches = np.empty((len(tracks), len(_DELAYS), len(tracks)))  # (copy, delay, source)
    for index, cells in enumerate(onsets):
        earlier = cells - 12 * _DELAYS[:, None]
        rows = np.minimum(np.searchsorted(known, earlier), len(known) - 1)
        matches[index] = [plays[found].sum(axis=0) for found in map(np.compress, known[rows] == earlier, rows)]
    per_bar = np.stack([_per_bar(song, cells) for cells in onsets])  # (tracks, bars)
    offered = np.maximum((per_bar > 0) @ per_bar.T, per_bar.sum(axis=1, keepdims=True))
    shares = matches / offered[:, None, :]
    delayed = shares[:, 1:].max(axis=1) > shares[:, 0] + _CLOSER
    best = np.where(delayed, shares[:, 1:].max(axis=1), shares[:, 0])
    np.fill_diagonal(best, 0)
    return best, delayed


def _onsets(song: Song, track: Track) -> np.ndarray:
    """The distinct (step, pitch class) pairs of a track, as step * 12 + pitch class."""
    steps = np.rint(track.notes["tick"] * (STEPS_PER_QUARTER / song.ticks_per_quarter)).astype(np.int64)
    return np.unique(steps * 12 + track.notes["pitch"] % 12)


def _per_bar(song: Song, cells: np.ndarray) -> np.ndarray:
    bar_steps = song.bar_ticks[1:-1] * (STEPS_PER_QUARTER / song.ticks_per_quarter)
    return np.bincount(np.searchsorted(bar_steps, cells // 12, side="right"), minlength=len(song.bars)).astype(float)
