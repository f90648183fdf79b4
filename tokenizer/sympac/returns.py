"""What a returning section takes from its first statement, unless `repeats` is "free"."""

from __future__ import annotations

from dataclasses import replace

from tokenizer import grid
from tokenizer.grid import Cell
from tokenizer.sympac.sheet import OpenCell, Sheet
from tokenizer.theory import MAJOR_SCALE, STEPS_PER_QUARTER


def repeat_plan(sheet: Sheet, bar: int) -> None:
    """Take the first statement's chords, and the densities of the tracks to be copied, where allowed."""
    first = sheet.first_statement(bar)
    if sheet.repeats == "free" or first is None or not sheet.is_planned(first):
        return
    if bar in sheet.open_chords and sheet.open_chords[bar].allows(sheet.bars[first].chords):
        sheet.bars[bar] = sheet.bars[bar]._replace(chords=sheet.bars[first].chords)
        del sheet.open_chords[bar]
    for slot, cells in sheet.cells.items():
        cell, densities = cells[bar], sheet.densities(slot, first)
        if isinstance(cell, OpenCell) and sheet.copies(slot) and densities[0] in cell.densities:
            cells[bar] = replace(cell, densities=densities, is_copy=True)


def repeat_cells(sheet: Sheet, bar: int) -> None:
    """Lock the copied tracks to the first statement's cells, where the chords are the same."""
    first = sheet.first_statement(bar)
    if first is None or sheet.bars[first].steps != sheet.bars[bar].steps:
        return
    has_same_chords = sheet.bars[first].chords == sheet.bars[bar].chords
    for slot, cells in sheet.cells.items():
        cell, source = cells[bar], cells[first]
        fits = has_same_chords or slot // 2 == grid.DRUMS
        if isinstance(cell, OpenCell) and cell.is_copy and fits and not isinstance(source, OpenCell):
            cells[bar] = source


def with_lead_in(sheet: Sheet, slot: int, bar: int, cell: Cell) -> Cell:
    """A melody's cell, ending with the pickup that led into the first statement of the section that follows.

    The song's last bar leads nowhere, so it loses its own pickup, unless it is a copy.
    """
    if slot // 2 != grid.MELODY or not sheet.copies(slot):
        return cell
    if bar + 1 == len(sheet.bars):
        pickup = _pickup(cell, sheet.bars[bar].steps) if sheet.first_statement(bar) is None else ()
        return cell[: len(cell) - len(pickup)]
    first = sheet.first_statement(bar + 1)
    if sheet.bars[bar + 1].place.into or not first or sheet.bars[first - 1].steps != sheet.bars[bar].steps:
        return cell
    before, plan = sheet.cells[slot][first - 1], sheet.bars[bar]
    pickup = () if isinstance(before, OpenCell) else _pickup(before, plan.steps)
    if not pickup:
        return cell
    start = pickup[0][0]
    chord = grid.chord_at(plan.chords, start)
    is_diatonic = set(grid.chord_of(chord).pitch_classes) <= set(MAJOR_SCALE)
    if not is_diatonic and chord != grid.chord_at(sheet.bars[first - 1].chords, start):
        return cell
    return (*(note for note in cell if note[0] + min(note[2], STEPS_PER_QUARTER) <= start), *pickup)


def _pickup(cell: Cell, steps: int) -> Cell:
    """The notes that begin after a breath in the second half of the bar and run on to the bar line."""
    if not cell or cell[-1][0] < steps - STEPS_PER_QUARTER:
        return ()
    for index in reversed(range(len(cell))):
        if cell[index][0] < steps // 2:
            break
        if index == 0 or cell[index][0] - cell[index - 1][0] > STEPS_PER_QUARTER:
            return cell[index:]
    return ()
