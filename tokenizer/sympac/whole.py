"""A whole grid as one SymPAC sequence, and back."""

from __future__ import annotations

from collections.abc import Iterable

from tokenizer.errors import BandstandError
from tokenizer.grid import Grid, Part, PlanBar
from tokenizer.sympac.band import seat
from tokenizer.sympac.grammar import SymPACGrammar
from tokenizer.sympac.reader import MAIN, SymPACReader
from tokenizer.sympac.window import locked, window
from tokenizer.tokens import Vocabulary


def encode(grid: Grid, vocabulary: Vocabulary) -> list[int]:
    seats = seat(grid.parts)
    if not seats:
        raise BandstandError("This song has no notes to tokenize.")
    band = [(slot, part.program) for slot, part in seats.items()]
    brief = window(
        grid.genre, grid.bars, band, lambda slot, bar: locked(seats[slot].cells[bar], slot), range(len(grid.bars))
    )
    return SymPACGrammar(vocabulary, brief).run_forced()[0]


def decode(tokens: Iterable[int], vocabulary: Vocabulary) -> Grid:
    """The song bars of a sequence, without its context and without bars that were only announced."""
    reader = SymPACReader(vocabulary)
    for token in tokens:
        reader.advance(token)
    bars = [bar for bar in reader.bars[: max(reader.song_bar or 0, 0)] if bar.context == MAIN]
    if not bars:
        raise BandstandError("These tokens hold no finished song bar.")
    parts = tuple(
        Part(
            slot // 2,
            reader.programs[slot],
            tuple(bar.cells[index].notes if index in bar.cells else () for bar in bars),
        )
        for index, slot in enumerate(reader.slots)
    )
    return Grid(reader.genre, tuple(PlanBar(bar.settings, bar.place, bar.chords) for bar in bars), parts)
