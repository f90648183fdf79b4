"""The small network behind the melody finder and the section finder, run from plain arrays.

Its rows are tracks or bars. Each layer lets a row hear its relatives through `links`: matrices that average the other
tracks, or fetch the previous bar, or the bars that repeat this one. Several members are run at once and averaged. The
arithmetic uses only what numpy and torch share, so that fitting and analysis run the same code.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

Weights = Mapping[str, Any]


@cache
def shipped(name: str, package: str = "tokenizer.analysis") -> Weights:
    """The arrays that a fitting command wrote into a package."""
    with files(package).joinpath(f"{name}.npz").open("rb") as stream, np.load(stream) as arrays:
        return {key: arrays[key].astype(np.float32) for key in arrays}


def member_logits(weights: Weights, rows: Any, links: Sequence[Any], drop: Callable[[Any], Any] = lambda x: x) -> Any:
    """Each member's outputs, (..., members, rows, outputs), from rows (..., 1, rows, inputs)."""
    rows = ((rows - weights["mean"]) / weights["scale"]).clip(-5, 5)
    hidden = (drop(rows) @ weights["first"] + weights["first_bias"]).clip(min=0)  # (..., members, rows, width)
    for own, heard, bias in zip(weights["own"], weights["heard"], weights["bias"], strict=True):
        given = drop(hidden)
        relatives = sum((link @ given) @ matrix for link, matrix in zip(links, heard, strict=True))
        hidden = hidden + (given @ own + relatives + bias).clip(min=0)
    return drop(hidden) @ weights["last"] + weights["last_bias"]


def logits(weights: Weights, rows: np.ndarray, links: Sequence[np.ndarray]) -> np.ndarray:
    """The members' mean outputs, (rows, outputs)."""
    return member_logits(weights, rows, links).mean(axis=0)
