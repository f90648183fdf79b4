"""Measure the whole analysis against the labels of the Lakh corpus and POP909-CL."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from bandstand.evaluation.form import melody_figures, section_figures
from bandstand.training.chord_labels import LabelledSong, band_songs, piano_songs
from bandstand.training.labelled import labelled_songs
from tokenizer.analysis import analyze
from tokenizer.analysis.chords import find_chords
from tokenizer.song import Song
from tokenizer.theory import Chord

Figures = Mapping[str, Mapping[str, float]]

# Each row of the table: its group of figures, the figure, what it is, how it is written, and its target.
ROWS = (
    ("melody", "melody", "Melody track, names and lyrics removed", "{:.1%}", "93%"),
    ("melody", "melody_with_words", "Melody track, with names and lyrics", "{:.1%}", ""),
    ("melody", "none_found", "Melody: none found (counted wrong)", "{:.1%}", ""),
    ("melody", "program_absent", "Melody: no track has the listed program (counted wrong)", "{:.1%}", ""),
    ("pianos", "triads", "Piano chords: root and major/minor, on triad beats", "{:.1%}", "96%"),
    ("pianos", "chords", "Piano chords: all 133", "{:.1%}", ""),
    ("pianos", "bass", "Piano chords: bass note", "{:.1%}", ""),
    ("pianos", "changes", "Piano chords: changes found per true change", "{:.2f}", ""),
    ("bands", "triads", "Band chords: root and major/minor, on triad beats", "{:.1%}", ""),
    ("bands", "chords", "Band chords: all 133", "{:.1%}", ""),
    ("bands", "bass", "Band chords: bass note", "{:.1%}", ""),
    ("bands", "changes", "Band chords: changes found per true change", "{:.2f}", ""),
    ("tunes", "triads", "Chords from the melody alone: root and major/minor", "{:.1%}", ""),
    ("keys", "signature", "Key signature, by bar", "{:.1%}", ""),
    ("keys", "key", "Key with its mode, by bar", "{:.1%}", ""),
    ("sections", "names", "Section names, by marked bar", "{:.1%}", "70%"),
    ("sections", "boundary_f", "Section boundaries: F-measure, to the bar", "{:.2f}", ""),
    ("sections", "boundary_f_3s", "Section boundaries: F-measure, within 3 s", "{:.2f}", ""),
    ("sections", "pairwise_f", "Repetition: pairwise F-measure", "{:.2f}", ""),
    ("speed", "median_seconds", "Analysis of the median song, CPU time", "{:.3f} s", "0.15 s"),
    ("speed", "mean_seconds", "Analysis of the mean song, CPU time", "{:.3f} s", ""),
)


def evaluate_analysis(data: Path) -> dict[str, dict[str, float]]:
    """The figures of ROWS by group, each group with its count of `songs`. `data` holds the archives and lakh.csv."""
    speed = speed_figures([song for _, song in labelled_songs(data, lambda row: row["split"] == "validation")])
    pianos = [replace(item, song=analyze(item.song)) for item in piano_songs(data) if item.split == "test"]
    bands = [replace(item, song=analyze(item.song)) for item in band_songs(data) if item.split != "train"]
    tunes = [_melody_alone(item) for item in bands if any(track.role == "melody" for track in item.song.tracks)]
    return {
        "melody": melody_figures(data),
        "pianos": chord_figures(pianos),
        "bands": chord_figures(bands),
        "tunes": chord_figures(tunes),
        "keys": key_figures([item for item in pianos if item.keys]),
        "sections": section_figures(data),
        "speed": speed,
    }


def format_table(figures: Figures) -> str:
    """The figures as a Markdown table."""
    rows = [
        f"| {what} | {form.format(figures[group][name])} | {target} | {figures[group]['songs']:.0f} |"
        for group, name, what, form, target in ROWS
    ]
    return "\n".join(["| What | Measured | Target | Songs |", "|---|---|---|---|", *rows])


def chord_figures(analysed: Sequence[LabelledSong]) -> dict[str, float]:
    """How the chords in each song's bars compare with its labels, over all labelled beats.

    On a triad beat, a seventh chord counts as its triad; a sus, diminished or augmented chord is wrong.
    """
    pairs, changes = [], np.zeros(2)
    for item in analysed:
        found = [chord for bar in item.song.bars for chord in bar.chords]
        beats = [(true, chord) for true, chord in zip(item.chords, found, strict=True) if true is not None]
        changes += [sum(before[side] != after[side] for before, after in pairwise(beats)) for side in (0, 1)]
        pairs += beats
    matches = {
        "triads": [a.pitch_classes == b.pitch_classes[:3] for a, b in pairs if a.quality in ("maj", "min")],
        "chords": [a.pitch_classes == b.pitch_classes for a, b in pairs],
        "bass": [_bass(a) == _bass(b) for a, b in pairs if a.pitch_classes],
    }
    shares = {name: float(np.mean(right)) for name, right in matches.items()}
    return {"songs": len(analysed), **shares, "changes": float(changes[1] / max(changes[0], 1))}


def key_figures(analysed: Sequence[LabelledSong]) -> dict[str, float]:
    """The share of bars whose key, or whose key's signature, is the labelled one."""
    pairs = [(true, bar.key) for item in analysed for true, bar in zip(item.keys, item.song.bars, strict=True)]
    signature, key = np.mean([(true.shift == found.shift, true == found) for true, found in pairs], axis=0).tolist()
    return {"songs": len(analysed), "signature": signature, "key": key}


def speed_figures(songs: Sequence[Song]) -> dict[str, float]:
    """The CPU time that `analyze` takes, over all threads. Reading the file is not included."""
    seconds = []
    for song in songs:
        start = time.process_time()
        analyze(song)
        seconds.append(time.process_time() - start)
    return {"songs": len(songs), "median_seconds": float(np.median(seconds)), "mean_seconds": float(np.mean(seconds))}


def _melody_alone(item: LabelledSong) -> LabelledSong:
    """The chords heard in the melody tracks, with labels kept only for the bars where they play."""
    song = find_chords(replace(item.song, tracks=tuple(t for t in item.song.tracks if t.role == "melody")))
    found = (chord for bar in song.bars for chord in bar.chords)
    labels = tuple(true if chord.pitch_classes else None for true, chord in zip(item.chords, found, strict=True))
    return replace(item, song=song, chords=labels)


def _bass(chord: Chord) -> int | None:
    if not chord.pitch_classes:
        return None
    return chord.root if chord.bass is None else chord.bass
