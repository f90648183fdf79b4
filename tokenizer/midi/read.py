"""A MIDI file as a Song."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tokenizer.errors import BandstandError
from tokenizer.files import read_at_most
from tokenizer.limits import MAX_FILE_BYTES
from tokenizer.midi.events import COPYRIGHT, KEY_PRESSURE, PRESSURE, SYSEX, TEXT, Events, read_events
from tokenizer.midi.reopen import reopen
from tokenizer.midi.timeline import in_musical_time, lay_bars, read_meters, read_tempos
from tokenizer.midi.tracks import read_tracks
from tokenizer.midi.words import read_markers, sung_events, with_lyrics
from tokenizer.song import Section, Song, Track

_TAIL_QUARTERS = 64  # how long after the last bar a fade or a tempo change is still part of the song


def read_midi(source: str | Path | bytes) -> Song:
    """Read a file, or its bytes. `Song.notices` says what was repaired or left out."""
    data = source if isinstance(source, bytes) else read_at_most(source, MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise BandstandError(f"This file is larger than {MAX_FILE_BYTES >> 20} MB, the most that Bandstand takes.")
    notices: list[str] = []
    events = in_musical_time(read_events(data, notices))
    resolution = events.division
    tracks, chunks = read_tracks(events, notices)
    tempos, meters = read_tempos(events, notices), read_meters(events, notices)
    bars = lay_bars(meters, tempos, resolution, max(_last_tick(track, resolution) for track in tracks))
    tracks = with_lyrics(tracks, chunks, sung_events(events), resolution)
    song = Song(
        resolution, tuple(tracks), bars, (Section("Song", "verse", 0, len(bars)),), tempos, read_markers(events)
    )
    song = replace(song, notices=(*notices, *_losses(events, song)))
    return _without_stragglers(reopen(song, [meta.data for meta in events.of_kind(TEXT)], meters))


def _last_tick(track: Track, resolution: int) -> int:
    """A hit has no length to speak of, and a release just past a bar line does not open another bar."""
    onsets = track.notes["tick"]
    if track.is_drum:
        return int(onsets[-1])
    return int(max(onsets[-1], (onsets + track.notes["ticks"]).max() - resolution // 8 - 1))


def _losses(events: Events, song: Song) -> list[str]:
    """Notices of what a Song has no place for."""
    kinds = {meta.kind for meta in events.metas}
    present = {
        "aftertouch": np.any((events.messages.kind == KEY_PRESSURE) | (events.messages.kind == PRESSURE)),
        "synthesizer settings (SysEx)": SYSEX in kinds,
        "copyright line": COPYRIGHT in kinds,
    }
    lost = [name for name, is_present in present.items() if is_present]
    notices = [f"What you save will not have the file's {' or '.join(lost)}."] if lost else []
    words = [track.name for track in song.tracks]
    if any("\ufffd" in text for text in (*words, *(name for _, name in song.markers))):
        notices.append("Some letters in the file's names or markers are not UTF-8, and show as \ufffd.")
    return notices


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
