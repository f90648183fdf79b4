"""Propose the pulses that a band may have, and choose the one that the networks believe most."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from bandstand.transcription.pulses import pulse_chance
from bandstand.transcription.rhythm import Rhythm
from bandstand.transcription.spectrum import FRAME_RATE
from bandstand.transcription.tracking import SLOWEST, follow, likely_tempos, scaled, tempogram
from tokenizer.analysis.network import Weights

_TIGHTNESS = 600
_MOST_TEMPOS = 4
_DRIFT, _DRIFT_FROM_GIVEN = 1.22, 1.08  # how far a song's tempo may move from its usual one
_GIVEN_BEAT = 1000.0  # an accent that no path can do without
_CLICK_BONUS = 0.08  # a click keeps the beat through a passage of off-beats, which a follower slips onto
_CLICK_RANGE, _FINENESS = 1.02, 32  # its tempo is sought so near the follower's, in a spectrum so much finer


def find_beats(
    rhythm: Rhythm, weights: Weights, bpm: float | None = None, known_beat: float | None = None
) -> np.ndarray:
    """In seconds, from the recording's start to its end. `bpm` counts beats, and `known_beat` is the time of one."""

    def belief(beats: np.ndarray, bonus: float) -> float:
        # Any slower, and a waltz's bars would pass for the beats of 12/8.
        if len(beats) < 2 or (not bpm and np.diff(beats).mean() > 60 * FRAME_RATE / SLOWEST):
            return -1
        return pulse_chance(rhythm, beats, weights) + expit(rhythm.beats[beats]).mean() + bonus

    pairs = proposed_pulses(rhythm.beats, bpm, known_beat)
    pulses = (pulse for followed, click in pairs for pulse in ((followed, 0), (click, _CLICK_BONUS)))
    return max(pulses, key=lambda pulse: belief(*pulse), default=(np.empty(0), 0))[0] / FRAME_RATE


def proposed_pulses(
    odds: np.ndarray, bpm: float | None = None, known_beat: float | None = None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each likely tempo, the frames of its beats as they are followed, and as a steady click would have them."""
    curve = scaled(gaussian_filter1d(expit(odds), 1))
    repeats = tempogram(curve)
    rates = np.abs(fft.rfft(curve - curve.mean(), 2 * fft.next_fast_len(_FINENESS * len(curve), real=True)))
    if known_beat is not None:
        curve[min(round(known_beat * FRAME_RATE), len(curve) - 1)] = _GIVEN_BEAT
    tempos, drift = ([bpm], _DRIFT_FROM_GIVEN) if bpm else (likely_tempos(repeats)[:_MOST_TEMPOS], _DRIFT)
    for tempo in tempos:
        if len(beats := follow(curve, repeats, tempo, _TIGHTNESS, drift)) > 1:
            yield beats, _click(curve, rates, beats)


def _click(curve: np.ndarray, rates: np.ndarray, followed: np.ndarray) -> np.ndarray:
    """The even beats, at about the same tempo, that gather the most of `curve`. `rates` is its spectrum."""
    size, span = 2 * (len(rates) - 1), min(4, len(followed) - 1)
    usual = size * span / np.median(followed[span:] - followed[:-span])
    near = np.arange(int(usual / _CLICK_RANGE), int(usual * _CLICK_RANGE) + 1)
    period = size / near[rates.take(np.outer([1, 2, 3, 4], near), mode="clip").sum(axis=0).argmax()]
    clicks = np.rint(np.arange(0, period, 0.5)[:, None] + np.arange(0, len(curve), period)).astype(int)
    best = clicks[np.append(curve, 0).take(clicks, mode="clip").sum(axis=1).argmax()]
    return best[best < len(curve)]
