"""Fitting the chord network, and scoring it."""

from collections import defaultdict
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from bandstand.evaluation.analysis import ROWS, chord_figures, format_table, key_figures
from bandstand.training.chord_drills import blues_drill, chord_drill
from bandstand.training.chord_labels import LabelledSong, piano_songs
from bandstand.training.fit_chords import example, train
from tokenizer.analysis import analyze
from tokenizer.analysis.chords import find_chords
from tokenizer.theory import NO_CHORD, Chord, Key

C, A_MINOR = Chord(0, "maj"), Chord(9, "min")


def one_bar(found, true, keys=()):
    song = blues_drill(np.random.default_rng(0)).song
    return LabelledSong(replace(song, bars=(replace(song.bars[0], chords=found),)), true, "test", keys)


def test_a_short_fit_learns_to_name_unseen_drills():
    rng = np.random.default_rng(0)
    drills = [chord_drill(rng) for _ in range(44)]
    weights = train([([example(drill.song, drill.chords) for drill in drills[4:]], 1.0)], 60, rng)
    heard = [replace(drill, song=find_chords(drill.song, weights)) for drill in drills[:4]]
    assert chord_figures(heard)["triads"] > 0.8


def test_a_seventh_counts_as_its_triad_and_a_sus_chord_does_not():
    found = (Chord(0, "7"), Chord(0, "sus4"), Chord(0, "maj", 4), C, NO_CHORD)
    figures = chord_figures([one_bar(found, (C, C, C, None, A_MINOR))])
    assert figures == pytest.approx({"songs": 1, "triads": 0.5, "chords": 0.25, "bass": 0.5, "changes": 3})


def test_the_relative_key_has_the_right_signature_only():
    assert key_figures([one_bar((C,), (C,), (Key(9, True),))]) == {"songs": 1, "signature": 1, "key": 0}


def test_the_table_has_a_line_for_each_figure():
    lines = format_table(defaultdict(lambda: defaultdict(lambda: 0.5, songs=7))).splitlines()
    assert len(lines) == 2 + len(ROWS)
    assert lines[2] == "| Melody track, names and lyrics removed | 50.0% | 93% | 7 |"


def test_real_pianos_are_heard_well_without_their_chord_tracks(shared):
    songs = list(islice((item for item in piano_songs(shared / "data") if item.split == "validation"), 6))
    assert {track.name for item in songs for track in item.song.tracks} == {"piano"}
    assert chord_figures([replace(item, song=analyze(item.song)) for item in songs])["triads"] > 0.92
