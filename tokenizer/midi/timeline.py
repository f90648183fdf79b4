"""A file's clock: its resolution, tempo map, time signatures and bars."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tokenizer.errors import BandstandError
from tokenizer.limits import MAX_BAR_QUARTERS, MAX_BARS, check_limit
from tokenizer.midi.events import TEMPO, TIME_SIGNATURE, Events
from tokenizer.song import Bar
from tokenizer.theory import NO_CHORD, Meter

DEFAULT_TEMPO = 500_000
DENOMINATORS = (1, 2, 4, 8, 16, 32)
_COARSEST = 24  # ticks a quarter; with fewer, a short bar would have no ticks at all
_SMPTE_RESOLUTION = 960

Tempos = tuple[tuple[int, int], ...]


def in_musical_time(events: Events) -> Events:
    """`events` with a division that counts ticks a quarter."""
    if events.division >= _COARSEST:
        return events
    frames, subdivision = -(events.division >> 8), events.division & 0xFF
    if subdivision == 0:
        raise BandstandError("This MIDI file's header gives a time resolution of zero, so its notes have no timing.")
    if events.division > 0:
        resolution = events.division * _COARSEST
        starts, scales = np.zeros(1, np.int64), np.array([float(_COARSEST)])
    else:
        resolution = _SMPTE_RESOLUTION
        starts, microseconds = np.array(read_tempos(events, [])).T
        scales = resolution * 1e6 / microseconds / ((30_000 / 1001 if frames == 29 else frames) * subdivision)
    elapsed = np.concatenate([[0.0], np.cumsum(np.diff(starts) * scales[:-1])])

    def convert(ticks: np.ndarray) -> np.ndarray:
        index = np.searchsorted(starts, ticks, side="right") - 1
        return np.rint(np.minimum(elapsed[index] + (ticks - starts[index]) * scales[index], 2.0**50)).astype(np.int64)

    meta_ticks = convert(np.array([meta.tick for meta in events.metas], np.int64)).tolist()
    metas = tuple(meta._replace(tick=tick) for meta, tick in zip(events.metas, meta_ticks, strict=True))
    return Events(resolution, replace(events.messages, tick=convert(events.messages.tick)), metas)


def read_tempos(events: Events, notices: list[str]) -> Tempos:
    """The tempo map, from whichever tracks hold it. Of two tempos on one tick, the later wins."""
    stated = [(meta.tick, int.from_bytes(meta.data[:3]) * (len(meta.data) >= 3)) for meta in events.of_kind(TEMPO)]
    possible = [(tick, tempo) for tick, tempo in stated if tempo > 0]
    if len(possible) < len(stated):
        notices.append("A tempo of zero was ignored.")
    return tuple(({0: DEFAULT_TEMPO} | dict(possible)).items())


def is_possible(meter: Meter) -> bool:
    return meter.denominator in DENOMINATORS and 0 < meter.quarters <= MAX_BAR_QUARTERS


def read_meters(events: Events, notices: list[str]) -> dict[int, Meter]:
    """The time signature that starts at each tick."""
    meters, ignored = {0: Meter()}, False
    for meta in events.of_kind(TIME_SIGNATURE):
        if len(meta.data) >= 2 and is_possible(meter := Meter(meta.data[0], 2 ** meta.data[1])):
            meters[meta.tick] = meter
        else:
            ignored = True
    if ignored:
        notices.append("An impossible time signature was ignored.")
    return meters


def bpm_at(tempos: Tempos, tick: int) -> float:
    """Rounded, since a file cannot hold 104 exactly."""
    return round(6e7 / tempos[bisect_right(tempos, tick, key=lambda change: change[0]) - 1][1], 2)


def lay_bars(meters: dict[int, Meter], tempos: Tempos, resolution: int, last_tick: int) -> tuple[Bar, ...]:
    """Bars without chords, from tick 0 to the one that holds `last_tick`."""
    bars: list[Bar] = []
    quarters, tick = 0.0, 0
    changes = [*list(meters)[1:], float("inf")]
    for meter, change in zip(meters.values(), changes, strict=True):
        # Sequencers put a change a few ticks off the bar line, which must not make a sliver of a bar.
        grain = 4 / max(16, meter.denominator)
        while tick <= last_tick and (room := change / resolution - quarters) > grain / 2:
            check_limit(len(bars) + 1, MAX_BARS, "bars")
            fitted = meter if room >= meter.quarters else _fit(round(room / grain) * grain, meter)
            quarters += fitted.quarters
            end = round(quarters * resolution)
            bars.append(Bar(tick, end - tick, fitted, bpm_at(tempos, tick), (NO_CHORD,) * fitted.beats))
            tick = end
    return tuple(bars)


def _fit(quarters: float, meter: Meter) -> Meter:
    """The time signature of a bar of `meter` that is cut short after `quarters`."""
    denominator = next(d for d in DENOMINATORS if d >= meter.denominator and quarters * d % 4 == 0)
    return Meter(int(quarters * denominator / 4), denominator)


def meter_changes(bars: Sequence[Bar], resolution: int) -> dict[int, Meter]:
    """The time signatures that lay `bars` out."""
    changes = {0: bars[0].meter}
    for before, bar in pairwise(bars):
        if bar.meter != before.meter or abs(before.ticks - before.meter.quarters * resolution) > 1:
            changes[bar.tick] = bar.meter
    return changes
