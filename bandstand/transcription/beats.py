"""Propose the pulses that a band may have, and choose the one that the networks believe most."""

from __future__ import annotations

import numpy as np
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


def find_beats(
    rhythm: Rhythm, weights: Weights, bpm: float | None = None, known_beat: float | None = None
) -> np.ndarray:
    """In seconds, from the recording's start to its end. `bpm` counts beats, and `known_beat` is the time of one."""

    def belief(beats: np.ndarray) -> float:
        if not bpm and np.diff(beats).mean() > 60 * FRAME_RATE / SLOWEST:
            return 0  # a waltz's bars would pass for the beats of 12/8
        return pulse_chance(rhythm, beats, weights) + expit(rhythm.beats[beats]).mean()

    return max(proposed_pulses(rhythm.beats, bpm, known_beat), key=belief, default=np.empty(0)) / FRAME_RATE


def proposed_pulses(odds: np.ndarray, bpm: float | None = None, known_beat: float | None = None) -> list[np.ndarray]:
    """For each likely tempo, the frames of its beats."""
    curve = scaled(gaussian_filter1d(expit(odds), 1))
    repeats = tempogram(curve)
    if known_beat is not None:
        curve[min(round(known_beat * FRAME_RATE), len(curve) - 1)] = _GIVEN_BEAT
    tempos, drift = ([bpm], _DRIFT_FROM_GIVEN) if bpm else (likely_tempos(repeats)[:_MOST_TEMPOS], _DRIFT)
    pulses = (follow(curve, repeats, tempo, _TIGHTNESS, drift) for tempo in tempos)
    return [beats for beats in pulses if len(beats) > 1]
