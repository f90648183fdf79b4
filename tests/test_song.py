"""A song can be described, corrected, changed and saved."""

import io
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from bandstand.listening import analyze, select_tracks
from bandstand.roll import draw_roll, track_colours
from bandstand.song import Song
from tokenizer.errors import BandstandError
from tokenizer.song import NOTE, Bar, Section, Track
from tokenizer.spelling import parse_chord
from tokenizer.theory import Meter


@pytest.fixture
def song():
    def track(name, role, program, pitch):
        notes = np.array([(480 * beat, 400, pitch, 90) for beat in range(16)], NOTE)
        return Track(name, program, role == "drums", notes, role)

    tracks = (
        track("Piano", "melody", 0, 72),
        track("Keys, $left$", "piano", 4, 60),
        track("Low End", "bass", 33, 36),
        track("Kit", "drums", 0, 38),
    )
    chords = [parse_chord(symbol, None) for symbol in ("C6", "G/B", "Am", "F")]
    bars = tuple(Bar(1920 * index, 1920, Meter(), 120.0, (chord,) * 4) for index, chord in enumerate(chords))
    sections = (Section("Verse", "verse", 0, 2), Section("Hook $\\x$", "chorus", 1, 2))
    return Song(480, tracks, bars, sections, ((0, 500_000),), has_plan=True)


def first_chords(song):
    return [bar["chords"][0] for bar in song.to_dict()["bars"]]


def test_the_plan_is_plain_json(song):
    plan = json.loads(json.dumps(song.to_dict()))
    assert plan["key"] == "C major"
    assert plan["tracks"][2] == {"name": "Low End", "program": 33, "role": "bass"}
    assert plan["bars"][2] == {
        "key": "C major",
        "meter": "4/4",
        "bpm": 120.0,
        "section": "chorus",
        "chords": ["Am"] * 4,
    }


def test_a_saved_song_reopens_with_its_plan(song, tmp_path):
    song.save(tmp_path / "a.MID")
    assert analyze(tmp_path / "a.MID").to_dict() == song.to_dict()


@pytest.mark.parametrize("kind", ["wav", "flac", "ogg", "mp3"])
def test_saved_audio_is_as_long_as_the_song_and_neither_silent_nor_clipped(song, tmp_path, kind):
    song.save(tmp_path / f"a.{kind}")
    samples, rate = soundfile.read(tmp_path / f"a.{kind}")
    assert soundfile.info(tmp_path / f"a.{kind}").format == kind.upper()
    assert len(samples) / rate == pytest.approx(10, abs=0.1)
    assert samples.std() > 0.03 and np.abs(samples).max() < 1


def test_an_unknown_ending_is_refused_and_writes_nothing(song, tmp_path):
    with pytest.raises(BandstandError, match=r"\.mid"):
        song.save(tmp_path / "a.doc")
    assert not list(tmp_path.iterdir())


def test_the_roll_draws_each_track_in_its_colour(song):
    pixels = imread(io.BytesIO(draw_roll(song)))[:250, :, :3]  # above the legend
    for colour in track_colours(song):
        assert (np.abs(pixels - to_rgb(colour)).max(axis=2) < 0.01).sum() > 50


def test_transposing_moves_notes_key_and_chords_but_not_drums(song):
    moved = song.transposed(2)
    assert [track.notes["pitch"][0] for track in moved.tracks] == [74, 62, 38, 38]
    assert (moved.to_dict()["key"], first_chords(moved)) == ("D major", ["D6", "A/C#", "Bm", "G"])
    assert song.tracks[0].notes["pitch"][0] == 72


def test_a_new_tempo_keeps_the_proportions_of_tempo_changes(song):
    bars = (*song.bars[:3], replace(song.bars[3], bpm=60.0))
    slower = replace(song, bars=bars, tempos=((0, 500_000), (5760, 1_000_000))).at_tempo(60)
    assert [bar.bpm for bar in slower.bars] == [60, 60, 60, 30]
    assert slower.seconds(slower.bar_ticks).tolist() == pytest.approx([0, 4, 8, 12, 20])


def test_another_instrument_keeps_the_notes(song):
    changed = song.with_instrument("melody", "flute").with_instrument(4, "jazz kit")
    assert [track.program for track in changed.tracks] == [73, 4, 33, 32]
    assert changed.tracks[0].notes is song.tracks[0].notes


@pytest.mark.parametrize(
    ("change", "field"),
    [
        (lambda song: song.transposed(60), "semitones"),
        (lambda song: song.transposed(1.5), "semitones"),
        (lambda song: song.at_tempo(0), "bpm"),
        (lambda song: song.at_tempo(float("nan")), "bpm"),
        (lambda song: song.with_instrument("drums", "flute"), "instruments"),
        (lambda song: analyze(song, roles={"Kit": "bass"}), "roles"),
        (lambda song: analyze(song, chart="[Verse] C G Am"), "chart"),
        (lambda song: analyze(song, chart="[Verse] C G Am Fq"), "chart"),
        (lambda song: analyze(song, chart="[Verse] [Chorus]"), "chart"),
    ],
)
def test_an_impossible_change_names_its_argument(song, change, field):
    with pytest.raises(BandstandError) as refusal:
        change(song)
    assert refusal.value.field == field


@pytest.mark.parametrize(
    ("names", "indices"),
    [
        ("melody", (0,)),
        ("piano", (1,)),
        ("Piano", (0,)),
        ("Keys, $left$", (1,)),
        ("low end, DRUMS", (2, 3)),
        ([4, "1", "bass", 3], (0, 2, 3)),
        (np.int64(2), (1,)),
        ([], ()),
        ("", ()),
    ],
)
def test_tracks_are_chosen_by_role_name_or_number(song, names, indices):
    assert select_tracks(song, names, "keep") == indices


@pytest.mark.parametrize(
    ("name", "words"), [(0, "1 to 4"), (5, "1 to 4"), ("guitar", "It has"), ("Low Ned", "Low End")]
)
def test_a_track_that_is_not_there_is_refused_with_a_hint(song, name, words):
    with pytest.raises(BandstandError, match=words):
        select_tracks(song, name, "keep")


def test_a_role_that_nobody_plays_can_be_allowed(song):
    assert select_tracks(song, "guitar, bass", "keep", allow_absent_roles=True) == (2,)


def test_a_corrected_chart_replaces_sections_and_the_chords_that_it_has(song):
    corrected = analyze(song, roles={2: "guitar"}, chart="[Intro (2)] Dm ?\n[Outro]")
    assert [(section.label, section.bars) for section in corrected.sections] == [("intro", 2), ("outro", 2)]
    assert first_chords(corrected) == ["Dm", "G/B", "Am", "F"]
    assert corrected.tracks[1].role == "guitar"


def test_a_songs_own_chart_changes_nothing(song):
    assert analyze(song, chart=song.chart()).to_dict() == song.to_dict()


def test_listening_imports_nothing_heavy():
    heavy = "{'torch', 'gradio', 'matplotlib', 'soundfile'}"
    code = f"import sys, bandstand.listening; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
