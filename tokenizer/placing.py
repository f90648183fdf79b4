"""Put written cells back into a song, leaving everything outside them exactly as it was."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from tokenizer import grid as g
from tokenizer.expression import shading
from tokenizer.frame import Frame, beat_steps
from tokenizer.grid import Cell, Grid, PlanBar
from tokenizer.quantise import Voicing, is_rare_drum, onsets
from tokenizer.song import NOTE, Bar, Section, Song, Track
from tokenizer.theory import FEELS, GENRES, ROLES, SECTIONS, STEPS_PER_QUARTER, Chord

TICKS_PER_QUARTER = 480
_SUSTAIN_PEDAL = 64


def place(track: Track, frame: Frame, voicing: Voicing, cells: Mapping[int, Cell], is_shaded: bool = False) -> Track:
    """The track with each of `cells`, by grid bar, instead of what it played there. See `shading` for `is_shaded`."""
    if not cells:
        return track
    is_chosen = np.zeros(len(frame.bars) + 1, bool)
    is_chosen[list(cells)] = True
    # A note played just ahead of a bar line lies in one bar and belongs to the next. It goes only if both do.
    lies_in = np.searchsorted(frame.ticks, track.notes["tick"], side="right") - 1
    kept = track.notes[~(is_chosen[lies_in] & is_chosen[onsets(track, frame)[0]]) | is_rare_drum(track)]
    written = _clear_of(kept, _notes(frame, voicing, cells, track.is_drum, is_shaded), frame.ticks_per_step)
    if track.role in ("melody", "bass"):  # one voice: a new note ends where the next begins
        starts = np.append(np.sort(np.concatenate([kept["tick"], written["tick"]])), frame.ticks[-1])
        following = starts[np.searchsorted(starts, written["tick"], side="right")]
        written["ticks"] = np.minimum(written["ticks"], following - written["tick"])
    notes = np.concatenate([kept, written])
    is_pedal = track.controls["number"] == _SUSTAIN_PEDAL
    controls = np.concatenate([track.controls[~is_pedal], _at_rest(track.controls[is_pedal], frame, is_chosen)])
    return replace(
        track,
        notes=notes[np.argsort(notes["tick"], kind="stable")],
        controls=controls[np.argsort(controls["tick"], kind="stable")] if is_pedal.any() else track.controls,
        bends=_at_rest(track.bends, frame, is_chosen),
    )


def _notes(frame: Frame, voicing: Voicing, cells: Mapping[int, Cell], is_drum: bool, is_shaded: bool) -> np.ndarray:
    rows = [(bar, *note) for bar, cell in cells.items() for note in cell]
    bar, step, pitch, steps, level = np.array(rows, np.int64).reshape(-1, 5).T
    velocity = voicing.velocity + level * g.VELOCITY_PER_LEVEL
    if is_shaded:
        is_compound = np.array([meter.is_compound for meter in g.METERS])[[plan.settings.meter for plan in frame.bars]]
        velocity += shading(step, pitch, STEPS_PER_QUARTER * (2 + is_compound[bar]) // 2, is_drum)
    pitch = pitch if is_drum else pitch - frame.shifts[bar] - voicing.octave
    notes = np.empty(len(rows), NOTE)
    notes["tick"] = frame.ticks[bar] + np.rint(step * frame.ticks_per_step)
    notes["ticks"] = np.minimum(np.maximum(np.rint(steps * frame.ticks_per_step), 1), frame.ticks[-1] - notes["tick"])
    notes["pitch"] = pitch
    notes["velocity"] = np.clip(velocity, 16, 127)
    return notes[(notes["tick"] < frame.ticks[bar + 1]) & (pitch >= 0) & (pitch < 128)]


def _clear_of(kept: np.ndarray, written: np.ndarray, ticks_per_step: float) -> np.ndarray:
    """MIDI cannot sound one pitch twice at once: a new note ends at the next, and gives way to one that is held."""
    notes = np.concatenate([kept, written])
    order = np.lexsort((notes["tick"], notes["pitch"]))
    notes, is_new = notes[order], order >= len(kept)
    # Pitches are laid end to end in time, so that one running maximum serves them all.
    starts = notes["tick"] + (notes["pitch"].astype(np.int64) << 40)
    held_until = np.maximum.accumulate(np.where(is_new, 0, starts + notes["ticks"]))
    room = np.diff(starts, append=np.iinfo(np.int64).max)
    notes["ticks"] = np.minimum(notes["ticks"], room)
    notes = notes[is_new & (starts >= held_until) & (room >= max(ticks_per_step / 2, 1))]
    return notes[np.lexsort((notes["pitch"], notes["tick"]))]


def _at_rest(events: np.ndarray, frame: Frame, is_chosen: np.ndarray) -> np.ndarray:
    """Bends or pedalling, which belonged to the old notes: at rest in the chosen bars, and as before after them."""
    if not len(events):
        return events
    lies_in = np.minimum(np.searchsorted(frame.ticks, events["tick"], side="right") - 1, len(frame.bars))
    pieces = [events[~is_chosen[lies_in]]]
    for start, stop in np.flatnonzero(np.diff(is_chosen, prepend=False)).reshape(-1, 2):
        before, last = np.searchsorted(events["tick"], frame.ticks[[start, stop]]) - 1
        # Both corrections lie inside the chosen bars.
        for index, tick, keeps_value in ((before, frame.ticks[start], False), (last, frame.ticks[stop] - 1, True)):
            if index >= 0 and events["value"][index] and not (keeps_value and stop == len(frame.bars)):
                event = events[index : index + 1].copy()
                event["tick"], event["value"] = tick, event["value"] * keeps_value
                pieces.append(event)
    events = np.concatenate(pieces)
    return events[np.argsort(events["tick"], kind="stable")]


def beat_chords(bar: Bar, rows: Sequence[PlanBar], shift: int) -> tuple[Chord, ...]:
    """A song bar's chord on each beat, from those of its grid bars."""
    starts = np.cumsum([0, *(row.steps for row in rows)]).tolist()
    row = tuple((start + step, code) for start, piece in zip(starts, rows, strict=False) for step, code in piece.chords)
    return tuple(g.chord_of(g.chord_at(row, step)).transposed(-shift) for step in beat_steps(bar.meter))


def song_of(grid: Grid, reference: Song | None = None, voicings: Sequence[Voicing] = ()) -> Song:
    """A grid as a song: under `reference`'s plan and instruments, or else under those that the grid itself holds."""
    song = reference or _empty_song(grid)
    frame = Frame.of(song)
    tracks = [
        place(track, frame, voicing, dict(enumerate(part.cells)))
        for track, part, voicing in zip(song.tracks, grid.parts, voicings or [Voicing()] * len(grid.parts), strict=True)
    ]
    return replace(song, tracks=tuple(tracks))


def empty_track(role: str, program: int) -> Track:
    return Track(role, program, role == "drums", np.empty(0, NOTE), role)


def _empty_song(grid: Grid) -> Song:
    bars: list[Bar] = []
    tempos, tick = [], 0
    for row in grid.bars:
        meter, bpm, key = g.METERS[row.settings.meter], g.TEMPOS[row.settings.tempo], g.key_of(row.settings.key)
        bar = Bar(
            tick, row.steps * TICKS_PER_QUARTER // STEPS_PER_QUARTER, meter, bpm, (), key, FEELS[row.settings.feel]
        )
        if not bars or bars[-1].bpm != bpm:
            tempos.append((tick, round(60e6 / bpm)))
        bars.append(replace(bar, chords=beat_chords(bar, [row], key.shift)))
        tick += bar.ticks
    runs = groupby(enumerate(grid.bars), lambda pair: (pair[0] - pair[1].place.into, *pair[1].place[:2]))
    sections = [
        Section(SECTIONS[label].title(), SECTIONS[label], letter, len(list(run))) for (_, label, letter), run in runs
    ]
    tracks = tuple(empty_track(ROLES[part.role], part.program) for part in grid.parts)
    return Song(
        TICKS_PER_QUARTER, tracks, tuple(bars), tuple(sections), tuple(tempos), genre=GENRES[grid.genre], has_plan=True
    )
