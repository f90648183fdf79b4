"""Chords, keys and feel, on songs built note by note."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenizer.analysis import analyze
from tokenizer.analysis.chroma import beat_chroma
from tokenizer.analysis.timing import OFF_GRID_NOTICE
from tokenizer.analysis.viterbi import steady_path
from tokenizer.song import CONTROL, NOTE, Bar, Section, Song, Track
from tokenizer.spelling import parse_chord, spell_chord, spell_key
from tokenizer.theory import NO_CHORD, QUALITIES, Chord, Meter

QUARTER = 480
BAR = 4 * QUARTER


def track(notes, program=0, is_drum=False, **fields):
    """From (quarter, quarters, pitch)."""
    rows = sorted((round(start * QUARTER), round(length * QUARTER), pitch, 90) for start, length, pitch in notes)
    return Track("", program, is_drum, np.array(rows, NOTE), **fields)


def song_of(*tracks, meters=None):
    meters = meters or [Meter()] * (max(int(t.notes["tick"].max()) for t in tracks) // BAR + 1)
    bars, tick = [], 0
    for meter in meters:
        bars.append(Bar(tick, round(meter.quarters * QUARTER), meter, 120.0, (NO_CHORD,) * meter.beats))
        tick += bars[-1].ticks
    return Song(QUARTER, tracks, tuple(bars), (Section("Song", "verse", 0, len(bars)),), ((0, 500_000),))


def chords_of(text, up=0):
    return [parse_chord(symbol, None).transposed(up) for symbol in text.split()]


def band(chords, quarters=4, start=0):
    """Block chords over a bass."""
    timed = [(start + quarters * index, chord) for index, chord in enumerate(chords)]
    piano = [(at, quarters, 55 + (pitch - 55) % 12) for at, chord in timed for pitch in chord.pitch_classes]
    bass = [(at, quarters, 36 + (chord.root if chord.bass is None else chord.bass)) for at, chord in timed]
    return track(piano), track(bass, 33)


def groove(places, bars=8, start=0):
    return [(start + beat + place, 0.1, 42) for beat in range(4 * bars) for place in places]


def chart(song):
    """Each bar's chords without their repeats, joined by commas."""
    bars = analyze(song).bars
    return " ".join(",".join(spell_chord(chord, bar.key) for chord, _ in groupby(bar.chords)) for bar in bars)


def runs(values):
    return [(value, len(list(run))) for value, run in groupby(values)]


def keys(song):
    return runs(spell_key(bar.key) for bar in analyze(song).bars)


def feels(song):
    return runs(bar.feel for bar in analyze(song).bars)


@pytest.mark.parametrize("quality", QUALITIES)
def test_every_quality_is_named_on_every_root(quality):
    chords = [Chord(5 * step % 12, quality) for step in range(12)]
    assert [bar.chords for bar in analyze(song_of(*band(chords))).bars] == [(chord,) * 4 for chord in chords]


@pytest.mark.parametrize(
    "text",
    [
        "C G/B Am C/G F C/E Dm7 G7",
        "F Bb C7 F",
        "Dm7 G7 Cmaj7 Cmaj7",
        "C C7 F Fm C Gsus4 G C",
        "Am Dm Bm7b5 E7 Am",
        "E C#m F#m B7",
    ],
)
def test_a_plainly_played_chart_comes_back_as_written(text):
    assert chart(song_of(*band(chords_of(text) * 2))) == f"{text} {text}"


def test_a_piano_alone_needs_no_bass():
    text = "C Am Dm7 G7 Cmaj7 F Bdim E7"
    notes = [
        (4 * bar, 4, 48 + chord.root + step)
        for bar, chord in enumerate(chords_of(text))
        for step in QUALITIES[chord.quality]
    ]
    assert chart(song_of(track(notes))) == text


def test_chords_may_change_on_any_beat():
    assert chart(song_of(*band(chords_of("C C G G Am Am Am F C G Am F C C C C"), 1))) == "C,G Am,F C,G,Am,F C"


def test_transposing_a_song_transposes_its_chords():
    for up in range(12):
        chords = chords_of("C Em F G7 Am D7 G C", up)
        assert [bar.chords[0] for bar in analyze(song_of(*band(chords))).bars] == chords


def test_a_melody_of_passing_notes_leaves_the_chords_alone():
    scale = [72, 74, 76, 77, 79, 77, 76, 74]
    tune = track([(eighth / 2, 0.5, scale[eighth % 8]) for eighth in range(64)], 73)
    assert chart(song_of(tune, *band(chords_of("C Am F G") * 2))) == "C Am F G C Am F G"


def test_a_walking_bass_does_not_make_the_chords_flicker():
    piano, _ = band(chords_of("C F G C") * 2)
    walk = [36, 38, 40, 43, 41, 45, 48, 45, 43, 41, 40, 38, 36, 40, 43, 35] * 2
    bass = track([(beat, 1, pitch) for beat, pitch in enumerate(walk)], 32)
    assert chart(song_of(piano, bass)) == "C F G C C F G C"


def test_power_chords_take_their_thirds_from_the_key():
    roots = [48, 43, 45, 41] * 4
    guitar = track([(eighth / 2, 0.5, roots[eighth // 8] + step) for eighth in range(128) for step in (0, 7, 12)], 30)
    bass = track([(eighth / 2, 0.5, roots[eighth // 8] - 12) for eighth in range(128)], 34)
    assert chart(song_of(guitar, bass)) == " ".join(["C G Am F"] * 4)


def test_a_chord_pushed_an_eighth_early_belongs_to_its_own_bar():
    assert chart(song_of(*band(chords_of("C G Am F") * 2, start=3.5), meters=[Meter()] * 9)).endswith(
        " C G Am F C G Am F"
    )


def test_the_pedal_holds_a_note_until_it_is_lifted():
    pedal = np.array([(20, 64, 127), (3 * QUARTER, 64, 0)], CONTROL)
    pedalled = track([(0, 0.25, 45), (1, 0.25, 60), (2, 0.25, 64), (3, 0.5, 67)], controls=pedal)
    held = track([(0, 3, 45), (1, 2, 60), (2, 1, 64), (3, 0.5, 67)])
    assert np.array_equal(beat_chroma(song_of(pedalled)), beat_chroma(song_of(held)))


def test_a_melody_alone_gets_plain_chords_of_its_key():
    twinkle = [60, 60, 67, 67, 69, 69, 67, 0, 65, 65, 64, 64, 62, 62, 60, 0] * 2
    song = song_of(track([(beat, 1, pitch + 12) for beat, pitch in enumerate(twinkle) if pitch], 73))
    symbols = chart(song).replace(",", " ").split()
    assert symbols[0] == "C"
    assert {"C", "F"} <= set(symbols) <= {"C", "Dm", "Em", "F", "G", "Am"}


def test_identical_bars_get_identical_chords():
    rng = np.random.default_rng(0)
    clusters = [rng.integers(48, 72, (4, 3)) for _ in range(4)]
    order = rng.integers(4, size=32)
    notes = [(4 * bar + beat, 1, p) for bar, i in enumerate(order) for beat in range(4) for p in set(clusters[i][beat])]
    bars = analyze(song_of(track(notes))).bars
    assert len({(index, bar.chords) for index, bar in zip(order, bars, strict=True)}) == 4


def test_a_count_in_and_the_wait_before_a_pickup_have_no_chord():
    piano, bass = band(chords_of("C F G C"), start=8)
    pickup = track([(7, 1, pitch) for pitch in (43, 59, 62, 67)], 25)
    song = song_of(track(groove([0], bars=1), is_drum=True), pickup, piano, bass)
    assert chart(song) == "N N,G C F G C"


def test_a_chord_lasts_through_a_rest_in_its_bar():
    stabs = [(4 * bar, 0.5, 48 + p) for bar, chord in enumerate(chords_of("C F G C")) for p in chord.pitch_classes]
    assert "N" not in chart(song_of(track(stabs)))


def test_drums_and_sound_effects_have_no_chords():
    song = song_of(track(groove([0, 0.5], bars=4), is_drum=True), track([(0, 16, 61)], 122))
    assert chart(song) == "N N N N"


def test_each_bar_has_a_chord_for_each_beat_of_its_own_meter():
    meters = [Meter(3, 4), Meter(6, 8), Meter(3, 4), Meter(6, 8), Meter(3, 4)]
    song = song_of(*band(chords_of("C F G7 Am F"), 3), meters=meters)
    assert [len(bar.chords) for bar in analyze(song).bars] == [3, 2, 3, 2, 3]
    assert chart(song) == "C F G7 Am F"


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("C F G C", "C major"),
        ("C G Am F", "C major"),
        ("Am F C G", "A minor"),
        ("Am Dm E7 Am", "A minor"),
        ("Bb Gm Cm7 F7", "Bb major"),
        ("Dm7 G7 Cmaj7 Cmaj7", "C major"),
        ("C E7 Am C7 F Fm C G", "C major"),
        ("E7 E7 E7 E7 A7 A7 E7 E7 B7 A7 E7 B7", "E major"),
    ],
)
def test_the_key_follows_from_the_chords(text, key):
    chords = chords_of(text) * 2
    assert keys(song_of(*band(chords))) == [(key, len(chords))]


@pytest.mark.parametrize(("up", "key"), [(1, "Db major"), (2, "D major"), (3, "Eb major"), (5, "F major")])
def test_a_modulation_is_found_at_its_bar_line(up, key):
    chords = chords_of("C Am F G") * 4 + chords_of("C Am F G", up) * 4
    assert keys(song_of(*band(chords))) == [("C major", 16), (key, 16)]


def test_a_last_chorus_a_tone_higher_is_a_modulation():
    chords = chords_of("C Am F G") * 6 + chords_of("C Am F G", 2) * 2
    assert keys(song_of(*band(chords))) == [("C major", 24), ("D major", 8)]


def test_borrowed_chords_and_the_relative_minor_are_not_modulations():
    chords = chords_of("C F G C") * 4 + chords_of("Ab Bb C C") + chords_of("Am Dm Am Em") * 2 + chords_of("F G C C")
    assert keys(song_of(*band(chords))) == [("C major", 32)]


@pytest.mark.parametrize(
    ("places", "feel"),
    [
        ([0], "straight"),
        ([0, 0.5], "straight"),
        ([0, 0.75], "straight"),
        ([0, 0.25, 0.5, 0.75], "straight"),
        ([0, 2 / 3], "swing"),
        ([0, 0.62], "swing"),
        ([0, 1 / 3, 0.5, 5 / 6], "swing16"),
    ],
)
def test_the_feel_is_heard_through_loose_playing(places, feel):
    rng = np.random.default_rng(0)
    hits = [(abs(start + rng.normal(0, 0.02)), length, pitch) for start, length, pitch in groove(places)]
    song = song_of(track(hits, is_drum=True))
    assert feels(song) == [(feel, 8)]
    assert analyze(song).on_grid


def test_a_fill_of_triplets_keeps_the_feel_and_a_swung_half_changes_it():
    fill = groove([0, 0.5]) + groove([0, 1 / 3, 2 / 3], 1, start=32) + groove([0, 0.5], 7, start=36)
    assert feels(song_of(track(fill + groove([0, 2 / 3], 16, start=64), is_drum=True))) == [
        ("straight", 16),
        ("swing", 16),
    ]


def test_compound_meters_are_straight():
    song = song_of(track(groove([0, 2 / 3], bars=6), is_drum=True), meters=[Meter(6, 8)] * 8)
    assert feels(song) == [("straight", 8)]


@pytest.mark.parametrize(("stretch", "delay"), [(0.87, 0), (1.13, 0), (1, 0.25)])
def test_playing_that_ignores_the_bar_lines_is_pointed_out_once(stretch, delay):
    notes = [(eighth / 2 * stretch + delay, 0.4, 60 + eighth % 5) for eighth in range(200)]
    song = analyze(analyze(replace(song_of(track(notes)), notices=("Kept.",))))
    assert not song.on_grid
    assert song.notices == ("Kept.", OFF_GRID_NOTICE)


def test_the_longest_song_is_analysed_to_its_end():
    assert chart(song_of(*band(chords_of("C G Am F") * 500))) == " ".join(["C G Am F"] * 500)


@given(
    st.lists(st.tuples(st.floats(0, 9.9), st.floats(0, 40), st.integers(0, 127)), min_size=1, max_size=30),
    st.integers(0, 127),
    st.sampled_from([Meter(1, 4), Meter(2, 2), Meter(5, 4), Meter(7, 8), Meter(12, 8), Meter(3, 16)]),
)
def test_any_notes_get_a_whole_plan_and_stay_untouched(notes, program, meter):
    given_track = track(notes, program)
    song = analyze(song_of(given_track, meters=[meter] * int(10 / meter.quarters + 1)))
    assert song.has_plan
    assert song.tracks[0].notes is given_track.notes
    assert all(len(bar.chords) == meter.beats for bar in song.bars)
    assert sum(section.bars for section in song.sections) == len(song.bars)


@given(st.integers(0, 1000))
def test_the_steady_path_is_the_best_of_all_paths(seed):
    rng = np.random.default_rng(seed)
    scores, costs = rng.normal(size=(5, 3)), rng.uniform(0, 2, 5)
    paths = np.indices((3,) * 5).reshape(5, -1).T
    totals = scores[np.arange(5), paths].sum(1) - (np.diff(paths) != 0) @ costs[1:]
    assert steady_path(scores, costs).tolist() == paths[totals.argmax()].tolist()
