"""Chord control: whether the chords that were asked for are heard, under a melody that is free to leave them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from bandstand.evaluation.figures import Row, Target, average, mean
from bandstand.evaluation.notes import Notes
from bandstand.evaluation.templates import detect_triads, held_triads
from bandstand.evaluation.trial import Trial
from tokenizer.chart import parse_chords
from tokenizer.song import Song
from tokenizer.theory import Meter

# Table 1 of SymPAC's supplement.
PAPER_PROGRESSIONS = (
    "F Dm C G", "F C G Am", "C Am Em F", "C Am F G", "Am G F G", "Am F C G", "Am G F Em Dm G C C",
    "F G Em Am Dm G C C", "C G Am Em F C Dm G", "C G Am F C G Em F", "F Dm E Am", "Am G F E", "C F Bb C", "G Em C D",
    "C Gm Bb Dm", "C Ab F G", "Am G F Fm", "C A D G", "Am Gm F E", "Am Dm G E F Dm E Am",
)  # fmt: skip
CHROMATIC_PROGRESSIONS = (
    "C E F Fm", "C Eb Ab Db", "Am Bb E Am", "C Ab Bb C", "Am Fm C E", "C B Em A", "Dm F# Bm G", "C Cm Ab G",
    "C E Am D Fm Bb Eb G", "Em Gm Bm Eb C F#m B Em",
)  # fmt: skip
_EIGHT_BAR_SECTIONS = ("verse", "chorus", "verse", "chorus", "bridge", "inst", "verse", "chorus")
_HEARD, _OUTSIDE = Target(least=0.94), Target(0.2, 0.5)


def evaluate(trial: Trial) -> list[Row]:
    structure = ", ".join(f"{name} 8" for name in _EIGHT_BAR_SECTIONS[: 2 if trial.quick else None])
    real, rows = trial.short_excerpts(), []
    for name, listed, count, paper in (
        ("the paper's progressions", PAPER_PROGRESSIONS, trial.count(40, 5), 0.872),
        ("chromatic progressions", CHROMATIC_PROGRESSIONS, trial.count(20, 4), None),
    ):
        # Spread over the list, so that a few samples do not all come from its diatonic start.
        asked = [listed[seed * max(len(listed) // count, 1) % len(listed)] for seed in range(count)]
        songs = [trial.compose(seed, structure, chords=chords) for seed, chords in enumerate(asked)]
        beside = {"real": mean(map(chords_heard, real)), "unrelated": mean(map(chords_heard, real, cycle(listed)))}
        outside, real_outside = mean(map(outside_triad, songs)), mean(map(outside_triad, real))
        rows += [
            Row(f"{name}: heard as asked", mean(map(chords_heard, songs, asked)), beside, paper, _HEARD),
            Row(f"{name}: melody outside the triad", outside, {"real": real_outside}, target=_OUTSIDE),
        ]
    return rows


def chords_heard(song: Song, progression: str | None = None) -> float:
    """The share of bars in which the detector hears the looped `progression`, or else the triads of the song's plan."""
    asked: Sequence[object]
    if progression is None:
        asked = list(held_triads(song, [chord for bar in song.bars for chord in bar.chords]))
    else:
        asked = [beats[0] for beats in parse_chords(progression, None, Meter())]
    return average([heard == chord for heard, chord in zip(detect_triads(song), cycle(asked)) if chord])


def outside_triad(song: Song) -> float:
    """The share of melody notes that begin on none of the first three tones of the plan's chord."""
    melody, chords = Notes.of(song).melody, [chord for bar in song.bars for chord in bar.chords]
    triads = [
        chords[beat].pitch_classes[:3] for beat in np.searchsorted(melody.beat_lines, melody["time"], "right") - 1
    ]
    return average([pitch % 12 not in triad for pitch, triad in zip(melody["pitch"], triads, strict=True) if triad])
