"""Read a song and hear its plan, with the user's corrections."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import cycle
from os import PathLike
from pathlib import Path

from bandstand.song import Song, select_tracks
from tokenizer import song as base
from tokenizer.chart import fit_beats, main_meter, parse_chart
from tokenizer.errors import BandstandError
from tokenizer.files import read_at_most
from tokenizer.form import SectionForm
from tokenizer.limits import MAX_RECORDING_BYTES
from tokenizer.midi import Score, is_recording, read_midi
from tokenizer.names import parse_role
from tokenizer.typed import quoted

__all__ = ["Source", "analyze", "select_tracks"]

Source = str | Path | bytes | Score | base.Song


def analyze(source: Source, *, roles: Mapping[str | int, str] | None = None, chart: str | None = None) -> Song:
    """The song with its roles, keys, chords and sections.

    `roles` corrects the role of tracks, named as in `select_tracks`. `chart` replaces the sections, and the chords
    wherever it has them. A song that already has a plan, as one saved by Bandstand does, keeps it. A recording
    is transcribed first.
    """
    read = source if isinstance(source, base.Song) else _read(source)
    if not read.has_plan:
        from tokenizer import analysis

        read = analysis.analyze(read)
    song = _with_roles(Song.of(read), roles or {})
    return _with_chart(song, chart) if chart and chart.strip() else song


def _read(source: str | Path | bytes | Score) -> base.Song:
    """A recording is told from a MIDI file by its first bytes, whatever it is called."""
    data = read_at_most(source, MAX_RECORDING_BYTES + 1) if isinstance(source, str | PathLike) else source
    if isinstance(data, bytes) and is_recording(data):
        from bandstand.transcription.transcribe import transcribe

        return transcribe(data)
    return read_midi(data)


def _with_roles(song: Song, roles: Mapping[str | int, str]) -> Song:
    tracks = list(song.tracks)
    for name, typed in roles.items():
        role = parse_role(typed, "roles")
        for index in select_tracks(song, name, "roles"):
            track = tracks[index]
            if track.is_drum != (role == "drums"):
                kind = "a drum track" if track.is_drum else "a pitched track"
                raise BandstandError(f"{quoted(track.name)} is {kind}, so its role cannot be {role}.", "roles")
            tracks[index] = replace(track, role=role)
    return replace(song, tracks=tuple(tracks))


def _with_chart(song: Song, chart: str) -> Song:
    try:
        forms = parse_chart(chart, None, song.key, main_meter(song), own_meters=True)
    except BandstandError as error:
        raise BandstandError(str(error), "chart") from error
    lengths = _lengths(forms, len(song.bars))
    sections = (base.Section(form.name, form.label, form.letter, n) for form, n in zip(forms, lengths, strict=True))
    song = replace(song, sections=tuple(sections))
    typed = {
        bar: fit_beats(beats, len(song.bars[bar].chords))
        for form, (_, span) in zip(forms, song.section_spans(), strict=True)
        for bar, beats in zip(span, cycle(form.chords or ()))
    }
    return replace(song.with_chords(typed), settings={**song.settings, "chart": "corrected"})


def _lengths(forms: tuple[SectionForm, ...], bars: int) -> list[int]:
    """Each section's length. One section may leave its own open, and takes the bars that are left."""
    given, left_open = sum(form.bars or 0 for form in forms), sum(not form.bars for form in forms)
    if left_open > 1:
        raise BandstandError("Give each section of the chart its length, as in [Verse (8)].", "chart")
    if given >= bars if left_open else given != bars:
        count = f"over {given}" if left_open else given
        raise BandstandError(f"The chart has {count} bars, but the song has {bars}.", "chart")
    return [form.bars or bars - given for form in forms]
