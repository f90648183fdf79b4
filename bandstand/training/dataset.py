"""Prepared data as a dataset and a collator for the stock `transformers.Trainer`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from random import Random

import torch
from torch import Tensor, nn
from torch.utils.data import Dataset

from bandstand.training.setup import samples_for
from modeling.checkpoint import MusicModel

_ITEM_TOKENS = 768


class WindowDataset(Dataset[dict[str, Tensor]]):
    """`length` fixed draws from one split. An item is one row for SymPAC, and a few tracks for BandCondiNet."""

    def __init__(
        self, model: MusicModel, data: str | Path, split: str = "train", length: int = 10_000, seed: int = 0
    ) -> None:
        self.samples, self.length, self.seed = samples_for(model, Path(data, f"{split}.npz")), length, seed

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, number: int) -> dict[str, Tensor]:
        if not 0 <= number < self.length:
            raise IndexError(number)
        batch = self.samples.batch(Random(f"{self.seed}/{number}"), _ITEM_TOKENS)
        return {name: torch.from_numpy(array) for name, array in batch.items()}


def collate(items: Sequence[dict[str, Tensor]]) -> dict[str, Tensor]:
    """Stack the items' rows, padding their bars, and keep each item's songs apart."""
    batch = {}
    for name in items[0]:
        if name == "songs":
            batch[name] = torch.cat([item[name] * len(items) + number for number, item in enumerate(items)])
        else:
            batch[name] = nn.utils.rnn.pad_sequence([row for item in items for row in item[name]], batch_first=True)
    return batch
