"""Grids as packed arrays on disk. Each distinct cell of a song is stored once. Needs only numpy."""

from __future__ import annotations

import zipfile
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from tokenizer import grid as g
from tokenizer.errors import BandstandError
from tokenizer.grid import Cell, Grid, Part, Place, PlanBar, Settings

Packed = dict[str, np.ndarray]
_TABLES = ("notes", "cell_sizes", "cells", "parts", "bars", "chords")
_DURATIONS = np.array(g.DURATIONS)


def pack(grid: Grid) -> Packed:
    numbers: dict[Cell, int] = {(): 0}
    cells = [numbers.setdefault(cell, len(numbers)) for part in grid.parts for cell in part.cells]
    notes = np.array([note for cell in numbers for note in cell]).reshape(-1, 4)
    notes[:, 2] = np.searchsorted(_DURATIONS, notes[:, 2])
    return {
        "notes": notes.astype(np.int8),
        "cell_sizes": np.array([len(cell) for cell in numbers], np.uint16),
        # Told as a distance from the track's last cell, so that repeats compress.
        "cells": np.diff(cells, prepend=0).astype(np.int32),
        "parts": np.array([(part.role, part.program) for part in grid.parts], np.uint8),
        "bars": np.array([(*bar.settings, *bar.place, len(bar.chords)) for bar in grid.bars], np.int16),
        "chords": np.array([change for bar in grid.bars for change in bar.chords], np.int16),
        "genre": np.array(grid.genre),
    }


def unpack(song: Packed) -> Grid:
    step, pitch, duration, level = song["notes"].T
    notes = list(zip(step.tolist(), pitch.tolist(), _DURATIONS[duration].tolist(), level.tolist(), strict=True))
    distinct = [tuple(notes[a:b]) for a, b in pairwise([0, *np.cumsum(song["cell_sizes"]).tolist()])]
    cells = np.cumsum(song["cells"]).reshape(len(song["parts"]), -1).tolist()
    parts = [
        Part(role, program, tuple(map(distinct.__getitem__, row)))
        for (role, program), row in zip(song["parts"].tolist(), cells, strict=True)
    ]
    changes = list(map(tuple, song["chords"].tolist()))
    edges = pairwise([0, *np.cumsum(song["bars"][:, -1]).tolist()])
    bars = [
        PlanBar(Settings(*row[:4]), Place(*row[4:9]), tuple(changes[a:b]))
        for row, (a, b) in zip(song["bars"].tolist(), edges, strict=True)
    ]
    return Grid(int(song["genre"]), tuple(bars), tuple(parts))


def save(path: Path, songs: Sequence[Packed], weights: Sequence[float]) -> None:
    arrays = {name: np.concatenate([song[name] for song in songs]) for name in _TABLES}
    arrays["sizes"] = np.array([[len(song[name]) for name in _TABLES] for song in songs])
    arrays["genres"] = np.array([song["genre"] for song in songs])
    arrays["weights"] = np.array(weights)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_LZMA) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array)


def shard_path(first: Path, number: int) -> Path:
    """A split is train.npz, train-1.npz, train-2.npz and so on."""
    return first.with_stem(f"{first.stem}-{number}") if number else first


def shard_paths(first: Path) -> list[Path]:
    """Those that exist, in order."""
    later = (path for path in first.parent.glob(f"{first.stem}-*.npz") if path.stem.rpartition("-")[2].isdecimal())
    return [first] * first.is_file() + sorted(later, key=lambda path: (len(path.name), path.name))


class PackedSongs(Sequence[Grid]):
    """One split, from its first shard's path. `weights` says how often each song should be drawn."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise BandstandError(f"There is no prepared data at {path}: run `bandstand prepare` first.", "data")
        pieces: dict[str, list[np.ndarray]] = {}
        for shard in shard_paths(path):
            with np.load(shard) as stored:
                for name, array in stored.items():
                    pieces.setdefault(name, []).append(array)
        arrays = {name: np.concatenate(pieces.pop(name)) for name in list(pieces)}
        self._tables = {name: arrays[name] for name in _TABLES}
        self._edges = np.cumsum(np.pad(arrays["sizes"], ((1, 0), (0, 0))), axis=0)
        self.genres, self.weights = arrays["genres"], arrays["weights"]

    def __len__(self) -> int:
        return len(self.genres)

    def __getitem__(self, song: int) -> Grid:  # type: ignore[override]
        spans = zip(self._tables.items(), self._edges[song], self._edges[song + 1], strict=True)
        return unpack({name: table[a:b] for (name, table), a, b in spans} | {"genre": self.genres[song]})

    def roles(self) -> np.ndarray:
        """Whether each song has each role: (songs, roles)."""
        has = np.zeros((len(self), g.DRUMS + 1), bool)
        songs = np.repeat(np.arange(len(self)), np.diff(self._edges[:, _TABLES.index("parts")]))
        has[songs, self._tables["parts"][:, 0]] = True
        return has
