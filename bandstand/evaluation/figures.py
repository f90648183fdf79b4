"""A measured figure with its bootstrap interval, and tables of them as Markdown and JSON."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

RESAMPLES = 1000


@dataclass(frozen=True)
class Figure:
    """A value and its 95% interval. One song has no interval."""

    value: float
    low: float | None
    high: float | None
    songs: int

    def __str__(self) -> str:
        interval = "" if self.low is None or self.high is None else f" [{_number(self.low)}, {_number(self.high)}]"
        return f"{_number(self.value)}{interval} n={self.songs}"


@dataclass(frozen=True)
class Target:
    least: float | None = None
    most: float | None = None

    def is_met_by(self, value: float) -> bool:
        return (self.least is None or value >= self.least) and (self.most is None or value <= self.most)

    def __str__(self) -> str:
        if self.least is None or self.most is None:
            return f"at most {self.most:.4g}" if self.least is None else f"at least {self.least:.4g}"
        return f"{self.least:.4g} to {self.most:.4g}"


@dataclass(frozen=True)
class Row:
    """The model's figure, and others to read it against. A figure is None where no song could give it."""

    name: str
    measured: Figure | None
    beside: Mapping[str, Figure | None]
    paper: float | None = None
    target: Target | None = None

    @property
    def met(self) -> bool | None:
        return self.target.is_met_by(self.measured.value) if self.target and self.measured else None


def bootstrap(rows: np.ndarray, statistic: Callable[[np.ndarray], Any], *, is_biased: bool = False) -> Figure | None:
    """`statistic` of one row a song, with the percentile interval from resampling the songs.

    Where resampling itself raises the statistic (`is_biased`), the interval is moved back around the value.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        if not len(rows) or not math.isfinite(value := float(statistic(rows))):
            return None
        if len(rows) == 1:
            return Figure(value, None, None, 1)
        picks = np.random.default_rng(0).integers(len(rows), size=(RESAMPLES, len(rows)))
        draws = np.array([statistic(rows[pick]) for pick in picks])
    low, middle, high = np.percentile(draws[np.isfinite(draws)], (2.5, 50, 97.5)).tolist()
    shift = value - middle if is_biased else 0
    return Figure(value, low + shift, high + shift, len(rows))


def mean(values: Iterable[float]) -> Figure | None:
    """Over the songs that have the figure: the others are NaN."""
    known = np.array([value for value in values if not math.isnan(value)])
    return bootstrap(known, np.mean)


def means(scores: Iterable[Mapping[str, float]]) -> dict[str, Figure | None]:
    """The mean of each of the songs' named figures."""
    songs = list(scores)
    return {name: mean(song[name] for song in songs) for name in (songs[0] if songs else ())}


def ratio(pairs: Iterable[tuple[float, float]]) -> Figure | None:
    """The sum of the songs' first values over the sum of their second."""
    known = np.array([pair for pair in pairs if not math.isnan(sum(pair))])
    return bootstrap(known, lambda rows: rows[:, 0].sum() / rows[:, 1].sum())


def average(values: Sequence[float] | np.ndarray) -> float:
    """Within one song. NaN where there is nothing to count."""
    return float(np.mean(values)) if len(values) else math.nan


def to_json(rows: Sequence[Row]) -> list[dict[str, Any]]:
    return [asdict(row) | {"met": row.met} for row in rows]


def to_markdown(rows: Sequence[Row]) -> str:
    columns: dict[str, list[Any]] = {
        "Figure": [row.name for row in rows],
        "Measured": [row.measured for row in rows],
        "Target": [row.target for row in rows],
        "Met": [{True: "yes", False: "no", None: None}[row.met] for row in rows],
        "Paper": [row.paper for row in rows],
    }
    columns |= {name.capitalize(): [row.beside.get(name) for row in rows] for each in rows for name in each.beside}
    shown = {name: cells for name, cells in columns.items() if any(cell is not None for cell in cells)}
    lines = [list(shown), ["---"] * len(shown), *zip(*shown.values(), strict=True)]
    return "\n".join(f"| {' | '.join('' if cell is None else str(cell) for cell in line)} |" for line in lines)


def _number(value: float) -> str:
    return f"{value:.3f}" if abs(value) < 10 else f"{value:.1f}"
