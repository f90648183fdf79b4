"""A small convolutional network that scores chords from chroma.

It looks at the music once from each of the twelve roots with the same weights, so it treats all keys alike.
"""

from __future__ import annotations

from types import ModuleType
from typing import Any

import numpy as np

from tokenizer.analysis.network import Weights
from tokenizer.theory import QUALITIES

WIDTH = 48
SHARED = 4  # the channels that each root shows to the other eleven
DILATIONS = (1, 2, 1, 4)
REACH = sum(DILATIONS)  # in beats, to either side
KEY_BEATS = 24  # to either side: the surroundings that tell a power chord's third
FROM_ROOT = (np.arange(12)[:, None] + np.arange(12)) % 12  # (root, interval) -> pitch class


def network_inputs(
    chroma: np.ndarray, first_beats: np.ndarray, heard: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """What sounds on and around each beat, (beats, 12, channels), and its place in its bar, (beats, 2)."""
    beats = np.arange(len(chroma))
    around = sum_around(chroma.sum((1, 2)), KEY_BEATS)
    around = np.sqrt(around / np.maximum(around.max(1, keepdims=True), 1))
    voices = (each.reshape(len(beats), -1, 12) for each in (chroma, around, heard) if each is not None)
    channels = np.concatenate(list(voices), axis=1, dtype=np.float32)
    lengths = np.diff(first_beats)
    share = (beats - np.repeat(first_beats[:-1], lengths)) / np.repeat(lengths, lengths)
    return channels.transpose(0, 2, 1), np.stack([share == 0, share == 0.5], axis=1).astype(np.float32)


def sum_around(by_beat: np.ndarray, reach: int) -> np.ndarray:
    """The sum of the rows within `reach` of each row."""
    running = np.cumsum(np.pad(by_beat, ((reach + 1, reach), (0, 0))), axis=0, dtype=np.float64)
    return running[2 * reach + 1 :] - running[: len(by_beat)]


def weight_shapes(channels: int) -> dict[str, tuple[int, ...]]:
    """The network's arrays by name."""
    shapes: dict[str, tuple[int, ...]] = {"notes": (12 * channels, WIDTH), "place": (2, WIDTH), "bias": (WIDTH,)}
    for layer in range(len(DILATIONS)):
        shapes[f"show{layer}"] = (WIDTH, SHARED)
        shapes[f"mix{layer}"] = (3 * WIDTH + 12 * SHARED, WIDTH)
        shapes[f"bias{layer}"] = (WIDTH,)
    return {**shapes, "out": (WIDTH, len(QUALITIES) + 2), "out_bias": (len(QUALITIES) + 2,)}


def forward(weights: Weights, notes: Any, place: Any, xp: ModuleType = np) -> tuple[Any, Any, Any]:
    """Logits for the chord (beats, 132), the bass (beats, 12) and a change of chord (beats,).

    `xp` is numpy, or torch for fitting. The beats wrap around, so the caller parts the ends with REACH silent ones.
    """
    beats = len(notes)
    hidden = (_from_each_root(notes) @ weights["notes"]).reshape(beats, 12, WIDTH)
    hidden = (hidden + (place @ weights["place"] + weights["bias"])[:, None]).clip(min=0).reshape(-1, WIDTH)
    for layer, dilation in enumerate(DILATIONS):  # hidden: (beats * roots, width)
        others = _from_each_root((hidden @ weights[f"show{layer}"]).reshape(beats, 12, SHARED))
        seen = xp.concatenate(
            [xp.roll(hidden, 12 * dilation, 0), hidden, xp.roll(hidden, -12 * dilation, 0), others], 1
        )
        hidden = hidden + (seen @ weights[f"mix{layer}"] + weights[f"bias{layer}"]).clip(min=0)
    logits = (hidden @ weights["out"] + weights["out_bias"]).reshape(beats, 12, -1)
    return logits[..., :-2].reshape(beats, -1), logits[..., -2], logits[..., -1].mean(1)


def _from_each_root(by_pitch: Any) -> Any:
    """(beats, 12, channels) -> (beats * roots, intervals * channels)."""
    return by_pitch[:, FROM_ROOT].reshape(12 * len(by_pitch), -1)
