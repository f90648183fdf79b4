"""A song's tracks as clips of sound, each role at its place and level in the mix."""

from __future__ import annotations

from functools import cached_property, lru_cache

import numpy as np

from bandstand.sound.effects import fade_out, limit
from bandstand.sound.phrase import RATE, Part, Phrase, frames_at
from bandstand.sound.synth import Synth, default_synth
from tokenizer.song import Song

ROLE_DECIBELS = {"melody": 0.0, "drums": -3.0, "bass": -3.0, "piano": -4.5, "guitar": -5.5, "strings": -8.0}
# MIDI pan for a role's first, second... track, where the track sets none.
ROLE_PANS = {"piano": (42, 82), "guitar": (92, 32), "strings": (56, 84, 40)}
BAND_DECIBELS = -20.0  # each channel's weighted level with everyone playing; drum peaks need the room above
MOST_GAIN = 12.0  # so that a lone triangle is not raised to the level of a kit
BARS_MEASURED = 6
MOST_EVENTS_CACHED = 1000
SILENCE = 1e-4


class Band:
    def __init__(self, song: Song, synth: Synth | None = None) -> None:
        self.song = song
        self.synth = synth or default_synth()
        self.bar_frames = frames_at(song, song.bar_ticks)
        roles = [track.role for track in song.tracks]
        self.parts = []
        for index, track in enumerate(song.tracks):
            pans = ROLE_PANS.get(track.role, (64,))
            self.parts.append(Part(song, track, pans[roles[:index].count(track.role) % len(pans)]))

    @cached_property
    def gains(self) -> dict[str, float]:
        """One gain a role, so that a file's own balance within the role is kept."""
        shares = {track.role: 10 ** (ROLE_DECIBELS[track.role] / 10) for track in self.song.tracks}
        scale = 10 ** (BAND_DECIBELS / 10) / (sum(shares.values()) or 1)
        return {
            role: min((scale * share / max(self._role_power(role), 1e-12)) ** 0.5, MOST_GAIN)
            for role, share in shares.items()
        }

    def clip(self, track: int, bar: int) -> np.ndarray:
        """What a track starts in a bar, (frames, 2), from the bar line until it dies away. Empty for a rest."""
        part = self.parts[track]
        phrase = part.phrase(bar)
        if phrase is None:
            return np.zeros((0, 2), np.float32)
        samples = self.synth.play(phrase) * np.float32(self.gains[part.track.role])
        heard = np.flatnonzero(np.abs(samples.ravel()) > SILENCE)
        return limit(fade_out(samples[: heard[-1] // 2 + 1 if len(heard) else 0]))

    def ring_seconds(self) -> np.ndarray:
        """For each bar, the time by which all of its clips have ended."""
        frames = self.bar_frames[1:].copy()
        for part in self.parts:
            frames[part.bars] = np.maximum(frames[part.bars], part.last_frames())
        return frames / RATE

    def _role_power(self, role: str) -> float:
        """The role's mean power over the bars in which it plays, from a sample of them."""
        parts = [part for part in self.parts if part.track.role == role and len(part.bars)]
        if not parts:
            return 0.0
        energy = 0.0
        for part in parts:
            # A stride that only ever doubles keeps most of the sample, and its cached figures, as a song grows.
            stride = 1 << ((len(part.bars) - 1) // BARS_MEASURED).bit_length()
            phrases = filter(None, map(part.phrase, part.bars[::stride]))
            sample = [
                (_energy if len(phrase.events) > MOST_EVENTS_CACHED else _cached_energy)(self.synth, phrase)
                for phrase in phrases
            ]
            energy += float(np.mean(sample)) * len(part.bars)
        played = np.unique(np.concatenate([part.bars for part in parts]))
        return energy / max(int(np.diff(self.bar_frames)[played].sum()), 1)


def _energy(synth: Synth, phrase: Phrase) -> float:
    """A channel's sum of squares, weighted as the ear does: without the deep bass, and 4 dB more treble."""
    size = 2048
    samples = synth.play(phrase)
    windows = np.pad(samples, ((0, -len(samples) % size), (0, 0))).T.reshape(-1, size)
    squared_hertz = np.fft.rfftfreq(size, 1 / RATE) ** 2
    weights = squared_hertz / (squared_hertz + 60**2) * (1 + 1.5 * squared_hertz / (squared_hertz + 1500**2))
    return float((np.abs(np.fft.rfft(windows)) ** 2).sum(axis=0) @ weights) / size


_cached_energy = lru_cache(maxsize=512)(_energy)
