"""Lay a tempo map and bars over a recording, so that tick 0 is its first sample and its notes keep their seconds."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.signal import savgol_filter

from tokenizer.midi.timeline import lay_bars
from tokenizer.placing import TICKS_PER_QUARTER
from tokenizer.song import Section, Song
from tokenizer.theory import Meter

_SIXTEENTH = TICKS_PER_QUARTER // 4
_SMOOTHED_BEATS = 7
_TOLERANCE_SECONDS = 0.018  # how far the tempo map may stray from the beats


def empty_song(beats: np.ndarray, downbeats: np.ndarray, meter: Meter, end: float) -> Song:
    """Bars up to `end` seconds, after short ones for any lead-in and pickup. `downbeats` are indices of `beats`."""
    beat_ticks = round(TICKS_PER_QUARTER * meter.quarters / meter.beats)
    beats = savgol_filter(beats, min(_SMOOTHED_BEATS, len(beats)), 1)
    corners = _corners(beats)
    first_period = (beats[corners[1]] - beats[0]) / corners[1]
    origin = max(round(beats[0] / first_period * beat_ticks / _SIXTEENTH), 0) * _SIXTEENTH  # the tick of beats[0]
    # The lead-in is rounded to a 16th, and the first bar's tempo takes up the difference.
    settled = min(meter.beats, len(beats) - 1)
    places = np.array([settled, *(corner for corner in corners if corner > settled)])
    ticks = np.append(0, origin + places * beat_ticks)
    seconds = np.append(0, np.interp(places, corners, beats[corners]))
    microseconds = np.rint(1e6 * TICKS_PER_QUARTER * np.diff(seconds) / np.diff(ticks)).astype(int)
    tempos = tuple(zip(ticks.tolist(), microseconds.tolist(), strict=False))
    lines = (origin + downbeats * beat_ticks).tolist()
    earlier = range(lines[0] % (meter.beats * beat_ticks), lines[0], meter.beats * beat_ticks)
    meters = dict.fromkeys(sorted({0, origin % beat_ticks, *earlier, *(line for line in lines if line > 0)}), meter)
    song = Song(TICKS_PER_QUARTER, (), (), (), tempos)
    bars = lay_bars(meters, tempos, TICKS_PER_QUARTER, int(ticks_at(song, np.array(end))))
    return replace(song, bars=bars, sections=(Section("Song", "verse", 0, len(bars)),))


def ticks_at(song: Song, seconds: np.ndarray) -> np.ndarray:
    """The inverse of `Song.seconds`."""
    ticks = np.array([*(tick for tick, _ in song.tempos), 1 << 31])
    return np.rint(np.interp(seconds, song.seconds(ticks), ticks)).astype(np.int64)


def _corners(beats: np.ndarray) -> list[int]:
    """The few beats between which the tempo is steady, by Douglas and Peucker's method."""
    corners = [0, len(beats) - 1]
    while (errors := np.abs(np.interp(range(len(beats)), corners, beats[corners]) - beats)).max() > _TOLERANCE_SECONDS:
        corners = sorted([*corners, int(errors.argmax())])
    return corners
