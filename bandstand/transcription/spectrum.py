"""What is read from the sound itself, frame by frame: its attacks, its noise and each key's strength."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from bandstand.transcription.recording import RATE

HOP = 256
FRAME_RATE = RATE / HOP
LOWEST_KEY, KEYS = 21, 88
_BLOCK_FRAMES = 2048
_SHORT, _LONG = 1024, 2048  # samples in a window: one for attacks, one for pitches
_BAND_EDGES = np.unique(np.rint(np.geomspace(1, _SHORT / 2, 64)).astype(int))
_NOISE_HERTZ = (150, 450, 1200, 3000, 6000, 10_000)


class Spectrum(NamedTuple):
    """Amplitudes."""

    bands: np.ndarray  # (frames, bands), at most a sixth of an octave each above 200 Hz
    noise: np.ndarray  # (frames, 5): the floor between the partials, from low to high
    keys: np.ndarray  # (frames, keys)


def frame_count(samples: np.ndarray) -> int:
    """Frame n is centred on sample n * HOP."""
    return len(samples) // HOP + 1


def measure(samples: np.ndarray) -> Spectrum:
    noise_edges = [hertz * _SHORT // RATE for hertz in _NOISE_HERTZ]
    hertz = 440 * 2 ** ((np.arange(KEYS + 1) + LOWEST_KEY - 69.5) / 12)
    key_edges = np.rint(hertz * _LONG / RATE).astype(int)

    def bands_and_noise(bins: np.ndarray) -> np.ndarray:
        bands = np.add.reduceat(bins, _BAND_EDGES[:-1], axis=1) / np.diff(_BAND_EDGES).astype(np.float32)
        return np.column_stack([bands, *(np.median(bins[:, low:high], axis=1) for low, high in pairwise(noise_edges))])

    short = _by_frame(samples, _SHORT, bands_and_noise)
    keys = _by_frame(samples, _LONG, lambda bins: np.maximum.reduceat(bins, key_edges, axis=1)[:, :-1])
    return Spectrum(short[:, : len(_BAND_EDGES) - 1], short[:, len(_BAND_EDGES) - 1 :], keys)


def by_pitch_class(by_key: np.ndarray, register: slice = slice(KEYS)) -> np.ndarray:
    """(rows, keys) -> (rows, 12), summed over the keys of a register."""
    return by_key[:, register] @ np.eye(12, dtype=np.float32)[(np.arange(KEYS)[register] + LOWEST_KEY) % 12]


def log_level(amplitudes: np.ndarray) -> np.ndarray:
    """0 for silence, and about 2 for the loudest partials."""
    return np.log1p(amplitudes / 1e-3) / 2


def _by_frame(samples: np.ndarray, size: int, summarise: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """A summary of each frame's amplitude spectrum, in which a full-scale sine reaches 1."""
    frames = sliding_window_view(np.pad(samples, size // 2), size)[::HOP]
    window = (np.hanning(size) * 4 / size).astype(np.float32)
    blocks = (frames[start : start + _BLOCK_FRAMES] for start in range(0, len(frames), _BLOCK_FRAMES))
    return np.concatenate([summarise(np.abs(fft.rfft(block * window))) for block in blocks])
