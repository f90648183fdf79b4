"""A MIDI file as a Song."""

from dataclasses import replace
from pathlib import Path
from typing import Protocol, runtime_checkable

from tokenizer.errors import BandstandError
from tokenizer.files import read_at_most
from tokenizer.limits import MAX_FILE_BYTES
from tokenizer.midi.events import TEXT, read_events
from tokenizer.midi.losses import losses
from tokenizer.midi.reopen import reopen
from tokenizer.midi.timeline import in_musical_time, lay_bars, read_meters, read_tempos
from tokenizer.midi.tracks import read_tracks
from tokenizer.midi.words import read_markers, sung_events, with_lyrics
from tokenizer.song import Section, Song, Track

_TAIL_QUARTERS = 64  # how long after the last bar a fade or a tempo change is still part of the song


@runtime_checkable
class Score(Protocol):
    """A symusic Score in any time unit. Training runs where symusic is not installed, so it is not imported."""

    def dumps_midi(self) -> bytes: ...


def read_midi(source: str | Path | bytes | Score) -> Song:
    """Read a file, its bytes or a symusic Score. `Song.notices` says what was repaired or left out."""
    source = source.dumps_midi() if isinstance(source, Score) else source
    data = source if isinstance(source, bytes) else read_at_most(source, MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise BandstandError(f"This file is larger than {MAX_FILE_BYTES >> 20} MB, the most that Bandstand takes.")
    notices: list[str] = []
    events = in_musical_time(read_events(data, notices))
    resolution = events.division
    tracks, chunks = read_tracks(events, notices)
    tempos, meters = read_tempos(events, notices), read_meters(events, notices)
    bars = lay_bars(meters, tempos, resolution, max(_last_tick(track, resolution) for track in tracks))
    sung = sung_events(events)
    tracks = with_lyrics(tracks, chunks, sung, resolution)
    song = Song(
        resolution, tuple(tracks), bars, (Section("Song", "verse", 0, len(bars)),), tempos, read_markers(events)
    )
    song = reopen(song, [meta.data for meta in events.of_kind(TEXT)], meters)
    return _without_stragglers(replace(song, notices=(*notices, *losses(events, song, sung), *song.notices)))


def _last_tick(track: Track, resolution: int) -> int:
    """A hit has no length to speak of, and a release just past a bar line does not open another bar."""
    onsets = track.notes["tick"]
    if track.is_drum:
        return int(onsets[-1])
    return int(max(onsets[-1], (onsets + track.notes["ticks"]).max() - resolution // 8 - 1))


def _without_stragglers(song: Song) -> Song:
    """`song` without the events that come so long after its last bar that they would only stretch it."""
    end = int(song.bar_ticks[-1]) + _TAIL_QUARTERS * song.ticks_per_quarter
    ticks = [ticks[-1] for t in song.tracks for ticks in (t.controls["tick"], t.bends["tick"]) if len(ticks)]
    ticks += [timed[-1][0] for timed in (song.tempos, song.markers, *(t.lyrics for t in song.tracks)) if timed]
    if max(ticks) <= end:
        return song

    def early(timed: tuple) -> tuple:
        return tuple(event for event in timed if event[0] <= end)

    tracks = tuple(
        replace(
            t,
            controls=t.controls[t.controls["tick"] <= end],
            bends=t.bends[t.bends["tick"] <= end],
            lyrics=early(t.lyrics),
        )
        for t in song.tracks
    )
    notices = (*song.notices, "Events long after the last note were left out.")
    return replace(song, tracks=tracks, tempos=early(song.tempos), markers=early(song.markers), notices=notices)
