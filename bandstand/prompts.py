"""For researchers: a chart or a song as what a model's own `generate()` takes."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from bandstand.jobs.compose import form_brief, parse_request, with_length
from bandstand.jobs.cover import Order, cover_sheet
from bandstand.jobs.harmony import open_chords
from bandstand.jobs.parts import Parts
from bandstand.jobs.players import slots_of
from bandstand.jobs.running import check_range
from bandstand.jobs.sections import appended
from bandstand.listening import Source, analyze
from modeling import SymPAC
from modeling.processors import SymPACLogitsProcessor
from tokenizer import tokens as t
from tokenizer.bandcondinet.grammar import MAX_WINDOW_BARS, CoverBrief
from tokenizer.errors import BandstandError
from tokenizer.placing import TICKS_PER_QUARTER, empty_track
from tokenizer.song import Bar, Song
from tokenizer.sympac.grammar import BarBrief, Brief
from tokenizer.theory import Key

_USUAL_BPM, _USUAL_BARS = 110.0, 8


def compose_prompt(
    model: SymPAC, structure: str = "verse 8", chords: str | None = None, **form: Any
) -> SymPACLogitsProcessor:
    """The processor for one short song in the paper's layout; its `prompt()` gives `generate()` its inputs.

    `form` is as for `compose`. Open chords and densities are left to the model; other gaps take plain defaults.
    """
    request = parse_request(structure, chords, **form)
    roles = tuple(role for role in request.roles if role not in request.optional_roles(request.genre or "unknown"))
    programs = form_brief(request).programs
    band = tuple((slot, programs[slot][0]) for slot in slots_of(roles))
    tracks = tuple(empty_track(role, program) for role, (_, program) in zip(roles, band, strict=True))
    empty = Song(TICKS_PER_QUARTER, tracks, (), (), (), genre=request.genre or "unknown")
    like = Bar(0, 0, request.meter, request.bpm or _USUAL_BPM, (), request.key or Key(), request.feel or "straight")
    forms = [with_length(section, _USUAL_BARS) for section in request.forms]
    if not 0 < sum(section.bars or 0 for section in forms) <= MAX_WINDOW_BARS:
        raise BandstandError(f"One window holds 1 to {MAX_WINDOW_BARS} bars; compose() writes any length.", "structure")
    filling = appended(empty, forms, like, range(len(tracks)), "free")
    parts = Parts.of(filling.song.with_chords(filling.chords))
    opened = open_chords(parts.song, parts.frame, filling.chords, filling.tonic_bars)
    bars = tuple(
        BarBrief(
            plan.settings,
            plan.place,
            opened.get(bar, plan.chords),
            tuple(filling.cells[track][bar] or () for track in range(len(tracks))),
            tuple(parts.rule(track, bar) for track in range(len(tracks))),
        )
        for bar, plan in enumerate(parts.grid.bars)
    )
    return SymPACLogitsProcessor(model.vocabulary, Brief(t.SONG_TASK, parts.grid.genre, band, bars))


def cover_prompt(source: Source, closeness: float = 1.0, seed: int = 0) -> CoverBrief:
    """The brief for `BandCondiNet.generate()` to rewrite every track of a short song."""
    check_range(closeness, 0, 1, "closeness")
    song = analyze(source)
    parts = Parts.of(replace(song, tracks=tuple(replace(track, doubles=None) for track in song.tracks)))
    if len(parts.grid.bars) > MAX_WINDOW_BARS:
        raise BandstandError(f"One window holds at most {MAX_WINDOW_BARS} bars; cover() takes any length.", "source")
    tracks = tuple(range(len(song.tracks)))
    sheet = cover_sheet(Order(parts, tracks, (), closeness, {}, frozenset()), seed)
    return sheet.brief(range(len(sheet.bars)), tracks)
