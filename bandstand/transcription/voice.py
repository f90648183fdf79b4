"""A lone voice or instrument, followed by SwiftF0 and brought into tune."""

from __future__ import annotations

from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from bandstand.transcription.events import events, peaks
from bandstand.transcription.pitches import Pitches, onset_seconds
from bandstand.transcription.recording import RATE
from bandstand.transcription.spectrum import LOWEST_KEY

_TUNING_SECONDS = 8.0  # a singer drifts, so each note is rounded by the tuning of those around it
_MOST_CHORDAL, _LEAST_VOICED = 0.4, 0.75  # shares of the time that it sounds
_NEAR_SECONDS = 0.14
_LEAST_STRUCK, _STRUCK_AGAIN = 0.3, 0.7


def lone_voice(samples: np.ndarray, pitches: Pitches) -> np.ndarray | None:
    """Its events, or None where a band or chords are heard."""
    classes = np.sort([pitches.sounding[:, first::12].max(axis=1) for first in range(12)], axis=0)  # (12, frames)
    is_sounding = classes[-1] > 0.4
    if (is_sounding & (classes[-2] > 0.35)).sum() > _MOST_CHORDAL * is_sounding.sum():
        return None
    contour = _detector().detect(samples, RATE)
    is_loud = contour.loudness_db > np.percentile(contour.loudness_db, 98) - 15
    return _notes(contour, pitches) if (contour.confidence[is_loud] > 0.5).mean() >= _LEAST_VOICED else None


def _notes(contour: Any, pitches: Pitches) -> np.ndarray:
    """Basic Pitch says exactly when each note starts, and when one is sung again."""
    from swift_f0 import segment_notes

    segments = segment_notes(contour)
    starts, ends, hertz = np.array([(note.start, note.end, note.pitch_hz) for note in segments]).reshape(-1, 3).T
    keys = _in_tune(69 + 12 * np.log2(hertz / 440), starts, ends - starts)
    frames, struck_keys = peaks(pitches.struck, _LEAST_STRUCK)
    times, sureness = onset_seconds(frames), pitches.struck[frames, struck_keys]
    rows = []
    for start, end, key in zip(starts, ends, keys, strict=True):
        span = slice(*np.searchsorted(times, [start - _NEAR_SECONDS, end - _NEAR_SECONDS]))
        own = struck_keys[span] + LOWEST_KEY == key
        struck, sure = times[span][own], sureness[span][own]
        if (is_first := struck < start + _NEAR_SECONDS / 2).any():
            start = struck[is_first][sure[is_first].argmax()]
        edges = [start, *struck[(struck > start + _NEAR_SECONDS) & (sure > _STRUCK_AGAIN)], end]
        rows += [(*edge, key) for edge in pairwise(edges)]
    starts, ends, keys = np.array(sorted(rows)).reshape(-1, 3).T
    levels = np.interp(np.minimum(starts + 0.06, ends), contour.timestamps, contour.loudness_db) * np.log(10) / 20
    return events(starts, ends, keys, levels)


def _in_tune(pitches: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    turns = np.minimum(lengths, 0.5) * np.exp(2j * np.pi * pitches)
    totals = np.append(0, turns.cumsum())
    first, last = (np.searchsorted(starts, starts + way * _TUNING_SECONDS) for way in (-1, 1))
    sharp = np.unwrap(np.angle(totals[last] - totals[first])) / (2 * np.pi)
    return np.rint(pitches - sharp + (np.rint(np.median(sharp)) if len(sharp) else 0)).astype(int)


@cache
def _detector() -> Any:
    from swift_f0 import SwiftF0

    return SwiftF0(threads=1)
