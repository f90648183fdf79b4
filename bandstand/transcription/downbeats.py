"""Find the bar lines among the beats."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.special import expit

from bandstand.transcription.spectrum import FRAME_RATE
from bandstand.transcription.tracking import scaled

_NEAR_SECONDS, _NEAR_FRAMES = 0.07, 7
_HIGHEST_BASS = 49
_TUNE_STARTS_BAR = 1.0
_NETWORK_WEIGHT = 3.0
_ODD_BAR_COST = 8.0
_THREE_COST = 0.06  # for each beat: most songs are in four


def band_odds(beats: np.ndarray, downbeats: np.ndarray) -> np.ndarray:
    """For each beat, how like a first beat it is, from the rhythm network's log odds for each frame."""
    return _NETWORK_WEIGHT * expit(maximum_filter1d(downbeats, _NEAR_FRAMES)[np.rint(beats * FRAME_RATE).astype(int)])


def tune_odds(beats: np.ndarray, notes: np.ndarray) -> np.ndarray:
    """The same for a lone tune, by rule: it starts a bar, and so do its long notes."""
    places, ends = (np.interp(notes[edge], beats, np.arange(len(beats))) for edge in ("start", "end"))
    on = np.rint(places).astype(int)
    held = (ends - places).clip(max=4) * (np.abs(notes["start"] - beats[on]) < _NEAR_SECONDS)
    bass = np.zeros(len(beats))
    np.maximum.at(bass, on, held * (notes["pitch"] <= _HIGHEST_BASS))
    odds = 0.37 * scaled(bass) + 0.15 * scaled(np.log1p(np.bincount(on, held, len(beats))))
    odds[0] += _TUNE_STARTS_BAR
    return odds


def find_downbeats(odds: np.ndarray, bar_beats: int | None = None, known: int | None = None) -> tuple[np.ndarray, int]:
    """The indices of the beats that open a bar, the first of which may be negative, and how many beats a bar has.

    `known` is a beat that is known to open one. Unless `bar_beats` is given, a bar may be cut short.
    """
    odds = odds - uniform_filter1d(odds, 12)
    if known is not None:
        odds = odds + 1000 * (np.arange(len(odds)) == known)
    if bar_beats:
        return _bar_lines(odds, bar_beats, np.inf)[1], bar_beats
    (four, in_four), (three, in_three) = (_bar_lines(odds, count, _ODD_BAR_COST) for count in (4, 3))
    return (in_three, 3) if three - _THREE_COST * len(odds) > four + _ODD_BAR_COST / 4 else (in_four, 4)


def _bar_lines(odds: np.ndarray, count: int, odd_bar_cost: float) -> tuple[float, np.ndarray]:
    totals = np.concatenate([np.zeros(count), odds, np.zeros(count)])
    costs = np.append(0, np.full(count - 1, odd_bar_cost))  # of a bar of `count` beats, and then of each shorter one
    before = np.zeros(len(totals), int)
    for beat in range(count, len(totals)):
        scores = totals[beat - count : beat] - costs
        before[beat] = beat - count + scores.argmax()
        totals[beat] += scores.max()
    lines = [len(totals) - count + int(totals[-count:].argmax())]
    while lines[-1] > count:
        lines.append(before[lines[-1]])
    return totals[lines[0]], np.array(lines[::-1]) - count
