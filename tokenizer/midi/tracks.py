"""A file's events as one Track for each instrument: each program on each channel of each of the file's tracks."""

from dataclasses import dataclass

import numpy as np

from tokenizer.limits import MAX_EVENTS, MAX_TRACKS, check_limit
from tokenizer.midi.drums import find_drums, value_at
from tokenizer.midi.events import CONTROLLER, PITCH_BEND, PORT, PROGRAM, Events, Messages
from tokenizer.midi.notes import pair_notes
from tokenizer.midi.words import chunk_names
from tokenizer.song import BEND, CONTROL, NOTE, Track

BEND_CENTRE = 8192


@dataclass(frozen=True)
class _Line:
    """The notes on one channel of one of the file's tracks."""

    chunk: int
    socket: int  # the port and channel, which other lines may share
    rows: np.ndarray
    programs: np.ndarray  # at each note
    sets_program: bool


def read_tracks(events: Events, notices: list[str]) -> tuple[list[Track], list[int]]:
    """The tracks that have notes, and the chunk that each came from."""
    notes, ends, is_released = pair_notes(events.messages)
    is_drum = find_drums(events, notes)
    lengths = _lengths(notes, ends, is_released, is_drum, events.division)
    if stuck := np.count_nonzero(~is_released & ~is_drum):
        notices.append(f"Notes that were never released now last at most four beats ({stuck:,} in all).")
    records = _records(NOTE, notes.tick, lengths, notes.first, notes.second)

    ports = np.zeros(int(events.messages.chunk.max()) + 1, np.int32)
    for meta in reversed(events.of_kind(PORT)):
        if meta.data and meta.chunk < len(ports):
            ports[meta.chunk] = meta.data[0]
    lines = _lines(notes, events.messages[events.messages.kind == PROGRAM], ports)
    moves = events.messages[(events.messages.kind == CONTROLLER) | (events.messages.kind == PITCH_BEND)]
    moves = moves[np.argsort(moves.tick, kind="stable")]
    sockets = _sockets(moves, ports)
    names = chunk_names(events)

    tracks, chunks, moves_held = [], [], 0
    for line in lines:
        deaf_to = [other.chunk for other in lines if _is_apart(line, other, bool(is_drum[line.rows[0]]))]
        heard = sockets == line.socket
        controls, bends = _controls_and_bends(moves[heard & ~np.isin(moves.chunk, deaf_to) if deaf_to else heard])
        # The name of a track that holds a whole band is the song's title.
        name = names.get(line.chunk, "") if sum(other.chunk == line.chunk for other in lines) <= 2 else ""
        sounds = line.programs + 128 * is_drum[line.rows]
        for sound in np.unique(sounds).tolist():
            played = records[line.rows[sounds == sound]]
            played = played[np.lexsort((played["pitch"], played["tick"]))]
            on_kit, program = divmod(sound, 128)
            tracks.append(Track(name, program, bool(on_kit), played, "drums" if on_kit else "piano", controls, bends))
            chunks.append(line.chunk)
            moves_held += len(controls) + len(bends)
        check_limit(len(tracks), MAX_TRACKS, "tracks")
        check_limit(moves_held, MAX_EVENTS, "controller changes")
    return tracks, chunks


def _records(dtype: np.dtype, *columns: np.ndarray) -> np.ndarray:
    records = np.empty(len(columns[0]), dtype)
    for name, column in zip(dtype.names or (), columns, strict=True):
        records[name] = column
    return records


def _lengths(
    notes: Messages, ends: np.ndarray, is_released: np.ndarray, is_drum: np.ndarray, resolution: int
) -> np.ndarray:
    """Without a release, a hit lasts a 16th, and a note up to four quarters without outlasting the song."""
    song_end = max(ends[is_released].max(initial=0), notes.tick.max() + resolution // 4)
    longest = np.where(is_drum, resolution // 4, np.minimum(4 * resolution, song_end - notes.tick))
    return np.maximum(np.where(is_released, ends - notes.tick, np.minimum(ends - notes.tick, longest)), 1)


def _sockets(messages: Messages, ports: np.ndarray) -> np.ndarray:
    return ports[messages.chunk] * 16 + messages.channel


def _lines(notes: Messages, programs: Messages, ports: np.ndarray) -> list[_Line]:
    """A line follows its own program changes or, having none, those that other tracks send to its channel."""
    line_of_note = notes.chunk * 16 + notes.channel  # sorted, as `pair_notes` leaves them
    starts = np.flatnonzero(np.diff(line_of_note, prepend=-1))
    check_limit(len(starts), MAX_TRACKS, "tracks")
    program_sockets, lines = _sockets(programs, ports), []
    for rows in np.split(np.arange(len(notes)), starts[1:]):
        chunk, channel = divmod(int(line_of_note[rows[0]]), 16)
        socket = int(ports[chunk]) * 16 + channel
        sent = program_sockets == socket
        own = sent & (programs.chunk == chunk)
        changes = programs[own if own.any() else sent]
        lines.append(_Line(chunk, socket, rows, value_at(changes, changes.first, notes.tick[rows]), bool(own.any())))
    return lines


def _is_apart(line: _Line, other: _Line, is_drum: bool) -> bool:
    """Whether `other` is an instrument of its own on `line`'s channel. A piano's two hands share one pedal."""
    if other is line or other.socket != line.socket or not line.sets_program:
        return False
    return is_drum or bool(line.programs[0] != other.programs[0])


def _controls_and_bends(moves: Messages) -> tuple[np.ndarray, np.ndarray]:
    is_bend = moves.kind == PITCH_BEND
    bend = moves.second[is_bend].astype(np.int16) * 128 + moves.first[is_bend] - BEND_CENTRE
    controls = _records(CONTROL, moves.tick[~is_bend], moves.first[~is_bend], moves.second[~is_bend])
    return controls, _records(BEND, moves.tick[is_bend], bend)
