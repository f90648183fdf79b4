"""Choose the next token among those that a grammar allows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby, takewhile
from math import exp
from operator import sub
from random import Random
from typing import NamedTuple

import numpy as np

from tokenizer import grid
from tokenizer import tokens as t
from tokenizer.cell_reader import CellReader
from tokenizer.grammar import Grammar
from tokenizer.tokens import Kind, Vocabulary

_TEMPERATURES = {
    **{t.POSITION: 0.95, t.TOUCH: 0.75, t.PITCH: 0.88, t.DRUM: 0.9, t.DYNAMIC: 0.6},
    **{t.SAME: 0.7, t.LIKE: 0.7},
    **{t.CHORD: 0.85, t.CHORDS_AS: 0.6, t.DENSITY: 0.95, t.BAND_AS: 0.6},
    **{t.TEMPO: 0.8, t.FEEL: 0.8, t.PROGRAM: 0.8},
}
_GIVEN_NOTES_CLASH_PENALTY = 4.0
_HARMONISING_TEMPERATURE = 0.5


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
    clash_penalty: float = 3.3  # taken from the logit of a pitch that is a semitone from one that sounds
    drone_penalty: float = 0.4  # taken from a melody's last pitch, for each time running that it has been played

    def around_given_notes(self) -> Sampling:
        """For writing beside a musician's own notes, which were not made to suit the model's habits."""
        return replace(self, clash_penalty=_GIVEN_NOTES_CLASH_PENALTY)

    def under_a_tune(self) -> Sampling:
        """For choosing chords, which a given melody leaves less free than an empty page does."""
        return replace(self, temperatures={**self.temperatures, t.CHORD: _HARMONISING_TEMPERATURE})

    def draw(self, logits: np.ndarray, grammar: Grammar, rng: Random) -> int:
        """In plain Python, which is quicker than numpy on so few numbers and keeps hold of the interpreter."""
        cell = grammar.reader.cell
        allowed, groups = _by_kind(grammar.reader.vocabulary, tuple(grammar.allowed()))
        own = logits[allowed]
        every = (own - own.max()).tolist()
        by_kind = [every[group.span] for group in groups]
        for group, scores in zip(groups, by_kind, strict=True):
            if cell and group.kind is t.SAME:
                scores[:] = map(sub, scores, (self._repeat_cost(cell, token) for token in group.tokens))
        chosen = _pick([sum(map(exp, scores)) for scores in by_kind], self.min_kind_p, rng)
        group, scores = groups[chosen], by_kind[chosen]
        temperature = self.temperature * self.temperatures.get(group.kind, 1.0)
        if cell and cell.role == grid.MELODY and group.kind in (t.PITCH, t.POSITION):
            temperature *= self.melody_temperature
        if cell and group.kind is t.PITCH:
            scores = self._pitch_scores(cell, group, scores)
        best = max(scores)
        return group.tokens[_pick([exp((score - best) / temperature) for score in scores], self.min_p, rng)]

    def _repeat_cost(self, cell: CellReader, token: int) -> float:
        clashes = 0 if cell.role == grid.DRUMS else _repeat_clashes(cell, token)
        is_loop = token != t.SAME(0)  # rather than a section that returns
        return self.repeat_penalty * is_loop + self.clash_penalty * clashes**0.5

    def _pitch_scores(self, cell: CellReader, group: _Group, scores: list[float]) -> list[float]:
        if clashing := cell.clashing_classes(cell.position, grid.DURATIONS[cell.touch // len(t.ACCENTS)]):
            cost = self.clash_penalty
            scores = [s - cost if classes & clashing else s for s, classes in zip(scores, group.classes, strict=True)]
        if cell.role == grid.MELODY:
            cost, last = self.drone_penalty * _times_running(cell), cell.last_pitch
            scores = [s - cost if pitch == last else s for s, pitch in zip(scores, group.lowest, strict=True)]
        return scores


class _Group(NamedTuple):
    """The allowed tokens of one kind, each with its pitch classes and its lowest pitch."""

    kind: Kind
    span: slice  # among all that are allowed
    tokens: list[int]
    classes: list[int]
    lowest: list[int]


@lru_cache(maxsize=2048)
def _by_kind(vocabulary: Vocabulary, allowed: tuple[int, ...]) -> tuple[np.ndarray, list[_Group]]:
    tokens = np.array(allowed)
    tokens = tokens[vocabulary.kind_starts[tokens].argsort(kind="stable")]
    columns = [column.tolist() for column in (tokens, vocabulary.pitch_classes[tokens], vocabulary.lowest[tokens])]
    groups, start = [], 0
    for kind, run in groupby(columns[0], vocabulary.kinds.__getitem__):
        span = slice(start, start := start + len(list(run)))
        groups.append(_Group(kind, span, *(column[span] for column in columns)))
    return tokens, groups


def _repeat_clashes(cell: CellReader, token: int) -> float:
    """The share of a repeated cell's onsets that would clash here."""
    source = cell.sources[token - t.SAME.start]
    assert source
    clashing = {step for step, pitch, steps, _ in source.notes if cell.clashing_classes(step, steps) >> pitch % 12 & 1}
    return len(clashing) / source.shape[0].bit_count()


def _times_running(cell: CellReader) -> int:
    latest = reversed([*(cell.previous.notes if cell.previous else ()), *cell.notes])
    return sum(1 for _ in takewhile(lambda note: note[1] == cell.last_pitch, latest))


def _pick(weights: Sequence[float], min_p: float, rng: Random) -> int:
    least = min_p * max(weights)
    likely = [at for at, weight in enumerate(weights) if weight >= least]
    return rng.choices(likely, [weights[at] for at in likely])[0]
