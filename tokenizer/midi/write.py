"""A Song as a type 1 MIDI file."""

import struct
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from tokenizer.midi import events
from tokenizer.midi.channels import Socket, assign_sockets
from tokenizer.midi.saved import pack, section_markers
from tokenizer.midi.timeline import meter_changes
from tokenizer.midi.tracks import BEND_CENTRE
from tokenizer.midi.words import CHORD_PREFIX
from tokenizer.song import Song, Track
from tokenizer.spelling import signature_sharps, spell_chord

if TYPE_CHECKING:
    from symusic.core import ScoreTick

# The order of the events on one tick. A note ends before its pitch returns, and a bank is chosen before its program.
_META, _RELEASE, _CONTROL, _PROGRAM, _ONSET = range(5)
_BANK_SELECTS = (0, 32)
_LONGEST_DELTA = 2**28 - 1

Timed = tuple[int, int, bytes]  # tick, order within the tick, event


def write_midi(song: Song) -> bytes:
    """The file's bytes: a conductor track, which also carries the plan, and then a track for each of the song's."""
    end = int(song.bar_ticks[-1])
    parts = [_performance(track, socket) for track, socket in zip(song.tracks, assign_sockets(song), strict=True)]
    chunks = [_chunk(timed, end) for timed in (_conductor(song), *parts)]
    return b"MThd" + struct.pack(">IHHH", 6, 1, len(chunks), song.ticks_per_quarter) + b"".join(chunks)


def to_score(song: Song) -> "ScoreTick":
    """As symusic holds it: with the section markers and key signatures, but not the chords or the saved plan."""
    from symusic.core import ScoreTick

    return ScoreTick.from_midi(write_midi(song))


def _number(value: int) -> bytes:
    """A variable-length number: seven bits a byte, the top bit set on all but the last."""
    digits = [value & 0x7F]
    while value := value >> 7:
        digits.append(value & 0x7F | 0x80)
    return bytes(reversed(digits))


def _meta(tick: int, kind: int, data: bytes | str) -> Timed:
    body = data.encode(errors="replace") if isinstance(data, str) else data
    return int(tick), _META, bytes((0xFF, kind)) + _number(len(body)) + body


def _chunk(timed: Iterable[Timed], end: int) -> bytes:
    ordered = sorted(timed, key=lambda event: event[:2])
    ordered.append(_meta(max(end, ordered[-1][0]), events.END_OF_TRACK, b""))
    body, now = bytearray(), 0
    for tick, _, event in ordered:
        while tick - now > _LONGEST_DELTA:
            body += _number(_LONGEST_DELTA) + _meta(0, events.TEXT, b"")[2]
            now += _LONGEST_DELTA
        body += _number(tick - now) + event
        now = tick
    return b"MTrk" + len(body).to_bytes(4) + body


def _conductor(song: Song) -> Iterator[Timed]:
    for tick, microseconds in song.tempos:
        yield _meta(tick, events.TEMPO, int(microseconds).to_bytes(3))
    for tick, meter in meter_changes(song.bars, song.ticks_per_quarter).items():
        click = round(24 * meter.quarters / meter.beats)
        yield _meta(tick, events.TIME_SIGNATURE, bytes((meter.numerator, meter.denominator.bit_length() - 1, click, 8)))
    for tick, name in (*song.markers, *section_markers(song)):
        yield _meta(tick, events.MARKER, name)
    if song.has_plan:
        yield from _harmony(song)
    for piece in pack(song):
        yield _meta(0, events.TEXT, piece)


def _harmony(song: Song) -> Iterator[Timed]:
    """Key signatures and chord symbols, for other programs to show."""
    for key, bars in groupby(song.bars, lambda bar: bar.key):
        yield _meta(next(bars).tick, events.KEY_SIGNATURE, struct.pack("bB", signature_sharps(key), bool(key.minor)))
    beats = (
        (bar.tick + beat * bar.ticks // len(bar.chords), spell_chord(chord, bar.key))
        for bar in song.bars
        for beat, chord in enumerate(bar.chords)
    )
    for symbol, held in groupby(beats, lambda beat: beat[1]):
        yield _meta(next(held)[0], events.TEXT, CHORD_PREFIX + symbol)


def _performance(track: Track, socket: Socket) -> Iterator[Timed]:
    channel = socket.channel
    yield _meta(0, events.TRACK_NAME, track.name)
    yield _meta(0, events.PORT, bytes((socket.port,)))
    for tick, text in track.lyrics:
        yield _meta(tick, events.LYRIC, text.encode(errors="surrogateescape"))
    if track.is_drum and not len(track.notes):
        return  # its settings would reach the other kits on its channel

    program = bytes((events.PROGRAM | channel, track.program))
    bank_ticks = set()
    for tick, number, value in track.controls.tolist():
        yield tick, _CONTROL, bytes((events.CONTROLLER | channel, number, value))
        if number in _BANK_SELECTS:
            bank_ticks.add(tick)
    # On a shared channel the program is stated again at each onset, in case the other track has taken it.
    for tick in sorted({0, *bank_ticks, *(track.notes["tick"].tolist() if socket.is_contested else ())}):
        yield tick, _PROGRAM, program
    for tick, value in track.bends.tolist():
        yield tick, _CONTROL, bytes((events.PITCH_BEND | channel, *divmod(value + BEND_CENTRE, 128)[::-1]))
    for tick, ticks, pitch, velocity in sorted(track.notes.tolist(), key=lambda note: note[:2]):
        yield tick, _ONSET, bytes((events.NOTE_ON | channel, pitch, max(velocity, 1)))
        yield tick + max(ticks, 1), _RELEASE, bytes((events.NOTE_OFF | channel, pitch, 0))
