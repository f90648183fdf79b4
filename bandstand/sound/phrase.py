"""What a synthesiser is told to play: one track's bar, with everything that it needs to sound alone.

A phrase holds the notes that start in its bar for as long as they ring, so phrases add up to the song in any order.
That is what lets the page seek, loop, and play a song whose later bars do not exist yet.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tokenizer.song import Song, Track

RATE = 48_000  # the only rate that midirenderer has
RELEASE_SECONDS = 3.0  # the most that a sound is followed after its key is let go
LONGEST_NOTE_SECONDS = 60.0
SHORTEST_NOTE_SECONDS = 0.02
DRUM_HIT_SECONDS = 0.25  # files give hits any length, even none

MODULATION, DATA_ENTRY, VOLUME, PAN, EXPRESSION, PEDAL, RESET = 1, 6, 7, 10, 11, 64, 121
NRPN_FINE, NRPN_COARSE, RPN_FINE, RPN_COARSE = 98, 99, 100, 101
BEND, BEND_RANGE = 128, 129  # numbered after the controllers, to be treated like them
CONTROL_CHANGE, NOTE_ON, PITCH_WHEEL = 0xB0, 0x90, 0xE0
AT_REST = {MODULATION: 0, VOLUME: 100, PAN: 64, EXPRESSION: 127, PEDAL: 0, BEND: 0, BEND_RANGE: 2}
OPEN_HAT, HATS = 46, (42, 44, 46)


class Event(NamedTuple):
    """A MIDI channel message at a frame counted from the bar line."""

    frame: int
    status: int
    first: int
    second: int


@dataclass(frozen=True)
class Phrase:
    program: int
    is_drum: bool
    events: tuple[Event, ...]


class Part:
    """One track on the clock, cut into phrases on demand."""

    def __init__(self, song: Song, track: Track, pan: int) -> None:
        self.track = track
        self.bar_frames = frames_at(song, song.bar_ticks)
        self.curves = _curves(song, track, pan)
        self.starts = frames_at(song, track.notes["tick"])
        self.ends = self._ends(frames_at(song, track.notes["tick"] + track.notes["ticks"]), self.curves.pop(PEDAL))
        self.first_notes = np.searchsorted(track.notes["tick"], song.bar_ticks)  # of each bar
        self.bars = np.flatnonzero(np.diff(self.first_notes))  # those in which a note starts

    def last_frames(self) -> np.ndarray:
        """For each of `bars`, the frame by which its phrase is silent."""
        return np.maximum.reduceat(self.ends, self.first_notes[self.bars]) + round(RELEASE_SECONDS * RATE)

    def phrase(self, bar: int) -> Phrase | None:
        """The notes that start in `bar`, or None where there are none."""
        chosen = slice(*self.first_notes[bar : bar + 2])
        notes, starts, ends = self.track.notes[chosen], self.starts[chosen], self.ends[chosen]
        if not len(notes):
            return None
        origin = int(self.bar_frames[bar])
        events = self._controls(origin, int(ends.max()))
        for pitch, velocity, start, end in np.column_stack([notes["pitch"], notes["velocity"], starts, ends]).tolist():
            if end > start:
                events += [Event(start - origin, NOTE_ON, pitch, velocity), Event(end - origin, NOTE_ON, pitch, 0)]
        if self.track.is_drum and OPEN_HAT in notes["pitch"]:
            events += self._choke(bar)
        # The sort is stable: at one frame, controllers come first and a key is let go before it is struck again.
        events.sort(key=lambda event: event.frame)
        return Phrase(self.track.program, self.track.is_drum, tuple(events))

    def _ends(self, ends: np.ndarray, pedal: np.ndarray) -> np.ndarray:
        """When each note stops: held by the pedal, and cut by the next stroke of its key."""
        if self.track.is_drum:
            ends = np.maximum(ends, self.starts + round(DRUM_HIT_SECONDS * RATE))
        else:
            frames, is_down = pedal[:, 0], pedal[:, 1] >= 64
            lifts = np.append(frames[~is_down], max(self.bar_frames[-1], ends.max(initial=0)))
            is_held = is_down[np.searchsorted(frames, ends - 1, side="right") - 1]
            ends = np.where(is_held, lifts[np.searchsorted(lifts, ends)], ends)
        shortest, longest = round(SHORTEST_NOTE_SECONDS * RATE), round(LONGEST_NOTE_SECONDS * RATE)
        ends = np.clip(ends, self.starts + shortest, self.starts + longest)
        pitches = self.track.notes["pitch"]
        order = np.lexsort((ends, self.starts, pitches))
        again = pitches[order[:-1]] == pitches[order[1:]]
        earlier, later = order[:-1][again], order[1:][again]
        ends[earlier] = np.minimum(ends[earlier], self.starts[later])
        return ends

    def _controls(self, start: int, end: int) -> list[Event]:
        """Each controller's value at `start`, and its changes until `end`."""
        events = []
        for number, curve in self.curves.items():
            first, last = np.searchsorted(curve[:, 0], [start, end], side="right")
            for frame, value in curve[first - 1 : last].tolist():
                events += [Event(max(frame - start, 0), *message) for message in _messages(number, value)]
        return events

    def _choke(self, bar: int) -> list[Event]:
        """The next bar's first hi-hat, too soft to hear: it is what stops this bar's open one."""
        following = self.first_notes[bar + 1 : bar + 3]
        hats = np.flatnonzero(np.isin(self.track.notes["pitch"][following[0] : following[-1]], HATS))
        return [
            Event(int(self.starts[following[0] + at] - self.bar_frames[bar]), NOTE_ON, HATS[0], 1) for at in hats[:1]
        ]


def frames_at(song: Song, ticks: np.ndarray) -> np.ndarray:
    return np.rint(song.seconds(ticks) * RATE).astype(np.int64)


def _curves(song: Song, track: Track, pan: int) -> dict[int, np.ndarray]:
    """Rows of (frame, value) for each controller that is heard, starting before the song does."""
    changes = {number: [(-1, value)] for number, value in (AT_REST | {PAN: pan}).items()}
    changes[BEND] += zip(frames_at(song, track.bends["tick"]).tolist(), track.bends["value"].tolist(), strict=True)
    parameter = {RPN_COARSE: 127, RPN_FINE: 127}
    for frame, (_, number, value) in zip(
        frames_at(song, track.controls["tick"]).tolist(), track.controls.tolist(), strict=True
    ):
        if number in changes:
            changes[number].append((frame, value))
        elif number in parameter:
            parameter[number] = value
        elif number in (NRPN_COARSE, NRPN_FINE):
            parameter = dict.fromkeys(parameter, 127)
        elif number == DATA_ENTRY and not any(parameter.values()):
            changes[BEND_RANGE].append((frame, value))
        elif number == RESET:
            for reset in (MODULATION, EXPRESSION, PEDAL, BEND):
                changes[reset].append((frame, AT_REST[reset]))
    return {number: np.array(sorted(rows, key=lambda row: row[0]), np.int64) for number, rows in changes.items()}


def _messages(number: int, value: int) -> list[tuple[int, int, int]]:
    if number == BEND:
        return [(PITCH_WHEEL, (value + 8192) & 127, (value + 8192) >> 7)]
    if number == BEND_RANGE:
        return [(CONTROL_CHANGE, RPN_COARSE, 0), (CONTROL_CHANGE, RPN_FINE, 0), (CONTROL_CHANGE, DATA_ENTRY, value)]
    return [(CONTROL_CHANGE, number, value)]
