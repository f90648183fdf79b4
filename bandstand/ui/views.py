"""Songs, charts and lists of choices as the page's script takes them."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

import bandstand
from bandstand.examples import PRESETS, example_files
from bandstand.roll import ROLE_COLOURS, chord_changes, track_colours
from bandstand.song import Song
from bandstand.sound.effects import ROLE_SENDS, limit
from bandstand.sound.phrase import RATE
from bandstand.ui.orders import Chart
from bandstand.ui.shelf import Kept
from tokenizer.chart import format_chords, format_forms, main_meter, parse_chart, parse_chords
from tokenizer.form import SectionForm
from tokenizer.headings import OPEN_LENGTH, Heading, read_headings
from tokenizer.instruments import KITS, PROGRAMS
from tokenizer.limits import MAX_RECORDING_BYTES, MAX_RECORDING_MINUTES
from tokenizer.names import METERS, instrument_name, parse_key, parse_meter, section_label
from tokenizer.song import Track
from tokenizer.spelling import spell_key
from tokenizer.theory import ENERGIES, GENRES, ROLES, Key, Meter

Json = dict[str, Any]

ROLE_PROGRAMS = {
    "melody": range(112),
    "piano": range(24),
    "guitar": (*range(24, 32), 104, 105),
    "bass": (*range(32, 40), 43, 58),
    "strings": (*range(40, 64), *range(88, 96)),
}
LIMITER_RANGE = 4  # HEADROOM in desk.js
SETTING_NAMES = {"temperature": "adventurousness", "bpm": "tempo"}
UNSHOWN_SETTINGS = ("model", "device", "max_cells", "takes", "saved_chart")


def choices() -> Json:
    kits = list(KITS.items())
    by_role = {role: [(program, PROGRAMS[program]) for program in programs] for role, programs in ROLE_PROGRAMS.items()}
    return {
        "genres": [genre for genre in bandstand.GENRES if genre != "unknown"],
        "keys": [spell_key(Key(tonic, minor)) for minor in (False, True) for tonic in range(12)],
        "meters": METERS,
        "feels": [("straight", "Straight"), ("swing", "Swing"), ("swing16", "Swung sixteenths")],
        "energies": ENERGIES,
        "roles": [(role, ROLE_COLOURS[role][0]) for role in ROLES],
        "instruments": list(enumerate(PROGRAMS)),
        "kits": kits,
        "instruments_by_role": by_role | {"drums": kits},
        "presets": [{"title": title, **preset} for title, preset in PRESETS.items()],
        "examples": list(example_files()),
        "upload_bytes": MAX_RECORDING_BYTES,
        "recording_seconds": 60 * MAX_RECORDING_MINUTES,
        "sound": {"rate": RATE, "limiter": _rounded(limit(np.linspace(-LIMITER_RANGE, LIMITER_RANGE, 801)), 5)},
    }


def song_view(song_id: str, kept: Kept, bars_to_come: int = 0) -> Json:
    """Times are in seconds; bars count from 0."""
    song = kept.song
    changes = list(chord_changes(song))
    change_seconds = _rounded(song.seconds(np.array([tick for tick, _ in changes], np.int64)))
    return {
        "id": song_id,
        "bars": len(song.bars),
        "bars_to_come": bars_to_come,
        "lines": (kept.band.bar_frames / RATE).tolist(),
        "rings": _rounded(kept.band.ring_seconds()),
        "beats": [bar.meter.beats for bar in song.bars],
        "sections": [
            {"name": section.name, "letter": section.letter, "first": span.start, "end": span.stop}
            for section, span in song.section_spans()
        ],
        "chords": [(seconds, symbol) for seconds, (_, symbol) in zip(change_seconds, changes, strict=True)],
        "tracks": [_track_view(song, *pair) for pair in zip(song.tracks, track_colours(song), strict=True)],
        "genre": song.genre if song.genre in GENRES[1:] else None,
        "key": spell_key(song.key),
        "transpositions": [(step, spell_key(song.key.transposed(step))) for step in range(6, -6, -1)],
        "bpm": round(song.bpm, 1),
        "meter": str(main_meter(song)),
        "feel": Counter(bar.feel for bar in song.bars).most_common(1)[0][0],
        "chart": song.chart(),
        "saved_chart": song.settings.get("saved_chart"),
        "notices": song.notices,
        "settings": {
            SETTING_NAMES.get(name, name): _in_words(value, are_programs=name == "instruments")
            for name, value in song.settings.items()
            if name not in UNSHOWN_SETTINGS and value not in (None, [], {}, ())
        },
    }


def section_rows(chart: Chart) -> list[Json]:
    """The table's rows. They hold what was typed, not what it resolves to, so a repeat stays a repeat."""
    key, meter = parse_key(chart.key) if chart.key else Key(), parse_meter(chart.meter)
    parse_chart(chart.structure, None, key, meter)  # for its mistakes
    return [_section_row(heading, key, meter) for heading in read_headings(chart.structure)]


def _section_row(heading: Heading, key: Key, meter: Meter) -> Json:
    chords, key = heading.chords, key.transposed(heading.transpose)
    if "\n" in chords:  # a cell has one line, and a repeat mark's reach depends on the lines
        chords = format_chords(parse_chords(chords, key, meter), key)
    bare = SectionForm(heading.name, section_label(heading.name) or "verse", 0, transpose=heading.transpose)
    return {
        "name": format_forms([bare], None)[1:-1] + (f" x{heading.repeats}" if heading.repeats > 1 else ""),
        "bars": "?" if heading.bars == OPEN_LENGTH else heading.bars,
        "chords": chords,
        "roles": heading.roles,
        "energy": heading.energy,
        "marks": [f"{mark} {value}" for mark, value in (("as", heading.label), ("tune", heading.tune)) if value],
    }


def _track_view(song: Song, track: Track, colour: str) -> Json:
    starts = song.seconds(track.notes["tick"])
    return {
        "name": track.name.strip() or instrument_name(track.program, track.is_drum),
        "role": track.role,
        "program": int(track.program),
        "is_drum": bool(track.is_drum),
        "instrument": instrument_name(track.program, track.is_drum),
        "colour": colour,
        "send": ROLE_SENDS[track.role],
        "notes": {
            "starts": _rounded(starts),
            "seconds": _rounded(song.seconds(track.notes["tick"] + track.notes["ticks"]) - starts),
            "pitches": track.notes["pitch"].tolist(),
            "velocities": track.notes["velocity"].tolist(),
        },
    }


def _rounded(values: np.ndarray, digits: int = 3) -> list[float]:
    return values.round(digits).tolist()


def _in_words(value: Any, are_programs: bool = False) -> str:
    """Settings may come from a file, so they can be any JSON."""
    if isinstance(value, dict):
        if are_programs:
            value = {role: _instrument(program, role) for role, program in value.items()}
        return ", ".join(f"{name}: {_in_words(item)}" for name, item in value.items() if item is not None)
    if isinstance(value, list | tuple):
        return ", ".join(map(_in_words, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def _instrument(program: Any, role: str) -> Any:
    return instrument_name(int(program), role == "drums") if program in range(len(PROGRAMS)) else program
