"""Cover: BandCondiNet plays a song again, as close to the original as is asked."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from random import Random
from typing import TYPE_CHECKING, Any

import numpy as np

from bandstand.jobs.harmony import typed_chords
from bandstand.jobs.parts import Parts, first_bars, louder
from bandstand.jobs.players import octave_into_range
from bandstand.jobs.restyle import SEMITONES_HIGHER, Amounts, Restyle, amounts_by_cell, restyled
from bandstand.jobs.running import Options, Step, Takes, check_range, run
from bandstand.listening import Source, analyze
from bandstand.song import Song, Tracks, select_tracks
from tokenizer import grid as g
from tokenizer import song as base
from tokenizer.bandcondinet.closeness import at_closeness, openings, repeats
from tokenizer.bandcondinet.grammar import CellBrief, TrackBrief, hear
from tokenizer.bandcondinet.sheet import CoverSheet
from tokenizer.bandcondinet.whole import locked_brief
from tokenizer.errors import BandstandError
from tokenizer.grid import Cell
from tokenizer.quantise import is_rare_drum
from tokenizer.typed import quoted

if TYPE_CHECKING:
    from modeling.covering import Coverer


@dataclass(frozen=True)
class Order:
    """A cover, parsed. `parts` has the new chords and instruments; bars and tracks are its own."""

    parts: Parts
    rewritten: tuple[int, ...]
    dropped: tuple[int, ...]
    closeness: float
    amounts: Mapping[tuple[int, int], Amounts]  # by track and song bar
    reharmonised: frozenset[int]  # song bars


def cover(
    source: Source,
    *,
    keep: Tracks = ("melody",),
    drop: Tracks = (),
    closeness: float = 0.5,
    chords: str | None = None,
    roles: Mapping[str | int, str] | None = None,
    instruments: Mapping[str | int, str | int] | None = None,
    restyle: Restyle | Iterable[Restyle] = (),
    **options: Any,
) -> Takes:
    """Rewrite every track that is not kept or dropped. `chords` is a progression, or a whole chart with headings.

    At closeness 0 the model is given only the chords and a rough density; at 1, nearly everything. `options` are
    those of `bandstand.Options`.
    """
    chosen = Options(**options)
    check_range(closeness, 0, 1, "closeness")
    original = analyze(source, roles=roles)
    if chords and "[" in chords:
        song = analyze(original, chart=chords)
    else:
        song = original.with_chords(typed_chords(original, chords, range(len(original.bars))))
    dropped = select_tracks(song, drop, "drop")
    kept = select_tracks(song, keep, "keep", allow_absent_roles=True)
    rewritten = [track for track in range(len(song.tracks)) if track not in (*kept, *dropped)]
    if not rewritten:
        raise BandstandError("Every track is kept or dropped, so there is nothing to rewrite: keep fewer.", "keep")
    chosen.check_work(len(rewritten) * len(song.bars))
    for track, instrument in (instruments or {}).items():
        song = song.with_instrument(track, instrument)
    restyles = [restyle] if isinstance(restyle, Restyle) else list(restyle)
    settings = {
        "job": "cover",
        "keep": [song.tracks[track].name for track in kept],
        "drop": [song.tracks[track].name for track in dropped] or None,
        "closeness": float(closeness),
        "chords": chords,
        "restyle": [{name: str(value) for name, value in asdict(each).items() if value} for each in restyles] or None,
    }
    order = Order(
        Parts.of(_with_notices(_in_range(song, original, rewritten), rewritten, bool(keep) and not kept)),
        tuple(track for track in rewritten if not song.tracks[track].is_effect),
        dropped,
        float(closeness),
        amounts_by_cell(song, restyles, rewritten),
        frozenset(
            n for n, (new, old) in enumerate(zip(song.bars, original.bars, strict=True)) if new.chords != old.chords
        ),
    )
    return run("bandcondinet", partial(_cover, order), settings, chosen)


def _with_notices(song: Song, rewritten: list[int], lacks_kept: bool) -> Song:
    effects = [quoted(song.tracks[track].name) for track in rewritten if song.tracks[track].is_effect]
    notices = [f"Sound effects and tuned drums are kept as they are: {', '.join(effects)}."] * bool(effects)
    if any(is_rare_drum(song.tracks[track]).any() for track in rewritten):
        notices.append("Drum sounds outside the General MIDI kit are kept as they are.")
    notices += ["No track was found to keep, so every track is rewritten."] * lacks_kept
    return replace(song, notices=(*song.notices, *notices))


def _in_range(song: Song, original: Song, rewritten: list[int]) -> Song:
    """A rewritten track that changes instrument takes its reference from the octave that suits the new one."""
    tracks = list(song.tracks)
    for index in rewritten:
        track = tracks[index]
        if track.program != original.tracks[index].program and not track.is_drum and len(track.notes):
            notes = track.notes.copy()
            notes["pitch"] = np.clip(
                notes["pitch"] + octave_into_range(track.program, float(np.median(notes["pitch"]))), 0, 127
            )
            tracks[index] = replace(track, notes=notes)
    return replace(song, tracks=tuple(tracks))


def cover_sheet(order: Order, seed: int) -> CoverSheet:
    grid, song_bars = order.parts.grid, order.parts.frame.song_bars.tolist()
    kept = [
        (part.role, part.cells)
        for track, part in enumerate(grid.parts)
        if track not in (*order.rewritten, *order.dropped) and not order.parts.song.tracks[track].is_effect
    ]
    heard = hear(grid.bars, kept)
    tracks, copies = [], []
    for track in order.rewritten:
        part = grid.parts[track]
        styles = [order.amounts.get((track, number), Amounts()) for number in song_bars]
        cells = (
            _cell(order, track, bar, opening, styles[bar], seed)
            for bar, opening in enumerate(openings(part, grid.bars))
        )
        tracks.append(TrackBrief(part.role, part.program, tuple(cells), heard))
        written = replace(part, cells=tuple(cell.reference for cell in tracks[-1].cells))
        copies.append(repeats(written, grid.bars, styles, order.closeness))
    return CoverSheet(grid.bars, tuple(tracks), tuple(copies))


def _cell(order: Order, track: int, bar: int, opening: int, amounts: Amounts, seed: int) -> CellBrief:
    parts = order.parts
    part, plan = parts.grid.parts[track], parts.grid.bars[bar]
    full = locked_brief(() if parts.leader(track, bar) in order.rewritten else part.cells[bar], part.role, plan)
    # Keyed on the section's letter, so that every statement of a section is told the same.
    cell = at_closeness(full, part.role, plan, order.closeness, Random(f"{seed} {track} {plan.place.letter}"))
    if parts.frame.song_bars[bar] in order.reharmonised and part.role != g.DRUMS:
        cell = cell.withholding(pitch=True)
    rule = parts.rule(track, bar, round(SEMITONES_HIGHER * amounts.higher))
    return restyled(replace(cell, content=rule, opening=opening), full.features, amounts)


def _cover(order: Order, coverer: Coverer) -> Iterator[Step]:
    sheet, song_bars = cover_sheet(order, coverer.seed), order.parts.frame.song_bars.tolist()
    for bar in coverer.write(sheet):
        if order.parts.frame.ends_song_bar(bar):
            yield Step(song_bars[bar] + 1, song_bars[-1] + 1, partial(_result, order, sheet, bar))


def _result(order: Order, sheet: CoverSheet, last: int) -> base.Song:
    parts, song_bars = order.parts, order.parts.frame.song_bars.tolist()

    def cell(track: int, bar: int) -> Cell:
        if (main := parts.leader(track, bar)) in order.rewritten:
            return parts.doubled(track, main, bar, cell(main, bar))
        notes = sheet.written[bar].get(order.rewritten.index(track), ())
        # The paper's features have no velocity for drums, so theirs is changed directly.
        amount = order.amounts.get((track, song_bars[bar]), Amounts()).louder
        return louder(notes, round(1.5 * amount)) if parts.grid.parts[track].role == g.DRUMS else notes

    song = parts.placed({track: {bar: cell(track, bar) for bar in range(last + 1)} for track in order.rewritten})
    return first_bars(_without(song, order.dropped), song_bars[last] + 1)


def _without(song: base.Song, dropped: tuple[int, ...]) -> base.Song:
    staying = {old: new for new, old in enumerate(n for n in range(len(song.tracks)) if n not in dropped)}
    tracks = [song.tracks[old] for old in staying]
    return replace(
        song, tracks=tuple(t if t.doubles is None else replace(t, doubles=staying.get(t.doubles)) for t in tracks)
    )
