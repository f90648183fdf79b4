"""Choose the song, and the place in it, that a training sample comes from."""

from __future__ import annotations

from random import Random
from typing import Protocol

import numpy as np

from bandstand.training.packed import PackedSongs
from tokenizer import grid as g
from tokenizer.grid import Grid

Batch = dict[str, np.ndarray]


class Samples(Protocol):
    def batch(self, rng: Random, tokens: int) -> Batch: ...

    def scored_batch(self, rng: Random) -> tuple[Batch, int]: ...


class SongDrawer:
    """Draws by composition, and favours rare genres and full bands with a tune. `share` keeps part of the songs."""

    def __init__(self, songs: PackedSongs, share: float = 1.0) -> None:
        self.songs = songs
        roles = songs.roles()
        weights = songs.weights**0.7 * np.bincount(songs.genres)[songs.genres].clip(100) ** -0.25
        weights *= np.where(roles[:, g.MELODY], 1, 0.3) * np.where(roles[:, g.BASS] & roles[:, g.DRUMS], 1, 0.4)
        weights[np.random.default_rng(0).permutation(len(songs))[max(round(share * len(songs)), 1) :]] = 0
        self._cumulative = np.cumsum(weights / weights.sum())

    def draw(self, rng: Random) -> Grid:
        return self.songs[int(np.searchsorted(self._cumulative, rng.random() * self._cumulative[-1], side="right"))]


def draw_start(grid: Grid, bars: int, rng: Random) -> int:
    """A window's first bar. First statements, where the model has least to go on, get more than their share."""
    chance = rng.random()
    if chance < 0.08:
        return max(len(grid.bars) - bars, 0)
    if chance < 0.3:
        return rng.randrange(max(len(grid.bars) - bars // 2, 1))
    firsts: dict[int, int] = {}
    for number, bar in enumerate(grid.bars):
        firsts.setdefault(bar.place.letter, number)
    start = rng.choice(list(firsts.values()))
    return max(start - rng.choice((2, 4)), 0) if chance < 0.55 else start
