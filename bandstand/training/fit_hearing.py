"""Fit the transcriber's four networks to rendered songs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm, trange

from bandstand.evaluation.real import RealSongs
from bandstand.sound.synth import FluidSynth, small_font
from bandstand.training import fit_chords
from bandstand.training.fit_network import ship
from bandstand.training.lessons import Lesson, chord_lesson, held_lesson, note_lesson, rhythm_lesson
from bandstand.training.muon import Muon, cpu_dtype
from bandstand.training.renders import Render, render
from bandstand.transcription import patches, rhythm
from bandstand.transcription.network import PACKAGE, forward, weight_shapes
from tokenizer.analysis.chord_network import WIDTH
from tokenizer.analysis.network import Weights, shipped
from tokenizer.errors import BandstandError

SONGS = 1700
STEPS = {"notes": 4000, "held": 1800, "rhythm": 6000, "chords": 900}
_PATCHES = 2048  # in a step
_CROP_ROWS, _CROPS = 400, 8
_CURVE_DROPOUT = 0.08
_DTYPE = cpu_dtype()


def fit(data: Path, fonts: Sequence[Path]) -> None:
    """Replace the transcriber's arrays. `data` is the folder of the archives and lakh.csv."""
    if not fonts or small_font().name in (font.name for font in fonts):
        raise BandstandError(f"Give the sound fonts to learn from, but not {small_font().name}, which is for tests.")
    loaded = {font: FluidSynth(font) for font in set(fonts)}
    synths, rng = [loaded[font] for font in fonts], np.random.default_rng(0)
    renders: list[Render] = []
    for number, song in enumerate(tqdm(islice(RealSongs.of(data, "train"), SONGS), "Rendering", SONGS, disable=None)):
        with suppress(BandstandError):  # a note at the very end of the keyboard cannot be moved
            renders += filter(None, [render(song, synths, np.random.default_rng(number))])
    notes = fit_notes([note_lesson(each, rng) for each in renders], STEPS["notes"], rng)
    held = fit_held([held_lesson(each, rng) for each in renders], STEPS["held"], rng)
    fitted = {
        "notes": notes,
        "held": held,
        "rhythm": fit_rhythm([rhythm_lesson(each) for each in renders], STEPS["rhythm"], rng),
        "chords": fit_heard_chords([chord_lesson(each, notes, held) for each in renders], STEPS["chords"], rng),
    }
    for name, weights in fitted.items():
        ship(name, weights, PACKAGE)


def fit_heard_chords(lessons: Sequence[fit_chords.Example], steps: int, rng: np.random.Generator) -> Weights:
    """From the analysis's own weights, which at first ignore the further voices."""
    start, heard = dict(shipped("chords")), lessons[0].heard
    assert heard is not None
    by_interval = start["notes"].reshape(12, -1, WIDTH)
    start["notes"] = np.pad(by_interval, ((0, 0), (0, heard[0].size // 12), (0, 0))).reshape(-1, WIDTH)
    return fit_chords.train([(lessons, 1)], steps, rng, start)


def fit_notes(lessons: Sequence[Lesson], steps: int, rng: np.random.Generator) -> Weights:
    def loss(heard: Tensor, true: Tensor) -> Tensor:
        errors = functional.binary_cross_entropy_with_logits(heard[:, :3], true[:, :3], reduction="none")
        lateness = functional.smooth_l1_loss(heard[:, 3], true[:, 3], reduction="none")
        return (errors[:, 0] + true[:, 0] * (0.7 * errors[:, 1] + 0.4 * errors[:, 2] + 0.1 * lateness)).mean()

    return _fitted_to_patches(lessons, 192, loss, steps, rng)


def fit_held(lessons: Sequence[Lesson], steps: int, rng: np.random.Generator) -> Weights:
    return _fitted_to_patches(lessons, 128, functional.binary_cross_entropy_with_logits, steps, rng)


def fit_rhythm(lessons: Sequence[Lesson], steps: int, rng: np.random.Generator) -> Weights:
    inputs, outputs = (rhythm.FOLD * part.shape[1] for part in lessons[0])
    shares = torch.tensor([3, 2, *[1] * len(rhythm.DRUMS)]).repeat(rhythm.FOLD)

    def loss(weights: Weights) -> Tensor:
        crops = (_crop(lessons[number], rng) for number in rng.integers(len(lessons), size=_CROPS))
        rows, true = (torch.from_numpy(np.stack(part)).float() for part in zip(*crops, strict=True))
        size = _CROPS, 1, inputs // rhythm.FOLD
        gains = np.tile(rng.lognormal(0, 0.15, size) * (rng.random(size) > _CURVE_DROPOUT), rhythm.FOLD)
        rows *= torch.from_numpy(gains / (1 - _CURVE_DROPOUT))
        heard = forward(weights, rows.to(_DTYPE), rhythm.DILATIONS, torch).float()
        return functional.binary_cross_entropy_with_logits(heard, true, shares)

    return _fitted(weight_shapes(inputs, 64, outputs, rhythm.DILATIONS), loss, steps, rng)


def _crop(lesson: Lesson, rng: np.random.Generator) -> list[np.ndarray]:
    """A stretch of it, a little faster or slower. A short lesson loops."""
    steps = np.arange(_CROP_ROWS * rhythm.FOLD) * rng.lognormal(0, 0.06)
    frames = (rng.integers(max(len(lesson[0]) - steps[-1], 1)) + np.rint(steps).astype(int)) % len(lesson[0])
    return [part[frames].reshape(_CROP_ROWS, -1) for part in lesson]


def _fitted_to_patches(
    lessons: Sequence[Lesson], width: int, error: Callable[..., Tensor], steps: int, rng: np.random.Generator
) -> Weights:
    rows, targets = (torch.from_numpy(np.concatenate(part)) for part in zip(*lessons, strict=True))

    def loss(weights: Weights) -> Tensor:
        drawn = torch.from_numpy(rng.integers(len(rows), size=_PATCHES))
        return error(forward(weights, rows[drawn].to(_DTYPE), patches.LAYERS, torch).float(), targets[drawn])

    return _fitted(weight_shapes(rows.shape[1], width, targets.shape[1], patches.LAYERS), loss, steps, rng)


def _fitted(
    shapes: dict[str, tuple[int, ...]], loss: Callable[[Weights], Tensor], steps: int, rng: np.random.Generator
) -> Weights:
    weights = {}
    for name, shape in shapes.items():
        spread = 0 if len(shape) == 1 or name.startswith(("back", "last")) else shape[0] ** -0.5
        weights[name] = torch.nn.Parameter(torch.from_numpy(rng.normal(0, spread, shape)).float())
    matrices = {name: weight for name, weight in weights.items() if weight.ndim == 2 and name != "last"}
    others = [weight for name, weight in weights.items() if name not in matrices]
    optimizers = [Muon(list(matrices.values()), 0.006, 0.1, _DTYPE), torch.optim.AdamW(others, 0.003, fused=True)]
    schedules = [torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps) for optimizer in optimizers]
    for _ in trange(steps, desc="Fitting", disable=None):
        loss({name: weight.to(_DTYPE) for name, weight in weights.items()}).backward()
        for optimizer, schedule in zip(optimizers, schedules, strict=True):
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
    return {name: weight.detach().numpy() for name, weight in weights.items()}
