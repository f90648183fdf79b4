"""Draw SymPAC's training samples: windows of songs with and without context, plans, outlines and harmonisations."""

from __future__ import annotations

from random import Random
from typing import Any

import numpy as np

from bandstand.training.drawing import Batch, SongDrawer, draw_start
from tokenizer import grid as g
from tokenizer import tokens as t
from tokenizer.grammar import Grammar
from tokenizer.grid import Grid, Part
from tokenizer.sympac.band import seat
from tokenizer.sympac.form import FormBrief, FormGrammar
from tokenizer.sympac.grammar import SymPACGrammar
from tokenizer.sympac.window import locked, other_statement, window
from tokenizer.tokens import Vocabulary

_TASK_SHARES = {t.SONG_TASK: 0.6, t.PLAN_TASK: 0.13, t.FORM_TASK: 0.18, t.HARMONY_TASK: 0.09}
_NEIGHBOURING_KEY_SHARE = 0.2
_ECHOED_SHARE = 0.55  # of windows; about as many as return to a section in a composed song
_TOKENS_PER_CELL = 10


class SymPACSamples:
    """Rows are filled with samples end to end, as in the paper; each begins with BOS."""

    def __init__(self, songs: SongDrawer, vocabulary: Vocabulary, context: int) -> None:
        self.songs, self.vocabulary, self.context = songs, vocabulary, context

    def batch(self, rng: Random, tokens: int) -> Batch:
        rows = [self._row(rng) for _ in range(max(tokens // self.context, 1))]
        input_ids, cues, labels = (np.array(column) for column in zip(*rows, strict=True))
        return {"input_ids": input_ids, "cues": cues, "labels": labels}

    def scored_batch(self, rng: Random) -> tuple[Batch, int]:
        """One plain window with only its song bars labelled, and how many notes those hold."""
        while not (grammar := self._song(self.songs.draw(rng), rng, is_plain=True)):
            pass
        tokens, cues = grammar.run_forced()
        labels = np.where(np.arange(len(tokens)) > tokens.index(t.END_OF_PROMPT()), tokens, -100)
        notes = sum(len(cell.notes) for bar in grammar.reader.bars for cell in bar.cells.values())
        return {"input_ids": np.array([tokens]), "cues": np.array([cues]), "labels": labels[None]}, notes

    def _row(self, rng: Random) -> tuple[list[int], list[list[int]], list[int]]:
        tokens: list[int] = []
        cues: list[list[int]] = []
        labels: list[int] = []
        while (room := self.context - len(tokens)) > 0:
            task = rng.choices(list(_TASK_SHARES), list(_TASK_SHARES.values()))[0]
            # A window's prompt is wasted if its bars do not fit, so the end of a row takes the short kinds.
            task = t.PLAN_TASK if task == t.SONG_TASK and room < self.context // 5 else task
            grammar = self._draw(task, self.songs.draw(rng), rng, room)
            if grammar:
                sample, sample_cues = grammar.run_forced(room)
                # A window's own prompt is always given, and may have been moved out of its key.
                given = sample.index(t.END_OF_PROMPT()) + 1 if t.END_OF_PROMPT() in sample else 2
                tokens += sample
                cues += sample_cues
                labels += [-100] * min(given, len(sample)) + sample[given:]
        return tokens, cues, labels

    def _draw(self, task: int, grid: Grid, rng: Random, room: int) -> Grammar | None:
        if task == t.SONG_TASK:
            return self._song(grid, rng, room=room)
        seats = seat(grid.parts)
        if task == t.FORM_TASK:
            sections = [bar.place[:3] for bar in grid.bars if not bar.place.into][:16] or [grid.bars[0].place[:3]]
            settings = tuple((value,) for value in grid.bars[len(grid.bars) // 2].settings)
            programs = {slot: (part.program,) for slot, part in seats.items()}
            return FormGrammar(self.vocabulary, FormBrief({grid.genre: frozenset()}, settings, programs, sections))
        if task == t.PLAN_TASK:
            seats = _thinned(seats, rng)
            start = 0 if rng.random() < 0.5 else draw_start(grid, 32, rng)
            bars = range(start, min(start + rng.randint(24, 64), len(grid.bars)))
        else:
            seats = {slot: part for slot, part in seats.items() if slot == 2 * g.MELODY}
            start = draw_start(grid, 12, rng)
            bars = range(start, min(start + 12, len(grid.bars)))
        if not any(part.cells[bar] for part in seats.values() for bar in bars):
            return None
        return self._grammar(grid, seats, list(seats), rng, bars=bars, task=task)

    def _song(self, grid: Grid, rng: Random, room: int | None = None, is_plain: bool = False) -> SymPACGrammar | None:
        start = draw_start(grid, 8, rng)
        seats = seat(grid.parts, range(start, min(start + 12, len(grid.bars))))
        seats = {slot: part for slot, part in seats.items() if slot % 2 == 0} if is_plain else _thinned(seats, rng)
        if not seats:
            return None
        fitting = (room or self.context) // (_TOKENS_PER_CELL * len(seats))
        bars = range(start, min(start + (8 if is_plain else min(rng.randint(8, 18), max(fitting, 3))), len(grid.bars)))
        order = list(seats)
        if is_plain:
            return self._grammar(grid, seats, order, rng, bars=bars)
        earlier: list[int] = []
        later: list[int] = []
        if rng.random() < _ECHOED_SHARE:
            echoed = rng.choice((4, 8))
            bars = bars[: max(fitting - echoed, echoed + 2)]  # or the row would end before the bars that have an echo
            twins = (other_statement(grid.bars, bar, lambda twin: twin not in bars) for bar in bars[-echoed:])
            earlier = [twin for twin in twins if twin is not None]
        if rng.random() < 0.12:
            later = list(range(bars.stop, min(bars.stop + 2, len(grid.bars))))
        if rng.random() < 0.25:  # given tracks are written first
            given = set(rng.sample(order, rng.randint(1, len(order))))
            order.sort(key=lambda slot: slot not in given)
        if rng.random() < _NEIGHBOURING_KEY_SHARE:
            shown = {*range(bars.start, min(bars.stop + 1, len(grid.bars))), *earlier, *later}
            grid = g.transposed(
                Grid(grid.genre, grid.bars, tuple(seats.values())), rng.choice((5, -5, 2, -2)), list(shown)
            )
            seats = dict(zip(seats, grid.parts, strict=True))
        return self._grammar(grid, seats, order, rng, bars=bars, earlier=earlier, later=later)

    def _grammar(
        self, grid: Grid, seats: dict[int, Part], order: list[int], rng: Random, **layout: Any
    ) -> SymPACGrammar:
        genre = grid.genre if rng.random() > 0.1 else 0
        band = [(slot, seats[slot].program) for slot in order]
        brief = window(genre, grid.bars, band, lambda slot, bar: locked(seats[slot].cells[bar], slot), **layout)
        return SymPACGrammar(self.vocabulary, brief)


def _thinned(seats: dict[int, Part], rng: Random) -> dict[int, Part]:
    """People ask for smaller bands than the files hold."""
    keeps_second = rng.random() < 0.25
    chances = {g.MELODY: 0.95, g.STRINGS: 0.55, g.DRUMS: 0.8}
    kept = {
        s: part
        for s, part in seats.items()
        if (keeps_second or s % 2 == 0) and rng.random() < chances.get(s // 2, 0.88)
    }
    return {slot: part for slot, part in kept.items() if slot - slot % 2 in kept}
