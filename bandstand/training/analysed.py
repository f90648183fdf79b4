"""Analyse files a shard at a time, and keep each finished shard so that a stopped run goes on from there."""

from __future__ import annotations

import hashlib
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from multiprocessing.pool import Pool
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bandstand.listening import analyze
from bandstand.training.catalogue import Label
from bandstand.training.packed import Packed, pack
from bandstand.training.tidy import tidy
from tokenizer.errors import BandstandError
from tokenizer.files import write_whole
from tokenizer.names import parse_genre

SHARD_FILES, _SHARD_BYTES = 1000, 256 << 20


class File(NamedTuple):
    name: str
    data: bytes
    label: Label


def in_shards(files: Iterable[File]) -> Iterator[list[File]]:
    shard: list[File] = []
    size = 0
    for file in files:
        shard.append(file)
        size += len(file.data)
        if len(shard) == SHARD_FILES or size >= _SHARD_BYTES:
            yield shard
            shard, size = [], 0
    if shard:
        yield shard


def analyse_shard(files: Sequence[File], folder: Path, pool: Pool, advance: Callable[[int], object]) -> Path:
    """The file is named for what went into it, so it is reused only for the same bytes and genres."""
    digests = b"".join(hashlib.sha256(file.data).digest() + file.label.genre.encode() + b"\0" for file in files)
    path = folder / f"{hashlib.sha256(digests).hexdigest()}.npz"
    if path.exists():
        advance(len(files))
        return path
    arrays: dict = {}
    for number, result in enumerate(pool.imap(_analyse_file, files, chunksize=len(files) // 250 or 1)):
        arrays |= {f"{number} {name}": array for name, array in result.items()}
        advance(1)
    np.savez_compressed(data := io.BytesIO(), **arrays)
    write_whole(path, data.getvalue())
    return path


def read_shard(path: Path) -> list[Packed | str]:
    """For each file, its song or the cause for which it was skipped."""
    results: dict[str, Packed] = {}
    with np.load(path) as arrays:
        for key, array in arrays.items():
            number, name = key.split()
            results.setdefault(number, {})[name] = array
    return [str(result["cause"]) if "cause" in result else result for result in results.values()]


def _analyse_file(file: File) -> Packed:
    try:
        song = analyze(file.data)
        return pack(tidy(replace(song, genre=parse_genre(file.label.genre)) if file.label.genre else song))
    except BandstandError as error:
        return {"cause": np.array(re.sub(r"(?<![\w=.])\d([\d,.]*\d)?", "N", str(error)))}
