"""Saving a song, and reopening it."""

import base64
import io
import json
import os
import zlib
from dataclasses import replace
from pathlib import Path

import mido
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planned_song import contents, lay, notes, planned_song

from tokenizer.chart import format_chart
from tokenizer.errors import BandstandError
from tokenizer.files import write_whole
from tokenizer.midi import read_midi, write_midi
from tokenizer.song import BEND, CONTROL, Section, Song, Track
from tokenizer.theory import Meter

SONG = planned_song()


def in_sequencer(data):
    return mido.MidiFile(file=io.BytesIO(data), charset="utf-8")


def resave(edit):
    """SONG after another program has opened it, called `edit` on it and saved it."""
    file, saved = in_sequencer(write_midi(SONG)), io.BytesIO()
    edit(file)
    file.save(file=saved)
    return read_midi(saved.getvalue())


def rescale(file, resolution):
    for track in file.tracks:
        ticks = np.cumsum([message.time for message in track]) * resolution // file.ticks_per_beat
        for message, delta in zip(track, np.diff(ticks, prepend=0).tolist(), strict=True):
            message.time = delta
    file.ticks_per_beat = resolution


def set_plan(file, document, version=1):
    file.tracks[0][:] = [m for m in file.tracks[0] if not is_plan(m)]
    packed = base64.b64encode(zlib.compress(document.encode())).decode()
    file.tracks[0].insert(0, mido.MetaMessage("text", text=f"Bandstand/{version} 0 {packed}"))


def is_plan(message):
    return message.type == "text" and message.text.startswith("Bandstand/")


def saved_plan():
    pieces = [m.text.split()[2] for m in in_sequencer(write_midi(SONG)).tracks[0] if is_plan(m)]
    return json.loads(zlib.decompress(base64.b64decode("".join(pieces))))


@st.composite
def played_tracks(draw, end):
    tick, byte = st.integers(0, end - 1), st.integers(0, 127)
    rows, last_release = [], {}
    for onset, length, pitch in sorted(
        draw(st.lists(st.tuples(tick, st.integers(1, 999), st.integers(60, 62)), min_size=1))
    ):
        # Notes of one pitch may overlap, but MIDI cannot put one inside another.
        last_release[pitch] = max(onset + length, last_release.get(pitch, 0))
        rows.append((onset, last_release[pitch] - onset, pitch, draw(st.integers(1, 127))))

    def timed(*values):
        return sorted(draw(st.lists(st.tuples(tick, *values), max_size=5)), key=lambda event: event[0])

    is_drum = draw(st.booleans())
    controls, bends = np.array(timed(byte, byte), CONTROL), np.array(timed(st.integers(-8192, 8191)), BEND)
    name, role = draw(st.sampled_from(["", "Lead", "メロディ"])), "drums" if is_drum else "bass"
    return Track(name, draw(byte), is_drum, notes(*rows), role, controls, bends, tuple(timed(st.text(max_size=4))))


@st.composite
def played_songs(draw):
    resolution = draw(st.sampled_from([24, 96, 480, 32760]))
    meters = st.sampled_from([Meter(), Meter(3, 4), Meter(6, 8), Meter(7, 8), Meter(5, 16)])
    bars = lay(draw(st.lists(meters, min_size=1, max_size=6)), resolution)
    tracks = draw(st.lists(played_tracks(bars[-1].tick + bars[-1].ticks), min_size=1, max_size=4))
    tempos = ((0, 500_000), (bars[-1].tick + 1, draw(st.integers(1, 2**24 - 1))))
    sections = (Section("Verse", "verse", 0, len(bars)),)
    return Song(resolution, tuple(tracks), bars, sections, tempos, has_plan=draw(st.booleans()))


@given(played_songs())
def test_any_played_song_comes_back_exactly(song):
    assert contents(read_midi(write_midi(song))) == contents(song)


def test_a_saved_song_reopens_with_its_plan_roles_and_settings():
    song = read_midi(write_midi(SONG))
    assert contents(song) == contents(SONG) and not song.notices
    assert write_midi(song) == write_midi(SONG)


def test_a_file_saved_in_format_version_1_opens_whole():
    assert contents(read_midi(Path(__file__).parent / "fixtures" / "saved-version-1.mid")) == contents(SONG)


def test_another_program_sees_the_names_keys_meters_markers_and_chords():
    file = in_sequencer(write_midi(SONG))
    conductor = file.tracks[0]
    assert file.type == 1 and [track.name for track in file.tracks[1:]] == [track.name for track in SONG.tracks]
    assert [m.key for m in conductor if m.type == "key_signature"] == ["F", "G"]
    assert [m.numerator for m in conductor if m.type == "time_signature"] == [4, 2, 4]
    assert [m.text for m in conductor if m.type == "marker"] == ["Verse 1", "breathe", "Big one", "End"]
    chords = [m.text.removeprefix("Chord: ") for m in conductor if m.type == "text" and not is_plan(m)]
    assert chords == ["F6", "Bb/D", "Dm7", "G", "N"]


def test_forty_pitched_tracks_keep_their_instruments_even_in_a_player_without_ports():
    tracks = tuple(Track(f"T{n}", n, False, notes((0, 90, n, 80), (100 + n, 90, n, 80))) for n in range(40))
    data = write_midi(replace(SONG, tracks=tracks))
    assert [track.program for track in read_midi(data).tracks] == list(range(40))
    programs, heard = {}, []
    for message in in_sequencer(data):
        if message.type == "program_change":
            programs[message.channel] = message.program
        elif message.type == "note_on":
            heard.append((programs[message.channel], message.note))
    assert sorted(heard) == sorted([(n, n) for n in range(40)] * 2) and 9 not in programs


def test_a_note_inside_another_of_its_pitch_keeps_the_plan():
    song = replace(SONG, tracks=(Track("Pad", 89, False, notes((0, 1900, 60, 80), (480, 100, 60, 80))),))
    assert read_midi(write_midi(song)).has_plan


@pytest.mark.parametrize("resolution", [48, 96, 100, 960])
def test_the_plan_survives_a_resave_at_another_resolution(resolution):
    song = resave(lambda file: rescale(file, resolution))
    assert song.has_plan and format_chart(song) == format_chart(SONG)
    assert [name for _, name in song.markers] == ["Verse 1", "breathe"]


def test_roles_follow_their_tracks_when_a_sequencer_sorts_and_renames_them():
    def edit(file):
        file.tracks[1].name = "Renamed"
        file.tracks.reverse()

    roles = [(track.name, track.role, track.doubles) for track in resave(edit).tracks]
    assert roles[:2] == [("Renamed", "melody", None), ("Echo", "strings", 0)]


def change_pitch(file):
    for message in [m for m in file.tracks[4] if m.type.startswith("note")]:
        message.note += 1


def lengthen_by_a_16th(file):
    [m for m in file.tracks[1] if m.type == "note_off"][-1].time += 120


def move_by_a_16th(file):
    [m for m in file.tracks[5] if m.type == "note_on"][-1].time += 120


def delete_a_track(file):
    del file.tracks[2]


def add_a_track(file):
    file.tracks.append(file.tracks[4])


def change_meter(file):
    next(m for m in file.tracks[0] if m.type == "time_signature").numerator = 3


@pytest.mark.parametrize(
    "edit", [change_pitch, lengthen_by_a_16th, move_by_a_16th, delete_a_track, add_a_track, change_meter]
)
def test_after_an_edit_the_file_wins_and_the_chart_can_be_reapplied(edit):
    song = resave(edit)
    assert not song.has_plan and "have changed" in song.notices[-1]
    assert song.settings == {**SONG.settings, "saved_chart": format_chart(SONG)}


def test_a_plan_from_a_later_version_is_left_alone():
    song = resave(lambda file: set_plan(file, "{}", version=2))
    assert not song.has_plan and "newer Bandstand" in song.notices[-1]


def test_the_plan_is_the_json_that_the_docs_describe():
    assert resave(lambda file: set_plan(file, json.dumps(saved_plan() | {"genre": "folk"}))).genre == "folk"


@pytest.mark.parametrize(
    "change",
    [
        {"bars": []},
        {"genre": "../x"},
        {"ticks_per_quarter": 0},
        {"sections": [["Verse", "verse", 0, 4]]},
        {"sections": [["Verse", "verse", 0, 9], ["Verse", "verse", 0, -4]]},
        {"chords": [[0, "maj", None, "<script>"]] * 9},
        {"chords": [[12, "maj", None, None]] * 9},
        {"settings": {"seed": float("nan")}},
        {"settings": {"name": "\ud800"}},
        {"tracks": [None]},
        {"markers": 7},
    ],
    ids=ascii,
)
def test_a_plan_that_breaks_a_rule_is_set_aside(change):
    song = resave(lambda file: set_plan(file, json.dumps(saved_plan() | change)))
    assert not song.has_plan and "damaged" in song.notices[-1] and len(song.tracks) == 4


@pytest.mark.parametrize("document", ["[]", "{", "[" * 100_000, " " * 5_000_000 + "{}"], ids=len)
def test_a_plan_that_is_no_plan_is_set_aside(document):
    assert "damaged" in resave(lambda file: set_plan(file, document)).notices[-1]


def test_a_file_is_replaced_whole_and_keeps_its_permissions(tmp_path):
    path = tmp_path / "song.mid"
    write_whole(path, b"old")
    path.chmod(0o600)
    write_whole(str(path), b"new")
    assert path.read_bytes() == b"new" and path.stat().st_mode & 0o777 == 0o600 and list(tmp_path.iterdir()) == [path]


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "song.mid"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(BandstandError, match="no space left"):
        write_whole(path, b"new")
    assert path.read_bytes() == b"old" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(("name", "cause"), [("no/song.mid", "folder does not exist"), (".", "is a folder")])
def test_a_place_that_cannot_be_written_is_named(tmp_path, name, cause):
    with pytest.raises(BandstandError, match=cause):
        write_whole(tmp_path / name, b"")
