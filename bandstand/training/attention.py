"""Causal attention for training on a CPU, where torch's fused kernel is slow to differentiate."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

BLOCKWISE = "blockwise_causal"
_BLOCK = 192


def _blockwise(
    module: nn.Module, queries: Tensor, keys: Tensor, values: Tensor, mask: None, scaling: float, **_: Any
) -> tuple[Tensor, None]:
    """Each block of queries meets only the keys up to its end. For unpadded rows without a cache."""
    queries, keys = (queries * scaling).to(values.dtype), keys.to(values.dtype)
    blocks = []
    for start in range(0, queries.shape[2], _BLOCK):
        stop = min(start + _BLOCK, queries.shape[2])
        future = values.new_full((stop - start, stop), -1e4).triu(start + 1)
        logits = queries[:, :, start:stop] @ keys[:, :, :stop].transpose(-1, -2) + future
        blocks.append(logits.softmax(-1, dtype=values.dtype) @ values[:, :, :stop])
    return torch.cat(blocks, dim=2).transpose(1, 2), None


AttentionInterface.register(BLOCKWISE, _blockwise)
