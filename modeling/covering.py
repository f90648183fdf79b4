"""Decode tracks in parallel with BandCondiNet. They wait for each other at every bar line."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np
import torch
from torch import Tensor
from transformers import LogitsProcessorList

from modeling.bandcondinet import BandCondiNet
from modeling.engines import BandCondiNetEngine, Chunk
from modeling.processors import BandCondiNetLogitsProcessor
from modeling.sampling import Sampling
from tokenizer import tokens as t
from tokenizer.bandcondinet.grammar import MAX_WINDOW_BARS, BandCondiNetGrammar, CoverBrief
from tokenizer.bandcondinet.sheet import CoverSheet

_HOP_BARS, _BARS_BEFORE = 8, 4
COVER_SAMPLING = Sampling(
    temperatures={t.POSITION: 0.95, t.TOUCH: 0.8, t.PITCH: 1.0, t.DRUM: 0.8, t.DYNAMIC: 0.5},
    melody_temperature=0.9,
    clash_penalty=2.5,
    drone_penalty=0.0,
)


class Band:
    """One window's tracks: their state machines, their tokens, and how many of those the network has had."""

    def __init__(self, engine: BandCondiNetEngine, brief: CoverBrief, sampling: Sampling, seed: str) -> None:
        if len(brief.bars) > MAX_WINDOW_BARS:
            raise ValueError(f"A window has at most {MAX_WINDOW_BARS} bars; Coverer writes a song of any length.")
        self.engine, self.brief, self.sampling = engine, brief, sampling
        self.grammars = [BandCondiNetGrammar(engine.vocabulary, brief.bars, track) for track in brief.tracks]
        self.chunks = [grammar.run_forced() for grammar in self.grammars]
        self._fed = [0] * len(self.grammars)
        self._rngs = [Random(f"{seed} {row}") for row in range(len(self.grammars))]

    @property
    def bars_done(self) -> int:
        return min(len(grammar.reader.cells) for grammar in self.grammars)

    def steps(self, adjust: Callable[[np.ndarray], np.ndarray] | None = None) -> Iterator[bool]:
        """One pass of the network a step, for the tracks that have a choice to make in the earliest open bar."""
        feed = self.engine.open(self.brief)
        while (bar := self.bars_done) < len(self.brief.bars):
            logits = feed([self._next_chunk(row, bar) for row in range(len(self.grammars))])
            logits = adjust(logits) if adjust else logits
            for row, grammar in enumerate(self.grammars):
                if len(grammar.reader.cells) == bar:
                    tokens, cues = grammar.take(self.sampling.draw(logits[row], grammar, self._rngs[row]))
                    self.chunks[row][0].extend(tokens)
                    self.chunks[row][1].extend(cues)
            yield True

    def tokens(self) -> Tensor:
        longest = max(len(tokens) for tokens, _ in self.chunks)
        return torch.tensor([tokens + [t.PAD()] * (longest - len(tokens)) for tokens, _ in self.chunks])

    def _next_chunk(self, row: int, bar: int) -> Chunk:
        """A track's unfed tokens, up to the end of `bar`: the next Bar token waits for the other tracks'."""
        (tokens, cues), start = self.chunks[row], self._fed[row]
        stop = len(tokens)
        for _ in range(len(self.grammars[row].reader.cells) - bar):
            stop = next(at for at in reversed(range(stop)) if tokens[at] == t.BAR())
        self._fed[row] = stop
        return tokens[start:stop], cues[start:stop]


@dataclass(frozen=True)
class Coverer:
    engine: BandCondiNetEngine
    sampling: Sampling
    seed: int

    def write(self, sheet: CoverSheet) -> Iterator[int]:
        """Write the sheet window by window, so that the cache is bounded. Yields each bar as it is finished."""
        for start in range(0, len(sheet.bars), _HOP_BARS):
            bars = range(start, min(start + _HOP_BARS, len(sheet.bars)))
            shown = range(max(start - _BARS_BEFORE, 0), bars.stop)
            tracks: Sequence[int] = sheet.playing(bars)
            band = Band(self.engine, sheet.brief(shown, tracks), self.sampling, f"{self.seed} {start}")
            steps = band.steps()
            for bar in bars:
                while tracks and band.bars_done <= bar - shown.start:
                    next(steps)
                cells = (grammar.reader.cells[bar - shown.start] for grammar in band.grammars)
                sheet.fill(bar, {track: cell.notes for track, cell in zip(tracks, cells, strict=True) if cell})
                yield bar


def generate(
    model: BandCondiNet,
    brief: CoverBrief,
    processors: LogitsProcessorList | None,
    seed: int = 0,
    temperature: float = 1.0,
) -> Tensor:
    band = Band(BandCondiNetEngine(model), brief, replace(COVER_SAMPLING, temperature=temperature), str(seed))
    processors = processors or LogitsProcessorList([BandCondiNetLogitsProcessor(model.vocabulary, brief)])
    for _ in band.steps(lambda logits: processors(band.tokens(), torch.from_numpy(logits)).numpy()):  # type: ignore[arg-type]
        pass
    return band.tokens()
