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
_ROUNDS = 5  # of four takes: with both cores busy, one timing can be off by a fifth
_RETAKEN = ("21-24", "49-52", "77-80")


def against_baselines(models: Models) -> Iterator[Row]:
    models.warm_up()
    model = engine_for("sympac", models.sympac).model
    stock = baselines.StockLlama(model.config, model.device)
    times, songs = zip(*(timed(partial(models.compose, 64, seed)) for seed in _SEEDS), strict=True)
    seconds, notes, song = fmean(times), round(fmean(map(note_count, songs))), songs[0]
    counts = [baselines.tokens_without_bpe(Parts.of(each).grid) for each in songs]
    prompt, tokens = (round(fmean(column)) for column in zip(*counts, strict=True))
    whole, short = stock.seconds(prompt, tokens), stock.short_pace * tokens
    ours = _pace(notes, seconds)
    baseline = f"{notes / whole:,.0f} notes/s: stock `generate()`, {tokens:,} tokens in {whole:.1f} s"
    yield at_least("Compose 64 bars, five tracks", ours, baseline, whole / seconds, 8)
    baseline = f"{notes / short:,.0f} notes/s: {1000 * stock.short_pace:.2f} ms a token"
    yield Row("The same, if the baseline's context never grew", ours, baseline, f"{short / seconds:.1f}x")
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

    def in_turn() -> tuple[float, float]:
        seconds, notes = zip(*(composed(32, seed) for seed in _SEEDS), strict=True)
        return fmean(seconds), fmean(notes)

    models.warm_up()
    one, notes = in_turn()
    short_bytes = max(resident)
    long, long_notes = composed(320, _SEEDS[0])
    long_bytes = max(resident)
    together = partial(models.compose, 32, _SEEDS[0], takes=len(_SEEDS))
    each, four = map(fmean, zip(*((in_turn()[0], timed(together)[0]) for _ in range(_ROUNDS)), strict=True))
    alone = f"{one:.2f} s: 32 bars, {notes:,.0f} notes"
    long_memory, short_memory = (f"{size / 1e6:.0f} MB" for size in (long_bytes, short_bytes))
    return [
        at_most(
            "Four takes of 32 bars", f"{four:.2f} s", f"{each:.2f} s: the mean of the four alone", four / each, 2.5
        ),
        at_most("320 bars, time", f"{long:.1f} s, {long_notes:,} notes", alone, long / one, 11),
        at_most("320 bars, resident memory", long_memory, f"{short_memory}: 32 bars", long_bytes / short_bytes, 1.5),
    ]


def retaking(models: Models) -> Iterator[Row]:
    models.warm_up()
    songs = [models.compose(100, seed) for seed in _SEEDS]
    whole = fmean(timed(partial(bandstand.cover, song, seed=1, model=models.bandcondinet))[0] for song in songs)
    for what, tracks in (("every track", None), ("the bass", ["bass"])):
        retake = partial(bandstand.retake, tracks=tracks, seed=2, model=models.sympac)
        part = fmean(timed(partial(retake, song, bars=bars))[0] for song in songs for bars in _RETAKEN)
        name = f"Retake four bars of {what} in 100"
        yield at_most(name, f"{part:.3f} s", f"{whole:.2f} s: covering the song", part / whole, 0.1)


def _pace(notes: int, seconds: float) -> str:
    return f"{notes / seconds:,.0f} notes/s: {notes:,} in {seconds:.2f} s"
