"""The residual network behind notes, held keys, rhythm and pulses, in arithmetic that numpy and torch share."""

from __future__ import annotations

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from tokenizer.analysis.network import Weights

PACKAGE = "bandstand.transcription"  # which holds the arrays


def weight_shapes(inputs: int, width: int, outputs: int, dilations: Sequence[int]) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {"first": (inputs, width), "first_bias": (width,)}
    for layer, dilation in enumerate(dilations):
        shapes[f"mix{layer}"] = ((3 if dilation else 1) * width, width)
        shapes[f"bias{layer}"] = (width,)
        shapes[f"back{layer}"] = (width, width)
    return {**shapes, "last": (width, outputs), "last_bias": (outputs,)}


def forward(weights: Weights, rows: Any, dilations: Sequence[int], xp: ModuleType = np) -> Any:
    """(rows, outputs) from (rows, inputs). In each layer a row hears those a dilation away, wrapping at the ends."""
    hidden = rows @ weights["first"] + weights["first_bias"]
    for layer, dilation in enumerate(dilations):
        seen = hidden.clip(min=0)
        if dilation:
            seen = xp.concatenate([xp.roll(seen, dilation, -2), seen, xp.roll(seen, -dilation, -2)], -1)
        mixed = (seen @ weights[f"mix{layer}"] + weights[f"bias{layer}"]).clip(min=0)
        hidden = hidden + mixed @ weights[f"back{layer}"]
    return hidden.clip(min=0) @ weights["last"] + weights["last_bias"]
