"""Find the beat of a lone tune, from where melodies usually put their notes."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import gaussian_filter1d

from bandstand.transcription.spectrum import FRAME_RATE
from bandstand.transcription.tracking import follow, likely_tempos, scaled, tempogram

_TIGHTNESS, _DRIFT = 300, 1.1
_PLACES = np.array([0, 1 / 4, 1 / 2, 3 / 4, 1 / 3, 2 / 3])  # in a beat
# How often notes start on each of them: quick notes, other notes, and the notes of a swung tune.
_QUICK, _SLOW, _SWUNG = np.array(
    [[0.25, 0.2, 0.27, 0.28, 0, 0], [0.5, 0.06, 0.36, 0.08, 0, 0], [0.55, 0, 0, 0, 0.1, 0.35]]
)
_QUICK_BEATS = 0.37
_USUAL_BPM = 110
_SPREAD_SECONDS = 0.03


def voice_beats(
    notes: np.ndarray, frames: int, bpm: float | None = None, known_beat: float | None = None
) -> np.ndarray:
    """As `find_beats`. Tunes lean on the off-beats so often that it is the half beats that are followed."""
    onsets = np.bincount(np.rint(notes["start"] * FRAME_RATE).astype(int), minlength=frames)[:frames]
    curve = scaled(gaussian_filter1d(onsets.astype(float), 2.1))
    repeats, pulses = tempogram(curve), []
    for tempo in [bpm] if bpm else likely_tempos(repeats):
        halves, whole = (follow(curve, repeats, rate, _TIGHTNESS, _DRIFT) / FRAME_RATE for rate in (2 * tempo, tempo))
        if known_beat is None:
            pulses += [halves[::2], halves[1::2], whole]
        else:
            pulses.append(halves[np.abs(halves - known_beat).argmin() % 2 :: 2])
            pulses += [whole] if np.abs(whole - known_beat).min() < 10 / tempo else []
    return max((beats for beats in pulses if len(beats) > 1), key=lambda beats: _fit(notes, beats), default=np.empty(0))


def _fit(notes: np.ndarray, beats: np.ndarray) -> float:
    period = np.diff(beats).mean()
    places = np.interp(notes["start"], beats, np.arange(len(beats)))
    errors = ((places[:, None] - _PLACES + 0.5) % 1 - 0.5) * period / _SPREAD_SECONDS  # (notes, places)
    densities = np.exp(-0.5 * errors**2) * period / (_SPREAD_SECONDS * (2 * np.pi) ** 0.5)
    is_quick = np.diff(notes["start"], append=notes["end"][-1]) < _QUICK_BEATS * period
    feels = np.where(is_quick[:, None], _QUICK, _SLOW), _SWUNG
    likelihood = max(np.log((densities * shares).sum(axis=1) + 0.08).sum() for shares in feels)
    starts_on_beat = abs(errors[0, 0]) < 1.6
    return float(likelihood / len(notes) ** 0.5 + 0.4 * starts_on_beat - 6 * np.log2(60 / period / _USUAL_BPM) ** 2)
