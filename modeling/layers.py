"""BandCondiNet's Transformer layers, with Structure Enhanced Attention and its cache."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn

_SLOWEST_TURN = 4000.0


def rotation(times: Tensor, head_width: int) -> Tensor:
    """Rotary encoding of musical time: (rows, tokens) to (2, rows, 1, tokens, head width / 2)."""
    half = head_width // 2
    angles = times[:, None, :, None] * _SLOWEST_TURN ** -(torch.arange(half, device=times.device) / half)
    return torch.stack([angles.cos(), angles.sin()])


@dataclass(frozen=True)
class Packing:
    """Tracks differ much in length, so all but attention runs on their real tokens alone: (tokens, width)."""

    rows: int
    columns: int
    real: Tensor | None = None  # indices into rows * columns; None where all are taken

    def pack(self, padded: Tensor) -> Tensor:
        flat = padded.flatten(0, 1)
        return flat if self.real is None else flat.index_select(0, self.real)

    def pad(self, packed: Tensor) -> Tensor:
        if self.real is not None:
            packed = packed.new_zeros(self.rows * self.columns, packed.shape[-1]).index_copy(0, self.real, packed)
        return packed.unflatten(0, (self.rows, self.columns))


@dataclass(frozen=True)
class View:
    """What a set of queries sees of a set of keys."""

    packing: Packing
    mask: Tensor  # (rows, 1, queries, keys), added to the logits
    turn: Tensor | None = None  # the queries' rotation
    similarity: Tensor | None = None  # (rows, 1, queries, keys), multiplying the logits


def additive(is_visible: Tensor) -> Tensor:
    return torch.where(is_visible, 0.0, -1e4)[:, None]


class KeyValues:
    """One layer's keys and values so far, in a buffer that doubles when full."""

    def __init__(self) -> None:
        self._buffer: Tensor | None = None  # (2, rows, heads, capacity, head width)
        self._length = 0

    def extend(self, new: Tensor) -> Tensor:
        start, self._length = self._length, self._length + new.shape[3]
        if self._buffer is None or self._length > self._buffer.shape[3]:
            held, self._buffer = self._buffer, new.new_empty(*new.shape[:3], 2 * self._length, new.shape[4])
            if held is not None:
                self._buffer[:, :, :, :start] = held[:, :, :, :start]
        self._buffer[:, :, :, start : self._length] = new
        return self._buffer[:, :, :, : self._length]


class StructureEnhancedAttention(nn.Module):
    """Equation 7: attention whose logits are multiplied by a bar-to-bar similarity. Without one it is plain."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.q_proj = nn.Linear(width, width, bias=False)
        self.kv_proj = nn.Linear(width, 2 * width, bias=False)
        self.o_proj = nn.Linear(width, width, bias=False)

    def keys_and_values(self, states: Tensor, packing: Packing, turn: Tensor | None) -> Tensor:
        keys, values = packing.pad(self.kv_proj(states)).unflatten(-1, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return torch.stack([_rotated(keys, turn), values])  # (2, rows, heads, keys, head width)

    def forward(self, states: Tensor, keys_and_values: Tensor, view: View) -> Tensor:
        queries = view.packing.pad(self.q_proj(states)).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        keys, values = keys_and_values
        logits = _rotated(queries * queries.shape[-1] ** -0.5, view.turn) @ keys.transpose(-1, -2)
        if view.similarity is not None:
            logits = logits * view.similarity.to(logits.dtype)
        mixed = (logits + view.mask.to(logits.dtype)).softmax(-1, dtype=values.dtype) @ values
        return self.o_proj(view.packing.pack(mixed.transpose(1, 2).flatten(2)))


def _rotated(heads: Tensor, turn: Tensor | None) -> Tensor:
    if turn is None:
        return heads
    (cos, sin), (first, second) = turn.to(heads.dtype), heads.chunk(2, dim=-1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], dim=-1)


class Layer(nn.Module):
    """Self-attention, cross-attention to the encoded features if it is a decoder's, and a gated feed-forward."""

    def __init__(self, width: int, heads: int, inner_width: int, is_decoder: bool = False) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.RMSNorm(width, eps=1e-6) for _ in range(2 + is_decoder))
        self.self_attn = StructureEnhancedAttention(width, heads)
        self.cross_attn = StructureEnhancedAttention(width, heads) if is_decoder else None
        self.up_proj = nn.Linear(width, 2 * inner_width, bias=False)
        self.down_proj = nn.Linear(inner_width, width, bias=False)

    def forward(
        self, states: Tensor, view: View, cache: KeyValues | None = None, features: tuple[Tensor, View] | None = None
    ) -> Tensor:
        normed = self.norms[0](states)
        own = self.self_attn.keys_and_values(normed, view.packing, view.turn)
        states = states + self.self_attn(normed, cache.extend(own) if cache else own, view)
        if self.cross_attn and features:
            states = states + self.cross_attn(self.norms[2](states), *features)
        gate, value = self.up_proj(self.norms[1](states)).chunk(2, dim=-1)
        return states + self.down_proj(nn.functional.silu(gate) * value)
