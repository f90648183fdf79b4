"""Retake, arrange and extend: SymPAC writes into a song that exists."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bandstand.jobs.compose import Request, form_brief, with_length
from bandstand.jobs.filling import Filling, fill
from bandstand.jobs.genres import genre_notices, played_as
from bandstand.jobs.harmony import typed_chords
from bandstand.jobs.lineup import lineup
from bandstand.jobs.players import check_in_band, parse_instruments, slots_of
from bandstand.jobs.running import Options, Step, Takes, run
from bandstand.jobs.sections import appended
from bandstand.listening import Source, analyze
from bandstand.song import Song, Tracks, select_tracks
from tokenizer import song as base
from tokenizer.chart import main_meter, parse_chart
from tokenizer.errors import BandstandError
from tokenizer.form import SectionForm
from tokenizer.headings import tune_name
from tokenizer.limits import MAX_TRACKS, check_limit
from tokenizer.names import choose, parse_bars, parse_genre, parse_roles
from tokenizer.placing import empty_track
from tokenizer.sympac.sheet import REPEATS
from tokenizer.theory import Meter

if TYPE_CHECKING:
    from modeling.composing import Composer

_REGULAR_SHARE = 0.3  # a track that plays in fewer of a song's bars stays out of new sections
_USUAL_BARS = {"verse": 8, "chorus": 8, "bridge": 8, "inst": 8, "silence": 1}


def retake(
    source: Source,
    *,
    bars: str | int | Iterable[int] | None = None,
    tracks: Tracks | None = None,
    chords: str | None = None,
    **options: Any,
) -> Takes:
    """Write `bars` (counted from 1) of `tracks` again, over new `chords` if given. All else comes back untouched."""
    chosen, song = Options(**options), analyze(source)
    numbers = range(len(song.bars)) if bars is None else parse_bars(bars, len(song.bars))
    indices = range(len(song.tracks)) if tracks is None else select_tracks(song, tracks, "tracks")
    if not indices:
        raise BandstandError("Choose at least one track to retake.", "tracks")
    is_heard = {track: bool(_bars_played(song, song.tracks[track]).intersection(numbers)) for track in indices}
    if any(is_heard.values()):
        cells = {track: dict.fromkeys(numbers) for track in indices if is_heard[track]}
    else:  # to retake a rest is to ask for notes there
        cells = {
            track: dict.fromkeys(numbers, (1, 2, 3, 4))
            for track in indices
            if song.tracks[track].doubles is None or len(indices) == 1
        }
    filling = Filling(song, cells, typed_chords(song, chords, numbers))
    chosen.check_work(filling.cell_count)
    names = [song.tracks[track].name for track in indices]
    settings = {"job": "retake", "bars": _spelled(numbers), "tracks": names, "chords": chords}
    return run("sympac", partial(fill, filling), settings, chosen)


def arrange(
    source: Source,
    *,
    tracks: str | Iterable[str] = ("piano", "bass", "drums"),
    chords: str | None = None,
    genre: str | None = None,
    instruments: Mapping[str, str | int] | None = None,
    **options: Any,
) -> Takes:
    """Add `tracks` to a song. Without `chords` they follow the song's own; for a lone melody SymPAC chooses some."""
    chosen, song = Options(**options), analyze(source)
    if not song.on_grid:
        raise BandstandError(
            "This was played freely, without a click, so a band cannot find its beat: record it to a metronome.",
            "source",
        )
    roles, programs = parse_roles(tracks), parse_instruments(instruments)
    if not roles:
        raise BandstandError("Choose at least one track to add.", "tracks")
    check_in_band(list(programs), roles, "instruments")
    check_limit(len(song.tracks) + len(roles), MAX_TRACKS, "tracks", "tracks")
    chosen.check_work(len(roles) * len(song.bars))
    if genre:
        style = parse_genre(genre)
        song = replace(song, genre=played_as(style), notices=(*song.notices, *genre_notices(style)))
    asked = typed_chords(song, chords, range(len(song.bars)))
    has_harmony = any(track.role not in ("melody", "drums") for track in song.tracks if len(track.notes))
    has_chosen_chords = "job" in song.settings or "chart" in song.settings
    if not asked and not has_harmony and not has_chosen_chords:
        asked = {number: (None,) * bar.meter.beats for number, bar in enumerate(song.bars)}
    feel = song.bars[len(song.bars) // 2].feel
    request = Request((), (), song.genre, song.bpm, song.key, Meter(), feel, roles, frozenset(), programs, "varied")
    settings = {
        "job": "arrange",
        "tracks": list(roles),
        "chords": chords,
        "genre": genre,
        "instruments": programs or None,
    }
    return run(
        "sympac", partial(_arrange, Filling(song, {}, asked, fits_chords_to_melody=True), request), settings, chosen
    )


def _arrange(filling: Filling, request: Request, composer: Composer) -> Iterator[Step]:
    song, programs = filling.song, composer.outline(form_brief(request)).programs
    tracks = list(song.tracks)
    for slot, role in zip(slots_of(request.roles), request.roles, strict=True):
        names = (role if number == 1 else f"{role} {number}" for number in range(1, MAX_TRACKS + 2))
        name = next(name for name in names if all(name != track.name.lower() for track in tracks))
        tracks.append(replace(empty_track(role, programs[slot]), name=name))
    first = min(min(_bars_played(song, track), default=len(song.bars)) for track in song.tracks)
    forms = [
        SectionForm(s.name, "chorus" if s.label == "chorus" else "verse", s.letter, s.bars, roles=request.roles)
        for s in song.sections
    ]
    cells = {
        track: {bar: levels for bar, levels in enumerate(densities) if bar >= min(first, len(song.bars) - 1)}
        for track, densities in enumerate(lineup(forms, request.roles, song.genre), len(song.tracks))
    }
    yield from fill(replace(filling, song=replace(song, tracks=tuple(tracks)), cells=cells, repeats="varied"), composer)


def extend(
    source: Source, *, structure: str, chords: str | None = None, repeats: str = "varied", **options: Any
) -> Takes:
    """Add sections to the end of a song. One that has the name of an earlier section is that section again."""
    chosen, song = Options(**options), analyze(source)
    meter = main_meter(song)
    forms = parse_chart(structure, chords, song.key, meter)
    if not forms:
        raise BandstandError("Say which sections to add, such as: bridge 8, chorus 8.", "structure")
    roles = tuple(dict.fromkeys(track.role for track in song.tracks))
    check_in_band([role for form in forms for role in form.roles or ()], roles, "structure")
    forms = tuple(_as_known(song, form) for form in forms)
    feel = Counter(bar.feel for bar in song.bars).most_common(1)[0][0]
    like = replace(song.bars[-1], meter=meter, bpm=song.bpm, key=song.key, feel=feel)
    played = [_bars_played(song, track) for track in song.tracks]
    filling = appended(song, forms, like, _regulars(song, played), choose(repeats, REPEATS, "repeats"))
    filling = replace(filling, cells=_with_returning_lineups(song, filling, forms, played))
    chosen.check_work(filling.cell_count)
    settings = {"job": "extend", "structure": structure, "chords": chords, "repeats": filling.repeats}
    return run("sympac", partial(fill, filling), settings, chosen)


def _as_known(song: Song, form: SectionForm) -> SectionForm:
    """With the letter and length of the song's section of that name or, for a bare label, of that label."""
    name = tune_name(form.name)
    known = [s for s in song.sections if tune_name(s.name) == name] or [s for s in song.sections if s.label == name]
    if known:
        first = next(section for section in song.sections if section.letter == known[0].letter)
        return replace(form, letter=first.letter, bars=form.bars or first.bars)
    letter = max(section.letter for section in song.sections) + 1 + form.letter
    return with_length(replace(form, letter=letter), _USUAL_BARS.get(form.label, 4))


def _regulars(song: Song, played: Sequence[set[int]]) -> list[int]:
    """The busiest track of each role, and a second accompanying one if it plays often."""
    regulars: list[int] = []
    for track in sorted(
        range(len(played)), key=lambda track: (song.tracks[track].doubles is not None, -len(played[track]))
    ):
        role = song.tracks[track].role
        others = sum(song.tracks[other].role == role for other in regulars)
        is_regular = len(played[track]) >= _REGULAR_SHARE * len(song.bars) and song.tracks[track].doubles is None
        if not others or (others == 1 and is_regular and role in ("piano", "guitar", "strings")):
            regulars.append(track)
    return sorted(regulars)


def _with_returning_lineups(
    song: Song, filling: Filling, forms: Sequence[SectionForm], played: Sequence[set[int]]
) -> dict[int, dict[int, Sequence[int] | None]]:
    """Where the chart does not say who plays, a returning section has the tracks that played it before."""
    cells = {track: dict(filling.cells.get(track, {})) for track in range(len(song.tracks))}
    firsts = {section.letter: span for section, span in reversed(list(song.section_spans()))}
    for form, (_, span) in zip(forms, list(filling.song.section_spans())[len(song.sections) :], strict=True):
        for bar, first in zip(span, firsts.get(form.letter, ()) if form.roles is None else (), strict=False):
            for track, bars in enumerate(played):
                if first in bars and song.tracks[track].doubles is None:
                    any_level = song.tracks[track].role == "melody" or not form.energy
                    cells[track][bar] = (1, 2, 3, 4) if any_level else cells[track].get(bar, (1, 2, 3, 4))
                elif bar in cells[track]:
                    cells[track][bar] = (0,)
    return {track: bars for track, bars in cells.items() if bars}


def _bars_played(song: base.Song, track: base.Track) -> set[int]:
    """A note up to a 32nd ahead of a bar line counts for the bar after it."""
    ticks = track.notes["tick"] + song.ticks_per_quarter // 8
    return set(np.minimum(np.searchsorted(song.bar_ticks, ticks, side="right") - 1, len(song.bars) - 1).tolist())


def _spelled(bars: Sequence[int]) -> str:
    chosen = set(bars)
    edges = zip(
        (bar for bar in bars if bar - 1 not in chosen), (bar for bar in bars if bar + 1 not in chosen), strict=True
    )
    return ", ".join(str(first + 1) if first == last else f"{first + 1}-{last + 1}" for first, last in edges)
