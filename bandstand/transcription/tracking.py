"""Follow a pulse through a curve of accents: which tempos it may have, and where each one's beats fall."""

from __future__ import annotations

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.signal import find_peaks

from bandstand.transcription.spectrum import FRAME_RATE
from tokenizer.analysis.viterbi import steady_path

_BPMS = np.geomspace(7.5, 1920, 769)
_PERIODS = 60 * FRAME_RATE / _BPMS  # in frames
SLOWEST, _FASTEST = 52, 215  # unless the user says otherwise
_WINDOW_FRAMES, _STEP_FRAMES = 768, 86
_MOST_TEMPOS = 6
_TEMPO_CHANGE_COST = 0.5


def tempogram(accents: np.ndarray) -> np.ndarray:
    """Each second, how well the accents around it repeat after 1, 2 and 4 beats of each tempo: (seconds, tempos)."""
    varying = accents - uniform_filter1d(accents, _STEP_FRAMES)
    padded = np.pad(gaussian_filter1d(varying, 1), _WINDOW_FRAMES // 2)
    windows = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW_FRAMES)[::_STEP_FRAMES]
    likeness = fft.irfft(np.abs(fft.rfft(windows, 2 * _WINDOW_FRAMES)) ** 2)[:, :_WINDOW_FRAMES]
    likeness /= likeness[:, :1] + 0.1 * likeness[:, 0].mean() + 1e-9
    lags = np.outer([1, 2, 4], _PERIODS)
    return np.array([np.interp(lags, np.arange(_WINDOW_FRAMES), row, right=0).mean(axis=0) for row in likeness])


def likely_tempos(tempogram: np.ndarray) -> list[float]:
    """The strongest tempos, and the half and double of the very strongest."""
    strength = gaussian_filter1d(np.maximum(tempogram, 0).mean(axis=0), 1) * ((_BPMS >= SLOWEST) & (_BPMS <= _FASTEST))
    found = find_peaks(strength, distance=16)[0]
    strongest = _BPMS[found[np.argsort(-strength[found])][:_MOST_TEMPOS]].tolist() or [120.0]
    others = (strongest[0] * factor for factor in (0.5, 2))
    is_new = lambda bpm: all(abs(np.log(bpm / known)) > 0.05 for known in strongest)  # noqa: E731
    return [*strongest, *(bpm for bpm in others if SLOWEST <= bpm <= _FASTEST and is_new(bpm))]


def follow(accents: np.ndarray, tempogram: np.ndarray, bpm: float, tightness: float, drift: float) -> np.ndarray:
    """The frames of the beats near `bpm` that gather the most accent, less `tightness` for keeping uneven time."""
    away = np.abs(np.log(_BPMS / bpm))
    near = np.flatnonzero(away <= np.log(drift))
    path = near[steady_path(tempogram[:, near] - 0.25 * away[near], _TEMPO_CHANGE_COST)]
    periods = np.repeat(_PERIODS[path], _STEP_FRAMES)[_STEP_FRAMES // 2 :]
    periods = np.pad(periods, (0, _STEP_FRAMES), "edge")[: len(accents)]
    gaps = np.arange(max(int(0.6 * periods.min()), 1), int(1.6 * periods.max()) + 1)
    totals = np.concatenate([np.zeros(gaps[-1]), accents])  # any early frame may be the first beat
    before = np.zeros(len(accents), int)
    for start in range(0, len(accents), gaps[0]):  # none of these frames can follow another of them
        frames = np.arange(start, min(start + gaps[0], len(accents)))
        scores = totals[frames[:, None] + gaps[-1] - gaps] - tightness * np.log(gaps / periods[start]) ** 2
        before[frames] = frames - gaps[scores.argmax(axis=1)]
        totals[frames + gaps[-1]] += scores.max(axis=1)
    last = min(int(periods[-1]), len(accents))
    beats = [len(accents) - last + int(totals[-last:].argmax())]
    while before[beats[-1]] >= 0:
        beats.append(before[beats[-1]])
    return np.array(beats[::-1])


def scaled(curve: np.ndarray) -> np.ndarray:
    return curve / (curve.std() + 1e-6)
