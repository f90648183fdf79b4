"""SymPAC's chord detector: each bar's chroma against a template for each major and minor triad.

It shares nothing with the network that labels the training songs.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from bandstand.evaluation.notes import Notes, unit
from bandstand.training.chord_labels import LabelledSong
from tokenizer.analysis.timing import beat_grid
from tokenizer.song import Song
from tokenizer.theory import NO_CHORD, Chord

# Each pitch class's share, counted from the root: `fit_templates` on the training part of POP909-CL.
TEMPLATES = {
    "maj": (0.34, 0.001, 0.059, 0.003, 0.216, 0.026, 0.006, 0.275, 0.002, 0.041, 0.01, 0.02),
    "min": (0.362, 0.002, 0.042, 0.212, 0.001, 0.039, 0.001, 0.27, 0.009, 0.004, 0.058, 0.001),
}


def detect_triads(song: Song, templates: Mapping[str, Sequence[float]] = TEMPLATES) -> list[Chord]:
    """For each bar, the triad whose template correlates best with its chroma. A silent bar has no chord."""
    triads = [Chord(root, quality) for quality in templates for root in range(12)]
    shapes = np.array([np.roll(templates[triad.quality], triad.root) for triad in triads])
    chroma = _bar_chroma(song)
    best = (chroma @ unit(shapes - shapes.mean(1, keepdims=True)).T).argmax(1)
    return [triads[index] if bar.any() else NO_CHORD for index, bar in zip(best, chroma, strict=True)]


def fit_templates(labelled: Iterable[LabelledSong]) -> dict[str, tuple[float, ...]]:
    """The mean chroma, turned to the root, of the bars that hold one triad throughout."""
    bars: dict[str, list[np.ndarray]] = {quality: [] for quality in TEMPLATES}
    for item in labelled:
        for triad, chroma in zip(held_triads(item.song, item.chords), _bar_chroma(item.song), strict=True):
            if triad and chroma.any():
                bars[triad.quality].append(np.roll(chroma, -triad.root) / chroma.sum())
    return {quality: tuple(np.mean(rows, axis=0).round(3).tolist()) for quality, rows in bars.items()}


def held_triads(song: Song, beats: Sequence[Chord | None]) -> Iterator[Chord | None]:
    """For each bar, the major or minor triad that is on all of its beats, whatever the bass; else None."""
    for start, stop in pairwise(beat_grid(song)[1].tolist()):
        first, *others = {chord and Chord(chord.root, chord.quality) for chord in beats[start:stop]}
        yield first if first and first.quality in TEMPLATES and not others else None


def _bar_chroma(song: Song) -> np.ndarray:
    """As square roots, or a doubled bass note drowns the third: this is the more accurate on POP909-CL."""
    notes = Notes.of(song)
    return np.sqrt(notes.chroma(notes.bar_lines))
