from dataclasses import replace

import numpy as np
import pytest
from form_songs import BAR, QUARTER, band, bass, comping, drums, moved, only_bars, song_of, track, tune

from tokenizer.analysis.roles import find_roles, main_melody


def roles(*tracks):
    return [found.role for found in find_roles(song_of(*tracks)).tracks]


def doubles(*tracks):
    return [found.doubles for found in find_roles(song_of(*tracks)).tracks]


@pytest.mark.parametrize("program", [0, 26, 40, 53, 65, 73, 80])
def test_the_melody_is_found_on_any_instrument(program):
    song = song_of(comping(), bass(), tune(program=program), comping(program=48, beats=(0,)), drums())
    assert main_melody(song) == 2
    assert [found.role for found in find_roles(song).tracks] == ["piano", "bass", "melody", "strings", "drums"]


@pytest.mark.parametrize(
    ("program", "role"), [(4, "piano"), (11, "piano"), (18, "piano"), (27, "guitar"), (52, "strings"), (61, "strings")]
)
def test_an_accompaniment_takes_its_role_from_its_instrument(program, role):
    assert roles(tune(), comping(program=program), bass())[1] == role


@pytest.mark.parametrize("program", [0, 28, 43, 58, 81])
def test_a_bass_line_is_bass_whatever_its_program(program):
    assert roles(tune(), comping(), bass(program=program)) == ["melody", "piano", "bass"]


def test_a_backing_band_has_no_melody():
    song = song_of(comping(), comping(program=25, beats=(0, 1, 2, 3)), bass(), drums())
    assert main_melody(song) is None
    assert [found.role for found in find_roles(song).tracks] == ["piano", "guitar", "bass", "drums"]


def test_one_piano_track_holding_everything_is_piano():
    everything = track([note for part in (tune(), comping(), bass()) for note in part.notes.tolist()])
    assert roles(everything) == ["piano"]
    assert roles(everything, drums()) == ["piano", "drums"]


def test_a_lone_line_is_a_melody_however_short():
    assert roles(tune(program=0)) == ["melody"]
    assert roles(track([(0, QUARTER, 60, 90)])) == ["melody"]


def test_every_drum_track_is_drums():
    assert roles(drums(), moved(drums(), ticks=240)) == ["drums", "drums"]
    assert main_melody(song_of(drums())) is None


def test_a_melody_that_moves_between_tracks_gives_two_melodies():
    verses = [*range(4, 12), *range(20, 28)]
    first, second = only_bars(tune(), verses), only_bars(tune(program=65), np.setdiff1d(range(52), verses))
    assert roles(first, second, comping(), bass()) == ["melody", "melody", "piano", "bass"]
    assert doubles(first, second, comping(), bass()) == [None] * 4


def test_a_slow_line_under_the_melody_is_not_a_second_melody():
    line = track([(bar * BAR, BAR, (79, 81, 84, 83)[bar % 4], 70) for bar in range(52)], 48)
    assert roles(tune(), line, comping(), bass())[:2] == ["melody", "strings"]


@pytest.mark.parametrize("semitones", [0, 12, -12])
def test_a_doubled_melody_is_one_melody_and_its_doubling(semitones):
    tracks = tune(), moved(tune(), ticks=7, semitones=semitones, program=65), comping(), bass()
    assert roles(*tracks)[:2] == ["melody", "melody"]
    assert doubles(*tracks) in ([None, 0, None, None], [1, None, None, None])


@pytest.mark.parametrize("delay", [120, 240, 360])
def test_an_echo_doubles_the_track_that_it_follows(delay):
    assert doubles(moved(tune(), ticks=delay), tune(), comping(), bass()) == [1, None, None, None]


def test_a_copied_accompaniment_is_a_doubling_but_a_line_inside_its_chords_is_not():
    assert doubles(tune(), comping(), comping(program=4), bass()) == [None, None, 1, None]
    assert doubles(tune(), comping(beats=(0, 1, 2, 3)), moved(bass(), semitones=36, program=48)) == [None] * 3


def duet():
    other = moved(tune(("intro", "bridge", "verse", "bridge", "verse", "chorus", "verse")), ticks=240)
    song = song_of(tune(), other, comping(), bass())
    return song, 1 - main_melody(song)


def with_track(song, index, **changes):
    return replace(song, tracks=tuple(replace(t, **changes) if i == index else t for i, t in enumerate(song.tracks)))


@pytest.mark.parametrize("name", ["Melody", "LEAD VOCAL", "melodie 1", "Vocals"])
def test_a_name_decides_between_two_tunes(name):
    song, passed_over = duet()
    assert main_melody(with_track(song, passed_over, name=name)) == passed_over


@pytest.mark.parametrize("name", ["Counter melody", "Backing vocals", "Melodic toms", "Lead guitar"])
def test_the_name_of_a_second_part_does_not_make_a_melody(name):
    song, passed_over = duet()
    assert main_melody(with_track(song, passed_over, name=name)) == 1 - passed_over


def test_lyrics_decide_between_two_tunes_whichever_track_holds_them():
    song, passed_over = duet()
    lyrics = tuple((int(tick), "la") for tick in song.tracks[passed_over].notes["tick"])
    assert main_melody(with_track(song, 3, lyrics=lyrics)) == passed_over


def test_roles_depend_neither_on_the_order_of_tracks_nor_on_earlier_roles():
    song = find_roles(band())
    backwards = replace(song, tracks=tuple(replace(t, role="melody", doubles=0) for t in song.tracks[::-1]))
    assert [(t.role, t.doubles) for t in find_roles(backwards).tracks] == [(t.role, None) for t in song.tracks[::-1]]


def test_a_track_without_notes_is_passed_over():
    song = band()
    assert main_melody(replace(song, tracks=(track([]), *song.tracks))) == 2
