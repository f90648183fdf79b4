"""Add a chart's sections to the end of a song, as empty bars for SymPAC to fill."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle, islice

from bandstand.jobs.filling import Filling
from bandstand.jobs.lineup import lineup
from tokenizer.form import SectionForm
from tokenizer.limits import MAX_BARS, check_limit
from tokenizer.progression import Beats
from tokenizer.song import Bar, Section, Song
from tokenizer.theory import NO_CHORD

_LOUDNESS = {"low": -1, "high": 1, "chorus": 1}  # levels, by a section's energy or else its label


def appended(song: Song, forms: Sequence[SectionForm], like: Bar, tracks: Sequence[int], repeats: str) -> Filling:
    """`forms` have their lengths. The new bars take their meter, tempo, feel and home key from `like`."""
    check_limit(len(song.bars) + sum(form.bars or 0 for form in forms), MAX_BARS, "bars", "structure")
    bars, start = list(song.bars), len(song.bars)
    end = bars[-1].tick + bars[-1].ticks if bars else 0
    ticks = round(like.meter.quarters * song.ticks_per_quarter)
    chords: dict[int, Beats] = {}
    loudness: dict[int, int] = {}
    for form in forms:
        unset = NO_CHORD if form.label == "silence" and form.roles is None else None
        for beats in islice(cycle(form.chords or [(unset,) * like.meter.beats]), form.bars):
            chords[len(bars)], loudness[len(bars)] = beats, _LOUDNESS.get(form.energy or form.label, 0)
            tick, key = end + (len(bars) - start) * ticks, like.key.transposed(form.transpose)
            bars.append(replace(like, tick=tick, ticks=ticks, key=key, chords=(NO_CHORD,) * like.meter.beats))
    tempos = [tempo for tempo in song.tempos if tempo[0] < end]
    if not tempos or tempos[-1][1] != round(60e6 / like.bpm):
        tempos.append((end, round(60e6 / like.bpm)))
    sections = (*song.sections, *(Section(form.name, form.label, form.letter, form.bars or 0) for form in forms))
    densities = lineup(forms, [song.tracks[track].role for track in tracks], song.genre)
    cells: Mapping[int, Mapping[int, Sequence[int] | None]] = {
        track: dict(enumerate(levels, start)) for track, levels in zip(tracks, densities, strict=True)
    }
    longer = replace(song, bars=tuple(bars), sections=sections, tempos=tuple(tempos))
    tonic_bars = (0, len(bars) - 1) if forms[-1].label == "outro" else (0,)
    return Filling(longer, cells, chords, tonic_bars, repeats=repeats, loudness=loudness, grows=True)
