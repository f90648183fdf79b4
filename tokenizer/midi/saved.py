"""The plan that a saved file carries in its text events, and the checks that it must pass on the way back."""

import base64
import json
import re
import zlib
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tokenizer.limits import MAX_BAR_QUARTERS, MAX_BARS, MAX_TRACKS
from tokenizer.midi.fingerprint import Fingerprint
from tokenizer.midi.timeline import is_possible
from tokenizer.midi.words import PLAN_PREFIX, one_line
from tokenizer.song import NOTE, Bar, Section, Song, Track
from tokenizer.spelling import parse_chord
from tokenizer.theory import FEELS, GENRES, QUALITIES, ROLES, SECTIONS, Chord, Key, Meter

FORMAT_VERSION = 1

_PIECE = re.compile(rf"{PLAN_PREFIX}(\d{{1,6}}) (\d{{1,6}}) (\S*)".encode())
_PIECE_CHARACTERS = 100  # some sequencers cut longer texts short
_MAX_PLAN_BYTES = 4 * 1024 * 1024
_MAX_SETTINGS_DEPTH = 8


class NewerFormatError(Exception):
    """The plan was saved by a later Bandstand."""


@dataclass(frozen=True)
class Saved:
    """A song as it was saved, less its notes and tempos. Its `markers` are those that saving added."""

    song: Song
    fingerprints: tuple[Fingerprint | None, ...]  # None for a track without notes


def section_markers(song: Song) -> list[tuple[int, str]]:
    """The markers that saving adds to the song's own."""
    marks = [(song.bars[span.start].tick, one_line(section.name)) for section, span in song.section_spans()]
    own = set(song.markers)
    return [mark for mark in marks if mark not in own] if song.has_plan else []


def pack(song: Song) -> list[bytes]:
    """The text events that hold `song`'s plan."""
    symbols: dict[tuple, int] = {}
    bars = [
        {
            "ticks": bar.ticks,
            "meter": [bar.meter.numerator, bar.meter.denominator],
            "key": [bar.key.tonic, bar.key.minor],
            "feel": bar.feel,
            "chords": [symbols.setdefault((c.root, c.quality, c.bass, c.typed), len(symbols)) for c in bar.chords],
        }
        for bar in song.bars
    ]
    plan = {
        "ticks_per_quarter": song.ticks_per_quarter,
        "has_plan": song.has_plan,
        "on_grid": song.on_grid,
        "genre": song.genre,
        "settings": dict(song.settings),
        "chords": list(symbols),
        "bars": bars,
        "sections": [[section.name, section.label, section.letter, section.bars] for section in song.sections],
        "markers": section_markers(song),
        "tracks": [_pack_track(track, song.ticks_per_quarter) for track in song.tracks],
    }
    document = json.dumps(plan, separators=(",", ":"), default=lambda number: number.item())  # numpy's scalars
    text = base64.b64encode(zlib.compress(document.encode(), 9)).decode()
    pieces = [text[first : first + _PIECE_CHARACTERS] for first in range(0, len(text), _PIECE_CHARACTERS)]
    return [f"{PLAN_PREFIX}{FORMAT_VERSION} {number} {piece}".encode() for number, piece in enumerate(pieces)]


def _pack_track(track: Track, resolution: int) -> dict[str, Any]:
    fingerprint = Fingerprint.of(track, resolution) if len(track.notes) else None
    return {
        "name": track.name,
        "program": track.program,
        "is_drum": track.is_drum,
        "role": track.role,
        "doubles": track.doubles,
        "notes": fingerprint and [fingerprint.pitches, fingerprint.times],
    }


def unpack(texts: Sequence[bytes]) -> Saved | None:
    """The plan in a file's text events, if it has one. Anyone can write a file: a bad plan raises ValueError."""
    pieces = [found for text in texts if (found := _PIECE.match(text))]
    if not pieces:
        return None
    if any(int(piece[1]) > FORMAT_VERSION for piece in pieces):
        raise NewerFormatError
    numbered = {int(piece[2]): piece[3] for piece in pieces}  # a sequencer may reorder them, or copy them to each track
    try:
        inflater = zlib.decompressobj()
        document = inflater.decompress(
            base64.b64decode(b"".join(map(numbered.__getitem__, range(len(numbered))))), _MAX_PLAN_BYTES
        )
        _require(inflater.eof)
        return _read_plan(json.loads(document))
    except (zlib.error, LookupError, TypeError, RecursionError) as error:
        raise ValueError("the saved plan is malformed") from error


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("the saved plan is malformed")


def _among(value: Any, kind: type, allowed: Container | None = None) -> Any:
    _require(type(value) is kind and (allowed is None or value in allowed))
    return value


def _list(value: Any, most: int) -> list:
    _require(0 < len(_among(value, list)) <= most)
    return value


def _text(value: Any) -> str:
    return one_line(_among(value, str))


def _read_plan(plan: dict[str, Any]) -> Saved:
    resolution = _among(plan["ticks_per_quarter"], int, range(1, 2**15))
    chords = [_read_chord(*chord) for chord in _list(plan["chords"], 8 * MAX_BARS)]
    bars: list[Bar] = []
    for bar in _list(plan["bars"], MAX_BARS):
        bars.append(_read_bar(bar, bars[-1].tick + bars[-1].ticks if bars else 0, chords, resolution))
    sections = tuple(
        Section(_text(name), _among(label, str, SECTIONS), _among(letter, int, range(MAX_BARS)), _among(count, int))
        for name, label, letter, count in _list(plan["sections"], MAX_BARS)
    )
    _require(min(s.bars for s in sections) > 0 and sum(s.bars for s in sections) == len(bars))
    tracks = _list(plan["tracks"], MAX_TRACKS)
    _check_settings(_among(plan["settings"], dict), _MAX_SETTINGS_DEPTH)
    song = Song(
        resolution,
        tuple(_read_track(track, index, len(tracks)) for index, track in enumerate(tracks)),
        tuple(bars),
        sections,
        tempos=(),
        markers=tuple((_among(tick, int, range(2**40)), _text(name)) for tick, name in plan["markers"][:MAX_BARS]),
        genre=_among(plan["genre"], str, GENRES),
        has_plan=_among(plan["has_plan"], bool),
        on_grid=_among(plan["on_grid"], bool),
        settings=plan["settings"],
    )
    return Saved(
        song, tuple(None if track["notes"] is None else _read_fingerprint(*track["notes"]) for track in tracks)
    )


def _read_chord(root: Any, quality: Any, bass: Any, typed: Any) -> Chord:
    bass = None if bass is None else _among(bass, int, range(12))
    chord = Chord(_among(root, int, range(12)), _among(quality, str, (*QUALITIES, "none")), bass)
    _require(quality != "none" or (root, bass, typed) == (0, None, None))
    if typed is None:
        return chord
    _require(parse_chord(_among(typed, str), None).root == chord.root and typed.isprintable() and " " not in typed)
    return replace(chord, typed=typed)


def _read_bar(bar: dict[str, Any], tick: int, chords: list[Chord], resolution: int) -> Bar:
    (numerator, denominator), (tonic, minor) = bar["meter"], bar["key"]
    meter = Meter(_among(numerator, int, range(256)), _among(denominator, int))
    _require(is_possible(meter) and len(bar["chords"]) == meter.beats)
    return Bar(
        tick,
        _among(bar["ticks"], int, range(1, MAX_BAR_QUARTERS * resolution + 1)),
        meter,
        0.0,
        tuple(chords[_among(index, int, range(len(chords)))] for index in bar["chords"]),
        Key(_among(tonic, int, range(12)), _among(minor, bool)),
        _among(bar["feel"], str, FEELS),
    )


def _read_track(track: dict[str, Any], index: int, count: int) -> Track:
    doubles = track["doubles"]
    _require(doubles is None or _among(doubles, int, range(count)) != index)
    program, is_drum = _among(track["program"], int, range(128)), _among(track["is_drum"], bool)
    role = _among(track["role"], str, ROLES)
    return Track(_text(track["name"]), program, is_drum, np.empty(0, NOTE), role, doubles=doubles)


def _read_fingerprint(pitches: Any, times: Any) -> Fingerprint:
    return Fingerprint(_among(pitches, int), tuple(_among(time, int, range(2**16)) for time in times))


def _check_settings(value: Any, depth: int) -> None:
    """Settings must be fit to show and to save again: shallow, finite, and valid Unicode."""
    _require(depth > 0)
    if isinstance(value, str):
        value.encode()
    elif isinstance(value, float):
        _require(np.isfinite(value))
    elif isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _check_settings(item, depth - 1)
