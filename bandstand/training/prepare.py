"""`bandstand prepare`: MIDI files and recordings to packed arrays and tokenizers, on all cores."""

from __future__ import annotations

import json
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from multiprocessing import Pool
from pathlib import Path

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from bandstand.corpus import midi_files
from bandstand.training import packed
from bandstand.training.analysed import File, analyse_shard, in_shards, read_shard
from bandstand.training.catalogue import Catalogue
from tokenizer import grid as g
from tokenizer.cells import cell_tokens
from tokenizer.errors import BandstandError
from tokenizer.files import write_whole
from tokenizer.formats import TOKENIZERS
from tokenizer.tokens import BANDCONDINET_KINDS, Vocabulary

MERGES = 600
_SONGS_FOR_MERGES = 1500
_SPLITS = ("train", "validation")
_UNFINISHED = ".preparing"


@dataclass(frozen=True)
class Report:
    songs: dict[str, int]  # in each split
    skipped: dict[str, int]  # by cause

    def __str__(self) -> str:
        kept = ", ".join(f"{count} for {split}" for split, count in self.songs.items())
        return "\n".join([f"Songs prepared: {kept}.", *(f"Skipped {n}: {cause}" for cause, n in self.skipped.items())])


def prepare(sources: Sequence[Path], output: Path, labels: Path | None = None, workers: int | None = None) -> Report:
    """`labels` is a CSV with `file` and any of `split`, `group` and `genre`. Its test split is never packed.

    Only one shard of files is in memory at a time. After a stop, the same call skips the shards that are done.
    """
    skipped: Counter[str] = Counter()
    with closing(Catalogue(labels)) as catalogue:
        shards = _analyse(_files(sources, catalogue, skipped), output / _UNFINISHED, catalogue, skipped, workers)
        if catalogue.songs < 2:
            shutil.rmtree(output / _UNFINISHED, ignore_errors=True)
            causes = "".join(f" {count} skipped: {cause}" for cause, count in skipped.items())
            raise BandstandError(
                f"Training needs at least two usable MIDI files or recordings, and there are {catalogue.songs}.{causes}"
            )
        catalogue.set_aside()
        report = Report(_pack(shards, catalogue, output), dict(skipped.most_common()))
    write_whole(output / "report.json", json.dumps(vars(report), indent=1).encode())
    shutil.rmtree(output / _UNFINISHED)
    return report


def _files(sources: Sequence[Path], catalogue: Catalogue, skipped: Counter[str]) -> Iterator[File]:
    for name, data in midi_files(*sources, recordings=True):
        if (label := catalogue.label(name)) is None:
            skipped["It is not in the table of labels."] += 1
        elif label.split != "test":
            yield File(name, data, label)


def _analyse(
    files: Iterator[File], folder: Path, catalogue: Catalogue, skipped: Counter[str], workers: int | None
) -> list[Path]:
    shards = []
    with (
        Pool(workers, initializer=threadpool_limits, initargs=(1,)) as pool,
        tqdm(desc="Preparing", total=catalogue.expected, unit=" files") as bar,
    ):
        for number, shard in enumerate(in_shards(files)):
            folder.mkdir(parents=True, exist_ok=True)
            shards.append(analyse_shard(shard, folder, pool, bar.update))
            for file, result in zip(shard, read_shard(shards[-1]), strict=True):
                if isinstance(result, str):
                    skipped[result] += 1
                else:
                    catalogue.add(number, file.name, file.label)
    return shards


def _pack(shards: Sequence[Path], catalogue: Catalogue, output: Path) -> dict[str, int]:
    """Write both splits and the tokenizers, and say how many songs each split has."""
    staging, stride = output / _UNFINISHED, catalogue.songs // _SONGS_FOR_MERGES + 1
    counts, written = dict.fromkeys(_SPLITS, 0), dict.fromkeys(_SPLITS, 0)
    for_merges: list[packed.Packed] = []
    for number, path in enumerate(shards):
        songs = [song for song in read_shard(path) if not isinstance(song, str)]
        entries = list(zip(songs, catalogue.shard(number), strict=True))
        for split in _SPLITS:
            if chosen := [(song, weight) for song, (own, weight) in entries if own == split]:
                members, weights = zip(*chosen, strict=True)
                packed.save(packed.shard_path(staging / f"{split}.npz", written[split]), members, weights)
                for_merges += members[-counts[split] % stride :: stride] if split == "train" else ()
                counts[split] += len(members)
                written[split] += 1
    _train_tokenizers(for_merges, staging)
    # The training split's first shard goes first and comes last: while it is missing, nothing takes the data for whole.
    for stale in [path for split in _SPLITS for path in packed.shard_paths(output / f"{split}.npz")]:
        stale.unlink()
    names = [f"{name}-tokenizer.json" for name in TOKENIZERS]
    names += [packed.shard_path(Path(f"{split}.npz"), n).name for split in _SPLITS for n in range(written[split])]
    for name in sorted(names, key="train.npz".__eq__):
        (staging / name).replace(output / name)
    return counts


def _train_tokenizers(songs: Sequence[packed.Packed], output: Path) -> None:
    base = Vocabulary(BANDCONDINET_KINDS)
    sequences = [
        cell_tokens(cell, part.role == g.DRUMS, base)
        for song in songs
        for part in packed.unpack(song).parts
        for cell in sorted(set(part.cells) - {()})[::3]
    ]
    for name, tokenizer in TOKENIZERS.items():
        tokenizer.trained_on(sequences, MERGES).save(output / f"{name}-tokenizer.json")
