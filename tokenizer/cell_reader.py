"""Follow a cell's tokens: collect its notes, and give the cues that tell a model where it stands.

A cue is a small integer, derived from the tokens so far, whose embedding is added to the token's. A small model
learns far faster when told the chord under it than when it must find that out by attention.
"""

from __future__ import annotations

from bisect import bisect_right
from copy import copy
from dataclasses import dataclass

from tokenizer import grid
from tokenizer.cells import WrittenCell, chord_timeline
from tokenizer.grid import CHORDS, MAX_STEPS, Cell, ChordRow, Note
from tokenizer.tokens import ACCENTS, DRUM, DYNAMIC, NEW, PITCH, POSITION, SAME, TOUCH, Vocabulary

NO_PITCH = 128
DRUM_STEPS = 3
# Cues that only the output layer reads: sets of pitch classes, and pitches from which it scores intervals.
CLASS_CUES = ("chord_tones", "next_chord_tones", "bass_tone", "heard_now", "heard_later")
PITCH_CUES = ("last_pitch", "last_bottom", "hint_pitch", "hint_over_chord", "hint_in_sequence", "anchor")
HEAD_CUES = ("hint", "root", *CLASS_CUES, *PITCH_CUES)
# Cues that are embedded, with how many values each has.
CELL_CUES = {
    "position": MAX_STEPS + 1,
    "chord": CHORDS,
    "slash": 12,
    "next_chord": CHORDS,
    "sixteenths_to_change": MAX_STEPS // 3 + 1,
    "touch": len(TOUCH.labels) + 1,
    "source": 20,
    "source_next_position": MAX_STEPS + 1,
    "source_match": 18,
    "source_root_shift": 12,
    "source_degree": 13,
    "pitch": NO_PITCH + 1,
    "degree": 13,
    "onsets": 25,
    "voices": 49,
    "heard_now_low": 64,
    "heard_now_high": 64,
    "heard_later_low": 64,
    "heard_later_high": 64,
    "next_low_onset": MAX_STEPS + 1,
    "next_melody_onset": MAX_STEPS + 1,
}

_CODES = [grid.chord_of(code) for code in range(12 * CHORDS)]
_TONES = tuple(sum(1 << tone for tone in chord.pitch_classes) for chord in _CODES)
_ROOTS = tuple(chord.root for chord in _CODES)
_BASSES = tuple((1 << (c.root if c.bass is None else c.bass)) * bool(c.pitch_classes) for c in _CODES)
_HELD = {steps: sum(1 << 12 * step for step in range(steps)) for steps in grid.DURATIONS}
_KICK = 36


@dataclass
class Ear:
    """What sounds in a bar, as bit sets: twelve pitch classes for each step, and onsets by step."""

    classes: int = 0
    low_onsets: int = 0  # of the bass and the kick drum
    melody_onsets: int = 0

    def hear(self, cell: Cell, role: int) -> None:
        for step, pitch, steps, _ in cell:
            if role != grid.DRUMS:
                self.classes |= _HELD[steps] << 12 * step + pitch % 12
            if role == grid.MELODY:
                self.melody_onsets |= 1 << step
            elif role == grid.BASS or (role == grid.DRUMS and pitch == _KICK):
                self.low_onsets |= 1 << step

    def after(self, steps: int) -> Ear:
        """What still rings in the next bar."""
        return Ear(self.classes >> 12 * steps)

    def during(self, start: int, stop: int) -> int:
        heard = 0
        for step in range(start, stop, 3):
            heard |= self.classes >> 12 * step
        return heard & 0xFFF


def _beside(classes: int) -> int:
    return (classes << 1 | classes >> 11 | classes >> 1 | classes << 11) & 0xFFF


def idle_cues(hint: int = 0, chord: int = grid.SILENT_CHORD, now: int = 0, later: int = 0) -> list[int]:
    """The head and cell cues of a token that is in no cell."""
    return [
        hint, _ROOTS[chord], _TONES[chord], 0, 0, now, later, *[NO_PITCH] * len(PITCH_CUES),
        MAX_STEPS, chord % CHORDS, 0, grid.SILENT_CHORD, 0, 0, 0, MAX_STEPS, 0, 0, 12, NO_PITCH, 12, 0, 0,
        now & 63, now >> 6, later & 63, later >> 6, MAX_STEPS, MAX_STEPS,
    ]  # fmt: skip


class CellReader:
    """One cell's state. `previous` is the track's latest cell, which stands in as the source of a New one."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        role: int,
        meter: int,
        chords: ChordRow,
        next_chord: int,
        ear: Ear,
        sources: list[WrittenCell | None],
        previous: WrittenCell | None,
        end: int,
        anchor: int = NO_PITCH,
    ) -> None:
        self.vocabulary, self.role, self.meter, self.chords, self.ear = vocabulary, role, meter, chords, ear
        self.sources, self.previous, self.end, self.anchor = sources, previous, end, anchor
        self.steps = grid.METER_STEPS[meter]
        self.timeline = chord_timeline(chords, self.steps, next_chord)
        self.notes: list[Note] = []
        self.tokens: list[int] = []
        self.swaps: dict[int, int] = {}  # what was last played in place of each of the source's notes and touches
        self.opening = 0  # the New, Same or Like token
        self.position = self.touch = -1
        self.dynamic = self.onsets = self.voices = self.last_voices = 0
        self.last_pitch = self.bottom = self.last_bottom = NO_PITCH
        if previous and role != grid.DRUMS:
            self.last_pitch = previous.notes[-1][1]
            self.bottom = min(note[1] for note in previous.notes if note[0] == previous.notes[-1][0])
        self._heard = ear.classes
        self._follow(None)

    @property
    def is_repeat(self) -> bool:
        return self.opening in SAME.ids

    @property
    def misses(self) -> int:
        """How many tokens so far were not the source's."""
        return self._rhythm_misses + self._other_misses

    def fork(self) -> CellReader:
        """A copy that can read on alone."""
        other = copy(self)
        other.notes, other.tokens, other.swaps = self.notes.copy(), self.tokens.copy(), self.swaps.copy()
        other.ear = Ear(**vars(self.ear))
        return other

    def advance(self, token: int) -> None:
        kind, value = self.vocabulary.kinds[token], self.vocabulary.values[token]
        if kind is POSITION:
            self.position, self.last_voices, self.voices = value, self.voices, 0
            self.last_bottom = self.bottom
            self.onsets += 1
        elif kind is PITCH:
            self._sound(self.vocabulary.pitches[token])
        elif kind is TOUCH:
            self.touch = value
        elif kind is DRUM:
            for base, pitch in zip(self.vocabulary.words[token], self.vocabulary.pitches[token], strict=True):
                level = ((base - DRUM.start) % len(ACCENTS) - 1) * grid.ACCENT_LEVELS
                self.notes.append((max(self.position, 0), pitch, DRUM_STEPS, level))
                self.voices += 1
        elif kind is DYNAMIC:
            self.dynamic = grid.DYNAMICS[value]
        else:
            self._open(token, self.previous if kind is NEW else self.sources[value])
            return
        self.tokens.append(token)
        self._track_source(token)

    def finish(self) -> WrittenCell | None:
        """The cell as written, which the bar's ear then hears."""
        if not self.notes:
            return None
        notes = tuple(self.notes)
        self.ear.hear(notes, self.role)
        return WrittenCell(notes, self.tokens, self.chords, self.meter)

    def cues(self) -> list[int]:
        """HEAD_CUES, then CELL_CUES."""
        step = max(self.position, 0)
        code, next_code, to_change = self.timeline[step]
        root = _ROOTS[code]
        hint, hint_pitch, next_position = self._hint()
        source_root = _ROOTS[self._source_timeline[step][0]]
        shift = (root - source_root + 6) % 12 - 6
        over_chord = in_sequence = NO_PITCH
        if hint_pitch != NO_PITCH:
            over_chord, in_sequence = (hint_pitch + shift) & 127, (hint_pitch + self._offset) & 127
        now = (self._heard >> 12 * step) & 0xFFF
        later = (self._heard >> 12 * (step + max(3, grid.DURATIONS[max(self.touch, 0) // 3] // 2))) & 0xFFF
        pitch = self.last_pitch
        return [
            hint, root, _TONES[code], _TONES[next_code], _BASSES[code], now, later,
            pitch, self.last_bottom, hint_pitch, over_chord, in_sequence, self.anchor,
            self.position % (MAX_STEPS + 1), code % CHORDS, code // CHORDS, next_code % CHORDS, to_change // 3,
            self.touch + 1, self.opening and self.opening - NEW.start + 1, next_position,
            6 * min(self._rhythm_misses, 2) + 2 * min(self._other_misses, 2) + self._matched, shift % 12,
            12 if hint_pitch == NO_PITCH else (hint_pitch - source_root) % 12,
            pitch, 12 if pitch == NO_PITCH else (pitch - root) % 12,
            min(self.onsets, 24), 7 * min(self.voices, 6) + min(self.last_voices, 6),
            now & 63, now >> 6, later & 63, later >> 6,
            self._next_onset(self.ear.low_onsets), self._next_onset(self.ear.melody_onsets),
        ]  # fmt: skip

    def clashing_classes(self, step: int, steps: int) -> int:
        """The silent pitch classes a semitone from one that sounds during a note, a chord's own semitone aside."""
        heard, tones = Ear(self._heard).during(step, step + steps), _TONES[self.timeline[step][0]]
        return (_beside(heard & ~tones) | _beside(heard) & ~tones) & ~heard

    def _sound(self, pitches: tuple[int, ...]) -> None:
        index, accent = divmod(max(self.touch, 0), len(ACCENTS))
        step, steps = max(self.position, 0), grid.DURATIONS[index]
        for pitch in pitches:
            self.notes.append((step, pitch, steps, self.dynamic + (accent - 1) * grid.ACCENT_LEVELS))
            if self.role not in (grid.MELODY, grid.BASS):  # a single line's notes stop each other
                self._heard |= _HELD[steps] << 12 * step + pitch % 12
        hint_pitch = self._hint()[1]
        if hint_pitch != NO_PITCH:
            self._offset = pitches[0] - hint_pitch
        if not self.voices:
            self.bottom = pitches[0]
        self.voices += len(pitches)
        self.last_pitch = pitches[-1]

    def _open(self, token: int, source: WrittenCell | None) -> None:
        self.opening = token
        if source and self.is_repeat:
            self.notes, self.tokens = list(source.notes), list(source.tokens)
        else:
            self._follow(source)

    def _follow(self, source: WrittenCell | None) -> None:
        self._source = source.tokens if source else ()
        self._source_timeline = self.timeline
        if source:
            self._source_timeline = chord_timeline(source.chords, grid.METER_STEPS[source.meter], grid.SILENT_CHORD)
        self._onset_at = [at for at, token in enumerate(self._source) if POSITION.start <= token < POSITION.stop]
        self._onset_steps = [self._source[at] - POSITION.start for at in self._onset_at]
        self._at = self._matched = self._rhythm_misses = self._other_misses = self._offset = 0

    def _track_source(self, token: int) -> None:
        """Keep a pointer on the token of the source that corresponds to the next one here."""
        if not self._onset_at:
            return
        kinds = self.vocabulary.kinds
        expected = self._source[self._at] if self._at < len(self._source) else self.end
        self._matched = int(token == expected)
        if kinds[token] is POSITION:
            onset = max(bisect_right(self._onset_steps, self.position) - 1, 0)
            self._at = self._onset_at[onset] + 1
            self._rhythm_misses += self._onset_steps[onset] != self.position
            return
        self._other_misses += not self._matched
        if kinds[token] is kinds[expected]:
            self.swaps[expected] = token
            self._at += 1
        elif kinds[expected] is TOUCH:
            self._at += 2

    def _hint(self) -> tuple[int, int, int]:
        """The source's next token, its next pitch within this onset, and its next onset."""
        onset = bisect_right(self._onset_steps, self.position)
        next_position = self._onset_steps[onset] if onset < len(self._onset_steps) else MAX_STEPS
        ahead = self._source[self._at : self._at + 2]
        kind = self.vocabulary.kinds[ahead[0]] if ahead else POSITION
        if kind is POSITION:
            return self.end if next_position == MAX_STEPS else POSITION(next_position), NO_PITCH, next_position
        note = ahead[-1] if kind is TOUCH else ahead[0]
        is_pitch = self.vocabulary.kinds[note] is PITCH
        return ahead[0], self.vocabulary.pitches[note][0] if is_pitch else NO_PITCH, next_position

    def _next_onset(self, onsets: int) -> int:
        ahead = onsets >> self.position + 1
        return self.position + (ahead & -ahead).bit_length() if ahead else MAX_STEPS
