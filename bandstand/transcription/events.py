"""Notes on the clock, before there is a beat to count them in."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import maximum_filter1d

# Times are in seconds. `level` is the natural logarithm of an amplitude, on any scale that one track shares.
# `melody` and `bass` are the log odds that a band's pitched note has that role.
EVENT = np.dtype(
    [("start", float), ("end", float), ("pitch", np.int16), ("level", float), ("melody", float), ("bass", float)]
)
_PEAK_FRAMES = 9


def events(start: np.ndarray, end: np.ndarray, pitch: np.ndarray | int, level: np.ndarray) -> np.ndarray:
    made = np.zeros(len(start), EVENT)
    made["start"], made["end"], made["pitch"], made["level"] = start, end, pitch, level
    return made


def peaks(curves: np.ndarray, least: float) -> tuple[np.ndarray, ...]:
    """The indices of the values over `least` that are the highest within 50 ms, time being the first axis."""
    is_peak = (curves == maximum_filter1d(curves, _PEAK_FRAMES, axis=0)) & (curves > least)
    is_peak[1:] &= curves[1:] > curves[:-1]
    return np.nonzero(is_peak)
