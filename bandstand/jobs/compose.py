"""Compose: a form, any part of which may be left open, becomes a song."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from bandstand.jobs.filling import fill
from bandstand.jobs.genres import OPEN_GENRES, dispensable, genre_notices, left_out, played_as
from bandstand.jobs.players import PROGRAMS, check_in_band, parse_instruments, slots_of
from bandstand.jobs.running import Options, Step, Takes, check_range, run
from bandstand.jobs.sections import appended
from bandstand.song import FASTEST_BPM, SLOWEST_BPM
from tokenizer import grid
from tokenizer.chart import parse_chart, parse_chords
from tokenizer.errors import BandstandError
from tokenizer.form import SectionForm
from tokenizer.names import choose, parse_feel, parse_genre, parse_key, parse_meter, parse_roles
from tokenizer.placing import TICKS_PER_QUARTER, empty_track
from tokenizer.progression import Beats
from tokenizer.song import Bar, Song
from tokenizer.spelling import key_of_chords
from tokenizer.sympac.form import FormBrief
from tokenizer.sympac.sheet import REPEATS
from tokenizer.theory import FEELS, GENRES, ROLES, SECTIONS, Key, Meter

if TYPE_CHECKING:
    from modeling.composing import Composer

_OPEN_TEMPOS = range(1, len(grid.TEMPOS) - 1)
_USUAL_SECTION_BARS, _USUAL_SONG_BARS = 8, 56  # for judging the work before the model has chosen


@dataclass(frozen=True)
class Request:
    """The form, parsed. None leaves a choice to the model."""

    forms: tuple[SectionForm, ...]
    loop: tuple[Beats, ...]
    genre: str | None
    bpm: float | None
    key: Key | None
    meter: Meter
    feel: str | None
    roles: tuple[str, ...]
    open_roles: frozenset[str]  # which the user did not ask for by name
    programs: Mapping[str, int]
    repeats: str

    def optional_roles(self, genre: str) -> frozenset[str]:
        return self.open_roles & dispensable(genre)


def compose(
    structure: str | None = None,
    chords: str | None = None,
    *,
    genre: str | None = None,
    bpm: float | None = None,
    key: str | None = None,
    meter: str | None = None,
    feel: str | None = None,
    tracks: str | Iterable[str] | None = None,
    instruments: Mapping[str, str | int] | None = None,
    repeats: str = "varied",
    **options: Any,
) -> Takes:
    """Write a song. `structure` is a chart or a list of sections; `chords` fills the sections that have none.

    `options` are those of `bandstand.Options`.
    """
    chosen = Options(**options)
    request = parse_request(structure, chords, genre, bpm, key, meter, feel, tracks, instruments, repeats)
    bars = sum(form.bars or _USUAL_SECTION_BARS for form in request.forms) or max(
        _USUAL_SONG_BARS, 5 * len(request.loop)
    )
    chosen.check_work(bars * len(request.roles))
    settings = {
        "job": "compose",
        "structure": structure,
        "chords": chords,
        "genre": genre,
        "bpm": request.bpm,
        "key": key,
        "meter": meter,
        "feel": feel,
        "repeats": request.repeats,
        "tracks": None if tracks is None else list(request.roles),
        "instruments": dict(request.programs) or None,
    }
    return run("sympac", partial(_compose, request), settings, chosen)


def parse_request(
    structure: str | None = None,
    chords: str | None = None,
    genre: str | None = None,
    bpm: float | None = None,
    key: str | None = None,
    meter: str | None = None,
    feel: str | None = None,
    tracks: str | Iterable[str] | None = None,
    instruments: Mapping[str, str | int] | None = None,
    repeats: str = "varied",
) -> Request:
    home, time = parse_key(key) if key else None, parse_meter(meter) if meter else Meter()
    forms, loop = parse_chart(structure, chords, home, time), parse_chords(chords or "", home, time)
    typed = [c.transposed(-f.transpose) for f in forms for bar in f.chords or () for c in bar if c]
    typed = typed or [chord for bar in loop for chord in bar if chord]
    if typed and not home:
        home = key_of_chords(typed)
        forms = parse_chart(structure, chords, home, time)
    if bpm is not None:
        check_range(bpm, SLOWEST_BPM, FASTEST_BPM, "bpm")
    style, programs = parse_genre(genre) if genre else None, parse_instruments(instruments)
    named = [role for form in forms for role in form.roles or ()]
    roles, unnamed = _band(tracks, [*named, *programs], forms, style)
    check_in_band(named, roles, "structure")
    check_in_band(list(programs), roles, "instruments")
    swing = parse_feel(feel) if feel else None
    if time.denominator == 8:
        if swing not in (None, "straight"):
            raise BandstandError(
                f"{time} is already counted in eighths and cannot be swung: leave the feel open.", "feel"
            )
        swing = "straight"
    kept = choose(repeats, REPEATS, "repeats")
    return Request(forms, loop, style, bpm and float(bpm), home, time, swing, roles, unnamed, programs, kept)


def _band(
    tracks: str | Iterable[str] | None, named: list[str], forms: tuple[SectionForm, ...], genre: str | None
) -> tuple[tuple[str, ...], frozenset[str]]:
    """The roles that may play, and those of them that nobody asked for."""
    if tracks is not None:
        if not (roles := parse_roles(tracks)):
            raise BandstandError(f"Choose at least one track: {', '.join(ROLES)}.", "tracks")
        return roles, frozenset()
    if forms and all(form.roles is not None for form in forms):
        return tuple(role for role in ROLES if role in named), frozenset()
    roles = tuple(role for role in ROLES if role in named or role not in left_out(genre))
    return roles, frozenset(roles) - set(named)


def form_brief(request: Request) -> FormBrief:
    slots = dict(sorted(zip(slots_of(request.roles), request.roles, strict=True)))
    settings = (
        [grid.METERS.index(request.meter)],
        [grid.tempo_level(request.bpm)] if request.bpm else _OPEN_TEMPOS,
        [grid.key_code(request.key)] if request.key else range(24),
        [FEELS.index(feel) for feel in FEELS if request.feel in (feel, None)],
    )
    return FormBrief(
        {
            GENRES.index(played_as(genre)): frozenset(
                slot for slot, role in slots.items() if role in request.optional_roles(genre)
            )
            for genre in ([request.genre] if request.genre else OPEN_GENRES)
        },
        settings,
        {
            slot: [request.programs[role]] if role in request.programs else PROGRAMS[role]
            for slot, role in slots.items()
        },
        [(SECTIONS.index(form.label), form.letter, form.bars) for form in request.forms] or None,
    )


def _compose(request: Request, composer: Composer) -> Iterator[Step]:
    outline = composer.outline(form_brief(request))
    _, tempo, key, feel = outline.bar.settings
    like = Bar(0, 0, request.meter, request.bpm or float(grid.TEMPOS[tempo]), (), grid.key_of(key), FEELS[feel])
    forms = request.forms or tuple(
        SectionForm(SECTIONS[place.label].title(), SECTIONS[place.label], place.letter, chords=request.loop or None)
        for place in outline.sections
    )
    forms = tuple(with_length(form, place.length) for form, place in zip(forms, outline.sections, strict=True))
    seated = [
        (slot, role) for slot, role in zip(slots_of(request.roles), request.roles, strict=True) if slot in outline.slots
    ]
    tracks = tuple(
        replace(empty_track(role, outline.programs[slot]), name=role + " 2" * (slot % 2)) for slot, role in seated
    )
    song = Song(TICKS_PER_QUARTER, tracks, (), (), (), genre=GENRES[outline.genre], has_plan=True)
    song = replace(song, notices=genre_notices(request.genre))
    yield from fill(appended(song, forms, like, range(len(tracks)), request.repeats), composer)


def with_length(form: SectionForm, suggested: int) -> SectionForm:
    """An open length is the model's, made up to whole turns of a progression that is longer than a phrase."""
    turn = len(form.chords) if form.chords and (len(form.chords) > 4 or form.label in ("verse", "chorus")) else 1
    return replace(form, bars=form.bars or max(round(suggested / turn), 1) * turn)
