"""Run the rhythm network: how likely each frame is to hold a beat, a downbeat, and a hit of each drum."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from bandstand.transcription.network import forward
from bandstand.transcription.pitches import Pitches
from bandstand.transcription.spectrum import Spectrum, by_pitch_class, log_level
from tokenizer.analysis.network import Weights

FOLD = 3  # frames in one row of the network
DILATIONS = (1, 2, 4, 8, 16, 32, 1, 3, 9, 27, 54, 2)
KICK, SNARE, HAT, TOM, CRASH = 36, 38, 42, 45, 49
# Each drum that is written, and the General MIDI sounds that it stands for.
DRUMS = {
    KICK: (35, 36),
    SNARE: (38, 39, 40),
    HAT: (42, 44, 46, 51, 53, 54, 59, 69, 70, 82),
    TOM: (41, 43, 45, 47, 48, 50),
    CRASH: (49, 52, 55, 57),
}
_REGISTERS = (0, 16, 22, 28, 35, 42, 49, 56)  # the first key of each
_BASS_KEYS = 30
_CHANGE_FRAMES = (8, 20, 45)  # either side of a change of harmony
_NOTE_CURVES = 1 + 2 * len(_REGISTERS) + 2 * len(_CHANGE_FRAMES)  # the last ones, from the attacks on


class Rhythm(NamedTuple):
    """Log odds, frame by frame, and the curves of notes and harmony among those that they were heard from."""

    beats: np.ndarray
    downbeats: np.ndarray
    drums: np.ndarray  # (frames, DRUMS)
    notes: np.ndarray


def hear_rhythm(curves: np.ndarray, weights: Weights) -> Rhythm:
    rows = np.pad(curves, ((0, FOLD * sum(DILATIONS) + -len(curves) % FOLD), (0, 0)))  # silence parts the two ends
    odds = forward(weights, rows.reshape(len(rows) // FOLD, -1), DILATIONS).reshape(len(rows), -1)[: len(curves)]
    return Rhythm(odds[:, 0], odds[:, 1], odds[:, 2:], curves[:, -_NOTE_CURVES:])


def rhythm_curves(pitches: Pitches, spectrum: Spectrum) -> np.ndarray:
    """(frames, inputs): levels and their rises, notes by register, and changes of harmony. None depends on the key."""
    levels = log_level(np.column_stack([_pooled(spectrum.bands), 10 * spectrum.noise]))
    rises = 3 * np.maximum(levels - np.pad(levels, ((2, 0), (0, 0)))[:-2], 0)
    bands = log_level(np.pad(spectrum.bands, ((2, 0), (0, 0))))
    attacks = np.maximum(bands[2:] - maximum_filter1d(bands[:-2], 3, axis=1), 0)  # vibrato is no attack
    struck, sounding = np.maximum(pitches.struck - 0.25, 0), np.maximum(pitches.sounding - 0.15, 0)
    notes = [2 * np.add.reduceat(each, _REGISTERS, axis=1) ** 0.5 for each in (struck, sounding)]
    is_sounding = sounding.any(axis=1)
    changes = [
        3 * _changes(classes, frames) * is_sounding
        for classes in (by_pitch_class(sounding, slice(_BASS_KEYS)), by_pitch_class(sounding))
        for frames in _CHANGE_FRAMES
    ]
    return np.column_stack([levels, rises, 10 * attacks.mean(axis=1), *notes, *changes]).astype(np.float32)


def _pooled(bands: np.ndarray) -> np.ndarray:
    """The deepest bands tell a kick from a bass. The others go in threes."""
    return np.maximum.reduceat(bands, [*range(6), *range(6, bands.shape[1], 3)], axis=1)


def _changes(classes: np.ndarray, frames: int) -> np.ndarray:
    """The cosine distance between the pitch classes that sound before each frame and after it."""
    harmony = np.pad(uniform_filter1d(classes, 2 * frames, axis=0), ((frames,), (0,)), "edge")
    before, after = harmony[: len(classes)], harmony[-len(classes) :]
    norms = np.linalg.norm(before, axis=1) * np.linalg.norm(after, axis=1)
    return (norms - (before * after).sum(axis=1)) / (norms + 0.05)
