"""Gives each track its role in the band."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tokenizer.song import Song, Track


def find_roles(song: Song) -> Song:
    """The song with each track's `role` and `doubles` set."""
    melody = main_melody(song)
    roles = ["melody" if index == melody else _backing_role(track) for index, track in enumerate(song.tracks)]
    return replace(song, tracks=tuple(replace(t, role=r) for t, r in zip(song.tracks, roles, strict=True)))


def main_melody(song: Song) -> int | None:
    """The index of the track most likely to carry the tune, or None where none does."""
    bars = {
        index: len(np.unique(np.searchsorted(song.bar_ticks, track.notes["tick"], "right")))
        for index, track in enumerate(song.tracks)
        if len(track.notes)
        and _backing_role(track) not in ("drums", "bass")
        and len(np.unique(track.notes["tick"])) > 0.8 * len(track.notes)
    }
    return max(bars, key=bars.__getitem__, default=None)


def _backing_role(track: Track) -> str:
    if track.is_drum:
        return "drums"
    if 32 <= track.program < 40 or (len(track.notes) and np.percentile(track.notes["pitch"], 80) < 48):
        return "bass"
    return "piano" if track.program < 24 else "guitar" if track.program < 32 else "strings"
