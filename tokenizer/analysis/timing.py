"""Where the beats fall, how each bar swings, and whether the playing follows the bar lines at all."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tokenizer.analysis.viterbi import steady_path
from tokenizer.song import Song
from tokenizer.theory import FEELS

OFF_GRID_NOTICE = (
    "This file was played freely, with no relation to its bar lines, so its bars, chords and sections are a rough guess."
)


def find_timing(song: Song) -> Song:
    """The song with each bar's `feel` set, and `on_grid`."""
    return song


def beat_grid(song: Song) -> tuple[np.ndarray, np.ndarray]:
    """The tick of every beat, and the index of each bar's first beat. Both close with the song's end."""
    first_beats = np.cumsum([0, *(bar.meter.beats for bar in song.bars)])
    return np.interp(np.arange(first_beats[-1] + 1), first_beats, song.bar_ticks), first_beats
