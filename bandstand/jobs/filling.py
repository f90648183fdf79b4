"""The one lock-and-fill job behind compose, retake, arrange and extend."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from bandstand.jobs.harmony import chosen_chords, open_chords
from bandstand.jobs.parts import Parts, Written, first_bars, louder
from bandstand.jobs.running import Step
from tokenizer import grid as g
from tokenizer.grid import Cell, Part
from tokenizer.progression import Beats
from tokenizer.song import Song
from tokenizer.sympac.band import seat
from tokenizer.sympac.sheet import OpenCell, Sheet
from tokenizer.theory import SECTIONS

if TYPE_CHECKING:
    from modeling.composing import Composer

_NEARBY_BARS = 4


@dataclass(frozen=True)
class Filling:
    """`song` already has its new bars and its new, empty tracks. Bars here are the song's."""

    song: Song
    # By track and bar, the densities that a cell to be written may have; None for the one that it has.
    cells: Mapping[int, Mapping[int, Sequence[int] | None]]
    chords: Mapping[int, Beats] = field(default_factory=dict)  # None on a beat leaves it to the model
    tonic_bars: tuple[int, ...] = ()  # if open, these take the key's own chord
    fits_chords_to_melody: bool = False
    repeats: str = "free"
    loudness: Mapping[int, int] = field(default_factory=dict)  # levels added to the written notes
    grows: bool = False  # the song ends at the last finished bar

    @property
    def cell_count(self) -> int:
        return sum(map(len, self.cells.values()))


def fill(filling: Filling, composer: Composer) -> Iterator[Step]:
    """SymPAC seats two tracks for each role, so a larger band is written in rounds, each hearing the earlier ones."""
    parts = Parts.of(filling.song.with_chords(filling.chords))
    if not filling.grows:
        composer = replace(composer, sampling=composer.sampling.around_given_notes())
    song, plan = parts.song, list(parts.grid.bars)
    song_bars = parts.frame.song_bars.tolist()
    wanted = {
        track: {bar: asked[number] for bar, number in enumerate(song_bars) if number in asked}
        for track, asked in filling.cells.items()
    }
    leaders = {
        (track, bar): main
        for track, bars in wanted.items()
        for bar in bars
        if (main := parts.leader(track, bar)) is not None and bar in wanted.get(main, ())
    }
    opened = {track: _open_cells(parts, track, bars, leaders) for track, bars in wanted.items()}
    written: dict[int, dict[int, Cell]] = {track: {} for track in wanted}
    chosen_bars = sorted({bar for bars in wanted.values() for bar in bars})
    chords = open_chords(song, parts.frame, filling.chords, filling.tonic_bars)

    def result(song: Song, last: int) -> Song:
        finished = _finished(parts, filling, written, leaders, last)
        placed = parts.placed(finished, song)
        return first_bars(placed, song_bars[last] + 1) if filling.grows else placed

    rounds = _rounds(parts, [track for track, cells in opened.items() if cells])
    for seats in rounds:
        sheet = _sheet(parts, seats, opened, written, chosen_bars)
        sheet = replace(sheet, bars=plan, open_chords=chords, repeats=filling.repeats)
        if filling.fits_chords_to_melody and 2 * g.MELODY in sheet.cells:
            composer.harmonise(sheet)
        composer.plan(sheet)
        song = chosen_chords(parts.song, parts.frame, plan, filling.chords)
        writing, reached = composer.write(sheet), -1
        for count, bar in enumerate(chosen_bars, 1):
            while reached < bar and sheet.is_open(bar):
                reached = next(writing)
            for slot, track in seats.items():
                if bar in opened[track] and not isinstance(cell := sheet.cells[slot][bar], OpenCell):
                    written[track][bar] = cell
            if seats is rounds[-1] and parts.frame.ends_song_bar(bar):
                done, total = (song_bars[bar] + 1, len(song.bars)) if filling.grows else (count, len(chosen_bars))
                yield Step(done, total, partial(result, song, bar))


def _open_cells(
    parts: Parts, track: int, bars: Mapping[int, Sequence[int] | None], leaders: Mapping[tuple[int, int], int]
) -> dict[int, OpenCell]:
    part = parts.grid.parts[track]
    cells = {}
    for bar, densities in bars.items():
        if (track, bar) in leaders:
            continue
        # Sections often share one progression here, as they seldom do in the corpus: a new one must not copy the last.
        place = parts.grid.bars[bar].place
        rule = replace(parts.rule(track, bar), unlike=part.cells[bar], repeats_within=place.into)
        if part.role == g.MELODY:
            rule = replace(rule, varies_within=place.into)
        elif part.role == g.DRUMS and place.into == place.length - 1:  # where the fill goes
            rule = replace(rule, repeats_within=0)
        is_ending = bar + 1 == len(part.cells) and place.into and SECTIONS[place.label] == "outro"
        if is_ending and densities:  # a later note would be a pickup into nothing
            rule = replace(rule, latest=parts.grid.bars[bar].steps // 2)
        cells[bar] = OpenCell(densities or (g.density(part.cells[bar], part.role),), rule)
    return cells


def _rounds(parts: Parts, tracks: Sequence[int]) -> list[dict[int, int]]:
    """The track in each slot, round by round."""
    rounds: list[dict[int, int]] = []
    counts = [0] * (g.DRUMS + 1)
    for track in tracks:
        role = parts.grid.parts[track].role
        number, second = divmod(counts[role], 1 if role in (g.MELODY, g.DRUMS) else 2)
        counts[role] += 1
        rounds += [{}] * (number == len(rounds))
        rounds[number][2 * role + second] = track
    return rounds


def _sheet(
    parts: Parts,
    seats: Mapping[int, int],
    opened: Mapping[int, Mapping[int, OpenCell]],
    written: Written,
    bars: Sequence[int],
) -> Sheet:
    """The tracks to be written, and in the slots that are left, those that play most near `bars`."""
    count = len(parts.grid.bars)

    def as_now(track: int) -> Part:
        part, new = parts.grid.parts[track], written.get(track, {})
        cells = (new.get(bar, ()) if bar in opened.get(track, ()) else cell for bar, cell in enumerate(part.cells))
        return replace(part, cells=tuple(cells))

    programs = {slot: parts.grid.parts[track].program for slot, track in seats.items()}
    cells: dict[int, list[Cell | OpenCell]] = {
        slot: [opened[track].get(bar, cell) for bar, cell in enumerate(parts.grid.parts[track].cells)]
        for slot, track in seats.items()
    }
    nearby = sorted({near for bar in bars for near in range(max(bar - _NEARBY_BARS, 0), min(bar + 2, count))})
    others = [as_now(track) for track in range(len(parts.grid.parts)) if track not in seats.values()]
    for own, part in seat(others, nearby).items():
        # A tune or a bass line whose seat is taken must still be heard.
        spare = {g.MELODY: (2 * g.STRINGS, 2 * g.STRINGS + 1), g.DRUMS: ()}.get(part.role, (own ^ 1,))
        if (slot := next((slot for slot in (own, *spare) if slot not in cells), None)) is not None:
            programs[slot], cells[slot] = part.program, list(part.cells)
    return Sheet(parts.grid.genre, [], programs, cells)


def _finished(
    parts: Parts, filling: Filling, written: Written, leaders: Mapping[tuple[int, int], int], last: int
) -> Written:
    """The cells up to grid bar `last`, with their doublings and their sections' loudness."""
    song_bars = parts.frame.song_bars.tolist()
    finished = {
        track: {
            bar: louder(cell, filling.loudness.get(song_bars[bar], 0)) for bar, cell in cells.items() if bar <= last
        }
        for track, cells in written.items()
    }
    for (track, bar), main in leaders.items():
        if bar <= last:
            finished[track][bar] = parts.doubled(track, main, bar, finished[main][bar])
    return finished
