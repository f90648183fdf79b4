"""Follow any SymPAC token sequence, keeping the plan and cells so far and giving each token's cues."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field

from tokenizer import grid
from tokenizer import tokens as t
from tokenizer.cell_reader import CELL_CUES, NO_PITCH, CellReader, Ear, idle_cues
from tokenizer.cells import WrittenCell
from tokenizer.grid import ChordRow, Place, Settings
from tokenizer.tokens import Vocabulary

SLOTS = len(t.TRACK.labels)
MAIN = 2  # a bar that is neither earlier nor later context
_NO_DENSITY = grid.DENSITIES
SYMPAC_CUES = {
    **CELL_CUES,
    "task": len(t.TASKS) * 2,
    "genre": len(t.GENRE.labels),
    "meter": len(t.METER.labels),
    "tempo": len(t.TEMPO.labels),
    "mode_and_feel": 2 * len(t.FEEL.labels),
    "section": len(t.SECTION.labels) * 3,
    "bars_into": 16,
    "bars_left": 2 * 17,
    "slot": SLOTS + 1,
    "program": 129,
    "density": (_NO_DENSITY + 1) ** 2,  # here and in the next bar; in a prompt, one and two bars back
    "density_before": (_NO_DENSITY + 1) ** 2,  # four bars back and in the other statement
    "repeatable_near": 16,  # which sources a Same could name
    "repeatable_far": 32,
    "band_size": SLOTS + 1,
}
_CELL_KINDS = frozenset({t.NEW, t.SAME, t.LIKE, t.DYNAMIC, t.POSITION, t.TOUCH, t.PITCH, t.DRUM})


@dataclass(eq=False)
class ReadBar:
    """A prompt bar, which its song bar later fills with cells."""

    context: int
    settings: Settings
    place: Place
    before: list[ReadBar]  # the bars that lead up to it, latest first
    echo: ReadBar | None = None  # the same bar in another statement of its section
    after: ReadBar | None = None
    chords: ChordRow = ()
    densities: tuple[int, ...] = ()
    cells: dict[int, WrittenCell] = field(default_factory=dict)

    @property
    def sources(self) -> list[ReadBar | None]:
        return [self.echo, *self.before, *[None] * (t.MAX_BARS_BACK - len(self.before))]

    def density(self, index: int) -> int:
        return self.densities[index] if index < len(self.densities) else _NO_DENSITY


class SymPACReader:
    """Reads whatever it is given without complaint: it is the grammar that says what is well formed."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._begin()

    def _begin(self) -> None:
        self.task = self.genre = 0
        self.slots: list[int] = []
        self.programs: dict[int, int] = {}
        self.sections: list[Place] = []  # the first bar of each, as stated
        self.bars: list[ReadBar] = []
        self.bar = ReadBar(MAIN, Settings(0, 0, 0, 0), Place(0, 0, 1, 0, False), [])
        self.song_bar: int | None = None  # None until the prompt has ended
        self.cell: CellReader | None = None
        self._ear = Ear()
        self._latest: dict[int, WrittenCell] = {}
        self._beat = 0
        self._index = -1
        self._cell_cues: list[int] = []

    def fork(self) -> SymPACReader:
        """From within a cell, a copy that can read on alone to the end of the bar."""
        assert self.cell
        other = copy(self)
        other.cell, other.bar, other._latest = self.cell.fork(), copy(self.bar), self._latest.copy()
        other._ear, other.bar.cells = other.cell.ear, self.bar.cells.copy()
        return other

    def read(self, tokens: Iterable[int]) -> list[list[int]]:
        cues = []
        for token in tokens:
            self.advance(token)
            cues.append(self.cues())
        return cues

    def advance(self, token: int) -> None:
        kind, value = self.vocabulary.kinds[token], self.vocabulary.values[token]
        if kind in _CELL_KINDS:
            if self.cell:
                self.cell.advance(token)
            return
        self._close_cell()
        if kind is t.BOS:
            self._begin()
        elif kind is t.END_OF_PROMPT:
            self.song_bar = -1
        elif self.song_bar is None:
            self._advance_prompt(kind, value)
        elif kind is t.BAR:
            self._enter_song_bar(self.song_bar + 1)
        elif kind is t.TRACK and value in self.slots:
            self._open_cell(self.slots.index(value))
        else:
            self._advance_chords(kind, value)

    def cues(self) -> list[int]:
        """The head's cues, then SYMPAC_CUES."""
        if self.cell:
            return self.cell.cues() + self._cell_cues
        bar = self.bar
        chord = bar.chords[-1][1] if bar.chords else self._chord_before()
        if self.song_bar is not None:
            half = grid.METER_STEPS[bar.settings.meter] // 2
            now, later = (self._ear.during(start, start + half) for start in (self._beat, self._beat + half))
            return idle_cues(0, chord, now, later) + self._bar_cues(-1, 0, 0, 0)
        index = len(bar.densities) % max(len(self.slots), 1)
        echo, one, two, _, four = (source.density(index) if source else _NO_DENSITY for source in bar.sources[:5])
        same_chords = sum(1 << at for at, source in enumerate(bar.sources) if source and source.chords == bar.chords)
        return idle_cues(0, chord) + self._bar_cues(index, _pair(one, two), _pair(four, echo), same_chords)

    def following(self, index: int) -> int:
        """The token that comes when the band's tracks up to `index` have had their turn in this song bar."""
        for slot, density in zip(self.slots[index + 1 :], self.bar.densities[index + 1 :], strict=False):
            if density:
                return t.TRACK(slot)
        return t.HARMONY() if self.task == t.HARMONY_TASK else t.BAR()

    def repeatable(self) -> list[int]:
        """The sources that the cell being read could repeat."""
        bar, index = self.bar, self._index
        is_drum = self.slots[index] // 2 == grid.DRUMS
        return [
            at
            for at, source in enumerate(bar.sources)
            if source
            and index in source.cells
            and source.density(index) == bar.density(index)
            and source.cells[index].can_repeat(bar.chords, bar.settings.meter, is_drum)
        ]

    def _advance_prompt(self, kind: t.Kind, value: int) -> None:
        bar = self.bar
        if kind is t.BAR or kind is t.CONTEXT:
            self._add_bar(MAIN if kind is t.BAR else value)
        elif kind is t.DENSITY:
            bar.densities += (value,)
        elif kind is t.BAND_AS:
            bar.densities = source.densities if (source := bar.sources[value]) else ()
        elif kind in t.SETTINGS:
            bar.settings = bar.settings._replace(**{kind.name.lower(): value})
        elif kind is t.SECTION:
            self.sections.append(Place(value, 0, 1, 0, False))
            self._place(self.sections[-1])
        elif kind in (t.LETTER, t.LENGTH, t.INTO, t.FINAL) and self.sections:
            stated = value + (kind is t.LENGTH or kind is t.FINAL)
            self.sections[-1] = self.sections[-1]._replace(**{kind.name.lower(): stated})  # type: ignore[arg-type]
            self._place(self.sections[-1])
        elif kind is t.TASK:
            self.task = value
        elif kind is t.GENRE:
            self.genre = value
        elif kind is t.TRACK and value not in self.slots:
            self.slots.append(value)
        elif kind is t.PROGRAM and self.slots:
            self.programs[self.slots[-1]] = value
        else:
            self._advance_chords(kind, value)

    def _advance_chords(self, kind: t.Kind, value: int) -> None:
        bar = self.bar
        if kind is t.CHORDS_AS:
            bar.chords = source.chords if (source := bar.sources[value]) else ()
        elif kind is t.BEAT:
            self._beat = value * grid.BEAT_STEPS
        elif kind is t.CHORD:
            earlier = tuple(change for change in bar.chords if change[0] < self._beat)
            bar.chords = (*earlier, (self._beat if earlier else 0, value))
        elif kind is t.SLASH and bar.chords:
            step, code = bar.chords[-1]
            bar.chords = (*bar.chords[:-1], (step, value * grid.CHORDS + code % grid.CHORDS))

    def _add_bar(self, context: int) -> None:
        last = self.bar
        goes_on = bool(self.bars) and last.context == context
        self.bar = ReadBar(context, last.settings, last.place, [last, *last.before][: t.MAX_BARS_BACK] * goes_on)
        if goes_on:
            last.after = self.bar
        self._place(last.place._replace(into=last.place.into + 1))
        self.bars.append(self.bar)
        self._beat = 0

    def _place(self, place: Place) -> None:
        self.bar.place = place
        twins = (b for b in reversed(self.bars) if b.place.into == place.into and b.place.letter == place.letter)
        self.bar.echo = next((twin for twin in twins if twin is not self.bar), None)

    def _enter_song_bar(self, number: int) -> None:
        self.song_bar, self._beat = number, 0
        if number < len(self.bars):
            steps = grid.METER_STEPS[self.bar.settings.meter]
            self.bar = self.bars[number]
            self._ear = self._ear.after(steps) if self.bar.before else Ear()

    def _open_cell(self, index: int) -> None:
        bar, role = self.bar, self.slots[index] // 2
        previous = self._latest.get(index)
        anchor = NO_PITCH
        if previous and role != grid.DRUMS:
            anchor = sum(note[1] for note in previous.notes) // len(previous.notes)
        self._index = index
        self.cell = CellReader(
            self.vocabulary,
            role,
            bar.settings.meter,
            bar.chords,
            bar.after.chords[0][1] if bar.after and bar.after.chords else grid.SILENT_CHORD,
            self._ear,
            [source.cells.get(index) if source else None for source in bar.sources],
            previous,
            self.following(index),
            anchor,
        )
        echo, _, _, _, four = (source.density(index) if source else _NO_DENSITY for source in bar.sources[:5])
        densities = _pair(bar.density(index), bar.after.density(index) if bar.after else _NO_DENSITY)
        repeatable = sum(1 << at for at in self.repeatable())
        self._cell_cues = self._bar_cues(index, densities, _pair(four, echo), repeatable)

    def _close_cell(self) -> None:
        if self.cell and (written := self.cell.finish()):
            self.bar.cells[self._index] = self._latest[self._index] = written
        self.cell = None

    def _chord_before(self) -> int:
        before = self.bar.before
        return before[0].chords[-1][1] if before and before[0].chords else grid.SILENT_CHORD

    def _bar_cues(self, index: int, density: int, density_before: int, repeatable: int) -> list[int]:
        (meter, tempo, key, feel), place = self.bar.settings, self.bar.place
        slot = self.slots[index] if 0 <= index < len(self.slots) else SLOTS
        return [
            2 * self.task + (self.song_bar is not None), self.genre, meter, tempo, 2 * feel + key // 12,
            3 * place.label + self.bar.context, place.into % 16,
            2 * min(max(place.length - place.into, 0), 16) + place.final,
            slot, self.programs.get(slot, 128), density, density_before, repeatable & 15, repeatable >> 4,
            min(sum(map(bool, self.bar.densities)), SLOTS),
        ]  # fmt: skip


def _pair(one: int, other: int) -> int:
    return one * (_NO_DENSITY + 1) + other
