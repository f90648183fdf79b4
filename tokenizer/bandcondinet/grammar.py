"""BandCondiNet's state machine for one track, and the cues that hand each token its cell's conditions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle

from tokenizer import grid
from tokenizer import tokens as t
from tokenizer.bandcondinet.features import CODES, ExpertFeatures, span_steps
from tokenizer.cell_reader import CELL_CUES, NO_PITCH, CellReader, Ear, idle_cues
from tokenizer.cells import WrittenCell
from tokenizer.grammar import CellRule, Grammar, Script, force, locked_cell, open_notes
from tokenizer.grid import Cell, PlanBar
from tokenizer.theory import ROLES
from tokenizer.tokens import Vocabulary

MAX_WINDOW_BARS = 16
_MOST_NOTES_LEFT = 24
_MOST_NOTES_OVER = 4
BANDCONDINET_CUES = {
    **CELL_CUES,
    "bar": MAX_WINDOW_BARS + 1,
    "span": 4,
    "role": len(ROLES),
    "notes_left": _MOST_NOTES_LEFT + _MOST_NOTES_OVER + 2,
}


@dataclass(frozen=True)
class CellBrief:
    """The conditions of one cell, and either its locked notes or the rule for new ones."""

    density: int
    features: ExpertFeatures
    content: Cell | CellRule
    # The reference cell that the learned features describe, and which of its codes the model is given.
    reference: Cell = ()
    codes_given: tuple[bool, ...] = (False,) * CODES  # rhythm and pitch by turns
    opening: int | None = None  # the New, Like or Same that an open cell starts with

    def withholding(self, *, rhythm: bool = False, pitch: bool = False) -> CellBrief:
        """Without those of its codes."""
        withheld = zip(self.codes_given, cycle((rhythm, pitch)))
        return replace(self, codes_given=tuple(given and not is_withheld for given, is_withheld in withheld))


@dataclass(frozen=True)
class TrackBrief:
    """One track of a window. `heard` is what the kept tracks play in each bar."""

    role: int
    program: int
    cells: tuple[CellBrief, ...]
    heard: tuple[Ear, ...]


@dataclass(frozen=True)
class CoverBrief:
    bars: tuple[PlanBar, ...]
    tracks: tuple[TrackBrief, ...]


class TrackReader:
    def __init__(self, vocabulary: Vocabulary, bars: Sequence[PlanBar], track: TrackBrief) -> None:
        self.vocabulary, self.bars, self.track = vocabulary, bars, track
        self.cells: list[WrittenCell | None] = []
        self.cell: CellReader | None = None
        self._latest: WrittenCell | None = None
        self._own = Ear()
        self._wanted: int | None = None

    def advance(self, token: int) -> None:
        if token == t.BAR():
            self._next_bar()
        elif self.cell and token > t.REST():
            self.cell.advance(token)

    def cues(self) -> list[int]:
        """The head's cues, then BANDCONDINET_CUES."""
        if not self.cell:
            return [*idle_cues(), len(self.cells), 0, self.track.role, 0]
        left = 0
        if self._wanted is not None:
            left = (
                1
                + _MOST_NOTES_OVER
                + max(min(self._wanted - len(self.cell.notes), _MOST_NOTES_LEFT), -_MOST_NOTES_OVER)
            )
        span = max(self.cell.position, 0) // span_steps(self.cell.steps)
        return [*self.cell.cues(), len(self.cells), span, self.track.role, left]

    def _next_bar(self) -> None:
        if self.cell:
            written = self.cell.finish()
            self.cells.append(written)
            self._latest = written or self._latest
            self._own.hear(written.notes if written else (), self.track.role)
            self._own = self._own.after(self.cell.steps)
        number = len(self.cells)
        if number >= len(self.bars):
            self.cell = None
            return
        bar, features, heard = self.bars[number], self.track.cells[number].features, self.track.heard[number]
        recent = self.cells[: -t.MAX_BARS_BACK - 1 : -1]
        self._wanted = features.note_count(bar.steps)
        self.cell = CellReader(
            self.vocabulary,
            self.track.role,
            bar.settings.meter,
            bar.chords,
            self.bars[number + 1].chords[0][1] if number + 1 < len(self.bars) else grid.SILENT_CHORD,
            replace(heard, classes=heard.classes | self._own.classes),
            [None, *recent, *[None] * (t.MAX_BARS_BACK - len(recent))],
            self._latest,
            t.BAR(),
            NO_PITCH if features.pitch is None else features.pitch,
        )


class BandCondiNetGrammar(Grammar):
    reader: TrackReader

    def __init__(self, vocabulary: Vocabulary, bars: Sequence[PlanBar], track: TrackBrief) -> None:
        reader = TrackReader(vocabulary, bars, track)
        super().__init__(reader, _track(reader))


def _track(reader: TrackReader) -> Script[None]:
    yield t.BAR()
    for brief in reader.track.cells:
        assert reader.cell
        if not brief.density:
            yield from force((t.REST(), t.BAR()))
        elif not isinstance(brief.content, CellRule):
            yield from locked_cell(reader.cell, brief.content)
        else:
            opening = yield _openings(reader.cell, brief.opening)
            notes = open_notes(reader.cell, brief.content, brief.density)
            yield from force([t.BAR()]) if opening in t.SAME.ids else notes


def _openings(cell: CellReader, asked: int | None) -> list[int]:
    sources = [at for at, source in enumerate(cell.sources) if source]
    openings = [t.NEW(), *(t.LIKE(at) for at in sources)]
    return [asked] if asked is not None and asked in (*openings, *(t.SAME(at) for at in sources)) else openings


def hear(plan: Sequence[PlanBar], kept: Sequence[tuple[int, Sequence[Cell]]]) -> tuple[Ear, ...]:
    """What the kept (role, cells) tracks sound in each bar of `plan`."""
    ears, ear = [], Ear()
    for number, bar in enumerate(plan):
        for role, cells in kept:
            ear.hear(cells[number], role)
        ears.append(ear)
        ear = ear.after(bar.steps)
    return tuple(ears)
