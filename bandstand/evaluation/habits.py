"""Faults that a musician would reject and that the texture figures miss, beside how often real songs have them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from bandstand.evaluation.figures import Row, average, means
from bandstand.evaluation.notes import BAR_STEPS, Notes
from bandstand.evaluation.trial import Trial
from tokenizer.song import Song

_SNARES_AND_TOMS = (38, 40, 41, 43, 45, 47, 48, 50)
_CRASHES = (49, 52, 55, 57)
_FILL_HITS = 2
_DRONE_NOTES = 4
_BUSY_ONSETS = 4
_LATE_STEP = BAR_STEPS * 5 // 8
_BASS_RANGE = (23, 55)  # a five-string's lowest note, and the G below middle C


def evaluate(trial: Trial) -> list[Row]:
    return habit_rows(trial.short_songs(), trial.short_excerpts())


def habit_rows(songs: Iterable[Song], real: Iterable[Song] = ()) -> list[Row]:
    measured, known = means(map(habits, songs)), means(map(habits, real))
    return [Row(name, measured.get(name), {"real": known.get(name)}) for name in measured or known]


def habits(song: Song) -> dict[str, float]:
    """For a song in 4/4. A figure that it cannot have is NaN."""
    notes = Notes.of(song)
    drums, bass = notes.played_by("drums"), notes.played_by("bass")["pitch"]
    openings = [span.start for _, span in song.section_spans() if span.start > 1] if len(drums) else []
    fills, crashes = _fills(drums), drums.where(np.isin(drums["pitch"], _CRASHES) & (drums["step"] == 0))
    others = [bar for bar in range(1, notes.bars - 1) if bar + 1 not in openings] if len(drums) else []
    tune = _cells(notes.melody)
    runs = [len(list(run)) for _, run in groupby(notes.melody["pitch"].tolist())]
    tracks = [notes.where(notes["track"] == track) for track in np.unique(notes["track"])]
    return {
        "a fill before a new section": average([bar - 1 in fills for bar in openings]),
        "a fill in other bars": average([bar in fills for bar in others]),
        "a crash on a new section": average(np.isin(openings, crashes["bar"])),
        "melody on one pitch": average([into >= _DRONE_NOTES for run in runs for into in range(run)]),
        "melody stuck on one bar": average([cell == tune[n] == tune[n + 1] for n, cell in enumerate(tune[2:]) if cell]),
        "accompaniment on one note": average([*_on_one_note(notes, "piano"), *_on_one_note(notes, "guitar")]),
        "guitar in unison with the piano": average(np.isin(_strikes(notes, "guitar"), _strikes(notes, "piano"))),
        "a busy part stops in mid-bar": average([stops for track in tracks for stops in _stops(track)]),
        "bass out of range": average((bass < _BASS_RANGE[0]) | (bass > _BASS_RANGE[1])),
        "spread of velocity in a track": average([track["velocity"].std() for track in tracks]),
    }


def _cells(notes: Notes) -> list[set[tuple[int, int]]]:
    bars = zip(notes.by_bar("step"), notes.by_bar("pitch"), strict=True)
    return [set(zip(steps.tolist(), pitches.tolist(), strict=True)) for steps, pitches in bars]


def _fills(drums: Notes) -> set[int]:
    """The bars whose second half has snare or tom hits that the bar before did not."""
    cells = _cells(drums.where(np.isin(drums["pitch"], _SNARES_AND_TOMS) & (drums["step"] >= BAR_STEPS // 2)))
    return {bar for bar in range(1, len(cells)) if len(cells[bar] - cells[bar - 1]) >= _FILL_HITS}


def _on_one_note(notes: Notes, role: str) -> Iterator[bool]:
    for pitches in notes.played_by(role).by_bar("pitch"):
        if len(pitches) >= _BUSY_ONSETS:
            yield len(set(pitches % 12)) == 1


def _strikes(notes: Notes, role: str) -> np.ndarray:
    """Each note's time and pitch as one number, in the bars where piano and guitar both play."""
    shared = np.intersect1d(notes.played_by("piano")["bar"], notes.played_by("guitar")["bar"])
    part = notes.played_by(role).within(shared.tolist())
    return 128 * part["time"] + part["pitch"]


def _stops(track: Notes) -> Iterator[bool]:
    """For each busy bar of an accompanying track that plays on, whether its last three eighths are silent."""
    if len(track.melody):
        return
    starts, lengths = track.by_bar("step"), track.by_bar("steps")
    for steps, held, following in zip(starts, lengths, starts[1:], strict=False):
        if len(set(steps)) >= _BUSY_ONSETS and len(following):
            yield bool((steps + held).max() <= _LATE_STEP)
