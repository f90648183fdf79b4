"""Cuts a run of bars into phrases, and finds which phrases repeat which.

The cuts are the best path through each bar line's odds of being a boundary, with a bonus for the lengths that songs
use. The path is then found again with votes from each passage's repeats, so that they are cut in the same places. Two
phrases are repeats when they are alike bar for bar from their starts.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from tokenizer.analysis.markers import LONGEST_SECTION
from tokenizer.analysis.repeats import ahead, behind

_LENGTH_BONUS = {1: -3.5, 2: -2.0, 3: -2.0, 4: 0.5, 6: -0.2, 8: 1.6, 9: -0.2, 10: 0.0, 12: 1.0, 16: 1.2}
_LENGTH_SCORES = np.array(
    [_LENGTH_BONUS.get(n, -0.5 - 0.3 * (n % 2) - 0.15 * max(n - 14, 0)) for n in range(1, LONGEST_SECTION + 1)]
)
_REPEAT = 0.6  # mean likeness
_AGREEMENT = 2.0  # log odds
_VOTE_FROM = 0.65  # likeness
_NEAR = 8  # bars; a loop inside one section has no vote


def divide(odds: np.ndarray, alike: np.ndarray, whole: Sequence[range], cuts: Iterable[int]) -> list[range]:
    """Phrases that cover the song, keep each range of `whole` in one piece and start at each bar of `cuts`."""
    edges = sorted({0, len(odds), *cuts, *(edge for bars in whole for edge in (bars.start, bars.stop))})
    spans = [range(start, stop) for start, stop in pairwise(edges)]

    def best(odds: np.ndarray) -> list[range]:
        return [phrase for span in spans for phrase in ([span] if span in whole else _cut(odds, span))]

    return best(odds + _AGREEMENT * _votes(best(odds), alike))


def _votes(phrases: Sequence[range], alike: np.ndarray) -> np.ndarray:
    """For each bar, from -1 to 1: whether the places that it repeats start phrases. Close repeats count most."""
    starts = np.zeros(len(alike), bool)
    starts[[phrase.start for phrase in phrases]] = True
    bar = np.arange(len(alike))
    after, before = ahead(alike, 4), behind(alike, 4)
    # A start carries over to wherever the same music follows; its absence, only where the same music also leads in.
    fit = np.where(starts, np.maximum(after, before - 0.1), np.minimum(after, before))
    weight = np.maximum(fit - _VOTE_FROM, 0) ** 2 * (np.abs(bar - bar[:, None]) > _NEAR)
    return weight @ np.where(starts, 1, -1) / (weight.sum(axis=1) + 0.02)


def _cut(odds: np.ndarray, bars: range) -> list[range]:
    """The best division of `bars`, given the log odds that a section starts at each bar of the song."""
    best, lengths = np.zeros(len(bars) + 1), np.zeros(len(bars) + 1, int)
    for end in range(1, len(bars) + 1):
        scores = best[max(end - LONGEST_SECTION, 0) : end][::-1] + _LENGTH_SCORES[:end]
        lengths[end] = scores.argmax() + 1
        best[end] = scores[lengths[end] - 1] + (odds[bars[end]] if end < len(bars) else 0)
    phrases, end = [], len(bars)
    while end:
        phrases.append(bars[end - lengths[end] : end])
        end -= lengths[end]
    return phrases[::-1]


def phrase_likeness(alike: np.ndarray, phrases: Sequence[range]) -> np.ndarray:
    """How alike every two phrases are, bar for bar over the shorter one. A much longer phrase is no repeat."""
    starts, lengths = np.array([(phrase.start, len(phrase)) for phrase in phrases]).T
    shared, total = np.minimum.outer(lengths, lengths), np.zeros((len(phrases), len(phrases)))
    for step in range(lengths.max()):
        bar = np.minimum(starts + step, len(alike) - 1)
        total += alike[np.ix_(bar, bar)] * (step < shared)
    return total / shared * (2 * shared >= np.maximum.outer(lengths, lengths))


def letters(alike: np.ndarray) -> list[int]:
    """A letter for each phrase, by first appearance: groups join while they are alike on average."""
    if len(alike) == 1:
        return [0]
    distances = 1 - np.minimum(alike, 1)[np.triu_indices(len(alike), 1)]
    groups = fcluster(linkage(distances, "average"), 1 - _REPEAT, "distance")
    order: dict[int, int] = {}
    return [order.setdefault(group, len(order)) for group in groups]
