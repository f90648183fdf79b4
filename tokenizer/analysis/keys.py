"""Find the key of every bar."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tokenizer.analysis.chroma import pitched_tracks
from tokenizer.analysis.viterbi import steady_path
from tokenizer.song import Song
from tokenizer.theory import MAJOR_SCALE, NO_CHORD, Key

SCALES = np.array([[(pitch - tonic) % 12 in MAJOR_SCALE for tonic in range(12)] for pitch in range(12)], float)


def find_keys(song: Song) -> Song:
    """The song with each bar's `key` set. Its chords must be known."""
    heard = np.zeros((len(song.bars), 12))
    for index, bar in enumerate(song.bars):
        for chord in bar.chords:
            heard[index, list(chord.pitch_classes)] += 1 / 3 / len(bar.chords)
    path = steady_path(heard @ SCALES, 2.5)
    return replace(song, bars=tuple(replace(b, key=Key(int(t))) for b, t in zip(song.bars, path, strict=True)))
