"""Build the brief for one window of a song, for training and for decoding alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tokenizer import grid
from tokenizer import tokens as t
from tokenizer.grammar import CellRule
from tokenizer.grid import Cell, PlanBar
from tokenizer.sympac.grammar import BarBrief, Brief
from tokenizer.sympac.reader import MAIN

# A track's density in a bar and its cell, locked or open, by (slot, bar).
Contents = Callable[[int, int], tuple[int, Cell | CellRule]]


def locked(cell: Cell, slot: int) -> tuple[int, Cell]:
    return grid.density(cell, slot // 2), cell


def window(
    genre: int,
    plan: Sequence[PlanBar],
    band: Sequence[tuple[int, int]],
    contents: Contents,
    bars: range,
    earlier: Sequence[int] = (),
    later: Sequence[int] = (),
    task: int = t.SONG_TASK,
) -> Brief:
    """`bars`, announced one bar further, after context from another statement and from the bars that follow.

    Of the context, only locked cells are shown.
    """

    def brief(bar: int, context: int) -> BarBrief:
        densities, cells = [], []
        for slot, _ in band:
            density, cell = contents(slot, bar)
            is_hidden = context != MAIN and isinstance(cell, CellRule)
            densities.append((0 if is_hidden else density,))
            cells.append(cell)
        is_announced = context == MAIN and bar not in bars
        return BarBrief(*plan[bar], tuple(densities), None if is_announced else tuple(cells), context)

    announced = range(bars.start, min(bars.stop + (task == t.SONG_TASK), len(plan)))
    order = (
        [(bar, t.EARLIER) for bar in earlier] + [(bar, t.LATER) for bar in later] + [(bar, MAIN) for bar in announced]
    )
    return Brief(task, genre, tuple(band), tuple(brief(*entry) for entry in order))


def other_statement(plan: Sequence[PlanBar], bar: int, usable: Callable[[int], bool]) -> int | None:
    """The first usable bar that stands where `bar` does in another statement of its section."""
    place = plan[bar].place
    twins = (n for n, other in enumerate(plan) if other.place.letter == place.letter and other.place.into == place.into)
    return next((twin for twin in twins if twin != bar and usable(twin)), None)
