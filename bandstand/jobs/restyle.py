"""Steer a cover in musicians' words, by moving BandCondiNet's expert features."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from bandstand.jobs.running import check_range
from bandstand.song import Song, Tracks, select_tracks
from tokenizer import grid
from tokenizer.bandcondinet.features import DURATION_BINS, FEATURE_BINS, ExpertFeatures
from tokenizer.bandcondinet.grammar import CellBrief
from tokenizer.errors import BandstandError
from tokenizer.headings import tune_name
from tokenizer.names import parse_bars
from tokenizer.typed import quoted, suggestion

SEMITONES_HIGHER = 6
_MOST = 2


@dataclass(frozen=True)
class Restyle:
    """Each amount is from -2 to 2. `bars` are such as "9-16", or a section's name; None means all."""

    tracks: Tracks | None = None
    bars: str | int | Iterable[int] | None = None
    busier: float = 0
    higher: float = 0
    longer: float = 0
    louder: float = 0


class Amounts(NamedTuple):
    busier: float = 0
    higher: float = 0
    longer: float = 0
    louder: float = 0


def amounts_by_cell(
    song: Song, restyles: Iterable[Restyle], rewritten: Sequence[int]
) -> dict[tuple[int, int], Amounts]:
    """By (track, song bar). Restyles of one cell add up."""
    amounts: dict[tuple[int, int], Amounts] = {}
    for restyle in restyles:
        asked = [getattr(restyle, name) for name in Amounts._fields]
        for name, amount in zip(Amounts._fields, asked, strict=True):
            check_range(amount, -_MOST, _MOST, name)
        tracks = rewritten if restyle.tracks is None else select_tracks(song, restyle.tracks, "restyle")
        if any(asked) and not set(tracks) & set(rewritten):
            raise BandstandError(
                "Only a rewritten track can be restyled, and these are all kept or dropped.", "restyle"
            )
        for cell in ((track, bar) for bar in _bars(song, restyle.bars) for track in tracks):
            sums = (old + new for old, new in zip(amounts.get(cell, Amounts()), asked, strict=True))
            amounts[cell] = Amounts(*(min(max(total, -_MOST), _MOST) for total in sums))
    return amounts


def _bars(song: Song, bars: str | int | Iterable[int] | None) -> Sequence[int]:
    if bars is None or bars == "":
        return range(len(song.bars))
    if not isinstance(bars, str) or bars.strip()[:1].isdigit():
        return parse_bars(bars, len(song.bars))
    spans, name = list(song.section_spans()), bars.strip().casefold()
    found = [span for section, span in spans if section.name.casefold() == name and name != tune_name(name)]
    found = found or [span for section, span in spans if name in (tune_name(section.name), section.label)]
    if not found:
        names = list(dict.fromkeys(section.name for section in song.sections))
        raise BandstandError(
            f"This song has no section {quoted(bars)}. {suggestion(bars, names, '')}".strip(), "restyle"
        )
    return [bar for span in found for bar in span]


def restyled(cell: CellBrief, full: ExpertFeatures, amounts: Amounts) -> CellBrief:
    """The cell with its features moved, and without the codes that would hold it back."""
    if not any(amounts) or not cell.density:
        return cell
    busier, higher, longer, louder = amounts
    moved: dict[str, float] = {}
    if busier:
        moved |= {name: 1 + (getattr(full, name) - 1) * 1.5**busier for name in ("note_density", "drum_density")}
        moved["drum_types"] = full.drum_types + busier / 2
    if busier or longer:
        steps = DURATION_BINS[max(full.mean_duration - 1, 0)] * 1.7**longer / 1.5**busier
        moved["mean_duration"] = 1 + bisect_left(DURATION_BINS, steps - 0.5)
    if higher:
        moved["mean_pitch"] = full.mean_pitch + higher * SEMITONES_HIGHER / 4
    if louder:
        moved["mean_velocity"] = full.mean_velocity + 3 * louder
    bins = {
        name: min(max(round(value), 1), FEATURE_BINS[name] - 1) for name, value in moved.items() if getattr(full, name)
    }
    moves_rhythm = bool(busier or (longer and full.mean_duration))
    return replace(
        cell.withholding(rhythm=moves_rhythm, pitch=moves_rhythm or bool(higher)),
        density=min(max(cell.density + round(0.7 * busier), 1), grid.DENSITIES - 1),
        features=cell.features._replace(**bins),
    )
