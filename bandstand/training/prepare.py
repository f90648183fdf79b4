"""`bandstand prepare`: MIDI files to packed arrays and tokenizers, on all cores."""

from __future__ import annotations

import json
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from multiprocessing import Pool
from pathlib import Path

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from bandstand.corpus import midi_files, read_labels
from bandstand.training import packed
from bandstand.training.tidy import tidy
from tokenizer import grid as g
from tokenizer.analysis import analyze
from tokenizer.cells import cell_tokens
from tokenizer.errors import BandstandError
from tokenizer.files import write_whole
from tokenizer.formats import TOKENIZERS
from tokenizer.midi import read_midi
from tokenizer.names import parse_genre
from tokenizer.tokens import BANDCONDINET_KINDS, Vocabulary

MERGES = 600
_SONGS_FOR_MERGES = 1500
_VALIDATION_SHARE = 10  # without a table of splits, one song in so many is set aside


@dataclass(frozen=True)
class Report:
    songs: dict[str, int]  # in each split
    skipped: dict[str, int]  # by cause

    def __str__(self) -> str:
        kept = ", ".join(f"{count} for {split}" for split, count in self.songs.items())
        return "\n".join([f"Songs prepared: {kept}.", *(f"Skipped {n}: {cause}" for cause, n in self.skipped.items())])


def prepare(sources: Sequence[Path], output: Path, labels: Path | None = None, workers: int | None = None) -> Report:
    """`labels` is a CSV with `file` and any of `split`, `group` and `genre`. Its test split is never packed."""
    table = read_labels(labels) if labels else {}
    skipped: Counter[str] = Counter()

    def jobs() -> Iterator[tuple[str, bytes, str]]:
        for name, data in midi_files(*sources):
            if table and name not in table:
                skipped["It is not in the table of labels."] += 1
            elif table.get(name, {}).get("split") != "test":
                yield name, data, table.get(name, {}).get("genre", "")

    songs: dict[str, packed.Packed] = {}
    total = sum(row.get("split") != "test" for row in table.values()) or None
    with Pool(workers, initializer=threadpool_limits, initargs=(1,)) as pool:
        for name, result in tqdm(pool.imap(_prepare_file, jobs(), chunksize=8), "Preparing", total, unit=" files"):
            if isinstance(result, str):
                skipped[result] += 1
            else:
                songs[name + "'" * sum(known.rstrip("'") == name for known in songs) if name in songs else name] = (
                    result
                )
    if len(songs) < 2:
        causes = "".join(f" {count} skipped: {cause}" for cause, count in skipped.items())
        raise BandstandError(f"Training needs at least two usable MIDI files, and there are {len(songs)}.{causes}")
    output.mkdir(parents=True, exist_ok=True)
    splits = _splits({name: table.get(name.rstrip("'"), {}) for name in songs})
    for split, groups in splits.items():
        sizes = Counter(groups.values())
        packed.save(
            output / f"{split}.npz", [songs[name] for name in groups], [1 / sizes[group] for group in groups.values()]
        )
    _train_tokenizers([songs[name] for name in splits["train"]], output)
    report = Report({split: len(names) for split, names in splits.items()}, dict(skipped.most_common()))
    write_whole(output / "report.json", json.dumps(vars(report), indent=1).encode())
    return report


def _prepare_file(job: tuple[str, bytes, str]) -> tuple[str, packed.Packed | str]:
    name, data, genre = job
    try:
        song = read_midi(data)
        song = song if song.has_plan else analyze(song)
        return name, packed.pack(tidy(replace(song, genre=parse_genre(genre)) if genre else song))
    except BandstandError as error:
        return name, re.sub(r"\d[\d,.]*\d|\d", "N", str(error))


def _splits(rows: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    """Each split's files and their compositions. `Song.2.mid` is another arrangement of `Song.mid`."""
    groups = {name: row.get("group") or re.sub(r"(\.\d+)?\.\w+'*$", "", name) for name, row in rows.items()}
    aside = {groups[name] for name, row in rows.items() if row.get("split") == "validation"}
    if not aside:
        shuffled = sorted(set(groups.values()), key=lambda group: zlib.crc32(group.encode(errors="replace")))
        aside = set(shuffled[: max(len(shuffled) // _VALIDATION_SHARE, 1)])
    if aside == set(groups.values()):
        raise BandstandError("Training needs at least two different songs: one to learn from and one to check on.")
    return {
        "train": {name: group for name, group in groups.items() if group not in aside},
        "validation": {name: group for name, group in groups.items() if group in aside},
    }


def _train_tokenizers(songs: Sequence[packed.Packed], output: Path) -> None:
    base = Vocabulary(BANDCONDINET_KINDS)
    sequences = [
        cell_tokens(cell, part.role == g.DRUMS, base)
        for song in songs[:: len(songs) // _SONGS_FOR_MERGES + 1]
        for part in packed.unpack(song).parts
        for cell in sorted(set(part.cells) - {()})[::3]
    ]
    for name, tokenizer in TOKENIZERS.items():
        tokenizer.trained_on(sequences, MERGES).save(output / f"{name}-tokenizer.json")
