"""Choose, among the steady pulses that a band may have, the one that the rhythm network believes most."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from bandstand.transcription.spectrum import FRAME_RATE
from bandstand.transcription.tracking import follow, likely_tempos, scaled, tempo_oddness, tempogram

_TIGHTNESS = 600
_MOST_TEMPOS = 4
_DRIFT, _DRIFT_FROM_GIVEN = 1.22, 1.08  # how far a song's tempo may move from its usual one
_GIVEN_BEAT = 1000.0  # an accent that no path can do without
_BEAT_COST = 0.38  # a pulse gains from a beat only if it is likelier than this
_ODD_TEMPO_COST = 0.15  # for each second


def find_beats(odds: np.ndarray, bpm: float | None = None, known_beat: float | None = None) -> np.ndarray:
    """In seconds, from the recording's start to its end. `bpm` counts beats, and `known_beat` is the time of one."""
    chances = expit(odds)
    curve = scaled(gaussian_filter1d(chances, 1))
    repeats = tempogram(curve)
    if known_beat is not None:
        curve[min(round(known_beat * FRAME_RATE), len(curve) - 1)] = _GIVEN_BEAT
    tempos, drift = ([bpm], _DRIFT_FROM_GIVEN) if bpm else (likely_tempos(repeats)[:_MOST_TEMPOS], _DRIFT)
    pulses = (follow(curve, repeats, tempo, _TIGHTNESS, drift) for tempo in tempos)

    def belief(beats: np.ndarray) -> float:
        oddness = tempo_oddness(np.diff(beats).mean() / FRAME_RATE)
        return (chances[beats] - _BEAT_COST).sum() * FRAME_RATE / len(chances) - _ODD_TEMPO_COST * oddness

    return max((beats for beats in pulses if len(beats) > 1), key=belief, default=np.empty(0)) / FRAME_RATE
