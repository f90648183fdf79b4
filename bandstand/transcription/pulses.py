"""Run the pulse network, which hears the band on a proposed grid and says whether that is its beat.

On such a grid a backbeat looks alike at any tempo, so this tells a tempo from its half or double better than frames do.
"""

from __future__ import annotations

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import expit

from bandstand.transcription.network import forward
from bandstand.transcription.rhythm import Rhythm
from bandstand.transcription.spectrum import FRAME_RATE
from tokenizer.analysis.network import Weights

DILATIONS = (1, 2, 4, 1, 8)  # in beats
PLACES = 12  # in a beat
_LOWEST_BPM, _MARKS_AN_OCTAVE = 40, 4


def pulse_chance(rhythm: Rhythm, beats: np.ndarray, weights: Weights) -> float:
    """The share of `beats`, which are frames, that the network expects to be right."""
    return float(expit(forward(weights, pulse_rows(rhythm, beats), DILATIONS)).mean())


def pulse_rows(rhythm: Rhythm, beats: np.ndarray) -> np.ndarray:
    """(beats, PLACES * curves): the drums and notes at each place. The last curve spells out the tempo instead."""
    curves = np.column_stack([3 * expit(rhythm.drums), rhythm.notes])
    gaps = np.diff(beats, append=2 * beats[-1] - beats[-2])[:, None]
    frames = np.rint(beats[:, None] + gaps * np.arange(PLACES) / PLACES).astype(int).clip(0, len(curves) - 1)
    heard = maximum_filter1d(curves, max(round(np.median(gaps) / PLACES), 3) | 1, axis=0)[frames]
    tempo = _MARKS_AN_OCTAVE * np.log2(60 * FRAME_RATE / gaps / _LOWEST_BPM)
    marks = 3 * np.maximum(1 - np.abs(tempo - np.arange(PLACES)), 0)
    return np.concatenate([heard, marks[..., None]], axis=2, dtype=np.float32).reshape(len(beats), -1)
