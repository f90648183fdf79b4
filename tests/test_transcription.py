"""Recordings become songs: on the right bars, at the right seconds, through every interface."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sounds
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from sounds import RATE, saved

import bandstand
from bandstand import BandstandError
from bandstand.cli import main
from bandstand.evaluation.transcription import scores
from bandstand.sound.synth import FluidSynth, small_font
from bandstand.training import fit_hearing, packed
from bandstand.training.prepare import prepare
from bandstand.training.renders import render
from bandstand.transcription import extra
from bandstand.transcription.beats import find_beats
from bandstand.transcription.clock import empty_song, ticks_at
from bandstand.transcription.network import PACKAGE
from bandstand.transcription.notes import find_notes
from bandstand.transcription.patches import Patches
from bandstand.transcription.recording import read_recording
from bandstand.transcription.rhythm import hear_rhythm, rhythm_curves
from tokenizer.analysis import network
from tokenizer.names import METERS, parse_meter
from tokenizer.theory import GENRES, Meter

NOISE = np.random.default_rng(0).normal(0, 0.1, 6 * RATE)
BEAT = 60 / 112


@pytest.fixture(scope="module")
def wav():
    return saved(sounds.band()[1], 48_000)


@pytest.fixture(scope="module")
def heard(wav):
    return bandstand.transcribe(wav)


def starts(song, role):
    return song.seconds(next(track for track in song.tracks if track.role == role).notes["tick"])


def downbeats(song):
    return song.seconds(np.array([bar.tick for bar in song.bars if bar.meter == song.bars[-1].meter]))


def test_a_band_is_heard_with_its_roles_bars_and_chords(heard):
    assert [track.role for track in heard.tracks] == ["melody", "piano", "bass", "drums"]
    assert (round(heard.bpm), heard.bars[0].meter, str(heard.to_dict()["key"])) == (112, Meter(), "C major")
    figures = scores(sounds.band()[0], heard)
    assert figures["Beat F"] == figures["Downbeat F"] == 1 and figures["Melody F1"] > 0.7
    assert min(figures.values()) > 0.4
    assert [bar["chords"][1] for bar in heard.to_dict()["bars"][:8]] == ["C", "G", "Am", "F"] * 2


@pytest.mark.parametrize(
    ("kind", "rate", "channels", "options"),
    [
        ("FLAC", 44_100, 1, {}),
        ("OGG", 32_000, 2, {}),
        ("MP3", 44_100, 2, {}),
        ("WAV", 96_000, 6, {"subtype": "PCM_24"}),
    ],
)
def test_every_format_rate_and_level_gives_the_same_sound(wav, kind, rate, channels, options):
    mono = soxr.resample(sounds.band()[1].mean(axis=1), 48_000, rate)
    other = read_recording(saved(np.tile(0.2 * mono[:, None], channels), rate, kind, **options)).samples
    clean = read_recording(wav).samples
    errors = (other[: len(clean) - 1] - clean[:-1])[: len(clean) // 512 * 512 - 512].reshape(-1, 512).std(axis=1)
    assert abs(len(other) - len(clean)) <= 1 and errors.max() < 0.04


@pytest.mark.parametrize("lead_in", [0.2, 1.3, 5])
def test_notes_keep_their_seconds_after_any_silence_and_in_the_saved_file(lead_in):
    song, samples = sounds.band()
    heard = bandstand.transcribe(saved(np.pad(samples, ((round(48_000 * lead_in), 0), (0, 0))), 48_000))
    reopened = bandstand.analyze(heard.to_bytes())
    assert reopened.to_dict() == heard.to_dict()
    nearest = np.abs(starts(reopened, "drums")[:, None] - starts(song, "drums") - lead_in).min(axis=0)
    assert np.percentile(nearest, 90) < 0.025
    assert np.abs(downbeats(reopened) - lead_in - 8 * BEAT).min() < 0.025


def test_a_change_of_tempo_is_followed():
    first, second = (sounds.band(bpm)[1][: round(32 * 60 / bpm * 48_000)] for bpm in (112, 126))
    heard = bandstand.transcribe(saved(np.concatenate([first, second]), 48_000))
    assert [round(heard.bars[bar].bpm) for bar in (3, 12)] == [112, 126]
    assert heard.seconds(heard.bar_ticks[12]) == pytest.approx(32 * BEAT + 16 * 60 / 126, abs=0.03)


@pytest.mark.parametrize("bpm", [72, 172])
def test_a_slow_or_a_fast_band_is_not_heard_at_double_or_half_its_tempo(bpm):
    assert round(bandstand.transcribe(saved(sounds.band(bpm)[1], 48_000)).bpm) == bpm


def test_a_slowing_end_is_followed():
    song = sounds.band(bars=32)[0]
    slowing = [((116 + beat) * song.ticks_per_quarter, round(1e6 * BEAT * (1 + beat / 55))) for beat in range(12)]
    song = replace(song, tempos=(*song.tempos, *slowing))
    assert scores(song, bandstand.transcribe(song.to_bytes("wav")))["Beat F"] == 1


def test_a_waltz_is_heard_in_three():
    heard = bandstand.transcribe(saved(sounds.band(132, "3/4", 12)[1], 48_000))
    assert (heard.bars[4].meter, round(heard.bpm)) == (Meter(3, 4), 132)


def test_corrections_move_the_bars_and_no_note(wav, heard):
    corrected = bandstand.transcribe(wav, bpm=55, meter="3/4", downbeat=3 * BEAT)
    assert (round(corrected.bpm), corrected.bars[3].meter) == (56, Meter(3, 4))
    assert downbeats(corrected)[:2] == pytest.approx([3 * BEAT, 9 * BEAT], abs=0.04)
    assert starts(corrected, "melody") == pytest.approx(starts(heard, "melody"), abs=0.002)


@pytest.mark.parametrize(("seed", "sharp"), [(0, 0.3), (1, -0.35), (2, 0)])
def test_a_hummed_tune_comes_back_in_tune_and_gets_a_band(seed, sharp):
    samples, times = sounds.hum(seed, sharp=sharp)
    tune = bandstand.transcribe(saved(samples))
    assert [track.notes["pitch"].tolist() for track in tune.tracks] == [[pitch for pitch, _ in sounds.TUNE]]
    assert starts(tune, "melody") == pytest.approx(times, abs=0.1)
    assert tune.bpm == pytest.approx(132, abs=4)
    counted_in = bandstand.transcribe(saved(samples), bpm=130, meter="4/4", downbeat=times[0] - 0.09)
    assert downbeats(counted_in)[:3] == pytest.approx(times[[0, 3, 7]], abs=0.06)
    arranged = bandstand.arrange(saved(samples), seed=1)
    assert [track.role for track in arranged.tracks if len(track.notes)] == ["melody", "piano", "bass", "drums"]


def test_a_piano_alone_gets_no_drums():
    song = sounds.band()[0]
    piano = replace(song, tracks=song.tracks[:2]).with_instrument("melody", 0)
    assert not any(track.is_drum for track in bandstand.transcribe(piano.to_bytes("flac")).tracks)


@given(
    st.floats(0, 6),
    st.floats(0.25, 1.5),
    st.integers(3, 60),
    st.integers(0, 6),
    st.sampled_from(METERS),
    st.floats(-0.1, 0.1),
)
def test_bar_lines_fall_on_the_downbeats(first, period, count, pickup, meter, slowing):
    meter = parse_meter(meter)
    beats = first + np.append(0, np.cumsum(period * np.linspace(1, 1 + slowing * count / 60, count - 1)))
    lines = np.arange(-(pickup % meter.beats), count + meter.beats, meter.beats)
    song = empty_song(beats, lines, meter, beats[-1])
    assert song.bar_ticks[-1] > ticks_at(song, beats[-1])
    assert all(bar.ticks == bar.meter.quarters * song.ticks_per_quarter for bar in song.bars)
    for line in lines[(lines >= meter.beats) & (lines < count)]:
        assert np.abs(song.seconds(song.bar_ticks) - beats[line]).min() < 0.03


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda: saved(0 * NOISE), "silent"),
        (lambda: saved(0 * NOISE + 0.5), "silent"),
        (lambda: saved(NOISE), "only noise"),
        (lambda: saved(lfilter([0.02], [1, -0.995], NOISE), kind="MP3"), "only noise"),
        (lambda: saved(NOISE + 0.3 * np.sin(np.arange(len(NOISE)) * 2 * np.pi * 60 / RATE)), "too few"),
        (lambda: saved(NOISE[:RATE]), "shorter than 2 seconds"),
        (lambda: saved(NOISE)[:30], "damaged"),
        (lambda: saved(NOISE, kind="FLAC")[:50_000], "damaged"),
        (lambda: b"\0\0\0\x20ftypM4A " + bytes(200), "not a WAV, FLAC, OGG or MP3"),
        (lambda: saved(np.zeros(901 * 8000), 8000, "FLAC"), "longer than 15 minutes"),
    ],
)
def test_what_is_not_music_is_refused_with_its_cause(data, cause):
    with pytest.raises(BandstandError, match=cause):
        bandstand.analyze(data())


@pytest.mark.parametrize("mistake", [{"bpm": 5}, {"bpm": float("nan")}, {"meter": "11/3"}, {"downbeat": 500}])
def test_a_mistaken_correction_names_its_field(wav, mistake):
    with pytest.raises(BandstandError) as refusal:
        bandstand.transcribe(wav, **mistake)
    assert [refusal.value.field] == list(mistake)


def test_a_midi_file_behind_a_tag_is_no_recording():
    song = sounds.band()[0]
    assert bandstand.analyze(b"ID3\3\0\0\0\0\0\0" + song.to_bytes()).to_dict() == song.to_dict()


def test_without_the_extra_the_message_says_how_to_get_it(wav, monkeypatch):
    monkeypatch.setattr(extra, "find_spec", lambda name: None)
    with pytest.raises(BandstandError, match=r"pip install .*\[audio\].*--no-deps basic-pitch"):
        bandstand.cover(wav)


def test_the_commands_take_recordings(wav, heard, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("in.wav").write_bytes(wav)
    assert main(["analyze", "in.wav", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == heard.to_dict()
    assert main(["transcribe", "in.wav", "-o", "out.mid", "--bpm", "56"]) == 0
    assert round(bandstand.analyze("out.mid").bpm) == 56
    assert main(["cover", "in.wav", "-o", "cover.mid"]) == 0
    assert np.array_equal(bandstand.analyze("cover.mid").tracks[0].notes, heard.tracks[0].notes)
    assert main(["transcribe", "in.wav", "-o", "in.wav"]) != 0 and Path("in.wav").read_bytes() == wav


def test_prepare_packs_recordings_with_the_genre_of_their_tags_or_table(tmp_path):
    (folder := tmp_path / "songs").mkdir()
    song, samples = sounds.band()
    (folder / "a.flac").write_bytes(saved(samples, 48_000, "FLAC", "Jazz"))
    (folder / "b.MP3").write_bytes(saved(samples, 48_000, "MP3", "Rock"))
    (folder / "c.wav").write_bytes(saved(NOISE))
    for name in ("d.mid", "d.wav"):
        song.save(folder / name)
    (tmp_path / "labels.csv").write_text(
        "file,split,genre\na.flac,,\nb.MP3,,folk\nc.wav,,\nd.mid,validation,\nd.wav,,\n"
    )
    report = prepare([folder], tmp_path / "data", tmp_path / "labels.csv", workers=2)
    assert report.songs == {"train": 2, "validation": 1} and list(report.skipped.values()) == [1]
    songs = packed.PackedSongs(tmp_path / "data/train.npz")
    assert [GENRES[songs[number].genre] for number in (0, 1)] == ["jazz", "folk"]


def test_the_networks_learn_a_song_from_its_render(tmp_path, monkeypatch):
    pytest.importorskip("fluidsynth", exc_type=ImportError)
    song, shipped = sounds.band()[0], {}
    song.save(tmp_path / "song.mid")
    (font := tmp_path / "font.sf2").symlink_to(small_font())
    monkeypatch.setattr(fit_hearing, "STEPS", {"notes": 200, "held": 10, "rhythm": 120, "pulses": 20, "chords": 20})
    monkeypatch.setattr(fit_hearing, "_PATCHES", 256)
    monkeypatch.setattr(fit_hearing, "_CROPS", 1)
    monkeypatch.setattr(fit_hearing, "ship", lambda name, weights, _: shipped.update({name: weights}))
    assert main(["fit", "hearing", "--data", str(tmp_path), "--fonts", str(small_font())]) != 0 and not shipped
    assert main(["fit", "hearing", "--data", str(tmp_path), "--fonts", str(font)]) == 0
    bundled = {name: network.shipped(name, PACKAGE) for name in shipped}
    assert shapes(shipped) == shapes(bundled) and len(shipped) == 5

    heard = render(song, [FluidSynth(font)], np.random.default_rng(0))
    notes = find_notes(Patches(heard.pitches, heard.spectrum), shipped["notes"])
    tune = notes[notes["melody"] > 0]
    found = np.abs(tune["start"][:, None] - heard.seconds(song.tracks[0].notes["tick"])) < 0.05
    assert (found & (tune["pitch"][:, None] == song.tracks[0].notes["pitch"])).any(axis=0).mean() > 0.8
    rhythm = hear_rhythm(rhythm_curves(heard.pitches, heard.spectrum), shipped["rhythm"])
    beats = find_beats(rhythm, shipped["pulses"])
    assert np.median(np.abs((beats - heard.offset + BEAT / 2) % BEAT - BEAT / 2)) < 0.03
    assert np.median(np.diff(beats)) == pytest.approx(BEAT, abs=0.02)


def shapes(networks):
    return {(name, key): array.shape for name, weights in networks.items() for key, array in weights.items()}
