"""A saved plan put back over the notes that a file now holds, if it still describes them."""

from collections.abc import Sequence
from dataclasses import replace

from tokenizer.chart import format_chart
from tokenizer.midi.fingerprint import Fingerprint
from tokenizer.midi.saved import NewerFormatError, Saved, unpack
from tokenizer.midi.timeline import bpm_at, meter_changes
from tokenizer.song import Bar, Song, Track
from tokenizer.theory import Meter

_AFRESH = "so the song is analysed afresh"


def reopen(song: Song, texts: Sequence[bytes], meters: dict[int, Meter]) -> Song:
    """`song`, just read, with the plan in its file's `texts`. `meters` are the file's time signatures."""
    try:
        saved = unpack(texts)
    except NewerFormatError:
        return _noting(song, f"This file was saved by a newer Bandstand, whose chart cannot be read, {_AFRESH}.")
    except ValueError:
        return _noting(song, f"The chart saved in this file is damaged, {_AFRESH}.")
    if saved is None:
        return song

    plan, song = saved.song, replace(song, genre=saved.song.genre, settings=saved.song.settings)
    tracks, bars = _match_tracks(saved, song), _rescale_bars(plan, song)
    if tracks is None or not _bars_fit(bars, meters, song):
        if not plan.has_plan:
            return song
        changed = "notes" if tracks is None else "time signatures"
        notice = f"The {changed} have changed since Bandstand saved this file, {_AFRESH}. You can reapply its chart."
        return _noting(replace(song, settings={**plan.settings, "saved_chart": format_chart(plan)}), notice)

    scale = song.ticks_per_quarter / plan.ticks_per_quarter
    added = {(round(tick * scale) + off, name) for tick, name in plan.markers for off in (-1, 0, 1)}
    markers = tuple(marker for marker in song.markers if marker not in added)
    return replace(
        plan,
        ticks_per_quarter=song.ticks_per_quarter,
        tracks=tracks,
        bars=bars,
        tempos=song.tempos,
        markers=markers,
        notices=song.notices,
    )


def _noting(song: Song, notice: str) -> Song:
    return replace(song, notices=(*song.notices, notice))


def _match_tracks(saved: Saved, song: Song) -> tuple[Track, ...] | None:
    """The file's tracks in their saved order and roles, however a sequencer has since sorted or renamed them."""
    resolution = song.ticks_per_quarter
    unmatched = {track: Fingerprint.of(track, resolution) for track in song.tracks}
    tracks = []
    for before, fingerprint in zip(saved.song.tracks, saved.fingerprints, strict=True):
        if fingerprint is None:
            tracks.append(before)
            continue
        alike = [track for track, own in unmatched.items() if fingerprint.matches(own, resolution)]
        if not alike:
            return None
        now = max(alike, key=lambda track: (track.name == before.name) + (track.program == before.program))
        del unmatched[now]
        role = "drums" if now.is_drum else before.role
        tracks.append(replace(now, name=now.name or before.name, role=role, doubles=before.doubles))
    return None if unmatched else tuple(tracks)


def _rescale_bars(plan: Song, song: Song) -> tuple[Bar, ...]:
    lines = [round(tick * song.ticks_per_quarter / plan.ticks_per_quarter) for tick in plan.bar_ticks.tolist()]
    return tuple(
        replace(bar, tick=start, ticks=end - start, bpm=bpm_at(song.tempos, start))
        for bar, start, end in zip(plan.bars, lines, lines[1:], strict=False)
    )


def _bars_fit(bars: tuple[Bar, ...], meters: dict[int, Meter], song: Song) -> bool:
    """Whether `bars` hold every onset, and agree with the file's time signatures."""
    end = bars[-1].tick + bars[-1].ticks
    if min(bar.ticks for bar in bars) < 1 or max(track.notes["tick"][-1] for track in song.tracks) >= end:
        return False
    at_line = {bar.tick + off: bar.meter for bar in bars for off in (-1, 0, 1)}
    needed, stated = meter_changes(bars, song.ticks_per_quarter), {t: m for t, m in meters.items() if t < end - 1}
    return all(at_line.get(tick) == meter for tick, meter in stated.items()) and all(
        any(tick + off in stated for off in (-1, 0, 1)) for tick in needed
    )
