"""What every job shares: its options, its takes, its progress and stopping."""

from __future__ import annotations

import os
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real
from typing import Any

from bandstand.models import engine_for
from bandstand.song import Song
from tokenizer import song as base
from tokenizer.errors import BandstandError
from tokenizer.limits import MAX_NOTES, check_limit
from tokenizer.typed import quoted

MAX_TAKES = 16
# A Song, or a list of them if `takes` was given.
Takes = Any


class Stop(Exception):
    """Raise this in a `progress` callback to end the job. It returns the bars that are finished."""


@dataclass(frozen=True)
class Progress:
    """`song()` builds the take as far as it is written. Call it within the callback, or after the job."""

    take: int
    bars_done: int
    bars_total: int
    song: Callable[[], Song]


@dataclass(frozen=True)
class Step:
    bars_done: int
    bars_total: int
    song: Callable[[], base.Song]


@dataclass(frozen=True)
class Options:
    """The keyword arguments that every job takes."""

    seed: int | None = None  # None draws one; it is in the song's settings
    temperature: float = 1.0  # higher is more adventurous
    takes: int | None = None  # return a list of so many songs, with seeds from `seed` upwards
    model: Any = None  # a folder, a Hub id or a loaded model
    device: str | None = None
    progress: Callable[[Progress], object] | None = None
    max_cells: int | None = None  # refuse to write more than so many tracks x bars x takes

    def __post_init__(self) -> None:
        if self.seed is not None and not (isinstance(self.seed, Integral) and abs(self.seed) < 2**63):
            raise BandstandError(f"The seed must be a whole number, not {quoted(self.seed)}.", "seed")
        check_range(self.temperature, 0.05, 3, "temperature")
        if self.takes is not None and not (isinstance(self.takes, Integral) and 1 <= self.takes <= MAX_TAKES):
            raise BandstandError(f"The number of takes must be from 1 to {MAX_TAKES}.", "takes")

    def check_work(self, cells: int) -> None:
        cells *= self.takes or 1
        if self.max_cells is not None and cells > self.max_cells:
            raise BandstandError(
                f"That is {cells:,} bars to write, counting every track and take, and the limit here is "
                f"{self.max_cells:,}: ask for fewer bars, tracks or takes."
            )


def check_range(value: Any, least: float, most: float, field: str) -> None:
    if not (isinstance(value, Real) and least <= float(value) <= most):
        raise BandstandError(f"The {field} must be a number from {least} to {most}, not {quoted(value)}.", field)


def run(kind: str, start: Callable[[Any], Iterator[Step]], settings: Mapping[str, Any], options: Options) -> Takes:
    """Give `start` a writer for each take, and advance the takes bar by bar in turn."""
    from modeling.composing import Composer
    from modeling.covering import COVER_SAMPLING, Coverer
    from modeling.sampling import Sampling

    engine = engine_for(kind, options.model, options.device)
    writer, sampling = (Composer, Sampling()) if kind == "sympac" else (Coverer, COVER_SAMPLING)
    sampling = replace(sampling, temperature=float(options.temperature))
    seed = secrets.randbelow(1_000_000) if options.seed is None else int(options.seed)
    given = {name: value for name, value in settings.items() if value is not None}

    def song(take: int, step: Step) -> Song:
        written = step.song()
        check_limit(sum(len(track.notes) for track in written.tracks), MAX_NOTES, "notes")
        made = {**given, "seed": seed + take, "temperature": sampling.temperature}
        return Song.of(replace(written, settings=made))

    def report(take: int, step: Step) -> None:
        if options.progress:
            options.progress(Progress(take, step.bars_done, step.bars_total, partial(song, take, step)))

    takes = [start(writer(engine, sampling, seed + take)) for take in range(options.takes or 1)]
    songs = [song(take, step) for take, step in _last_steps(takes, report).items()]
    return songs if options.takes else songs[0]


def _last_steps(takes: Sequence[Iterator[Step]], report: Callable[[int, Step], None]) -> dict[int, Step]:
    """Takes are written on as many cores as there are, and reported from this thread, bar by bar in turn.

    A take rests while it is reported, so that its song can be built. They share nothing, so none affects another.
    """
    latest: dict[int, Step] = {}
    with ThreadPoolExecutor(min(len(takes), os.cpu_count() or 1), "take") as pool:

        def advance(take: int) -> Callable[[], Step | None]:
            step = partial(next, takes[take], None)
            return pool.submit(step).result if len(takes) > 1 else step

        coming = {take: advance(take) for take in range(len(takes))}
        try:
            while coming:
                take = next(iter(coming))
                if step := coming.pop(take)():
                    latest[take] = step
                    report(take, step)
                    coming[take] = advance(take)
        except Stop:
            latest |= {later: step for later, wait in coming.items() if later > take and (step := wait())}
    return latest
