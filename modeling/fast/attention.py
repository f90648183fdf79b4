"""Attention as ONNX Runtime's fused operators, standing in for the modules' own while they are traced."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from modeling.fast.tracing import CONTRIB, TO_THE_END, TOKENS, Trace, Untraceable

_HEAD_MULTIPLE = 8  # GroupQueryAttention takes no other head widths


@dataclass(frozen=True)
class CacheShape:
    layers: int
    heads: int
    head_width: int


@dataclass(frozen=True)
class Turn:
    """Each token's rotation: (1, tokens, head width / 2)."""

    cos: Tensor
    sin: Tensor


class FusedAttention:
    """Declares the inputs that a `Stream` fills, and adds each layer's attention to the trace."""

    def __init__(self, trace: Trace, shape: CacheShape, query_heads: int) -> None:
        if shape.head_width % _HEAD_MULTIPLE:
            raise Untraceable(f"heads of width {shape.head_width}")
        self.trace, self.shape, self.query_heads = trace, shape, query_heads
        self._last = trace.input("last", torch.zeros(1, dtype=torch.int32))
        self._length = trace.input("length", torch.zeros((), dtype=torch.int32))
        self._first_scored = trace.input("first_scored", torch.zeros(1, dtype=torch.int64))

    def causal(
        self, layer: int, states: Tensor, projections: Sequence[nn.Linear], turn: Turn, key_scale: Tensor | None = None
    ) -> Tensor:
        """`projections` give the queries, keys and values. The new keys and values join the layer's cache in place."""
        trace, heads = self.trace, self.shape.heads
        weight = torch.cat([each.weight for each in projections])
        bias = None if projections[0].bias is None else torch.cat([each.bias for each in projections])
        sizes = [count * self.shape.head_width for count in (self.query_heads, heads, heads)]
        queries, keys, values = nn.functional.linear(states, weight, bias).split(sizes, dim=-1)
        keys = self._rotated(keys if key_scale is None else keys * key_scale, turn)
        held = [self.held(f"{part}_{layer}") for part in ("keys", "values")]
        inputs = self._rotated(queries, turn), keys, values, *held, self._last, self._length
        mixed, *grown = trace.node(
            "GroupQueryAttention", *inputs, outputs=3, num_heads=self.query_heads, kv_num_heads=heads, domain=CONTRIB
        )
        for part, name in zip(("keys", "values"), grown, strict=True):
            trace.output(f"grown_{part}_{layer}", name)
        return trace.standing_for(mixed, torch.zeros(queries.shape))

    def across(self, queries: Tensor, keys: Tensor, values: Tensor, turn: Turn) -> Tensor:
        """Attention to all of the given keys."""
        inputs = self._rotated(queries, turn), keys, values
        return self.trace.fused("MultiHeadAttention", queries, *inputs, num_heads=self.query_heads, domain=CONTRIB)

    def held(self, name: str) -> Tensor:
        """An input of keys or values: (1, heads, any number, head width)."""
        return self.trace.input(name, torch.zeros(1, self.shape.heads, TOKENS, self.shape.head_width), varying=2)

    def scored(self, tensor: Tensor) -> Tensor:
        """Of (1, tokens, ...), the tokens whose logits are wanted: when decoding, only the last."""
        (name,) = self.trace.node("Slice", tensor, self._first_scored, [TO_THE_END], [1])
        return self.trace.standing_for(name, torch.zeros(tensor.shape, dtype=tensor.dtype))

    def _rotated(self, heads: Tensor, turn: Turn) -> Tensor:
        count = heads.shape[-1] // self.shape.head_width
        return self.trace.fused("RotaryEmbedding", heads, heads, turn.cos, turn.sin, num_heads=count)


def token_inputs(trace: Trace, cues: int) -> tuple[Tensor, Tensor, Tensor]:
    """The ids (1, tokens), positions (1, tokens) and cues (1, tokens, cues), which a `Stream` sends as one array."""
    rows = trace.input("rows", torch.zeros(1, TOKENS, 2 + cues, dtype=torch.int64), varying=1)
    return rows[..., 0], rows[..., 1], rows[..., 2:]
