"""Songs as sound: in tune, in time, balanced, and never clipping, with either synthesiser."""

import os
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from bandstand.sound import mix
from bandstand.sound.band import Band
from bandstand.sound.phrase import RATE
from bandstand.sound.synth import FluidSynth, PipSynth, best_font, default_synth, small_font
from tokenizer.song import BEND, CONTROL, NOTE, Bar, Section, Song, Track
from tokenizer.theory import NO_CHORD, Meter

BAR = 1920  # ticks, and two seconds
FLUTE, ORGAN = 73, 16


def track(notes, program=FLUTE, role="melody", controls=(), bends=()):
    arrays = np.array(notes, NOTE), role, np.array(list(controls), CONTROL), np.array(list(bends), BEND)
    return Track(role, program, role == "drums", *arrays)


def song(*tracks, bars=2):
    plan = tuple(Bar(BAR * bar, BAR, Meter(), 120.0, (NO_CHORD,) * 4) for bar in range(bars))
    return Song(480, tracks, plan, (Section("Verse", "verse", 0, bars),), ((0, 500_000),))


def quarters(pitch, velocity=90, bars=2):
    return [(480 * beat, 400, pitch, velocity) for beat in range(4 * bars)]


def stem(band, index=0):
    return np.concatenate(list(mix.stem(band, index)))


def level(samples, start=0.0, end=4.0):
    return 10 * np.log10(np.mean(samples[round(start * RATE) : round(end * RATE)] ** 2) + 1e-14)


def hertz(samples, start, end):
    window = samples[round(start * RATE) : round(end * RATE)].sum(axis=1)
    return np.abs(np.fft.rfft(window, 4 * RATE)).argmax() / 4


def fluidsynth(font):
    try:
        return FluidSynth(font)
    except ImportError:
        pytest.skip("needs the FluidSynth library")


@pytest.fixture(scope="module", params=["FluidSynth", "pip only"])
def synth(request):
    return fluidsynth(best_font()) if request.param == "FluidSynth" else PipSynth(small_font())


def test_a_note_sounds_at_its_time_and_pitch_under_the_tempo_map(synth):
    slowing = replace(song(track([(BAR + 480, 480, 81, 90)])), tempos=((0, 500_000), (BAR, 1_000_000)))
    samples = stem(Band(slowing, synth))
    assert np.flatnonzero(np.abs(samples[:, 0]) > 1e-3)[0] / RATE == pytest.approx(3.0, abs=0.02)
    assert hertz(samples, 3.2, 3.9) == pytest.approx(880, rel=0.01)


@pytest.mark.parametrize(("controls", "semitones"), [((), 2), (((0, 101, 0), (0, 100, 0), (0, 6, 5)), 5)])
def test_a_bend_set_in_an_earlier_bar_is_heard_at_the_tracks_range(synth, controls, semitones):
    bent = track([(BAR, 960, 81, 90)], controls=controls, bends=[(10, 8191)])
    assert hertz(stem(Band(song(bent), synth)), 2.2, 2.9) == pytest.approx(880 * 2 ** (semitones / 12), rel=0.01)


def test_the_pedal_holds_a_note_over_the_bar_line_until_it_is_lifted(synth):
    held = stem(Band(song(track([(0, 240, 60, 90)], ORGAN, controls=[(0, 64, 127), (BAR + 960, 64, 0)])), synth))
    assert level(held, 2.5, 2.9) > level(held, 0.1, 0.2) - 6
    assert level(held, 3.7, 4.0) < level(held, 0.1, 0.2) - 30


def test_a_fade_is_heard_within_a_held_note(synth):
    samples = stem(Band(song(track([(0, 2 * BAR, 60, 90)], ORGAN, controls=[(BAR, 11, 40)])), synth))
    assert level(samples, 2.5, 3.5) < level(samples, 0.5, 1.5) - 10


def test_roles_are_balanced_however_hard_they_were_played(synth):
    for soft, hard in ((50, 120), (120, 50)):
        band = Band(song(track(quarters(72, soft)), track(quarters(72, hard), role="strings")), synth)
        assert level(stem(band, 0)) - level(stem(band, 1)) == pytest.approx(8, abs=1.5)


def test_tracks_sit_apart_unless_the_file_places_them(synth):
    parts = [track(quarters(60), role=role) for role in ("piano", "guitar")]
    band = Band(song(*parts, track(quarters(60), role="guitar", controls=[(0, 10, 127)])), synth)
    piano, guitar, placed = (
        level(samples[:, 1]) - level(samples[:, 0]) for samples in (stem(band, i) for i in range(3))
    )
    assert piano < -1 < 1 < guitar < placed


def test_a_drum_kit_that_the_font_lacks_plays_as_the_standard_kit(synth):
    standard, missing = (stem(Band(song(track(quarters(38), kit, "drums")), synth)) for kit in (0, 99))
    assert level(missing) > -35
    np.testing.assert_allclose(missing, standard, atol=1e-3)


def test_twenty_tracks_each_keep_their_own_instrument(synth):
    tracks = [track([(0, 480, 60, 90)], 4 * index, "piano", controls=[(0, 10, 64)]) for index in range(20)]
    together = Band(song(*tracks, bars=1), synth)
    for index in (0, 9, 16, 19):
        heard, alone = stem(together, index), stem(Band(song(tracks[index], bars=1), synth))
        assert np.corrcoef(heard.ravel(), alone.ravel())[0, 1] > 0.99


def test_a_bar_sounds_the_same_whatever_was_played_before_it():
    band = Band(song(track(quarters(72), 48, controls=[(BAR, 1, 127)], bends=[(BAR, 4000)])), fluidsynth(best_font()))
    first = band.clip(0, 0)
    band.clip(0, 1)
    np.testing.assert_allclose(band.clip(0, 0), first, atol=2e-3)


def test_a_closed_hi_hat_stops_the_open_one_of_the_bar_before():
    ringing, closed = (
        Band(song(track([(BAR - 120, 60, 46, 100), (BAR, 60, pitch, 100)], 0, "drums")), fluidsynth(best_font()))
        for pitch in (36, 42)
    )
    assert len(closed.clip(0, 0)) < len(ringing.clip(0, 0))


def test_the_mix_never_clips_and_has_a_room_that_the_stems_lack():
    hit = [(BAR, 60, pitch, 127) for pitch in range(36, 84)]
    band = Band(song(track(hit, 0, "piano"), track([(BAR, 60, 38, 127)], 0, "drums")))
    loud = np.concatenate(list(mix.mix(band, [4.0, 4.0])))
    assert 0.9 < np.abs(loud).max() < 1
    short = Band(song(track([(0, 240, 72, 90)], ORGAN)))
    assert level(np.concatenate(list(mix.mix(short))), 0.8, 1.0) > level(stem(short), 0.8, 1.0) + 10


def test_a_muted_track_is_left_out_and_every_stem_is_as_long_as_the_mix():
    band = Band(song(track([(0, 480, 72, 90)]), track([(BAR, 480, 40, 90)], 33, "bass"), track([], 0, "piano")))
    without_melody = np.concatenate(list(mix.mix(band, [0, 1, 1])))
    assert level(without_melody, 0, 1.9) < -100 and level(without_melody, 2, 2.5) > -40
    assert {len(stem(band, index)) for index in range(3)} == {len(without_melody)} == {6 * RATE}


def test_memory_does_not_grow_with_the_song():
    def peak_bytes(bars):
        band = Band(song(track(quarters(72, bars=bars)), bars=bars))
        tracemalloc.start()
        frames = sum(len(block) for block in mix.mix(band))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert frames == (2 * bars + 2) * RATE
        return peak

    assert peak_bytes(80) < 1.3 * peak_bytes(10)


def test_sound_works_without_the_fluidsynth_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "fluidsynth", None)
    assert level(stem(Band(song(track(quarters(72))), default_synth.__wrapped__()))) > -30


def test_every_program_and_kit_plays_without_reading_unset_memory():
    """In a new process, whose allocator fills fresh memory with garbage."""
    pytest.importorskip("fluidsynth")
    program = """
from bandstand.sound.phrase import CONTROL_CHANGE, NOTE_ON, Event, Phrase
from bandstand.sound.synth import FluidSynth, small_font
synth = FluidSynth(small_font())
events = Event(0, CONTROL_CHANGE, 7, 100), Event(0, NOTE_ON, 60, 100), Event(9600, NOTE_ON, 60, 0)
for is_drum in (True, False):
    for program in reversed(range(128)):
        assert synth.play(Phrase(program, is_drum, events)).any(), program
"""
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"MALLOC_PERTURB_": "165"}, check=True)
