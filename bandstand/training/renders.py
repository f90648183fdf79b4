"""Excerpts of MIDI songs, played in many ways and heard back, for the transcriber's networks to learn from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import soxr
from scipy import fft

from bandstand.evaluation.real import from_bar
from bandstand.jobs.parts import first_bars
from bandstand.song import Song
from bandstand.sound import phrase
from bandstand.sound.band import Band
from bandstand.sound.mix import mix
from bandstand.sound.synth import Synth
from bandstand.transcription.pitches import Pitches, hear_pitches
from bandstand.transcription.recording import RATE, levelled
from bandstand.transcription.spectrum import Spectrum, measure
from tokenizer import song as base

_SECONDS = 19
_TONE_HERTZ = np.geomspace(40, RATE / 2, 7)


class Render(NamedTuple):
    """The song's tick 0 is heard at `offset` seconds, which may be before the sound begins."""

    song: base.Song
    offset: float
    pitches: Pitches
    spectrum: Spectrum

    def seconds(self, ticks: np.ndarray) -> np.ndarray:
        return self.song.seconds(ticks) + self.offset


class _Remembering:
    """The mixer plays each phrase once to set its level, and again to be heard."""

    def __init__(self, synth: Synth) -> None:
        self._played = cache(synth.play)

    def play(self, phrase: phrase.Phrase) -> np.ndarray:
        return self._played(phrase)


def render(song: base.Song, synths: Sequence[Synth], rng: np.random.Generator) -> Render | None:
    """None where the excerpt that was drawn has no pitched notes."""
    song = _excerpt(song, rng)
    if all(track.is_drum or track.is_effect for track in song.tracks):
        return None
    samples = _coloured(_played(song, synths[int(rng.integers(len(synths)))], rng), rng)
    shift = round(RATE * rng.uniform(-1.5, 0.7))
    samples = np.pad(samples[max(-shift, 0) :], (max(shift, 0), 0))
    samples = levelled(samples + rng.standard_normal(len(samples), np.float32) * np.float32(10 ** rng.uniform(-6, -3)))
    return Render(song, shift / RATE, hear_pitches(samples), measure(samples))


def _excerpt(song: base.Song, rng: np.random.Generator) -> base.Song:
    """Sometimes without its drums, or with only a few of its tracks."""
    seconds = song.seconds(song.bar_ticks)
    start = int(rng.integers(max(np.searchsorted(seconds, seconds[-1] - _SECONDS), 1)))
    song = first_bars(from_bar(song, start), int(np.searchsorted(seconds, seconds[start] + _SECONDS)) - start)
    pitched, drums = [(1, 1), (1, 0), (0.4, 0.2)][rng.choice(3, p=[0.87, 0.08, 0.05])]
    kept = (t for t in song.tracks if len(t.notes) and rng.random() < (drums if t.is_drum else pitched))
    return replace(song, tracks=tuple(kept))


def _played(song: base.Song, synth: Synth, rng: np.random.Generator) -> np.ndarray:
    """Played lower and slower, and then sped up as a tape would be, a font sounds like another."""
    semitones = int(rng.integers(-3, 4))
    speed = 2 ** ((semitones + rng.normal(0, 0.06)) / 12)
    slowed = replace(song, tempos=tuple((tick, round(quarter * speed)) for tick, quarter in song.tempos))
    band = Band(Song.of(slowed).transposed(-semitones), _Remembering(synth))
    volumes = np.exp(rng.normal(0, 0.25, len(song.tracks))).tolist()
    stereo = np.concatenate(list(mix(band, volumes)))[: band.bar_frames[-1] + phrase.RATE // 4]
    return soxr.resample(stereo[:, 0] + stereo[:, 1], phrase.RATE * speed, RATE, "MQ")


def _coloured(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Through a random equaliser."""
    size = fft.next_fast_len(len(samples), real=True)
    decibels = np.interp(fft.rfftfreq(size, 1 / RATE), _TONE_HERTZ, rng.normal(0, 3, len(_TONE_HERTZ)))
    return fft.irfft(fft.rfft(samples, size) * (10 ** (decibels / 20)).astype(np.float32), size)[: len(samples)]
