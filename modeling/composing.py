"""Fill a sheet with SymPAC, window by window: the plan first, then the notes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby
from random import Random

from modeling.drafting import draft
from modeling.engines import Chunk, SymPACEngine
from modeling.sampling import Sampling
from tokenizer.cells import cell_tokens
from tokenizer.grammar import CellRule
from tokenizer.grid import DRUMS
from tokenizer.sympac.form import FormBrief, FormGrammar
from tokenizer.sympac.grammar import Brief, SymPACGrammar
from tokenizer.sympac.reader import MAIN, ReadBar, SymPACReader
from tokenizer.sympac.returns import repeat_cells, repeat_plan, with_lead_in
from tokenizer.sympac.sheet import OpenCell, Sheet
from tokenizer.tokens import Vocabulary

_HOP_BARS, _PLAN_HOP_BARS, _HARMONY_HOP_BARS = 8, 16, 8
_PLAN_BARS_BEFORE, _HARMONY_BARS_BEFORE = 40, 4
_MOST_PLANNED_BARS = 24
_BARS_OF_LAST_SECTION = 4
# The most bars to write and to show before them, and whether there are context cells: the first that leaves room.
_LAYOUTS = ((8, 8, True), (8, 4, True), (4, 2, True), (4, 3, False), (4, 1, False))
# A section that returns goes by its other statement, which takes as many bars again. A busy band writes fewer
# bars at a time rather than lose sight of it.
_RETURNING_LAYOUTS = ((4, 2, True), (4, 1, True), (2, 1, True), *_LAYOUTS[3:])
_RETAKING_LAYOUTS = _LAYOUTS[2:]  # a retake is meant to differ, so there it is not worth a second prompt
_MOST_CONTEXT_SHARE = 0.68


@dataclass(frozen=True)
class Composer:
    """Each window's randomness is keyed on the seed and its first bar."""

    engine: SymPACEngine
    sampling: Sampling
    seed: int

    def outline(self, brief: FormBrief) -> SymPACReader:
        grammar = FormGrammar(self.engine.vocabulary, brief)
        self._complete(grammar, "outline")
        return grammar.reader

    def harmonise(self, sheet: Sheet) -> None:
        """Choose the open chords to fit the sheet's melody."""
        careful = replace(self, sampling=self.sampling.under_a_tune())
        for bars in _hops(sheet, sheet.open_chords.__contains__, _HARMONY_HOP_BARS):
            shown = range(max(bars.start - _HARMONY_BARS_BEFORE, 0), bars.stop)
            for bar, read in zip(shown, careful._read(sheet.harmony_brief(shown), f"harmony {bars}"), strict=True):
                sheet.bars[bar] = sheet.bars[bar]._replace(chords=read.chords)
                sheet.open_chords.pop(bar, None)

    def plan(self, sheet: Sheet) -> None:
        """Settle every open chord and density."""
        phrases = _hops(sheet, lambda bar: sheet.is_open(bar) or bar in sheet.open_chords, _PLAN_HOP_BARS)
        for bars in _joined(sheet, phrases):
            for bar in bars:
                repeat_plan(sheet, bar)
            if all(map(sheet.is_planned, bars)):
                continue
            shown = range(max(bars.start - _PLAN_BARS_BEFORE, 0), bars.stop)
            for bar, read in zip(shown, self._read(sheet.plan_brief(shown), f"plan {bars}"), strict=True):
                sheet.bars[bar] = sheet.bars[bar]._replace(chords=read.chords)
                sheet.open_chords.pop(bar, None)
                for slot, density in zip(sorted(sheet.cells), read.densities, strict=True):
                    if isinstance(cell := sheet.cells[slot][bar], OpenCell):
                        sheet.cells[slot][bar] = replace(cell, densities=(density,))

    def write(self, sheet: Sheet) -> Iterator[int]:
        """Write every open cell of a planned sheet. Yields each bar as it is finished."""
        for phrase in _hops(sheet, sheet.is_open, _HOP_BARS):
            opened = {
                bar: [slot for slot, cells in sheet.cells.items() if isinstance(cells[bar], OpenCell)] for bar in phrase
            }
            for bar in phrase:
                repeat_cells(sheet, bar)
            start = phrase.start
            while start < phrase.stop:
                for bar, slots, read in self._write_window(sheet, range(start, phrase.stop)):
                    for slot in opened[bar]:
                        cell = sheet.cells[slot][bar]
                        if isinstance(cell, OpenCell):
                            cell = read.cells[slots.index(slot)].notes if cell.densities[0] else ()
                        sheet.cells[slot][bar] = with_lead_in(sheet, slot, bar, cell)
                    start = bar + 1
                    yield bar

    def _write_window(self, sheet: Sheet, wanted: range) -> Iterator[tuple[int, list[int], ReadBar]]:
        """The first of the wanted bars, and as many more as fit the model's context."""
        shown, bars, grammar, prompt = self._window(sheet, wanted)
        reader, length = grammar.reader, len(prompt[0])
        offset = sum(read.context != MAIN for read in reader.bars) - shown
        steps = self._steps(grammar, prompt, f"song {bars}")
        for bar in bars:
            before = length
            while (reader.song_bar or 0) <= bar + offset and (taken := next(steps, 0)):
                length += taken
            yield bar, reader.slots, reader.bars[bar + offset]
            if length + (length - before) > self.engine.context:
                return

    def _window(self, sheet: Sheet, wanted: range) -> tuple[int, range, SymPACGrammar, Chunk]:
        """The first bar shown, the bars to write, their state machine and its prompt."""
        room = _MOST_CONTEXT_SHARE * self.engine.context
        reach = min(max(sheet.bars[wanted.start].place.into, _BARS_OF_LAST_SECTION), wanted.start)
        returning = _RETAKING_LAYOUTS if sheet.is_retaken(wanted.start) else _RETURNING_LAYOUTS
        sizes = returning if sheet.echoes(wanted, wanted) else _LAYOUTS
        layouts = [(wanted[:count], wanted.start - min(before, reach), rest) for count, before, rest in sizes]
        for number, (bars, shown, with_context) in enumerate(fitting := dict.fromkeys(layouts), 1):
            brief = sheet.song_brief(bars, shown, with_context)
            if number < len(fitting) and _fewest_prompt_tokens(brief, self.engine.vocabulary) > room:
                continue
            grammar = SymPACGrammar(self.engine.vocabulary, brief)
            prompt = grammar.run_forced()
            if len(prompt[0]) <= room or grammar.is_done:
                break
        return shown, bars, grammar, prompt

    def _read(self, brief: Brief, name: str) -> list[ReadBar]:
        grammar = SymPACGrammar(self.engine.vocabulary, brief)
        self._complete(grammar, name)
        return grammar.reader.bars

    def _complete(self, grammar: FormGrammar | SymPACGrammar, name: str) -> None:
        for _ in self._steps(grammar, grammar.run_forced(), name):
            pass

    def _steps(self, grammar: FormGrammar | SymPACGrammar, chunk: Chunk, name: str) -> Iterator[int]:
        """One pass for each choice; the forced tokens after it ride along with the next. Yields their count."""
        feed, rng = self.engine.open(partial(draft, grammar.reader)), Random(f"{self.seed} {name}")
        while not grammar.is_done:
            chunk = grammar.take(self.sampling.draw(feed(chunk), grammar, rng))
            yield len(chunk[0])


def _fewest_prompt_tokens(brief: Brief, vocabulary: Vocabulary) -> int:
    """A lower bound, far cheaper than the prompt itself: its Bar and Track tokens, and each distinct cell once."""
    known = []
    for index, cell in chain.from_iterable(enumerate(bar.cells or ()) for bar in brief.bars):
        if isinstance(cell, CellRule):
            break
        if cell:
            known.append((index, cell))
    spelled = (cell_tokens(cell, brief.band[index][0] // 2 == DRUMS, vocabulary) for index, cell in set(known))
    return 2 * (len(brief.band) + len(brief.bars) + len(known)) + sum(map(len, spelled))


def _hops(sheet: Sheet, is_wanted: Callable[[int], bool], most: int) -> list[range]:
    """Runs of wanted bars that stay within one section and one of its phrases of `most` bars."""

    def phrase(bar: int) -> int | None:
        return bar - sheet.bars[bar].place.into % most if is_wanted(bar) else None

    runs = [list(run) for start, run in groupby(range(len(sheet.bars)), phrase) if start is not None]
    return [range(run[0], run[-1] + 1) for run in runs]


def _joined(sheet: Sheet, phrases: list[range]) -> list[range]:
    """Neighbouring phrases share a window, unless the second may be about to copy the first."""
    runs: list[range] = []
    for phrase in phrases:
        fits = runs and runs[-1].stop == phrase.start and len(runs[-1]) + len(phrase) <= _MOST_PLANNED_BARS
        if fits and (sheet.repeats == "free" or not any(sheet.first_statement(bar) in runs[-1] for bar in phrase)):
            runs[-1] = range(runs[-1].start, phrase.stop)
        else:
            runs.append(phrase)
    return runs
