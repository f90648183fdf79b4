"""A corpus's labels and compositions, in a temporary database so that they take no memory."""

from __future__ import annotations

import re
import sqlite3
import zlib
from pathlib import Path
from typing import NamedTuple

from bandstand.corpus import label_rows
from tokenizer.errors import BandstandError

_VALIDATION_SHARE = 10  # without a table of splits, one composition in so many is set aside
_TABLES = """
    CREATE TABLE labels (file BLOB PRIMARY KEY, split TEXT, composition TEXT, genre TEXT);
    CREATE TABLE songs (shard INTEGER, composition BLOB);
    CREATE INDEX by_shard ON songs (shard);
    CREATE TABLE compositions (name BLOB PRIMARY KEY, shuffled INTEGER, songs INTEGER, is_aside INTEGER);
"""


class Label(NamedTuple):
    split: str = ""
    composition: str = ""
    genre: str = ""


class Catalogue:
    def __init__(self, labels: Path | None) -> None:
        self._database = sqlite3.connect("")  # a nameless file
        self._database.executescript(_TABLES)
        rows = (
            (_stored(row["file"]), row.get("split", ""), row.get("group", ""), row.get("genre", ""))
            for row in (label_rows(labels) if labels else ())
        )
        self._database.executemany("REPLACE INTO labels VALUES (?, ?, ?, ?)", rows)
        self._has_labels = bool(self._count("labels"))

    def close(self) -> None:
        self._database.close()

    @property
    def expected(self) -> int | None:
        """How many files the labels ask for."""
        return self._count("labels WHERE split != 'test'") or None

    @property
    def songs(self) -> int:
        return self._count("songs")

    def label(self, file: str) -> Label | None:
        """None for a file that the table of labels leaves out."""
        query = "SELECT split, composition, genre FROM labels WHERE file = ?"
        row = self._database.execute(query, (_stored(file),)).fetchone()
        return Label(*row) if row else None if self._has_labels else Label()

    def add(self, shard: int, file: str, label: Label) -> None:
        """`Song.2.mid` is another arrangement of `Song.mid`."""
        name = _stored(label.composition or re.sub(r"(\.\d+)?\.\w+$", "", file))
        self._database.execute("INSERT INTO songs VALUES (?, ?)", (shard, name))
        self._database.execute(
            "INSERT INTO compositions VALUES (?, ?, 1, ?) ON CONFLICT (name) "
            "DO UPDATE SET songs = songs + 1, is_aside = is_aside OR excluded.is_aside",
            (name, zlib.crc32(name), label.split == "validation"),
        )

    def set_aside(self) -> None:
        """Choose the validation split, unless the labels have."""
        if not self._count("compositions WHERE is_aside"):
            chosen = "SELECT name FROM compositions ORDER BY shuffled LIMIT ?"
            count = max(self._count("compositions") // _VALIDATION_SHARE, 1)
            self._database.execute(f"UPDATE compositions SET is_aside = 1 WHERE name IN ({chosen})", (count,))
        if not self._count("compositions WHERE NOT is_aside"):
            raise BandstandError("Training needs at least two different songs: one to learn from and one to check on.")

    def shard(self, number: int) -> list[tuple[str, float]]:
        """Each song's split and weight. A composition weighs 1 in all."""
        query = (
            "SELECT is_aside, songs FROM songs JOIN compositions ON composition = name "
            "WHERE shard = ? ORDER BY songs.rowid"
        )
        rows = self._database.execute(query, (number,))
        return [("validation" if is_aside else "train", 1 / songs) for is_aside, songs in rows]

    def _count(self, rows: str) -> int:
        return self._database.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]


def _stored(name: str) -> bytes:
    return name.encode(errors="surrogateescape")
