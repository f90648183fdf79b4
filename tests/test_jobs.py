"""The jobs keep their promises whatever the weights: these run on random ones."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from grids import random_bandcondinet, random_sympac
from hypothesis import given, settings
from hypothesis import strategies as st

import bandstand
from bandstand.evaluation.structure import shared_melody
from bandstand.jobs.compose import parse_request
from bandstand.jobs.lineup import lineup
from bandstand.jobs.parts import Parts
from bandstand.jobs.players import pitch_range
from tokenizer import grid
from tokenizer.midi import read_midi
from tokenizer.placing import empty_track
from tokenizer.song import BEND, CONTROL
from tokenizer.spelling import spell_key
from tokenizer.sympac.returns import with_lead_in
from tokenizer.sympac.sheet import Sheet
from tokenizer.theory import ROLES, Meter

CLEAN = next(Path(__file__).parent.glob("fixtures/**/clean.mid"))
FEW = settings(max_examples=12)


@pytest.fixture(scope="module")
def sympac(tmp_path_factory):
    random_sympac().save_pretrained(folder := tmp_path_factory.mktemp("sympac"))
    return folder


@pytest.fixture(scope="module")
def bandcondinet(tmp_path_factory):
    random_bandcondinet().save_pretrained(folder := tmp_path_factory.mktemp("bandcondinet"))
    return folder


def notes_in(song, track, bars):
    notes = song.tracks[track].notes
    notes = notes[(notes["tick"] >= song.bar_ticks[bars.start]) & (notes["tick"] < song.bar_ticks[bars.stop])]
    return [(tick - song.bar_ticks[bars.start], pitch) for tick, pitch in notes[["tick", "pitch"]].tolist()]


def events(track):
    return track.name, track.program, track.notes.tolist(), track.controls.tolist(), track.bends.tolist(), track.lyrics


def played(seed):
    """The clean song as a person would play it: loose, with long notes, pedal, bends, lyrics and a slowing tempo."""
    song, rng = bandstand.analyze(CLEAN), np.random.default_rng(seed)
    quarter, tracks = song.ticks_per_quarter, []
    for track in song.tracks:
        notes, ticks = track.notes.copy(), np.sort(rng.choice(32 * quarter, 24, replace=False))
        notes["tick"] = (notes["tick"] + rng.integers(-quarter // 12, quarter // 12, len(notes))).clip(0)
        notes["ticks"] = notes["ticks"] * rng.uniform(0.5, 1.6, len(notes))
        notes["velocity"] = rng.integers(30, 127, len(notes))
        controls = np.array([(tick, rng.choice([11, 64]), rng.choice([0, 127])) for tick in ticks], CONTROL)
        bends = np.array([(tick, rng.integers(-2000, 2000)) for tick in ticks], BEND)
        notes = notes[np.argsort(notes["tick"], kind="stable")]
        tracks.append(
            replace(track, notes=notes, controls=controls, bends=bends, lyrics=((7, "la"), (9 * quarter, "di")))
        )
    return replace(song, tracks=tuple(tracks), tempos=((0, 600_000), (13 * quarter + 5, 640_000)))


@FEW
@given(
    key=st.sampled_from(["D major", "F# minor", "Ab major"]),
    meter=st.sampled_from(["2/4", "3/4", "4/4", "5/4", "6/4", "7/8", "6/8", "9/8", "12/8"]),
    swings=st.booleans(),
    genre=st.sampled_from(bandstand.GENRES),
    bpm=st.integers(40, 240),
    roles=st.lists(st.sampled_from(ROLES), min_size=1, max_size=3, unique=True),
    seed=st.integers(0, 99),
)
def test_a_composed_song_is_what_was_asked_for(sympac, key, meter, swings, genre, bpm, roles, seed):
    feel = "swing" if swings and meter.endswith("/4") else "straight"
    asked = {"genre": genre, "bpm": bpm, "key": key, "meter": meter, "feel": feel, "tracks": roles}
    song = bandstand.compose(f"[Intro (1): {roles[0]}] Gm7/F [Chorus] | ? | Esus4 |", **asked, seed=seed, model=sympac)
    song = bandstand.analyze(song.to_bytes())
    bars = song.to_dict()["bars"]
    assert [bar["section"] for bar in bars] == ["intro", "chorus", "chorus"] and song.genre == genre
    assert {(bar["key"], bar["meter"], bar["bpm"]) for bar in bars} == {(key, meter, bpm)}
    assert (set(bars[0]["chords"]), set(bars[2]["chords"])) == ({"Gm7/F"}, {"Esus4"}) and "N" not in bars[1]["chords"]
    assert [(track.name, track.role) for track in song.tracks] == [(role, role) for role in roles]
    for index, track in enumerate(song.tracks):
        assert bool(notes_in(song, index, range(1))) == (index == 0) and notes_in(song, index, range(1, 3))
        in_bar = track.notes["tick"] - song.bar_ticks[np.searchsorted(song.bar_ticks, track.notes["tick"], "right") - 1]
        assert not (in_bar % (song.ticks_per_quarter // (3 if feel == "swing" else 4))).any()
        lowest, highest = (35, 81) if track.is_drum else pitch_range(track.program)
        assert lowest <= track.notes["pitch"].min() and track.notes["pitch"].max() <= highest


def test_everything_may_be_left_open(sympac):
    song = bandstand.compose(tracks="bass", seed=0, model=sympac)
    assert [song.sections[0].label, song.sections[-1].label] == ["intro", "outro"] and len(song.bars) >= 32
    assert song.bars[-1].chords[0].root == song.key.tonic


def test_an_outro_ends_without_a_pickup(sympac):
    for song in bandstand.compose("outro 2", tracks="piano, bass, drums", seed=0, takes=3, model=sympac):
        last = song.bars[-1]
        assert all(last.tick <= track.notes["tick"][-1] <= last.tick + last.ticks // 2 for track in song.tracks)


def test_a_busy_band_left_free_still_remembers_a_returning_tune():
    chart = "[Chorus (4): high] F G C Am\n[Bridge (4): high] Dm Em F G\n[Chorus]"
    songs = bandstand.compose(chart, tracks="melody, piano, guitar, bass, drums", repeats="free", seed=0, takes=4)
    assert np.mean([shared_melody(song)["melody shared by two statements"] for song in songs]) > 0.5


@pytest.mark.parametrize(("chart", "has_drums"), [("[Verse (1)]", False), ("[Verse (1): drums]\n[Chorus (1)]", True)])
def test_a_classical_band_has_drums_only_if_asked(sympac, chart, has_drums):
    songs = bandstand.compose(chart, genre="classical", seed=0, takes=3, model=sympac)
    assert [any(track.is_drum for track in song.tracks) for song in songs] == [has_drums] * 3


def test_a_seed_gives_the_same_song_alone_or_among_takes(sympac):
    asked = {"structure": "verse 2", "tracks": "melody, drums", "model": sympac}
    first, second = bandstand.compose(**asked, seed=5, takes=2)
    assert second.to_bytes() == bandstand.compose(**asked, seed=6).to_bytes() != first.to_bytes()


@pytest.mark.parametrize("repeats, copied", [("exact", [True, True]), ("varied", [True, False])])
def test_a_returning_section_keeps_its_tune_in_its_new_key(sympac, repeats, copied):
    chart = "[Chorus] C F G [Verse (1)] Am [Chorus +2]"
    song = bandstand.compose(
        chart, tracks="melody, piano", repeats=repeats, instruments={"melody": "piano"}, seed=1, model=sympac
    )
    assert spell_key(song.bars[4].key) == "D major"
    raised = [[(tick, pitch + 2) for tick, pitch in notes_in(song, track, range(1))] for track in range(2)]
    assert [notes_in(song, track, range(4, 5)) == raised[track] for track in range(2)] == copied


def test_a_song_does_not_end_on_a_pickup_unless_that_is_a_copy():
    cell = ((0, 60, 12, 0), (36, 62, 6, 0), (42, 64, 6, 0))
    for letters, kept in (((0, 1), cell[:1]), ((0, 0), cell)):
        settings = grid.Settings(grid.METERS.index(Meter()), 0, 0, 0)
        bars = [grid.PlanBar(settings, place, ((0, 0),)) for place in grid.places([(1, n, 1) for n in letters])]
        assert with_lead_in(Sheet(0, bars, {0: 73}, {0: [cell, cell]}, repeats="varied"), 0, 1, cell) == kept


def test_stopping_keeps_the_finished_bars(sympac):
    def stop_after_three(progress):
        assert len(progress.song().bars) == progress.bars_done
        if progress.bars_done == 3:
            raise bandstand.Stop

    asked = {"structure": "verse 6", "chords": "C F", "tracks": "bass", "seed": 2, "model": sympac}
    stopped = bandstand.compose(**asked, progress=stop_after_three)
    assert len(stopped.bars) == 3 and notes_in(stopped, 0, range(3)) == notes_in(
        bandstand.compose(**asked), 0, range(3)
    )


@FEW
@given(st.integers(0, 999), st.integers(0, 7), st.integers(1, 2), st.sets(st.integers(0, 3), min_size=1, max_size=2))
def test_a_retake_returns_everything_else_untouched(sympac, seed, first, count, tracks):
    song, stop = played(seed), min(first + count, 8)
    new = bandstand.retake(song, bars=f"{first + 1}-{stop}", tracks=[n + 1 for n in tracks], seed=seed, model=sympac)
    assert (new.tempos, new.bars, new.sections) == (song.tempos, song.bars, song.sections)
    start, end = song.bar_ticks[[first, stop]]

    def outside(array):
        return array[(array["tick"] < start) | ((array["tick"] >= end) & (stop < 8))].tolist()

    for index, (old, track) in enumerate(zip(song.tracks, new.tracks, strict=True)):
        if index not in tracks:
            assert events(track) == events(old)
            continue
        assert [outside(each) for each in (track.notes, track.controls, track.bends)] == [
            outside(each) for each in (old.notes, old.controls, old.bends)
        ]
        assert track.lyrics == old.lyrics and notes_in(new, index, range(first, stop)) != notes_in(
            song, index, range(first, stop)
        )
        if stop < 8:  # the bend that the following bars were played under is back in place
            now, then = (each.bends["value"][each.bends["tick"] < end][-1:].sum() for each in (track, old))
            assert now == then


def test_a_retake_takes_new_chords(sympac):
    song = bandstand.retake(CLEAN, bars="3-4", tracks="bass", chords="Dm E7", seed=0, model=sympac)
    assert [bar["chords"][0] for bar in song.to_dict()["bars"]] == ["C", "G", "Dm", "E7", "C", "G", "Am", "F"]


def test_a_band_of_any_size_is_retaken_and_its_doublings_follow(sympac):
    song = bandstand.analyze(CLEAN)
    melody, piano = song.tracks[:2]
    song = replace(song, tracks=(melody, replace(melody, doubles=0), piano, piano, piano))
    new = bandstand.retake(song, bars=2, seed=0, model=sympac)
    bar = [notes_in(new, track, range(1, 2)) for track in range(5)]
    assert bar[0] == bar[1] and all(bar[track] not in ([], notes_in(song, track, range(1, 2))) for track in range(5))


@pytest.mark.parametrize("chords", [None, "Am F"])
def test_arranging_adds_only_the_tracks_asked_for(sympac, chords):
    tune = played(0)
    tune = replace(tune, tracks=tune.tracks[:1])
    song = bandstand.arrange(tune, tracks="bass", chords=chords, instruments={"bass": "fretless"}, seed=0, model=sympac)
    assert events(song.tracks[0]) == events(tune.tracks[0]) and song.tempos == tune.tempos
    assert [(track.role, track.program) for track in song.tracks[1:]] == [("bass", 35)]
    assert all(notes_in(song, 1, range(bar, bar + 1)) for bar in range(8))
    assert not chords or [bar["chords"][0] for bar in song.to_dict()["bars"]] == ["Am", "F"] * 4


def test_a_take_played_without_a_click_is_not_arranged(sympac):
    with pytest.raises(bandstand.BandstandError, match="click"):
        bandstand.arrange(replace(bandstand.analyze(CLEAN), on_grid=False), model=sympac)


def test_extending_keeps_the_song_and_brings_back_its_chorus(sympac):
    song = bandstand.analyze(CLEAN, chart="[Verse (6)] [Chorus (2)]")
    longer = bandstand.extend(song, structure="bridge 1, chorus", seed=0, model=sympac)
    assert [(section.label, section.bars) for section in longer.sections][2:] == [("bridge", 1), ("chorus", 2)]
    for old, track in zip(song.tracks, longer.tracks, strict=True):
        assert track.notes[: len(old.notes)].tolist() == old.notes.tolist()
    assert [bar.chords for bar in longer.bars[9:]] == [bar.chords for bar in song.bars[6:]]
    assert notes_in(longer, 0, range(9, 11)) == notes_in(song, 0, range(6, 8))


@settings(max_examples=6)
@given(st.integers(0, 999), st.sampled_from([0, 0.5, 1]))
def test_a_cover_keeps_the_songs_frame_and_its_kept_tracks(bandcondinet, seed, closeness):
    song = played(seed)
    new = bandstand.cover(song, keep=["melody", "Piano"], closeness=closeness, seed=seed, model=bandcondinet)
    assert (new.tempos, new.bars) == (song.tempos, song.bars)
    assert [(track.name, track.program) for track in new.tracks] == [
        (track.name, track.program) for track in song.tracks
    ]
    assert [events(a) == events(b) for a, b in zip(new.tracks, song.tracks, strict=True)] == [True, True, False, False]


def test_a_cover_repeats_where_its_reference_does_and_drops_tracks(bandcondinet):
    song = bandstand.cover(CLEAN, drop="drums, piano", instruments={"bass": "tuba"}, seed=0, model=bandcondinet)
    assert [(track.role, track.program) for track in song.tracks] == [
        ("melody", read_midi(CLEAN).tracks[0].program),
        ("bass", 58),
    ]
    assert notes_in(song, 1, range(1)) == notes_in(song, 1, range(4, 5))


@pytest.mark.parametrize(
    "job, arguments, field, words",
    [
        ("compose", {"chords": "C G Hm7x"}, "chords", "Hm7x"),
        ("compose", {"genre": "polka-core"}, "genre", "polka-core"),
        ("compose", {"bpm": 0}, "bpm", "from 20 to 400"),
        ("compose", {"tracks": []}, "tracks", "at least one"),
        ("compose", {"structure": "[Intro (2): guitar]", "tracks": "bass"}, "structure", "guitar"),
        ("compose", {"meter": "6/8", "feel": "swing"}, "feel", "6/8"),
        ("compose", {"temperature": float("nan")}, "temperature", "nan"),
        ("compose", {"structure": "verse 100", "max_cells": 50}, None, "limit"),
        ("compose", {"model": "./nowhere"}, "model", "nowhere"),
        ("cover", {"source": b"<html></html>"}, None, "MIDI"),
        ("cover", {"source": CLEAN, "closeness": 2}, "closeness", "from 0 to 1"),
        ("cover", {"source": CLEAN, "keep": "melody, piano, bass, drums"}, "keep", "nothing to rewrite"),
        ("cover", {"source": CLEAN, "restyle": bandstand.Restyle(bars="corus", busier=1)}, "restyle", "corus"),
        ("retake", {"source": CLEAN, "bars": "7-9"}, "bars", "8"),
        ("extend", {"source": CLEAN, "structure": ""}, "structure", "which sections"),
    ],
)
def test_a_mistake_is_named(job, arguments, field, words):
    with pytest.raises(bandstand.BandstandError, match=words) as refusal:
        getattr(bandstand, job)(**arguments)
    assert refusal.value.field == field


def test_drum_sounds_that_the_models_do_not_know_are_kept_and_mentioned(bandcondinet):
    song = bandstand.analyze(CLEAN)
    notes = song.tracks[3].notes[::12].copy()
    notes["pitch"] = 27
    song = replace(song, tracks=(*song.tracks, replace(song.tracks[3], notes=notes)))
    cover = bandstand.cover(song, seed=0, model=bandcondinet)
    assert cover.tracks[4].notes.tolist() == notes.tolist() and "General MIDI" in cover.notices[-1]


def test_a_tambourine_track_stays_a_tambourine(bandcondinet):
    song = bandstand.analyze(CLEAN)
    notes = song.tracks[3].notes[::4].copy()
    notes["pitch"] = 54
    song = replace(song, tracks=(song.tracks[0], replace(song.tracks[3], notes=notes)))
    assert set(bandstand.cover(song, closeness=0, seed=0, model=bandcondinet).tracks[1].notes["pitch"]) == {54}


def test_open_chords_do_not_stay_on_one_root(sympac):
    song = bandstand.compose("[Verse] C C ? C C ? C C ? C C ?", tracks="bass", genre="pop", seed=0, model=sympac)
    assert all(chord.root != 0 for bar in song.bars[2::3] for chord in bar.chords)


@pytest.mark.parametrize("keep, is_told", [(("melody",), True), (["melody"], True), ("vocal", True), ([], False)])
def test_a_cover_says_when_there_was_nothing_to_keep(bandcondinet, keep, is_told):
    song = bandstand.analyze(CLEAN)
    cover = bandstand.cover(replace(song, tracks=song.tracks[2:3]), keep=keep, seed=0, model=bandcondinet)
    assert any("to keep" in notice for notice in cover.notices) == is_told


def test_written_notes_are_shaded_unless_their_track_is_even_and_read_back_at_their_levels():
    even, cell = bandstand.analyze(CLEAN), tuple((3 * step, 60 + step % 5, 3, 0) for step in range(16))
    written = {1: dict.fromkeys(range(8), cell)}
    assert len(set(Parts.of(even).placed(written).tracks[1].notes["velocity"])) == 1
    song = Parts.of(replace(even, tracks=(even.tracks[0], empty_track("piano", 0)))).placed(written)
    velocities = song.tracks[1].notes["velocity"].reshape(8, 16)
    assert velocities[:, ::4].mean() > velocities[:, 1::2].mean() + 2
    assert set(Parts.of(song).grid.parts[1].cells) == {cell}


@FEW
@given(st.integers(0, 2**32))
def test_a_song_opens_and_closes_on_its_tonic_in_root_position(sympac, seed):
    song = bandstand.compose("[Verse (1)] [Outro (2)]", key="D", tracks="bass", seed=seed, model=sympac)
    assert {(chord.root, chord.bass) for bar in song.bars[::2] for chord in bar.chords} == {(2, None)}


@pytest.mark.parametrize(("genre", "role"), [("rock", "guitar"), ("pop", "piano")])
def test_the_genres_own_instrument_never_rests(genre, role):
    request = parse_request("intro 4, verse 4, chorus 4", genre=genre)
    levels = dict(zip(request.roles, lineup(request.forms, request.roles, genre), strict=True))
    assert [own for own, bars in levels.items() if all(0 not in bar for bar in bars)] == [role]
    assert role not in request.optional_roles(genre)


def test_a_genre_that_is_not_offered_is_played_as_its_nearest_with_a_notice(sympac):
    asked, nearest = (
        bandstand.compose("verse 2", genre=name, tracks="bass", seed=0, model=sympac) for name in ("ambient", "pop")
    )
    assert "new age" not in bandstand.GENRES and events(asked.tracks[0]) == events(nearest.tracks[0])
    assert "nearest, pop" in asked.notices[0] and not nearest.notices
    assert bandstand.arrange(nearest, tracks="drums", genre="new age", seed=0, model=sympac).notices == asked.notices
