"""A port and a channel for each track."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tokenizer.midi.events import DRUM_CHANNEL
from tokenizer.song import Song, Track

_PITCHED_CHANNELS = tuple(channel for channel in range(16) if channel != DRUM_CHANNEL)


class Socket(NamedTuple):
    port: int
    channel: int
    is_contested: bool  # a track with another program has the same channel number


def assign_sockets(song: Song) -> list[Socket]:
    """Past 15 pitched tracks, further ports are used.

    Many players ignore ports. For them, a track takes the channel number of one with the same program, or else of the
    one that it overlaps least.
    """
    guests: dict[int, list[Track]] = {channel: [] for channel in range(16)}
    places = []
    active = {track: _active_bars(track, song.bar_ticks) for track in song.tracks}
    for track in song.tracks:
        if track.is_drum:
            port, channel = 0, DRUM_CHANNEL
        else:
            channel = min(_PITCHED_CHANNELS, key=lambda channel: _crowding(track, guests[channel], active))
            port = len(guests[channel])
        guests[channel].append(track)
        places.append((port, channel))
    return [Socket(port, channel, len({t.program for t in guests[channel]}) > 1) for port, channel in places]


def _active_bars(track: Track, bar_ticks: np.ndarray) -> set[int]:
    return set(np.searchsorted(bar_ticks, track.notes["tick"], side="right").tolist())


def _crowding(track: Track, others: Sequence[Track], active: dict[Track, set[int]]) -> tuple[bool, int, int, int]:
    rivals = [other for other in others if other.program != track.program]
    return bool(others), sum(len(active[track] & active[other]) for other in rivals), len(rivals), len(others)
