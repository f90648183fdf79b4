"""Lay the models' bars over a song's: their ticks, their key shifts, and the plan in the models' terms."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import median

import numpy as np

from tokenizer import grid
from tokenizer.grid import ChordRow, PlanBar, Settings
from tokenizer.song import Bar, Song
from tokenizer.theory import FEELS, SECTIONS, STEPS_PER_QUARTER, Meter

_SPLIT_STEPS = 48


@dataclass(frozen=True, eq=False)
class Frame:
    """A song bar is one grid bar, unless it is longer than 6/4: then it is cut into several."""

    bars: tuple[PlanBar, ...]
    ticks: np.ndarray  # every grid bar line, the closing one included
    song_bars: np.ndarray  # the song bar that each grid bar lies in
    shifts: np.ndarray  # semitones from each grid bar's real key to C major or A minor
    ticks_per_step: float

    @classmethod
    def of(cls, song: Song) -> Frame:
        ticks_per_step = song.ticks_per_quarter / STEPS_PER_QUARTER
        ticks, song_bars, shifts, rows = [], [], [], []
        sections: list[tuple[int, int, int]] = []
        shift = song.bars[0].key.shift
        for section, span in song.section_spans():
            tempo = grid.tempo_level(median(song.bars[number].bpm for number in span))
            for number in span:
                bar = song.bars[number]
                # The nearest shift to the last, so that a key change never drops the band by an octave.
                shift += (bar.key.shift - shift + 6) % 12 - 6
                shift -= 12 * int(shift / 12)
                for start, meter in _pieces(bar, ticks_per_step):
                    settings = Settings(meter, tempo, grid.key_code(bar.key), FEELS.index(bar.feel))
                    rows.append((settings, _chord_row(bar, start, grid.METER_STEPS[meter], shift)))
                    ticks.append(bar.tick + round(start * ticks_per_step))
                    song_bars.append(number)
                    shifts.append(shift)
            count = len(rows) - sum(bars for _, _, bars in sections)
            sections.append((SECTIONS.index(section.label), section.letter, count))
        places = grid.places(sections)
        bars = tuple(PlanBar(settings, place, row) for (settings, row), place in zip(rows, places, strict=True))
        return cls(bars, np.array([*ticks, song.bar_ticks[-1]]), np.array(song_bars), np.array(shifts), ticks_per_step)

    def ends_song_bar(self, bar: int) -> bool:
        return bar + 1 == len(self.bars) or self.song_bars[bar + 1] != self.song_bars[bar]

    def within(self, song_bars: tuple[int, ...] | range) -> list[int]:
        """The grid bars that lie in some of the song's."""
        return np.flatnonzero(np.isin(self.song_bars, song_bars)).tolist()


def beat_steps(meter: Meter) -> list[int]:
    """The step of each beat, to the nearest eighth."""
    beat = meter.quarters * STEPS_PER_QUARTER / meter.beats
    return [round(number * beat / grid.BEAT_STEPS) * grid.BEAT_STEPS for number in range(meter.beats)]


def _pieces(bar: Bar, ticks_per_step: float) -> list[tuple[int, int]]:
    """The first step and the meter of each grid bar that a song bar makes."""
    if bar.meter in grid.METERS:
        return [(0, grid.METERS.index(bar.meter))]
    steps = math.ceil(round(bar.ticks / ticks_per_step, 2) / grid.BEAT_STEPS) * grid.BEAT_STEPS or grid.BEAT_STEPS
    most = steps if steps <= grid.MAX_STEPS else _SPLIT_STEPS
    return [(start, grid.METER_STEPS.index(min(most, steps - start))) for start in range(0, steps, most)]


def _chord_row(bar: Bar, start: int, steps: int, shift: int) -> ChordRow:
    beats = zip(beat_steps(bar.meter), bar.chords, strict=True)
    chords = {max(step - start, 0): chord for step, chord in beats if step < start + steps}
    row: list[tuple[int, int]] = []
    for step, chord in chords.items():
        code = grid.chord_code(chord.transposed(shift))
        if not row or row[-1][1] != code:
            row.append((step, code))
    return tuple(row)
