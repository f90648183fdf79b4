"""The hits that the rhythm network hears."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import logit

from bandstand.transcription.events import EVENT, events, peaks
from bandstand.transcription.rhythm import DRUMS
from bandstand.transcription.spectrum import FRAME_RATE, Spectrum

_BANDS = np.array([0, 4, 5, 1, 5])  # in which each drum's level is read: 64 to 107 Hz, then the bands of noise
_HIT_SECONDS = 0.06
_FEWEST_SURE_HITS, _SURE_ODDS = 4, logit(0.85)


def find_drums(odds: np.ndarray, spectrum: Spectrum) -> np.ndarray:
    """Events in order of their starts, or none where no kit plays. `odds` is (frames, DRUMS)."""
    frames, drums = peaks(odds, 0)
    if (odds[frames, drums] > _SURE_ODDS).sum() < _FEWEST_SURE_HITS:
        return np.empty(0, EVENT)
    amplitudes = np.column_stack([spectrum.bands[:, 2:4].mean(axis=1), spectrum.noise])
    levels = np.log(maximum_filter1d(amplitudes, 5, axis=0, origin=-1)[frames, _BANDS[drums]] + 1e-5)
    starts = frames / FRAME_RATE
    return events(starts, starts + _HIT_SECONDS, np.array([*DRUMS])[drums], levels)
