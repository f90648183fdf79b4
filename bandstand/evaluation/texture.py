"""Eight figures that catch bad music: clashes, repetition, melodic shape and density."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import numpy as np

from bandstand.evaluation.figures import Row, Target, average, means
from bandstand.evaluation.notes import BAR_STEPS, SIXTEENTH, Notes, clashes
from bandstand.evaluation.trial import Trial
from tokenizer.song import Song

TARGETS = {
    "clash": Target(most=0.07),
    "repeat": Target(0.48, 0.72),
    "drum repeat": Target(0.80, 0.97),
    "steps": Target(0.58, 0.82),
    "leaps": Target(most=0.07),
    "breaths": Target(2, 5),
    "motifs": Target(0.20, 0.55),
    "notes a bar": Target(27, 51),
}
_REMEMBERED_CELLS = 16
_MOTIF_NOTES = 4


def evaluate(trial: Trial) -> list[Row]:
    return texture_rows(trial.short_songs(), trial.short_excerpts())


def texture_rows(songs: Iterable[Song], real: Iterable[Song] = ()) -> list[Row]:
    measured, known = means(map(texture, songs)), means(map(texture, real))
    return [Row(name, measured.get(name), {"real": known.get(name)}, target=goal) for name, goal in TARGETS.items()]


def texture(song: Song) -> dict[str, float]:
    """The figures of TARGETS for one song. One that it cannot have, such as drum repeat without drums, is NaN."""
    notes = Notes.of(song)
    clashing, sounding = clashes(notes)
    intervals, gaps = np.diff(notes.melody["pitch"]), np.diff(notes.melody["time"])
    return {
        "clash": clashing / sounding if sounding else math.nan,
        "repeat": average(list(_overlaps(notes.pitched))),
        "drum repeat": average(list(_overlaps(notes.played_by("drums")))),
        "steps": average(np.abs(intervals) <= 2),
        "leaps": average(np.abs(intervals) > 7),
        "breaths": 8 * int((gaps >= BAR_STEPS // 2).sum()) / notes.bars if len(gaps) else math.nan,
        "motifs": _motifs(intervals, gaps),
        "notes a bar": len(notes) / notes.bars,
    }


def _overlaps(notes: Notes) -> Iterator[float]:
    """For each cell with notes after its track's first, its best Jaccard overlap with a recent one."""
    for index in np.unique(notes["track"]):
        track = notes.where(notes["track"] == index)
        bars = zip(track.by_bar("step"), track.by_bar("pitch"), strict=True)
        cells = [set((128 * steps + pitches).tolist()) for steps, pitches in bars if len(steps)]
        for number, cell in enumerate(cells[1:], 1):
            yield max(len(cell & old) / len(cell | old) for old in cells[max(number - _REMEMBERED_CELLS, 0) : number])


def _motifs(intervals: np.ndarray, gaps: np.ndarray) -> float:
    moves = list(zip(intervals.tolist(), np.rint(gaps / SIXTEENTH).tolist(), strict=True))
    figures = [tuple(moves[start : start + _MOTIF_NOTES - 1]) for start in range(len(moves) - _MOTIF_NOTES + 2)]
    return 1 - len(set(figures)) / len(figures) if figures else math.nan
