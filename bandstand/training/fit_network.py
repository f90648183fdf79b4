"""Fits the small network of `tokenizer.analysis.network` and writes it as plain arrays."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
import torch

from tokenizer.analysis import network

Loss = Callable[[torch.Tensor, torch.Tensor, torch.Tensor], torch.Tensor]  # of logits, targets and which rows are real


@dataclass(frozen=True)
class Example:
    """One song."""

    rows: np.ndarray  # (rows, inputs)
    links: np.ndarray  # (links, rows, rows)
    targets: np.ndarray  # (rows, ...), as the loss reads them


@dataclass(frozen=True)
class Recipe:
    """The size of a network and how it is fitted."""

    outputs: int
    members: int
    width: int
    layers: int
    epochs: int
    batch: int
    dropout: float
    learning_rate: float = 5e-3
    weight_decay: float = 0.1


def fit_network(examples: Sequence[Example], loss: Loss, recipe: Recipe) -> dict[str, np.ndarray]:
    """The weights that AdamW finds under one cycle of the learning rate. The same examples give the same weights."""
    generator = torch.Generator().manual_seed(0)
    rows = torch.from_numpy(np.concatenate([example.rows for example in examples]))
    learned = _initial_weights(rows.shape[1], len(examples[0].links), recipe, generator)
    weights = learned | {"mean": rows.mean(0), "scale": rows.std(0).clip(min=0.1)}
    by_size = sorted(examples, key=lambda example: len(example.rows))  # so that little is padding
    batches = [_batch(by_size[start : start + recipe.batch]) for start in range(0, len(by_size), recipe.batch)]
    optimizer = torch.optim.AdamW(learned.values(), weight_decay=recipe.weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, recipe.learning_rate, recipe.epochs * len(batches))

    def drop(values: torch.Tensor) -> torch.Tensor:
        return values * ((torch.rand(values.shape, generator=generator) > recipe.dropout) / (1 - recipe.dropout))

    for _ in range(recipe.epochs):
        for index in torch.randperm(len(batches), generator=generator).tolist():
            inputs, links, targets, real = batches[index]
            optimizer.zero_grad()
            loss(network.member_logits(weights, inputs, links.unbind(2), drop), targets, real).backward()
            optimizer.step()
            schedule.step()
    return {name: tensor.detach().numpy() for name, tensor in weights.items()}


def ship(name: str, weights: Mapping[str, np.ndarray], package: str = "tokenizer.analysis") -> None:
    """Replace the arrays that a package loads."""
    halves: dict = {key: array.astype(np.float16) for key, array in weights.items()}
    np.savez_compressed(str(files(package) / f"{name}.npz"), **halves)
    network.shipped.cache_clear()


def _initial_weights(inputs: int, links: int, recipe: Recipe, generator: torch.Generator) -> dict[str, torch.Tensor]:
    members, width, layers = recipe.members, recipe.width, recipe.layers
    shapes = {
        "first": (members, inputs, width),
        "own": (layers, members, width, width),
        "heard": (layers, links, members, width, width),
        "last": (members, width, recipe.outputs),
    }
    weights = {name: torch.randn(shape, generator=generator) * 0.3 / shape[-2] ** 0.5 for name, shape in shapes.items()}
    weights["first_bias"] = torch.zeros(members, 1, width)
    weights["bias"] = torch.zeros(layers, members, 1, width)
    weights["last_bias"] = torch.zeros(members, 1, recipe.outputs)
    return {name: tensor.requires_grad_() for name, tensor in weights.items()}


def _batch(examples: Sequence[Example]) -> list[torch.Tensor]:
    """Rows, links, targets and which rows are real, each padded and shaped (songs, 1, ...) to meet the members."""
    longest = max(len(example.rows) for example in examples)
    padded = []
    for example in examples:
        extra = (0, longest - len(example.rows))
        padded.append(
            (
                np.pad(example.rows, (extra, (0, 0))),
                np.pad(example.links, ((0, 0), extra, extra)),
                np.pad(example.targets, (extra, (0, 0))),
                np.pad(np.ones(len(example.rows)), extra),
            )
        )
    return [torch.from_numpy(np.stack(part).astype(np.float32))[:, None] for part in zip(*padded, strict=True)]
