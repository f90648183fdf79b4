"""Describes each pitched track in numbers that tell a tune from its accompaniment.

A track's line is its highest note at each onset. The numbers cover its register, steps and leaps, rhythm, breaths,
loudness, controllers, how much it repeats itself, and where it lies among the other tracks. Bars in which no pitched
track plays count for nothing, so a few bars cut from a song are described as a whole song is.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tokenizer.song import Song, Track
from tokenizer.theory import STEPS_PER_QUARTER

_LEAP_EDGES = np.array([1, 2, 3, 5, 6, 8, 12, 13])  # semitones
_GAP_EDGES = np.array([3, 4, 5, 8, 11, 15, 27, 54, 110])  # steps
_CHORD_QUARTERS = 0.09  # notes that start closer than this are struck together


@dataclass(frozen=True)
class _Tally:
    """Averages of per-event values, for every track at once."""

    track: np.ndarray  # of each event
    tracks: int

    def total(self, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.track, values, self.tracks)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.total(values) / np.maximum(self.total(), 1)

    def spread(self, values: np.ndarray) -> np.ndarray:
        return np.sqrt(self.mean((values - self.mean(values)[self.track]) ** 2))

    def shares(self, kinds: np.ndarray, count: int) -> np.ndarray:
        counts = np.bincount(self.track * count + kinds, minlength=self.tracks * count).reshape(-1, count)
        return counts.T / np.maximum(self.total(), 1)  # (count, tracks)

    def distinct(self, kinds: np.ndarray) -> np.ndarray:
        return np.bincount(np.unique(kinds * self.tracks + self.track) % self.tracks, minlength=self.tracks)


def bar_positions(song: Song, ticks: np.ndarray) -> np.ndarray:
    """Times in bars: 2.5 is the middle of the third bar."""
    return np.interp(ticks, song.bar_ticks, np.arange(len(song.bars) + 1))


def note_bars(song: Song, track: Track) -> np.ndarray:
    """The bar of each note. One played a hair before a bar line belongs after it."""
    return np.searchsorted(song.bar_ticks[1:-1], track.notes["tick"] + song.ticks_per_quarter // 8, side="right")


def played_bars(song: Song, track: Track) -> np.ndarray:
    """Whether the track starts a note in each bar."""
    return np.bincount(note_bars(song, track), minlength=len(song.bars)) > 0


def excerpt(song: Song, tracks: Sequence[Track], bars: np.ndarray) -> dict[int, Track]:
    """What each of `tracks` plays in the bars that are marked True, by its place in the list. Some play nothing."""
    cut = (replace(track, notes=track.notes[bars[note_bars(song, track)]]) for track in tracks)
    return {index: track for index, track in enumerate(cut) if len(track.notes)}


def line_of(song: Song, track: Track) -> np.ndarray:
    """The highest note of each of the track's onsets."""
    return track.notes[_top_notes(track.notes, _strikes(song, track.notes))]


def describe(song: Song, tracks: Sequence[Track]) -> np.ndarray:
    """One row of numbers for each of `tracks`, which are pitched and not empty."""
    notes = np.concatenate([track.notes for track in tracks])
    owner = np.repeat(np.arange(len(tracks)), [len(track.notes) for track in tracks])
    strikes = np.concatenate([_strikes(song, track.notes) for track in tracks])
    top = _top_notes(notes, strikes)
    line, tally = notes[top], _Tally(owner[top], len(tracks))
    voices = np.diff(np.flatnonzero(strikes), append=len(notes))
    octaves = np.logical_and.reduceat(
        (notes["pitch"] - np.repeat(line["pitch"], voices)) % 12 == 0, strikes.nonzero()[0]
    )
    columns = [
        *tally.shares(np.minimum(voices, 4) - 1, 4),
        tally.mean(octaves & (voices > 1)),
        *_contour(line, tally),
        *_rhythm(song, line, tally),
        *_presence(song, line, tally),
        *_register(song, line, tally),
        *_expression(tracks, line, tally),
    ]
    return np.stack(columns, axis=1).astype(np.float32)  # (tracks, numbers)


def _strikes(song: Song, notes: np.ndarray) -> np.ndarray:
    """Whether each note starts a new onset."""
    return np.concatenate([[True], np.diff(notes["tick"]) > _CHORD_QUARTERS * song.ticks_per_quarter])[: len(notes)]


def _top_notes(notes: np.ndarray, strikes: np.ndarray) -> np.ndarray:
    ranked = notes["pitch"].astype(np.int64) * len(notes) + np.arange(len(notes))
    return np.maximum.reduceat(ranked, np.flatnonzero(strikes)) % max(len(notes), 1)


def _contour(line: np.ndarray, tally: _Tally) -> list[np.ndarray]:
    pitch = line["pitch"].astype(np.int64)
    move = np.where(np.diff(tally.track, prepend=-1) == 0, np.diff(pitch, prepend=0), 0)
    before = np.roll(move, 1)
    shares = tally.shares(np.clip(pitch, 0, 127), 128)
    below = shares.cumsum(axis=0)
    low, high = (below < 0.05).sum(axis=0), (below < 0.95).sum(axis=0)
    figure = (move % 32) + 32 * (before % 32) + 1024 * (np.roll(move, 2) % 32)
    return [
        tally.mean(pitch),
        np.abs(tally.mean(pitch) - 68),
        np.log1p(tally.spread(pitch)),
        low,
        high,
        np.abs(np.log((high - low + 1) / 14)),
        -(shares * np.log(shares + 1e-9)).sum(axis=0),
        shares.max(axis=0),
        *np.sqrt(tally.shares(np.searchsorted(_LEAP_EDGES, np.abs(move), side="right"), len(_LEAP_EDGES) + 1)),
        np.log1p(tally.mean(np.abs(move))),
        tally.mean(move * before < 0),
        tally.mean((move * before > 0) & (np.abs(move) < 3) & (np.abs(before) < 3)),
        tally.mean((move == 0) & (before == 0)),
        tally.mean((move == 0) & (before != 0)),
        tally.mean((move == -before) & (move != 0)),
        np.log(tally.distinct(figure)),
        tally.distinct(figure) / tally.total(),
    ]


def _rhythm(song: Song, line: np.ndarray, tally: _Tally) -> list[np.ndarray]:
    onset = line["tick"] * (STEPS_PER_QUARTER / song.ticks_per_quarter)
    length = line["ticks"] * (STEPS_PER_QUARTER / song.ticks_per_quarter) + 0.1
    gap = np.where(np.diff(tally.track, append=-1) == 0, np.diff(onset, append=0), length)
    gap_kind = np.searchsorted(_GAP_EDGES, np.rint(gap), side="right")
    rest = gap - length
    seconds = np.log(np.clip(song.seconds(line["tick"] + np.rint(gap * song.ticks_per_quarter / STEPS_PER_QUARTER))
                             - song.seconds(line["tick"]), 0.03, 3))  # fmt: skip
    sixteenth = np.rint(bar_positions(song, line["tick"]) * 16).astype(np.int64) % 16
    figure = gap_kind + 10 * np.roll(gap_kind, 1) + 100 * np.roll(gap_kind, 2) + 1000 * sixteenth
    return [
        *np.sqrt(tally.shares(gap_kind, len(_GAP_EDGES) + 1)),
        tally.mean(seconds),
        tally.spread(seconds),
        tally.mean(np.log(length)),
        tally.spread(np.log(length)),
        tally.mean(gap_kind == np.roll(gap_kind, 1)),
        tally.mean(gap_kind == np.roll(gap_kind, 2)),
        tally.mean(np.minimum(length / gap, 1)),
        tally.mean(rest < -2),
        tally.mean(np.abs(rest) < 0.3),
        np.sqrt(tally.mean((rest > 6) & (rest <= 30))),
        np.sqrt(tally.mean((rest > 30) & (rest <= 96))),
        np.sqrt(tally.mean(rest > 96)),
        tally.mean(sixteenth == 0),
        tally.mean(sixteenth % 4 == 0),
        tally.mean(sixteenth % 2 == 1),
        np.sqrt(tally.mean(np.abs(onset - np.rint(onset)))),
        np.log(tally.distinct(figure)),
        tally.distinct(figure) / tally.total(),
    ]


def _presence(song: Song, line: np.ndarray, tally: _Tally) -> list[np.ndarray]:
    heard, bar = np.unique(
        bar_positions(song, line["tick"] + song.ticks_per_quarter // 8).astype(int), return_inverse=True
    )
    plays = tally.shares(bar, len(heard)) > 0  # (bars, tracks)
    coverage = plays.mean(axis=0)
    place = (np.arange(len(heard))[:, None] + 0.5) / len(heard)
    return [
        coverage,
        np.log(coverage),
        np.log(tally.total() / len(heard)),
        np.log(tally.total() / plays.sum(axis=0)),
        np.log1p(plays.argmax(axis=0)),
        np.log1p(plays[::-1].argmax(axis=0)),
        plays.argmax(axis=0) / len(heard),
        *((plays & (np.floor(place * 4) == quarter)).mean(axis=0) for quarter in range(4)),
        (plays[1:] & ~plays[:-1]).sum(axis=0) / len(heard),
        (plays / plays.sum(axis=1, keepdims=True)).sum(axis=0) / len(heard),
        np.full(tally.tracks, np.log(len(heard))),
        np.full(tally.tracks, np.log(tally.tracks)),
    ]


def _register(song: Song, line: np.ndarray, tally: _Tally) -> list[np.ndarray]:
    position = bar_positions(song, line["tick"])
    pitch = line["pitch"].astype(np.int64)
    slot = np.unique((position * 2).astype(int), return_inverse=True)[1]
    highest, lowest = np.zeros(slot.max() + 1, np.int64), np.full(slot.max() + 1, 127)
    np.maximum.at(highest, slot, pitch)
    np.minimum.at(lowest, slot, pitch)
    sixteenth = np.rint(position * 16).astype(np.int64)
    _, onset, together = np.unique(sixteenth, return_inverse=True, return_counts=True)
    _, unison, alike = np.unique(sixteenth * 12 + pitch % 12, return_inverse=True, return_counts=True)
    return [
        tally.mean(highest[slot] - pitch),
        tally.mean(highest[slot] - pitch < 3),
        tally.mean(pitch - lowest[slot]),
        tally.mean(pitch - lowest[slot] < 3),
        tally.mean(together[onset] == 1),
        tally.mean(1 / together[onset]),
        tally.mean(alike[unison] > 1),
    ]


def _expression(tracks: Sequence[Track], line: np.ndarray, tally: _Tally) -> list[np.ndarray]:
    def setting(number: int, default: int) -> np.ndarray:
        chosen = (track.controls["value"][track.controls["number"] == number] for track in tracks)
        return np.array([values.max() if number == 7 else values.mean() for values in
                         (values if len(values) else np.array([default]) for values in chosen)], float)  # fmt: skip

    velocity, volume = tally.mean(line["velocity"]), setting(7, 100)
    loudness = velocity * volume / 127
    return [
        velocity,
        velocity - velocity.max(),
        np.log1p(tally.spread(line["velocity"])),
        volume - volume.mean(),
        volume - volume.max(),
        loudness - loudness.mean(),
        loudness - loudness.max(),
        np.sqrt(np.abs(setting(10, 64) - 64)),  # pan
        setting(91, 40) - setting(91, 40).mean(),  # reverb
        np.array([len(track.bends) > 8 for track in tracks], float),
        setting(1, 0) > 0,  # vibrato
        setting(64, 0) > 0,  # sustain pedal
    ]
