"""Visitors' songs, in memory for a while. A song's id cannot be guessed or listed, so knowing it is owning it."""

from __future__ import annotations

import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from bandstand.song import Song
from bandstand.sound.band import Band
from tokenizer.errors import BandstandError


@dataclass
class Kept:
    song: Song
    used: float

    @cached_property
    def band(self) -> Band:
        return Band(self.song)

    @cached_property
    def size(self) -> int:
        """Roughly, in bytes, with the band's own arrays."""
        tracks = self.song.tracks
        events = sum(track.notes.nbytes + track.controls.nbytes + track.bends.nbytes for track in tracks)
        words = sum(100 + len(text) for track in tracks for _, text in track.lyrics)
        marks = 100 * len(self.song.tempos) + sum(100 + len(text) for _, text in self.song.markers)
        return 3 * events + words + marks + len(self.song.bars) * (500 + 24 * len(tracks)) + 3000 * len(tracks)


class Shelf:
    def __init__(self, seconds: float, most_bytes: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._seconds, self._most_bytes, self._clock = seconds, most_bytes, clock
        self._songs: OrderedDict[str, Kept] = OrderedDict()  # the longest unused first
        self._bytes = 0
        self._lock = threading.Lock()

    def put(self, song: Song, replacing: str | None = None) -> tuple[str, Kept]:
        """The song's id, which is new unless it is `replacing` its shorter self."""
        song_id, kept = replacing or secrets.token_urlsafe(16), Kept(song, self._clock())
        with self._lock:
            if song_id in self._songs:
                self._bytes -= self._songs.pop(song_id).size
            self._bytes += kept.size
            self._tidy()
            self._songs[song_id] = kept
        return song_id, kept

    def get(self, song_id: str) -> Kept:
        with self._lock:
            self._tidy()
            if song_id not in self._songs:
                raise BandstandError("This song is no longer on the server. Open its MIDI file, or write it again.")
            self._songs.move_to_end(song_id)
            self._songs[song_id].used = self._clock()
            return self._songs[song_id]

    def _tidy(self) -> None:
        while self._songs:
            song_id, oldest = next(iter(self._songs.items()))
            if self._bytes <= self._most_bytes and self._clock() - oldest.used <= self._seconds:
                return
            self._bytes -= self._songs.pop(song_id).size
