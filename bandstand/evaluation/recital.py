"""Recital: the longest run of a composed melody that some training song has too."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np

from bandstand.evaluation.figures import Row, bootstrap
from bandstand.evaluation.notes import SIXTEENTH
from bandstand.evaluation.trial import Trial
from bandstand.jobs.parts import Parts
from bandstand.training.packed import PackedSongs
from tokenizer.errors import BandstandError
from tokenizer.grid import MELODY, Grid
from tokenizer.song import Song

_LONGEST_GAP = 64  # in 16ths
_HASH_BASE = np.uint64(0x9E3779B97F4A7C15)


def evaluate(trial: Trial) -> list[Row]:
    if trial.prepared is None:
        raise BandstandError("The recital check needs the training songs: give --prepared DIR.", "prepared")
    training = PackedSongs(trial.prepared / "train.npz")
    return recital_rows(trial.short_songs(), (training[n] for n in range(len(training))), trial.short_excerpts())


def recital_rows(songs: Sequence[Song], training: Iterable[Grid], real: Sequence[Song] = ()) -> list[Row]:
    known = [tune for grid in training for tune in tunes(grid)]
    heard = ([tune for song in listed for tune in tunes(Parts.of(song).grid)] for listed in (songs, real))
    composed, held_out = (longest_matches(listed, known) for listed in heard)
    return [
        Row(f"longest match in notes: {name}", bootstrap(composed, of), {"real": bootstrap(held_out, of)})
        for name, of in (("median", np.median), ("mean", np.mean), ("longest of all", np.max))
    ]


def tunes(grid: Grid) -> list[np.ndarray]:
    """Each melody as its moves from note to note: a positive code for the interval and for the gap in 16ths."""
    starts, found = list(accumulate((bar.steps for bar in grid.bars), initial=0)), []
    for part in grid.parts:
        cells = zip(starts, part.cells if part.role == MELODY else (), strict=False)
        if len(notes := [(start + note[0], note[1]) for start, cell in cells for note in cell]) > 1:
            gaps, intervals = np.diff(notes, axis=0).T
            found.append(np.minimum(np.rint(gaps / SIXTEENTH), _LONGEST_GAP).astype(np.int64) * 256 + intervals + 128)
    return found


def longest_matches(queries: Sequence[np.ndarray], known: Sequence[np.ndarray]) -> np.ndarray:
    """For each query, the notes in its longest run of moves that a known tune has.

    Runs grow a move at a time, and a start is dropped once the other side has no run like it.
    """
    # Each side closes its tunes with a code that the other lacks, so no run passes an end.
    texts = [
        np.concatenate([[end], *(np.append(tune, end) for tune in side)]).astype(np.int64).view(np.uint64)
        for side, end in ((queries, -1), (known, -2))
    ]
    owners = np.repeat(np.arange(-1, len(queries)), [1, *(len(tune) + 1 for tune in queries)])
    places: list[np.ndarray] = [np.arange(len(text)) for text in texts]
    hashes: list[np.ndarray] = [np.zeros(len(text), np.uint64) for text in texts]
    notes, moves = np.ones(len(queries), np.int64), 0
    while len(places[0]):
        hashes = [(old + text[at + moves]) * _HASH_BASE for old, text, at in zip(hashes, texts, places, strict=True)]
        shared = np.intersect1d(hashes[0], hashes[1])
        alive = [np.isin(side, shared) for side in hashes]
        places, hashes = ([side[kept] for side, kept in zip(pair, alive, strict=True)] for pair in (places, hashes))
        moves += 1
        notes[owners[places[0]]] = moves + 1
    return notes
