"""A lock-and-fill job for SymPAC: a grid in which some chords, densities and cells are still open."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tokenizer import grid
from tokenizer import tokens as t
from tokenizer.grammar import CellRule
from tokenizer.grid import Cell, PlanBar
from tokenizer.sympac.grammar import BarBrief, Brief, OpenChords
from tokenizer.sympac.window import locked, other_statement, window

REPEATS = ("varied", "exact", "free")
_FIT_TOLERANCE = 0.3


@dataclass(frozen=True)
class OpenCell:
    densities: Sequence[int]  # the levels that it may have
    rule: CellRule
    is_copy: bool = False  # of the same bar in its section's first statement, if the chords allow


@dataclass
class Sheet:
    """Filled in place, the plan first and then the cells."""

    genre: int
    bars: list[PlanBar]
    programs: dict[int, int]  # by slot
    cells: dict[int, list[Cell | OpenCell]]  # by slot, then by bar
    open_chords: dict[int, OpenChords] = field(default_factory=dict)  # by bar
    repeats: str = "free"

    def is_open(self, bar: int) -> bool:
        return any(isinstance(cells[bar], OpenCell) for cells in self.cells.values())

    def is_retaken(self, bar: int) -> bool:
        """Whether an open cell takes the place of notes."""
        return any(isinstance(cell := cells[bar], OpenCell) and cell.rule.unlike for cells in self.cells.values())

    def is_planned(self, bar: int) -> bool:
        return bar not in self.open_chords and all(len(self.densities(slot, bar)) == 1 for slot in self.cells)

    def densities(self, slot: int, bar: int) -> Sequence[int]:
        cell = self.cells[slot][bar]
        return cell.densities if isinstance(cell, OpenCell) else (grid.density(cell, slot // 2),)

    def first_statement(self, bar: int) -> int | None:
        return other_statement(self.bars[: bar + 1], bar, lambda twin: True)

    def echoes(self, bars: range, shown: range) -> list[int]:
        """The finished bars, outside `shown`, that stand where `bars` do in another statement of their section."""
        twins = (other_statement(self.bars, bar, lambda n: n not in shown and not self.is_open(n)) for bar in bars)
        return [twin for twin in twins if twin is not None]

    def copies(self, slot: int) -> bool:
        """Whether a returning section repeats this track note for note."""
        return self.repeats == "exact" or (self.repeats == "varied" and slot // 2 == grid.MELODY)

    def plan_brief(self, bars: range) -> Brief:
        """Prompt bars alone. Apart from the melody, tracks come in and drop out only where a phrase begins."""
        slots = sorted(self.cells)
        accompaniment = frozenset(index for index, slot in enumerate(slots) if slot // 2 != grid.MELODY)
        briefs = (
            BarBrief(
                *self.bars[bar][:2],
                self.open_chords.get(bar, self.bars[bar].chords),
                tuple(self.densities(slot, bar) for slot in slots),
                steady=accompaniment if self.bars[bar].place.into % 4 else frozenset(),
            )
            for bar in bars
        )
        return Brief(t.PLAN_TASK, self.genre, tuple((slot, self.programs[slot]) for slot in slots), tuple(briefs))

    def harmony_brief(self, bars: range) -> Brief:
        """The melody's bars, each followed by its chords, chosen among those that fit it."""
        slot = 2 * grid.MELODY
        briefs = []
        for bar in bars:
            cell = self.cells[slot][bar]
            notes = () if isinstance(cell, OpenCell) else cell
            chords = _fitting(self.open_chords[bar], notes) if bar in self.open_chords else self.bars[bar].chords
            briefs.append(BarBrief(*self.bars[bar][:2], chords, ((grid.density(notes, grid.MELODY),),), (notes,)))
        return Brief(t.HARMONY_TASK, self.genre, ((slot, self.programs[slot]),), tuple(briefs))

    def song_brief(self, bars: range, first_shown: int, with_context: bool = True) -> Brief:
        """Write `bars` after those from `first_shown`. Locked tracks go first, to be heard by the rest."""
        shown = range(first_shown, bars.stop)
        earlier: list[int] = []
        later: list[int] = []
        if with_context:
            earlier = self.echoes(bars, shown)
            if bars.stop < len(self.bars) and not self.is_open(bars.stop):
                later = [bars.stop]

        def is_written(slot: int) -> bool:
            return any(isinstance(self.cells[slot][bar], OpenCell) for bar in bars)

        playing = [slot for slot in sorted(self.cells) if any(any(self.densities(slot, bar)) for bar in shown)]
        band = [(slot, self.programs[slot]) for slot in sorted(playing, key=is_written)]
        return window(self.genre, self.bars, band, self._contents, shown, earlier, later)

    def _contents(self, slot: int, bar: int) -> tuple[int, Cell | CellRule]:
        cell = self.cells[slot][bar]
        return (cell.densities[0], cell.rule) if isinstance(cell, OpenCell) else locked(cell, slot)


def _fitting(chords: OpenChords, melody: Cell) -> OpenChords:
    """The chords that fit nearly as well as the best: by the time spent on their tones, less that beside them."""
    total = sum(min(note[2], grid.MAX_STEPS) for note in melody)

    def fit(code: int) -> float:
        tones = grid.chord_of(code).pitch_classes
        beside = {(tone + step) % 12 for tone in tones for step in (-1, 1)}
        return sum(
            min(steps, grid.MAX_STEPS) * ((pitch % 12 in tones) / 2 - (pitch % 12 in beside))
            for _, pitch, steps, _ in melody
        )

    fits = {code: fit(code) for code in chords.choices}
    least = max(fits.values()) - _FIT_TOLERANCE * total
    return replace(chords, choices=[code for code in chords.choices if fits[code] >= least])
