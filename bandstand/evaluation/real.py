"""The real songs that the models are measured against, and excerpts of them."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from bandstand.corpus import midi_files, read_labels
from bandstand.jobs.parts import first_bars
from bandstand.listening import analyze
from tokenizer.errors import BandstandError
from tokenizer.song import Song, Track
from tokenizer.theory import ROLES, Meter

FIVE_TRACKS = ("melody", "piano", "guitar", "bass", "drums")


class RealSongs:
    """Files in a fixed shuffled order, each analysed when it is first needed. Those off the beat are passed over."""

    def __init__(self, files: Sequence[bytes]) -> None:
        self._files = sorted(set(files), key=lambda content: (zlib.crc32(content), content))
        self._songs: dict[int, Song | None] = {}

    @classmethod
    def of(cls, data: Path, split: str) -> RealSongs:
        """One arrangement of each composition in a split of the corpus or, without lakh.csv, every file."""
        if is_corpus(data):
            rows, archives = read_labels(data / "lakh.csv"), sorted(data.glob(f"lakh-{split}*.tar*"))
            files = {rows.get(name, {}).get("group") or name: content for name, content in midi_files(*archives)}
            songs = cls(list(files.values()))
        else:
            songs = cls([content for _, content in midi_files(data)])
        if not songs.first(1):
            raise BandstandError(f"{data} holds no MIDI file that can be read and that keeps to its beat.", "data")
        return songs

    def __iter__(self) -> Iterator[Song]:
        for index, content in enumerate(self._files):
            if index not in self._songs:
                try:
                    self._songs[index] = analyze(content)
                except BandstandError:
                    self._songs[index] = None
            if (song := self._songs[index]) and song.on_grid:
                yield song

    def first(self, count: int) -> list[Song]:
        return list(islice(self, count))

    def excerpts(self, count: int, bars: int, roles: Sequence[str] = ROLES, *, sung: bool = True) -> list[Song]:
        """Up to `count` excerpts. If `sung`, each has a melody and a pitched accompaniment."""
        cuts = (cut for song in self if (cut := excerpt(song, bars, roles)))
        return list(islice((cut for cut in cuts if _is_accompanied(cut) or not sung), count))


def is_corpus(data: Path) -> bool:
    return (data / "lakh.csv").is_file()


def excerpt(song: Song, bars: int, roles: Sequence[str] = ROLES) -> Song | None:
    """`bars` bars of 4/4 from where the melody enters, or else the first note, with one track of each role."""
    leads = band(song, ["melody"]).tracks or band(song, roles).tracks
    if not leads:
        return None
    entry = min(track.notes["tick"][0] for track in leads) + _early_ticks(song)
    start = int(np.searchsorted(song.bar_ticks, entry, "right")) - 1
    if sum(bar.meter == Meter() for bar in song.bars[start : start + bars]) < bars:
        return None
    cut = band(first_bars(from_bar(song, start), bars), roles)
    return cut if any(not track.is_drum for track in cut.tracks) else None


def band(song: Song, roles: Sequence[str] = ROLES) -> Song:
    """The song with only the track of each role that has the most onsets. Doublings and sound effects are left out."""
    players = [track for track in song.tracks if len(track.notes) and track.doubles is None and not track.is_effect]
    rivals = ([track for track in players if track.role == role] for role in roles)
    chosen = (max(tracks, key=lambda track: len(np.unique(track.notes["tick"]))) for tracks in rivals if tracks)
    return replace(song, tracks=tuple(chosen))


def _is_accompanied(song: Song) -> bool:
    roles = {track.role for track in song.tracks}
    return "melody" in roles and bool(roles - {"melody", "drums"})


def _early_ticks(song: Song) -> int:
    """How far ahead of a bar line a note may be played and still belong to the bar."""
    return song.ticks_per_quarter // 16


def from_bar(song: Song, start: int) -> Song:
    origin = song.bars[start].tick

    def moved(events: np.ndarray) -> np.ndarray:
        events = events.copy()
        events["tick"] = np.maximum(events["tick"] - origin, 0)
        return events

    def cut(track: Track) -> Track:
        notes = track.notes[track.notes["tick"] >= origin - _early_ticks(song)]
        return replace(track, notes=moved(notes), controls=moved(track.controls), bends=moved(track.bends), lyrics=())

    spans = [(section, span) for section, span in song.section_spans() if span.stop > start]
    return replace(
        song,
        tracks=tuple(map(cut, song.tracks)),
        bars=tuple(replace(bar, tick=bar.tick - origin) for bar in song.bars[start:]),
        sections=tuple(replace(section, bars=span.stop - max(span.start, start)) for section, span in spans),
        tempos=tuple({max(tick - origin, 0): tempo for tick, tempo in song.tempos}.items()),
        markers=(),
        settings={},
    )
