"""Name the chord on every beat."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tokenizer.analysis.chroma import beat_chroma
from tokenizer.analysis.timing import beat_grid
from tokenizer.analysis.viterbi import steady_path
from tokenizer.song import Song
from tokenizer.theory import NO_CHORD, QUALITIES, Chord

CHORDS = tuple(Chord(root, quality) for root in range(12) for quality in QUALITIES)
TONES = np.array([[pitch in chord.pitch_classes for pitch in range(12)] for chord in CHORDS], np.float32)
ROOTS = np.array([chord.root for chord in CHORDS])
RARITY = np.tile([0, 0, 0.08, 0.12, 0.04, 0.06, 0.05, 0.1, 0.08, 0.08, 0.07], 12)


def template_scores(chroma: np.ndarray) -> np.ndarray:
    inner, _, bass, _, top = chroma.mean(1).transpose(1, 0, 2)
    heard = np.sqrt(inner) + 0.35 * top
    heard /= np.linalg.norm(heard, axis=1, keepdims=True) + 0.1
    return heard @ (TONES / np.sqrt(TONES.sum(1, keepdims=True))).T + 0.15 * bass[:, ROOTS] - RARITY


def find_chords(song: Song) -> Song:
    """The song with each bar's `chords` set."""
    chroma = beat_chroma(song)
    _, first = beat_grid(song)
    costs = np.full(len(chroma), 0.3)
    costs[first[:-1]] = 0.08
    path = steady_path(template_scores(chroma), costs)
    bars = [
        replace(bar, chords=tuple(CHORDS[i] if chroma[a:b].any() else NO_CHORD for i in path[a:b]))
        for bar, a, b in zip(song.bars, first, first[1:], strict=False)
    ]
    return replace(song, bars=tuple(bars))
