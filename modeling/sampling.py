"""Choose the next token among those that a grammar allows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from random import Random

import numpy as np

from tokenizer import grid
from tokenizer import tokens as t
from tokenizer.cell_reader import CellReader
from tokenizer.grammar import Grammar
from tokenizer.tokens import Kind

_TEMPERATURES = {
    **{t.POSITION: 0.95, t.TOUCH: 0.75, t.PITCH: 0.88, t.DRUM: 0.9, t.DYNAMIC: 0.6},
    **{t.SAME: 0.7, t.LIKE: 0.7},
    **{t.CHORD: 0.85, t.CHORDS_AS: 0.6, t.DENSITY: 0.95, t.BAND_AS: 0.6},
    **{t.TEMPO: 0.8, t.FEEL: 0.8, t.PROGRAM: 0.8},
}
_GIVEN_NOTES_CLASH_PENALTY = 4.0


@dataclass(frozen=True)
class Sampling:
    """First the kind of token is drawn as the model has it, then a token of that kind, more sharply.

    One temperature over everything would also change how many notes are played and how much is repeated.
    """

    temperature: float = 1.0  # multiplies each kind's own
    temperatures: Mapping[Kind, float] = field(default_factory=_TEMPERATURES.copy)
    melody_temperature: float = 1.1  # multiplies those of a melody's notes
    min_p: float = 0.02  # within a kind, tokens this much less likely than its best are never drawn
    min_kind_p: float = 0.03
    repeat_penalty: float = 1.0  # taken from the logit of each Same that repeats a recent bar
    clash_penalty: float = 2.5  # taken from the logit of a pitch that is a semitone from one that sounds
    drone_penalty: float = 0.4  # taken from a melody's last pitch, for each time running that it has been played

    def around_given_notes(self) -> Sampling:
        """For writing beside a musician's own notes, which were not made to suit the model's habits."""
        return replace(self, clash_penalty=_GIVEN_NOTES_CLASH_PENALTY)

    def draw(self, logits: np.ndarray, grammar: Grammar, rng: Random) -> int:
        allowed = np.asarray(grammar.allowed())
        vocabulary, cell = grammar.reader.vocabulary, grammar.reader.cell
        scores = logits[allowed].astype(np.float64)
        kinds = vocabulary.kind_starts[allowed]
        if cell and not cell.opening:
            for at in np.flatnonzero(kinds == t.SAME.start):
                clashes = 0 if cell.role == grid.DRUMS else _repeat_clashes(cell, allowed[at])
                is_loop = allowed[at] != t.SAME(0)  # rather than a section that returns
                scores[at] -= self.repeat_penalty * is_loop + self.clash_penalty * clashes**0.5
        weights = np.exp(scores - scores.max())
        chosen = _pick(np.bincount(kinds, weights), self.min_kind_p, rng)
        kind = vocabulary.kinds[chosen]
        allowed, scores = allowed[kinds == chosen], scores[kinds == chosen]
        temperature = self.temperature * self.temperatures.get(kind, 1.0)
        if cell and cell.role == grid.MELODY and kind in (t.PITCH, t.POSITION):
            temperature *= self.melody_temperature
        if cell and kind is t.PITCH and self.clash_penalty:
            scores = scores - self.clash_penalty * _clashes(cell, allowed)
        if cell and kind is t.PITCH and cell.role == grid.MELODY:
            scores = scores - self.drone_penalty * _times_running(cell) * (
                vocabulary.lowest[allowed] == cell.last_pitch
            )
        return int(allowed[_pick(np.exp((scores - scores.max()) / temperature), self.min_p, rng)])


def _clashes(cell: CellReader, tokens: np.ndarray) -> np.ndarray:
    steps = grid.DURATIONS[cell.touch // len(t.ACCENTS)]
    return (cell.vocabulary.pitch_classes[tokens] & cell.clashing_classes(cell.position, steps)) != 0


def _repeat_clashes(cell: CellReader, token: int) -> float:
    """The share of a repeated cell's onsets that would clash here."""
    source = cell.sources[token - t.SAME.start]
    assert source
    clashing = {step for step, pitch, steps, _ in source.notes if cell.clashing_classes(step, steps) >> pitch % 12 & 1}
    return len(clashing) / source.shape[0].bit_count()


def _times_running(cell: CellReader) -> int:
    latest = reversed([*(cell.previous.notes if cell.previous else ()), *cell.notes])
    return sum(1 for _ in takewhile(lambda note: note[1] == cell.last_pitch, latest))


def _pick(weights: np.ndarray | Sequence[float], min_p: float, rng: Random) -> int:
    weights = np.asarray(weights)
    cumulative = (weights * (weights >= min_p * weights.max())).cumsum()
    return int(cumulative.searchsorted(rng.random() * cumulative[-1], side="right"))
