"""The bytes of a Standard MIDI File as timed events.

The libraries either refuse damaged files or drop parts of them without a word, and the user must be told what is lost.
"""

import re
import struct
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tokenizer.errors import BandstandError
from tokenizer.limits import MAX_EVENTS, MAX_FILE_BYTES, MAX_META_EVENTS, MAX_TRACKS, check_limit

NOTE_OFF, NOTE_ON, KEY_PRESSURE, CONTROLLER, PROGRAM, PRESSURE, PITCH_BEND, SYSEX = range(0x80, 0x100, 0x10)
TEXT, COPYRIGHT, TRACK_NAME, INSTRUMENT_NAME, LYRIC, MARKER, CUE = range(1, 8)
PORT, END_OF_TRACK, TEMPO, TIME_SIGNATURE, KEY_SIGNATURE = 0x21, 0x2F, 0x51, 0x58, 0x59
DRUM_CHANNEL = 9

_CLOSING = b"\xff\x2f\x00"
_MAX_CHUNKS = 16 * MAX_TRACKS  # empty tracks, and tracks of text, do not count against the track limit
_DATA_BYTES = [1 if PROGRAM <= status < PITCH_BEND else 2 for status in range(SYSEX)]
_SYSTEM_DATA_BYTES = {0xF1: 1, 0xF2: 2, 0xF3: 1}
_HEADER = b"MThd\0"
_RECORDING = rb"(RIFF|RF64)....WAVE|ID3|OggS|fLaC|FORM|\xff[\xe2-\xfb]|....ftyp|\x1aE\xdf\xa3"
_OTHER_FILES = {
    rb"(\xef\xbb\xbf)?\s*<(\?xml|score)": "an XML document, such as a MusicXML score",
    rb"(\xef\xbb\xbf)?\s*<": "a web page, perhaps from a failed download",
    _RECORDING: "a sound recording",
    rb"PK\x03\x04|\x1f\x8b|Rar!|7z": "a compressed archive",
    rb"%PDF": "a PDF document",
    rb"SMF2CLIP": "a MIDI 2.0 clip",
}


class Meta(NamedTuple):
    """A meta event or, with the kind SYSEX, a system-exclusive message."""

    tick: int
    chunk: int
    kind: int
    data: bytes

    @property
    def text(self) -> str:
        return self.data.decode("utf-8", errors="replace")


@dataclass(frozen=True)
class Messages:
    """Channel messages as columns. `chunk` is the track of the file, which may hold several instruments."""

    tick: np.ndarray
    chunk: np.ndarray
    kind: np.ndarray
    channel: np.ndarray
    first: np.ndarray
    second: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Messages":
        return Messages(*(column[rows] for column in vars(self).values()))

    def __len__(self) -> int:
        return len(self.tick)


@dataclass(frozen=True)
class Events:
    """Everything in a file, in the file's order."""

    division: int  # as in the header: ticks a quarter or, if negative, SMPTE frames and their subdivision
    messages: Messages
    metas: tuple[Meta, ...]

    def of_kind(self, *kinds: int) -> list[Meta]:
        """Meta events in order of time."""
        return sorted((meta for meta in self.metas if meta.kind in kinds), key=lambda meta: meta.tick)


def read_events(data: bytes, notices: list[str]) -> Events:
    """Every whole event in `data`. What is missing or repaired is added to `notices`."""
    start = _find_header(data)
    layout, promised, division = struct.unpack_from(">HHh", data, start + 8)
    ticks, places = array("q"), array("q")
    metas: list[Meta] = []
    sizes, broken = [], []
    for chunk, (begin, end, is_cut) in enumerate(_chunks(data, start + 14, promised)):
        check_limit(chunk + 1, _MAX_CHUNKS, "tracks, counting empty ones")
        before = len(ticks)
        if not _scan(data[begin:end], begin, chunk, ticks, places, metas) or is_cut:
            broken.append(str(chunk + 1))
        sizes.append(len(ticks) - before)
    messages = _columns(data, ticks, places, sizes, notices)
    if not np.any((messages.kind == NOTE_ON) & (messages.second > 0)):
        is_whole = not broken and len(sizes) >= promised
        cause = "has no notes" if is_whole else "is cut off or damaged before its first note"
        raise BandstandError(f"This MIDI file {cause}.")
    if broken:
        notices.append(f"The file is cut off or damaged in track {', '.join(broken[:8])}: the rest of it is missing.")
    if len(sizes) < promised:
        notices.append(f"The file lists {promised} tracks but holds {len(sizes)}, so some may be missing.")
    if layout == 2 and np.count_nonzero(sizes) > 1:
        notices.append("The file holds separate patterns (type 2), which were read as tracks that play together.")
    return Events(division, messages, tuple(metas))


def is_recording(data: bytes) -> bool:
    """By its first bytes, unless they are only a tag in front of a MIDI file."""
    return bool(re.match(_RECORDING, data, re.DOTALL)) and _HEADER + b"\0\0\x06" not in data[:MAX_FILE_BYTES]


def _find_header(data: bytes) -> int:
    """Where the file starts, inside any wrapper such as RIFF or MacBinary."""
    if not data:
        raise BandstandError("This file is empty.")
    start = data.find(_HEADER)
    if start < 0:
        for opening, description in _OTHER_FILES.items():
            if re.match(opening, data[:256], re.DOTALL):
                raise BandstandError(f"This is not a MIDI file but {description}.")
        raise BandstandError("This is not a MIDI file: it has no MIDI header.")
    if len(data) < start + 14:
        raise BandstandError("This MIDI file is cut off inside its header.")
    return start


def _chunks(data: bytes, at: int, promised: int) -> Iterator[tuple[int, int, bool]]:
    """Where each track's events begin and end, and whether it is cut short. Stated lengths may be wrong."""
    found = 0
    # Past the promised count, a track must follow at once: old files end in leftovers from other files.
    while (head := data.find(b"MTrk", at)) >= 0 and (found < max(promised, 1) or head == at):
        begin = head + 8
        end = stated = begin + int.from_bytes(data[head + 4 : begin])
        is_cut = False
        if not (stated == len(data) or data.startswith(b"MTrk", stated) or data[stated - 3 : stated] == _CLOSING):
            following = data.find(b"MTrk", begin)
            room = following if following >= 0 else len(data)
            closing = data.rfind(_CLOSING, begin, room)
            end = closing + 3 if closing >= 0 else min(stated, room)
            is_cut = closing < 0 and stated > room
        yield begin, end, is_cut
        found, at = found + 1, max(end, begin)


def _number(body: bytes, at: int) -> tuple[int, int]:
    """A variable-length number, and the place after it."""
    value = 0
    for place in range(at, at + 4):
        value = value << 7 | body[place] & 0x7F
        if body[place] < 0x80:
            return value, place + 1
    raise IndexError("a number of more than four bytes")


def _scan(body: bytes, offset: int, chunk: int, ticks: array, places: array, metas: list[Meta]) -> bool:
    """Append one track's events, and say whether it was whole.

    This is the only loop over every event, so it notes no more than a message's tick, status and place in the file.
    """
    at = tick = running = 0
    end, data_bytes, add_tick, add_place = len(body), _DATA_BYTES, ticks.append, places.append
    try:
        for _ in range(MAX_EVENTS + 1 - len(ticks)):
            if at >= end:
                return True
            delta = body[at]
            if delta < 0x80:
                at += 1
            else:
                delta, at = _number(body, at)
            tick += delta
            status = body[at]
            if status >= SYSEX:
                kind, data, at = _system_event(body, at)
                if kind == END_OF_TRACK:
                    return True
                metas.append(Meta(tick, chunk, kind, data))
                check_limit(len(metas), MAX_META_EVENTS, "lyrics, markers, tempos and SysEx messages")
                continue
            if status >= 0x80:
                running = status
                at += 1
            place = offset + at
            at += data_bytes[running]
            if at > end or not running:
                return False
            add_tick(tick)
            add_place(place * 256 + running)
    except IndexError:
        return False
    check_limit(MAX_EVENTS + 1, MAX_EVENTS, "notes, releases and controller changes")
    return False


def _system_event(body: bytes, at: int) -> tuple[int, bytes, int]:
    """The kind and data of a meta or system event, and the place after it."""
    status = body[at]
    if status == 0xFF:
        kind, at = body[at + 1], at + 2
        if kind == END_OF_TRACK:
            return kind, b"", at
    elif status in (SYSEX, 0xF7):
        kind, at = SYSEX, at + 1
    else:  # a clock or transport message, which belongs on a cable
        return status, b"", at + 1 + _SYSTEM_DATA_BYTES.get(status, 0)
    length, at = _number(body, at)
    if at + length > len(body):
        raise IndexError("an event that runs past its track")
    return kind, body[at : at + length], at + length


def _columns(data: bytes, ticks: array, places: array, sizes: list[int], notices: list[str]) -> Messages:
    packed, file = np.asarray(places), np.frombuffer(data, np.uint8)
    place, status = packed >> 8, packed.astype(np.uint8)
    kind, first, second = status & 0xF0, file[place], file.take(place + 1, mode="clip")
    second[(kind == PROGRAM) | (kind == PRESSURE)] = 0
    if too_high := np.count_nonzero((first | second) > 127):
        notices.append(f"Values above MIDI's highest, 127, were lowered to it ({too_high:,} in all).")
    chunk = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    return Messages(np.asarray(ticks), chunk, kind, status & 0x0F, np.minimum(first, 127), np.minimum(second, 127))
