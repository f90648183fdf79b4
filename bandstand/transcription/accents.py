"""The curves, frame by frame, from which a band's beats and bar lines are found."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, uniform_filter1d

from bandstand.transcription.drums import KICK, SNARE
from bandstand.transcription.pitches import Pitches
from bandstand.transcription.spectrum import FRAME_RATE, KEYS, Spectrum

_BASS_KEYS = 30
_CHANGE_FRAMES = 20  # either side of a change of harmony


class Accents(NamedTuple):
    """Drum hits reach 1. The other curves have a standard deviation of 1."""

    attacks: np.ndarray
    notes: np.ndarray
    bass: np.ndarray
    changes: np.ndarray  # of harmony
    kick: np.ndarray
    snare: np.ndarray

    def together(self) -> np.ndarray:
        drums = self.kick + self.snare
        return scaled(self.attacks + 0.2 * self.notes + 0.4 * self.bass + 1.2 * self.changes + 3 * drums)


def band_accents(pitches: Pitches, spectrum: Spectrum, drums: np.ndarray) -> Accents:
    levels = np.log1p(np.pad(spectrum.bands, ((2, 1), (0, 0)), "edge") / 1e-3)
    attacks = np.maximum(levels[3:] - maximum_filter1d(levels[:-3], 3, axis=1), 0).mean(axis=1)  # vibrato is no attack
    struck = np.maximum(pitches.struck - 0.3, 0)
    notes = np.sqrt(struck.sum(axis=1))
    changes = _changes(pitches) * maximum_filter1d(notes, 3)
    hits = (drums[drums["pitch"] == drum] for drum in (KICK, SNARE))
    kick, snare = (spikes(hit["start"], _strengths(hit["level"]), len(notes)) for hit in hits)
    bass = struck[:, :_BASS_KEYS].max(axis=1)
    return Accents(scaled(attacks), scaled(notes), scaled(bass), scaled(changes), kick, snare)


def _changes(pitches: Pitches) -> np.ndarray:
    """The cosine distance between the pitch classes that sound before each frame and after it."""
    classes = np.maximum(pitches.sounding - 0.15, 0) @ np.eye(12, dtype=np.float32)[np.arange(KEYS) % 12]
    harmony = np.pad(uniform_filter1d(classes, 2 * _CHANGE_FRAMES, axis=0), ((_CHANGE_FRAMES,), (0,)), "edge")
    before, after = harmony[: len(classes)], harmony[-len(classes) :]
    return 1 - (before * after).sum(axis=1) / (np.linalg.norm(before, axis=1) * np.linalg.norm(after, axis=1) + 0.05)


def _strengths(levels: np.ndarray) -> np.ndarray:
    return np.exp(levels - np.percentile(levels, 80)).clip(max=1) if len(levels) else levels


def spikes(seconds: np.ndarray, heights: np.ndarray, frames: int, spread: float = 1.5) -> np.ndarray:
    """A curve with a bump of each height at each time. `spread` is in frames."""
    sharp = np.bincount(np.rint(seconds * FRAME_RATE).astype(int), heights, frames)[:frames].astype(float)
    return gaussian_filter1d(sharp, spread) * spread * (2 * np.pi) ** 0.5


def scaled(curve: np.ndarray) -> np.ndarray:
    return curve / (curve.std() + 1e-6)
