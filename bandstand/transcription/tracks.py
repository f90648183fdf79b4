"""Give each role's events an instrument, velocities and ticks."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bandstand.transcription.clock import ticks_at
from bandstand.transcription.rhythm import HAT
from tokenizer.placing import empty_track
from tokenizer.song import NOTE, Song, Track

_PROGRAMS = {"melody": 73, "piano": 0, "bass": 33, "drums": 0}
_LOW_MELODY, _LOW_MELODY_PROGRAM = 62, 66  # a tenor sax, where a flute would be under its range
_VELOCITIES = {"melody": 96, "piano": 72, "bass": 92, "drums": 96}
_SOFTER_HAT = 26


def with_tracks(song: Song, parts: Mapping[str, np.ndarray]) -> Song:
    return replace(song, tracks=tuple(_track(song, role, events) for role, events in parts.items() if len(events)))


def _track(song: Song, role: str, events: np.ndarray) -> Track:
    notes = np.empty(len(events), NOTE)
    notes["tick"], notes["pitch"] = ticks_at(song, events["start"]), events["pitch"]
    notes["ticks"] = np.maximum(np.minimum(ticks_at(song, events["end"]), song.bar_ticks[-1]) - notes["tick"], 1)
    for among in (events["pitch"] == drum for drum in set(events["pitch"])) if role == "drums" else [slice(None)]:
        louder = events["level"][among] - np.median(events["level"][among])
        notes["velocity"][among] = (_VELOCITIES[role] * np.exp(louder / 4)).clip(44, 120)
    notes["velocity"][(role == "drums") & (notes["pitch"] == HAT)] -= _SOFTER_HAT
    is_low = role == "melody" and np.median(notes["pitch"]) < _LOW_MELODY
    return replace(empty_track(role, _LOW_MELODY_PROGRAM if is_low else _PROGRAMS[role]), notes=notes)
