"""Reading MIDI files as they are found."""

import struct
import tracemalloc
from pathlib import Path

import pytest
import symusic
from hypothesis import given
from hypothesis import strategies as st

from tokenizer.errors import BandstandError
from tokenizer.limits import MAX_BARS, MAX_EVENTS, MAX_FILE_BYTES, MAX_NOTES, MAX_TRACKS
from tokenizer.midi import read_midi, to_score, write_midi
from tokenizer.theory import Meter

CASES = Path(__file__).parent / "fixtures" / "midi-cases"
CLEAN = (CASES / "clean.mid").read_bytes()
NOTE = "00 903c50 60 803c00"
XG_RESET = "00 f008 43104c00007e00f7"


def midi(*tracks, division=96, promised=None):
    """A file from each track's events in hex."""
    bodies = [bytes.fromhex(track + "00ff2f00") for track in tracks]
    header = b"MThd" + struct.pack(">IHHh", 6, 1, len(tracks) if promised is None else promised, division)
    return header + b"".join(b"MTrk" + len(body).to_bytes(4) + body for body in bodies)


def text(kind, words, delta=0):
    return f"{delta:02x} ff{kind:02x}{len(words):02x}{words.encode().hex()} "


def timing(track):
    return track.notes[["tick", "ticks"]].tolist()


def music(song):
    """The instruments, notes and bars, without the length of drum hits."""
    per_step = song.ticks_per_quarter / 48
    tracks = [
        (
            t.program,
            t.is_drum,
            [(round(a / per_step), t.is_drum or round(b / per_step), p, v) for a, b, p, v in t.notes],
        )
        for t in song.tracks
    ]
    return sorted(tracks), [(bar.meter, bar.bpm) for bar in song.bars]


def test_the_clean_file_reads_as_another_library_reads_it():
    song, score = read_midi(CLEAN), symusic.Score.from_midi(CLEAN)
    assert [(t.name, t.program, t.is_drum, sorted(t.notes.tolist())) for t in song.tracks] == [
        (t.name, t.program, t.is_drum, sorted((n.time, n.duration, n.pitch, n.velocity) for n in t.notes))
        for t in score.tracks
    ]
    assert [(bar.meter, bar.bpm) for bar in song.bars] == [(Meter(), 100.0)] * 8
    assert not song.notices and not song.has_plan


@pytest.mark.parametrize("path", sorted((CASES / "same").iterdir()), ids=lambda path: path.name)
def test_every_way_of_saving_a_song_gives_the_same_music(path):
    assert music(read_midi(path)) == music(read_midi(CLEAN))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("empty", "empty"),
        ("header-only", "cut off"),
        ("no-notes", "no notes"),
        ("note-after-ninety-hours", "2,000 bars"),
        ("web-page", "web page"),
        ("zero-resolution", "resolution of zero"),
    ],
)
def test_an_unusable_file_is_refused_with_its_cause_and_little_memory(name, cause):
    tracemalloc.start()
    try:
        with pytest.raises(BandstandError, match=cause):
            read_midi(CASES / "refuse" / f"{name}.mid")
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_a_download_cut_short_keeps_its_whole_tracks_and_says_what_is_missing():
    song = read_midi(CASES / "salvage" / "cut-off.mid")
    assert [t.notes.tolist() for t in song.tracks[:3]] == [t.notes.tolist() for t in read_midi(CLEAN).tracks[:3]]
    assert "cut off or damaged in track 5" in song.notices[0]


def test_a_file_cut_anywhere_is_refused_or_read_with_a_notice():
    for length in range(0, len(CLEAN) - 4, 7):
        try:
            assert read_midi(CLEAN[:length]).notices
        except BandstandError as error:
            assert any(cause in str(error) for cause in ("cut off", "empty", "no MIDI header"))


@pytest.mark.parametrize("error", [-100, -1, 1, 100, 2**30])
def test_a_wrong_track_length_loses_nothing(error):
    at = CLEAN.index(b"MTrk", 20) + 4
    wrong = (int.from_bytes(CLEAN[at : at + 4]) + error).to_bytes(4)
    assert music(read_midi(CLEAN[:at] + wrong + CLEAN[at + 4 :])) == music(read_midi(CLEAN))


def test_tracks_past_the_headers_count_are_read_but_leftovers_are_not():
    assert len(read_midi(midi(NOTE, NOTE, promised=1)).tracks) == 2
    assert len(read_midi(midi(NOTE) + b"\0\0" + midi(NOTE)[14:]).tracks) == 1


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(BandstandError, match="no file called"):
        read_midi(tmp_path / "lost.mid")
    with pytest.raises(BandstandError, match="is a folder"):
        read_midi(str(tmp_path))


def test_a_recording_is_told_from_a_midi_file():
    with pytest.raises(BandstandError, match="sound recording"):
        read_midi(b"RIFF\x24\0\0\0WAVEfmt ")


@pytest.mark.parametrize(
    ("build", "limit", "things"),
    [
        (lambda n: CLEAN.ljust(n, b"\0"), MAX_FILE_BYTES, "10 MB"),
        (lambda n: midi(*[NOTE] * n), MAX_TRACKS, "128 tracks"),
        (lambda n: midi("00 903c50 00 3c00" + "00 3c50 00 3c00" * (n - 1)), MAX_NOTES, "200,000 notes"),
        (lambda n: midi("00 903c50 60 3c00" + "00 3c50 60 3c00" * (n - 1), division=24), MAX_BARS, "2,000 bars"),
    ],
)
def test_a_song_at_a_limit_is_read_and_one_past_it_is_refused(build, limit, things):
    assert read_midi(build(limit)).tracks
    with pytest.raises(BandstandError, match=things):
        read_midi(build(limit + 1))


def test_a_flood_of_controllers_is_refused():
    with pytest.raises(BandstandError, match="1,000,000"):
        read_midi(midi(NOTE + "00 b00100" + "000100" * MAX_EVENTS))


def test_overlapping_notes_of_one_pitch_end_in_order_and_a_stray_release_is_ignored():
    (track,) = read_midi(midi("00 803c00 00 903c50 10 3c50 10 3c00 20 3c00 05 3c00")).tracks
    assert timing(track) == [(0, 32), (16, 48)]


def test_one_lost_release_does_not_stretch_the_later_notes():
    song = read_midi(midi("00 903c50 60 3c50 10 3c00 50 3c50 10 3c00"))
    assert timing(song.tracks[0]) == [(0, 96), (96, 16), (192, 16)]
    assert "never released" in song.notices[0]


def test_a_release_just_past_the_last_bar_line_adds_no_bar():
    assert len(read_midi(midi("00 903c50 8302 3c00")).bars) == 1


def test_a_program_change_starts_another_track():
    song = read_midi(midi("00 c018" + NOTE + "00 c01e" + NOTE))
    assert [(track.program, timing(track)) for track in song.tracks] == [(24, [(0, 96)]), (30, [(96, 96)])]


def test_two_hands_on_one_channel_share_a_pedal_but_other_instruments_do_not():
    song = read_midi(midi("00 c000 00 b0407f" + NOTE, "00 c000" + NOTE, "00 c021" + NOTE))
    assert [len(track.controls) for track in song.tracks] == [1, 1, 0]


def test_a_program_stays_on_its_own_port():
    song = read_midi(midi("00 c021" + NOTE, "00 ff210101" + NOTE, NOTE))
    assert [track.program for track in song.tracks] == [33, 0, 33]


@pytest.mark.parametrize(
    ("setup", "is_drum"),
    [
        (XG_RESET + "00 b0007f", True),
        ("00 b0007f", False),
        ("00 f005 7e7f0903f7 00 b00078", True),
        ("00 f008 43104c08000701f7", True),
        ("00 f00a 411042124011150119f7", True),
    ],
)
def test_a_channel_is_a_kit_only_where_its_standard_says_so(setup, is_drum):
    assert read_midi(midi(setup + NOTE)).tracks[0].is_drum is is_drum


def test_a_meter_change_in_mid_bar_makes_a_short_bar():
    song = read_midi(midi("8110 ff580403021808", "00 903c50 8530 3c00"))
    assert [(str(bar.meter), bar.ticks) for bar in song.bars] == [("3/8", 144), ("3/4", 288), ("3/4", 288)]


@pytest.mark.parametrize("delta", ["827e", "8300", "8303"])
def test_a_meter_change_beside_a_bar_line_belongs_to_it(delta):
    song = read_midi(midi(delta + "ff580403021808", "00 903c50 8520 3c00"))
    assert [(str(bar.meter), bar.tick) for bar in song.bars] == [("4/4", 0), ("3/4", 384)]


def test_a_tempo_of_zero_is_ignored_with_a_notice():
    song = read_midi(midi("00 ff5103000000" + NOTE))
    assert song.tempos == ((0, 500_000),) and "tempo of zero" in song.notices[0]


def test_smpte_time_follows_a_tempo_change():
    song = read_midi(midi("8768 ff51030f4240 8768 903c50 8768 3c00", division=-25 * 256 + 40))
    assert timing(song.tracks[0]) == [(3 * song.ticks_per_quarter, song.ticks_per_quarter)]


def test_karaoke_text_goes_to_the_track_that_sings_it():
    words = text(1, "@KMIDI KARAOKE FILE") + text(1, "@TTitle") + text(1, "Hel") + text(1, "lo", 0x60)
    song = read_midi(midi(words, "30 912450 10 2400", NOTE * 2))
    assert [track.lyrics for track in song.tracks] == [(), ((0, "Hel"), (96, "lo"))]


def test_a_comment_is_not_a_lyric_and_a_name_stays_text():
    (track,) = read_midi(midi(text(3, " <b>Keys</b>\0\n") + text(1, "Sequenced in 1996") + NOTE)).tracks
    assert (track.name, track.lyrics) == ("<b>Keys</b>", ())


@pytest.mark.parametrize(
    ("events", "lost"),
    [
        ("00 d040", "aftertouch"),
        ("00 904040 10 804020 00 904140 10 804150", "release velocities"),
        (text(1, "Sequenced in 1996"), "comments"),
        (text(1, "@KMIDI KARAOKE FILE") + text(1, "la"), "comments"),
        (text(1, "%Am7"), "comments"),
        (text(2, "(c) 1996"), "copyright line"),
        (text(3, "Keys") + text(4, "DX7"), "title and unused names"),
        ("00 ff59020300", "own key signatures (the key is found from the notes)"),
        ("00 ff7f03000041", "sequencer data"),
        ("00 d040" + text(1, "Hello") + XG_RESET, "aftertouch, comments or synthesizer settings (SysEx)"),
    ],
)
def test_what_a_song_cannot_hold_is_mentioned(events, lost):
    assert read_midi(midi(events + NOTE)).notices == (f"What you save will not have the file's {lost}.",)


def test_what_is_kept_is_not_said_to_be_lost():
    assert not read_midi(midi(text(3, "Keys") + text(5, "la") + text(6, "Verse") + text(1, " ") + NOTE)).notices


@pytest.mark.parametrize("unit", ["tick", "quarter", "second"])
def test_a_symusic_score_goes_in_and_comes_out(unit):
    song = read_midi(symusic.Score.from_midi(CLEAN, unit))
    assert music(song) == music(read_midi(CLEAN)) == music(read_midi(to_score(song)))
    assert not song.notices


@given(st.lists(st.tuples(st.integers(0, len(CLEAN) - 1), st.integers(0, 255)), min_size=1, max_size=8))
def test_a_damaged_file_is_refused_or_gives_bars_that_hold_its_notes(damage):
    data = bytearray(CLEAN)
    for place, value in damage:
        data[place] = value
    try:
        song = read_midi(bytes(data))
    except BandstandError:
        return
    assert all(track.notes["tick"].max() < song.bar_ticks[-1] for track in song.tracks)
    assert all(track.notes["ticks"].min() > 0 and track.notes["pitch"].max() < 128 for track in song.tracks)


def test_lyrics_in_another_encoding_are_saved_byte_for_byte():
    saved = write_midi(read_midi(midi("00 ff0504 636166e9" + NOTE)))
    assert b"\xff\x05\x04caf\xe9" in saved
