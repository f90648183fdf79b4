"""Reads the songs of the Lakh corpus together with their rows of lakh.csv."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from bandstand.corpus import midi_files, read_labels
from tokenizer.errors import BandstandError
from tokenizer.midi import read_midi
from tokenizer.song import Song

Row = dict[str, str]


def labelled_songs(data: Path, wanted: Callable[[Row], bool]) -> Iterator[tuple[Row, Song]]:
    """The row and the song of each readable file whose row is `wanted`."""
    rows = {name: row for name, row in read_labels(data / "lakh.csv").items() if wanted(row)}
    splits = sorted({row["split"] for row in rows.values()})
    archives = [archive for split in splits for archive in sorted(data.glob(f"lakh-{split}*.tar*"))]
    if not archives:
        raise BandstandError(f"{data} holds no archive of the songs that lakh.csv lists.")
    for name, content in midi_files(*archives):
        if name in rows:
            with suppress(BandstandError):
                yield rows[name], read_midi(content)
