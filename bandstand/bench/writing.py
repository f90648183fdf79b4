"""How fast songs are written: against the baselines, and as takes and bars multiply."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from statistics import fmean

import psutil

import bandstand
from bandstand.bench import baselines
from bandstand.bench.setting import Models, Row, at_least, at_most, note_count, timed
from bandstand.jobs.parts import Parts
from bandstand.models import engine_for

_SEEDS = (1, 2, 3, 4)
_RETAKEN = ("21-24", "49-52", "77-80")


def against_baselines(models: Models) -> Iterator[Row]:
    models.warm_up()
    seconds, song = timed(lambda: models.compose(64))
    notes, model = note_count(song), engine_for("sympac", models.sympac).model
    pace = baselines.stock_seconds_per_token(model.config, model.device)
    counts = baselines.tokens_without_bpe(Parts.of(song).grid)
    for name, tokens in zip(("with Same tokens", "with repeats spelled out"), counts, strict=True):
        yield at_least(
            f"Compose 64 bars, five tracks; baseline {name}",
            _pace(notes, seconds),
            f"{notes / (tokens * pace):,.0f} notes/s: stock `generate()`, {tokens:,} tokens at {1000 * pace:.2f} ms "
            f"(timed on {baselines.NEW_TOKENS})",
            tokens * pace / seconds,
            8,
        )
    playing = sum(bar.meter.beats * 60 / bar.bpm for bar in song.bars)
    yield at_least("The same, against playing it", f"{seconds:.1f} s", f"{playing:.0f} s", playing / seconds, 5)

    cover = partial(bandstand.cover, song, keep=(), seed=1)
    uncached = baselines.UncachedCost(engine_for("bandcondinet", models.bandcondinet))
    cover(model=uncached)
    seconds, covered = timed(lambda: cover(model=models.bandcondinet))
    notes = note_count(covered)
    yield at_least(
        "Cover those 64 bars, every track rewritten",
        _pace(notes, seconds),
        f"{notes / uncached.seconds:,.0f} notes/s: no cache, {uncached.steps:,} steps "
        f"(timed on {len(uncached.timings)})",
        uncached.seconds / seconds,
        20,
    )


def scaling(models: Models) -> Iterator[Row]:
    """In a new process, whose memory holds nothing of the other measurements."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        yield from pool.submit(_scaling, models).result()


def _scaling(models: Models) -> list[Row]:
    process, resident = psutil.Process(), [0]

    def composed(bars: int, seed: int) -> tuple[float, int]:
        watch = lambda _: resident.append(process.memory_info().rss)  # noqa: E731
        seconds, song = timed(lambda: models.compose(bars, seed, progress=watch))
        return seconds, note_count(song)

    models.warm_up()
    one, notes = map(fmean, zip(*(composed(32, seed) for seed in _SEEDS), strict=True))
    short_bytes = max(resident)
    long, long_notes = composed(320, _SEEDS[0])
    four, _ = timed(lambda: models.compose(32, _SEEDS[0], takes=len(_SEEDS)))
    alone = f"{one:.2f} s: 32 bars, {notes:,.0f} notes"
    long_memory, short_memory = (f"{size / 1e6:.0f} MB" for size in (max(resident), short_bytes))
    return [
        at_most("Four takes of 32 bars", f"{four:.2f} s", f"{one:.2f} s: the mean of the four alone", four / one, 2.5),
        at_most("320 bars, time", f"{long:.1f} s, {long_notes:,} notes", alone, long / one, 11),
        at_most("320 bars, resident memory", long_memory, f"{short_memory}: 32 bars", max(resident) / short_bytes, 1.5),
    ]


def retaking(models: Models) -> Iterator[Row]:
    models.warm_up()
    song = models.compose(100)
    whole, _ = timed(lambda: bandstand.cover(song, seed=1, model=models.bandcondinet))
    retake = partial(bandstand.retake, song, seed=2, model=models.sympac)
    for what, tracks in (("every track", None), ("the bass", ["bass"])):
        part = fmean(timed(partial(retake, bars=bars, tracks=tracks))[0] for bars in _RETAKEN)
        name = f"Retake four bars of {what} in 100"
        yield at_most(name, f"{part:.3f} s", f"{whole:.2f} s: covering the song", part / whole, 0.1)


def _pace(notes: int, seconds: float) -> str:
    return f"{notes / seconds:,.0f} notes/s: {notes:,} in {seconds:.2f} s"
