"""A cover job for BandCondiNet: every cell's conditions, and the cells written so far."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from tokenizer import tokens as t
from tokenizer.bandcondinet.grammar import CellBrief, CoverBrief, TrackBrief
from tokenizer.grammar import CellRule
from tokenizer.grid import Cell, PlanBar


@dataclass
class CoverSheet:
    """`tracks` span the whole song. `copies` has, for each track, the earlier bar that each of its repeats takes."""

    bars: tuple[PlanBar, ...]
    tracks: tuple[TrackBrief, ...]
    copies: tuple[Mapping[int, int], ...]
    written: list[dict[int, Cell]] = field(default_factory=list)  # for each finished bar, by track

    def playing(self, bars: range) -> list[int]:
        return [number for number, track in enumerate(self.tracks) if any(track.cells[bar].density for bar in bars)]

    def brief(self, bars: range, tracks: Sequence[int]) -> CoverBrief:
        span = slice(bars.start, bars.stop)
        briefs = (
            replace(self.tracks[n], cells=tuple(self._cell(n, bar) for bar in bars), heard=self.tracks[n].heard[span])
            for n in tracks
        )
        return CoverBrief(self.bars[span], tuple(briefs))

    def fill(self, bar: int, cells: dict[int, Cell]) -> None:
        assert bar == len(self.written)
        self.written.append(cells)

    def _cell(self, track: int, bar: int) -> CellBrief:
        cell = self.tracks[track].cells[bar]
        source = bar if bar < len(self.written) else self.copies[track].get(bar)
        if source is None or not isinstance(cell.content, CellRule):
            return cell
        if source < len(self.written):
            notes = self.written[source].get(track, ())
            return replace(cell, content=notes, density=cell.density if notes else 0)
        return replace(cell, opening=t.SAME(bar - source)) if bar - source <= t.MAX_BARS_BACK else cell
