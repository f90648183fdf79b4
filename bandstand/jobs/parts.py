"""A song's tracks as parts to be rewritten: their limits, their doublings, and the way back to a song."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from bandstand.jobs.players import new_voicing, pitch_range
from tokenizer import grid as g
from tokenizer.expression import is_even
from tokenizer.frame import Frame
from tokenizer.grammar import FEEL_STEPS, CellRule
from tokenizer.grid import Cell, Grid
from tokenizer.placing import place
from tokenizer.quantise import Voicing, quantise
from tokenizer.song import Song
from tokenizer.theory import STEPS_PER_QUARTER

# Where a new track plays. Left to itself, a piano or an organ may spend a whole song in its top octave.
_NEW_RANGES = {g.MELODY: (55, 84), g.BASS: (24, 57), g.PIANO: (0, 86)}
# A new accompanying track that plays seldom must play chords, or nobody would sound the harmony.
# A busy guitar may be all the harmony there is, and would sometimes chug on the roots alone.
_CHORD_VOICES = {g.PIANO: (1, 3, 3, 1, 1), g.GUITAR: (1, 3, 2, 2, 2), g.STRINGS: (1, 2, 1, 1, 1)}
_KICK = 36
_KIT = frozenset({*range(36, 57), 62, 63, 64, 69, 70})  # no whistles or cuicas unless the track has them
_MARGIN = 3  # semitones beyond what a track already plays

Written = Mapping[int, Mapping[int, Cell]]  # by track, then by grid bar


@dataclass(frozen=True, eq=False)
class Parts:
    song: Song
    frame: Frame
    grid: Grid
    voicings: tuple[Voicing, ...]

    @classmethod
    def of(cls, song: Song) -> Parts:
        frame = Frame.of(song)
        grid, voicings = quantise(song, frame)
        known = (
            voicing if len(track.notes) else new_voicing(part.role, part.program, int(frame.shifts[0]))
            for track, part, voicing in zip(song.tracks, grid.parts, voicings, strict=True)
        )
        return cls(song, frame, grid, tuple(known))

    @cached_property
    def _ranges(self) -> list[tuple[int, int]]:
        """The real pitches that each track may play."""
        return [
            (int(track.notes["pitch"].min()) - _MARGIN, int(track.notes["pitch"].max()) + _MARGIN)
            if len(track.notes)
            else pitch_range(track.program)
            for track in self.song.tracks
        ]

    @cached_property
    def _kits(self) -> list[frozenset[int]]:
        """A percussion track, or one piece of a kit that is spread over several tracks, keeps to its own sounds."""
        hit = [
            frozenset(note[1] for cell in set(part.cells) for note in cell) if part.role == g.DRUMS else frozenset()
            for part in self.grid.parts
        ]
        return [own | _KIT if not own or (_KICK in own and len(own) > 2) else own for own in hit]

    @cached_property
    def _shaded(self) -> list[bool]:
        return [not is_even(track) for track in self.song.tracks]

    def rule(self, track: int, bar: int, higher: int = 0) -> CellRule:
        """New notes stay in the track's range, and on the steps of the bar's feel or of what it played there."""
        part, plan = self.grid.parts[track], self.grid.bars[bar]
        feel = 0 if g.METERS[plan.settings.meter].is_compound else plan.settings.feel
        steps = FEEL_STEPS[feel] | {note[0] % STEPS_PER_QUARTER for note in part.cells[bar]}
        if part.role == g.DRUMS:
            return CellRule(steps=steps, kit=self._kits[track])
        lowest, highest = (
            pitch + int(self.frame.shifts[bar]) + self.voicings[track].octave for pitch in self._ranges[track]
        )
        is_new = not len(self.song.tracks[track].notes)
        if part.role in _NEW_RANGES and is_new:
            lowest, highest = max(lowest, _NEW_RANGES[part.role][0]), min(highest, _NEW_RANGES[part.role][1])
        lowest = min(max(lowest + min(higher, 0), 0), 115)
        rule = CellRule(lowest, min(max(highest + max(higher, 0), lowest + 12), 127), steps)
        return replace(rule, voices=_CHORD_VOICES[part.role]) if is_new and part.role in _CHORD_VOICES else rule

    def leader(self, track: int, bar: int) -> int | None:
        """The track that this one doubles in `bar`, whose new notes it should take."""
        main = self.song.tracks[track].doubles
        if main is None or self.song.tracks[main].doubles is not None:
            return None
        own, other = self.grid.parts[track], self.grid.parts[main]
        return (
            main if own.cells[bar] and other.cells[bar] and (own.role == g.DRUMS) == (other.role == g.DRUMS) else None
        )

    def doubled(self, track: int, main: int, bar: int, cell: Cell) -> Cell:
        """`main`'s new cell in the octave in which `track` doubled it."""
        own, other = (self.grid.parts[index].cells[bar] for index in (track, main))
        octave = 12 * round((own[-1][1] - other[-1][1]) / 12) * (self.grid.parts[track].role != g.DRUMS)
        return tuple(
            (step, pitch + octave, steps, level) for step, pitch, steps, level in cell if 0 <= pitch + octave < 128
        )

    def placed(self, written: Written, song: Song | None = None) -> Song:
        """The song, or `song` with the same tracks, with the written cells in it."""
        tracks = (
            place(track, self.frame, voicing, written.get(index, {}), self._shaded[index])
            for index, (track, voicing) in enumerate(zip(self.song.tracks, self.voicings, strict=True))
        )
        return replace(song or self.song, tracks=tuple(tracks))


def louder(cell: Cell, levels: int) -> Cell:
    return tuple((step, pitch, steps, level + levels) for step, pitch, steps, level in cell) if levels else cell


def first_bars(song: Song, count: int) -> Song:
    """The song cut off after `count` bars."""
    if count >= len(song.bars):
        return song
    end = song.bars[count].tick
    tracks = []
    for track in song.tracks:
        notes, controls, bends = (events[events["tick"] < end] for events in (track.notes, track.controls, track.bends))
        notes["ticks"] = (end - notes["tick"]).clip(max=notes["ticks"])
        lyrics = tuple(lyric for lyric in track.lyrics if lyric[0] < end)
        tracks.append(replace(track, notes=notes, controls=controls, bends=bends, lyrics=lyrics))
    spans = [(section, span) for section, span in song.section_spans() if span.start < count]
    return replace(
        song,
        tracks=tuple(tracks),
        bars=song.bars[:count],
        sections=tuple(replace(section, bars=min(span.stop, count) - span.start) for section, span in spans),
        tempos=tuple(tempo for tempo in song.tempos if tempo[0] < end),
        markers=tuple(marker for marker in song.markers if marker[0] < end),
    )
