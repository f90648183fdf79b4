"""The input and output layers that both models share: they read the cues derived from the tokens."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import accumulate

import torch
from torch import Tensor, nn

from tokenizer import grid
from tokenizer import tokens as t
from tokenizer.cell_reader import CLASS_CUES, HEAD_CUES, NO_PITCH, PITCH_CUES
from tokenizer.tokens import Vocabulary

_CUE_SCALE = 0.25  # some forty embeddings are summed, and must not drown the token's own
_WIDEST_INTERVAL = 19
_INTERVALS = 2 * _WIDEST_INTERVAL + 2  # and one for "no pitch to measure from"
_CLASSES = slice(2, 2 + len(CLASS_CUES))
_PITCHES = slice(_CLASSES.stop, len(HEAD_CUES))


class Tables(nn.Module):
    """A module with fixed tables, which are rebuilt on loading rather than stored."""

    def tables(self) -> dict[str, Tensor]:
        raise NotImplementedError

    def build_tables(self) -> None:
        for name, table in self.tables().items():
            self.register_buffer(name, table, persistent=False)

    def fill_tables(self) -> None:
        for name, table in self.tables().items():
            if not table.is_meta:
                self.get_buffer(name).copy_(table)


class SummedEmbedding(Tables):
    """The sum of one embedding for each column of small integers."""

    offsets: Tensor

    def __init__(self, sizes: Mapping[str, int], width: int) -> None:
        super().__init__()
        self.sizes = tuple(sizes.values())
        self.table = nn.Embedding(sum(self.sizes), width)
        self.scale = _CUE_SCALE * width**0.5
        self.build_tables()

    def tables(self) -> dict[str, Tensor]:
        return {"offsets": torch.tensor([0, *accumulate(self.sizes[:-1])])}

    def forward(self, values: Tensor) -> Tensor:
        rows = (values + self.offsets).flatten(0, -2)
        summed = nn.functional.embedding_bag(rows, self.table.weight, mode="sum")
        return summed.unflatten(0, values.shape[:-1]) * self.scale  # (..., width)


class CueEmbedding(SummedEmbedding):
    """Embeds a token's cues, and the token that its source cell suggests."""

    def __init__(self, sizes: Mapping[str, int], vocab_size: int, width: int) -> None:
        super().__init__({"hint": vocab_size, **sizes}, width)

    def forward(self, values: Tensor) -> Tensor:
        return super().forward(torch.cat([values[..., :1], values[..., len(HEAD_CUES) :]], dim=-1))


class MusicalBias(Tables):
    """Logits shared between tokens that mean the same here, so that what is learned over one chord holds over all.

    A pitch class is scored by its degree above the root, and by whether it is in, or a semitone from, the chord
    and the notes that sound. A token's lowest pitch is scored by its interval from each of PITCH_CUES.
    """

    nearness: Tensor
    degrees: Tensor
    intervals: Tensor
    members: Tensor

    def __init__(self, vocabulary: Vocabulary, width: int) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.sizes = (1, 12, 3 * len(CLASS_CUES), _INTERVALS * len(PITCH_CUES))
        self.scores = nn.Linear(width, sum(self.sizes), bias=False)
        self.build_tables()

    def tables(self) -> dict[str, Tensor]:
        members = [[0.0] * len(self.vocabulary) for _ in range(12 + 128)]
        for token, kind in enumerate(self.vocabulary.kinds):
            if kind is t.PITCH:
                members[12 + self.vocabulary.pitches[token][0]][token] = 1
                for pitch in self.vocabulary.pitches[token]:
                    members[pitch % 12][token] += 1
            elif kind is t.CHORD:
                for tone in grid.chord_of(self.vocabulary.values[token]).pitch_classes:
                    members[tone][token] = 1
        classes, pitches = torch.arange(12), torch.arange(128)
        bits = ((torch.arange(1 << 12)[:, None] >> classes) & 1).float()
        intervals = (pitches - pitches[:, None]).clamp(-_WIDEST_INTERVAL, _WIDEST_INTERVAL) + _WIDEST_INTERVAL
        return {
            "nearness": torch.stack([bits, bits.roll(1, 1), bits.roll(-1, 1)], dim=1),  # (sets, 3, 12)
            "degrees": (classes - classes[:, None]) % 12,  # (root, 12)
            "intervals": torch.cat([intervals, torch.full((NO_PITCH + 1 - 128, 128), _INTERVALS - 1)]),
            "members": torch.tensor(members),  # (12 + 128, vocabulary)
        }

    def forward(self, hidden: Tensor, cues: Tensor, logits: Tensor) -> Tensor:
        hint, degree, nearness, interval = self.scores(hidden).float().split(self.sizes, dim=-1)
        by_class = degree.gather(-1, self.degrees[cues[..., 1]])  # (..., 12)
        by_class = by_class + (nearness[..., None] * self.nearness[cues[..., _CLASSES]].flatten(-3, -2)).sum(-2)
        interval = interval.unflatten(-1, (len(PITCH_CUES), _INTERVALS))
        by_pitch = interval.gather(-1, self.intervals[cues[..., _PITCHES]]).sum(-2)  # (..., 128)
        logits = logits.float() + torch.cat([by_class, by_pitch], dim=-1).to(self.members.dtype) @ self.members
        return logits.scatter_add(-1, cues[..., :1], hint)
