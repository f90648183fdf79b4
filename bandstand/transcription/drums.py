"""Find kick, snare and hi-hat by rule: at each attack, how much the deep bass and each band of noise gain."""

from __future__ import annotations

import numpy as np

from bandstand.transcription.events import EVENT, events, peaks
from bandstand.transcription.spectrum import FRAME_RATE, Spectrum

KICK, SNARE, HAT = 36, 38, 42
_THUMP, _BODY, _MIDDLE, _CLICK, _CRACK, _HISS = range(6)  # 64 to 107 Hz, then the spectrum's bands of noise
_FLOORS = np.array([2e-3, 4e-4, 2e-4, 1e-4, 5e-5, 3e-5], np.float32)  # below these, a band counts as silent
_LEAST_ATTACK = 0.12
_HIT_SECONDS = 0.06
_LEAST_NOISY = 3.1  # a kit's usual hit gains this much hiss; a plucked or struck string gains less


def find_drums(spectrum: Spectrum) -> np.ndarray:
    """Events, or none where no kit plays."""
    amplitudes = np.column_stack([spectrum.bands[:, 2:4].mean(axis=1), spectrum.noise])  # (frames, 6)
    levels = np.log1p(np.pad(amplitudes, ((4, 9), (0, 0)), "edge") / _FLOORS)
    (frames,) = peaks(np.maximum(levels[5:-8] - levels[2:-11], 0).mean(axis=1), _LEAST_ATTACK)
    if not len(frames):
        return np.empty(0, EVENT)
    around = levels[frames[:, None] + np.arange(14)]  # (attacks, from 4 frames before to 9 after, 6)
    top = around[:, 4:7].max(axis=1)
    gain = np.log1p(np.maximum(np.exp(top) - np.exp(around[:, :2].min(axis=1)), 0))
    usual = np.percentile(gain, 90, axis=0)
    if usual[_HISS] < _LEAST_NOISY:
        return np.empty(0, EVENT)
    gain, strong, fall = gain.T, (gain - usual).T, (top - around[:, -1]).T  # each (6, attacks)
    odds = {
        KICK: 2.1 * gain[_THUMP] + 1.3 * strong[_CLICK] - 0.9 * strong[_MIDDLE] - 6.6,
        SNARE: 1.3 * gain[_CRACK]
        + 0.8 * gain[_BODY]
        - 0.6 * strong[_THUMP]
        + 0.7 * strong[_HISS]
        - 0.8 * fall[_HISS]
        - 7.8,
        HAT: 1.6 * gain[_HISS] - 0.4 * strong[_CRACK] - 4.7,
    }
    hits = []
    for drum, band in ((KICK, _THUMP), (SNARE, _CRACK), (HAT, _HISS)):
        starts = frames[is_hit := odds[drum] > 0] / FRAME_RATE
        hits.append(events(starts, starts + _HIT_SECONDS, drum, top[is_hit, band]))
    return np.sort(np.concatenate(hits), order="start")
