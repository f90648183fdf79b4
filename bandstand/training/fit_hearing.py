"""Fit the transcriber's five networks to rendered songs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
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
from bandstand.training.lessons import Lesson, chord_lesson, held_lesson, note_lesson, pulse_lessons, rhythm_lesson
from bandstand.training.muon import Muon, cpu_dtype
from bandstand.training.renders import Render, render
from bandstand.transcription import patches, pulses, rhythm
from bandstand.transcription.network import PACKAGE, forward, weight_shapes
from tokenizer.analysis.chord_network import WIDTH
from tokenizer.analysis.network import Weights, shipped
from tokenizer.errors import BandstandError

SONGS, PATCH_SONGS = 6000, 2500  # patches are large, so the note and held-key networks have only the first songs
STEPS = {"notes": 9000, "held": 6000, "rhythm": 16_000, "pulses": 6000, "chords": 5000}
_PATCHES = 2048  # in a step
_CROP_ROWS, _CROPS = 400, 8
_PULSE_BEATS, _PULSES = 32, 16  # a step has so many right pulses, and as many wrong ones
_CURVE_DROPOUT = 0.08
_DTYPE = cpu_dtype()


def fit(data: Path, fonts: Sequence[Path]) -> None:
    """Replace the transcriber's arrays. `data` is the folder of the archives and lakh.csv."""
    if not fonts or small_font().name in (font.name for font in fonts):
        raise BandstandError(f"Give the sound fonts to learn from, but not {small_font().name}, which is for tests.")
    renders, rng = _renders(data, fonts), partial(np.random.default_rng, 0)
    first = list(islice(renders, PATCH_SONGS))
    notes, held = fit_notes(first, STEPS["notes"], rng()), fit_held(first, STEPS["held"], rng())
    rhythms, chords = [], []
    for each in chain(first, renders):
        rhythms.append(rhythm_lesson(each))
        chords.append(chord_lesson(each, notes, held))
    fitted = {"notes": notes, "held": held, "rhythm": fit_rhythm(rhythms, STEPS["rhythm"], rng())}
    fitted["pulses"] = fit_pulses(rhythms, fitted["rhythm"], STEPS["pulses"], rng())
    fitted["chords"] = fit_heard_chords(chords, STEPS["chords"], rng())
    for name, weights in fitted.items():
        ship(name, weights, PACKAGE)


def _renders(data: Path, fonts: Sequence[Path]) -> Iterator[Render]:
    loaded = {font: FluidSynth(font) for font in set(fonts)}
    synths = [loaded[font] for font in fonts]
    for number, song in enumerate(tqdm(islice(RealSongs.of(data, "train"), SONGS), "Rendering", SONGS, disable=None)):
        with suppress(BandstandError):  # a note at the very end of the keyboard cannot be moved
            yield from filter(None, [render(song, synths, np.random.default_rng(number))])


def fit_heard_chords(lessons: Sequence[fit_chords.Example], steps: int, rng: np.random.Generator) -> Weights:
    """From the analysis's own weights, which at first ignore the further voices."""
    start, heard = dict(shipped("chords")), lessons[0].heard
    assert heard is not None
    by_interval = start["notes"].reshape(12, -1, WIDTH)
    start["notes"] = np.pad(by_interval, ((0, 0), (0, heard[0].size // 12), (0, 0))).reshape(-1, WIDTH)
    return fit_chords.train([(lessons, 1)], steps, rng, start)


def fit_notes(renders: Sequence[Render], steps: int, rng: np.random.Generator) -> Weights:
    def loss(heard: Tensor, true: Tensor) -> Tensor:
        errors = functional.binary_cross_entropy_with_logits(heard[:, :3], true[:, :3], reduction="none")
        lateness = functional.smooth_l1_loss(heard[:, 3], true[:, 3], reduction="none")
        return (errors[:, 0] + true[:, 0] * (0.7 * errors[:, 1] + 0.4 * errors[:, 2] + 0.1 * lateness)).mean()

    return _fitted_to_patches([note_lesson(each, rng) for each in renders], loss, steps, rng)


def fit_held(renders: Sequence[Render], steps: int, rng: np.random.Generator) -> Weights:
    lessons = [held_lesson(each, rng) for each in renders]
    return _fitted_to_patches(lessons, functional.binary_cross_entropy_with_logits, steps, rng)


def fit_rhythm(lessons: Sequence[Lesson], steps: int, rng: np.random.Generator) -> Weights:
    inputs, outputs = (rhythm.FOLD * part.shape[1] for part in lessons[0])
    shares = torch.tensor([3, 2, *[1] * len(rhythm.DRUMS)]).repeat(rhythm.FOLD)

    def loss(weights: Weights) -> Tensor:
        crops = (_crop(lessons[number], rng) for number in rng.integers(len(lessons), size=_CROPS))
        rows, true = _stacked(crops)
        rows *= torch.from_numpy(np.tile(_gains(_CROPS, inputs // rhythm.FOLD, rng), rhythm.FOLD))
        heard = forward(weights, rows.to(_DTYPE), rhythm.DILATIONS, torch).float()
        return functional.binary_cross_entropy_with_logits(heard, true, shares)

    return _fitted(weight_shapes(inputs, 96, outputs, rhythm.DILATIONS), loss, steps, rng)


def fit_pulses(rhythms: Sequence[Lesson], rhythm_weights: Weights, steps: int, rng: np.random.Generator) -> Weights:
    right: list[Lesson] = []
    wrong: list[Lesson] = []
    for lesson in chain.from_iterable(pulse_lessons(each, rhythm_weights) for each in rhythms):
        (right if lesson[1].mean() > 0.9 else wrong).append(lesson)
    inputs = right[0][0].shape[1]

    def loss(weights: Weights) -> Tensor:
        drawn = [kind[number] for kind in (right, wrong) for number in rng.integers(len(kind), size=_PULSES)]
        rows, true = _stacked(_stretch(lesson, np.arange(_PULSE_BEATS), rng) for lesson in drawn)
        gains = _gains(len(drawn), inputs // pulses.PLACES, rng)
        gains[..., -1] = 1  # the tempo
        rows *= torch.from_numpy(np.tile(gains, pulses.PLACES))
        heard = forward(weights, rows.to(_DTYPE), pulses.DILATIONS, torch).float()
        return functional.binary_cross_entropy_with_logits(heard, true)

    return _fitted(weight_shapes(inputs, 64, 1, pulses.DILATIONS), loss, steps, rng)


def _crop(lesson: Lesson, rng: np.random.Generator) -> list[np.ndarray]:
    """A stretch of a rhythm lesson, a little faster or slower."""
    steps = np.arange(_CROP_ROWS * rhythm.FOLD) * rng.lognormal(0, 0.06)
    return [part.reshape(_CROP_ROWS, -1) for part in _stretch(lesson, steps, rng)]


def _stretch(lesson: Lesson, steps: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """The rows that are `steps` past a random one. A short lesson loops."""
    rows = (rng.integers(max(len(lesson[0]) - steps[-1], 1)) + np.rint(steps).astype(int)) % len(lesson[0])
    return [part[rows] for part in lesson]


def _stacked(crops: Iterable[Sequence[np.ndarray]]) -> list[Tensor]:
    return [torch.from_numpy(np.stack(part)).float() for part in zip(*crops, strict=True)]


def _gains(crops: int, curves: int, rng: np.random.Generator) -> np.ndarray:
    """Each crop hears each curve a little louder or softer, and now and then not at all."""
    size = crops, 1, curves
    return rng.lognormal(0, 0.15, size) * (rng.random(size) > _CURVE_DROPOUT) / (1 - _CURVE_DROPOUT)


def _fitted_to_patches(
    lessons: Sequence[Lesson], error: Callable[..., Tensor], steps: int, rng: np.random.Generator
) -> Weights:
    rows, targets = (torch.from_numpy(np.concatenate(part)) for part in zip(*lessons, strict=True))

    def loss(weights: Weights) -> Tensor:
        drawn = torch.from_numpy(rng.integers(len(rows), size=_PATCHES))
        return error(forward(weights, rows[drawn].to(_DTYPE), patches.LAYERS, torch).float(), targets[drawn])

    return _fitted(weight_shapes(rows.shape[1], 192, targets.shape[1], patches.LAYERS), loss, steps, rng)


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
