"""Fit the chord network, first on labelled songs and then on thinned-out bands that it has labelled itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from bandstand.corpus import midi_files
from bandstand.training.chord_drills import blues_drill, chord_drill
from bandstand.training.chord_labels import LabelledSong, band_songs, piano_songs
from tokenizer.analysis.chord_network import forward, network_inputs, weight_shapes
from tokenizer.analysis.chords import CHORDS, WEIGHTS_FILE, find_chords
from tokenizer.analysis.chroma import VOICES, beat_chroma, pitched_tracks
from tokenizer.analysis.network import Weights
from tokenizer.analysis.roles import find_roles
from tokenizer.analysis.timing import beat_grid, find_timing
from tokenizer.errors import BandstandError
from tokenizer.midi import read_midi
from tokenizer.song import Song
from tokenizer.theory import QUALITIES, Chord

CROP_BEATS = 64
CROPS = 8
EDGE_BEATS = 3  # at each end of a crop, which hear the next crop and so are not scored
UNKNOWN = -100  # the target that cross_entropy ignores
_ODDS_WEIGHT = 4.0
_INDEX = {chord: index for index, chord in enumerate(CHORDS)}
_THIRDS = np.array([chord.pitch_classes[1] if chord.quality in ("maj", "min") else -1 for chord in CHORDS])


@dataclass(frozen=True)
class Example:
    """One song as the network hears it, with a target for each beat."""

    chroma: np.ndarray
    first_beats: np.ndarray
    chords: np.ndarray
    basses: np.ndarray
    heard: np.ndarray | None = None  # the further voices of a recording
    odds: np.ndarray | None = None  # a teacher's for every chord, which say more than its choice does


def example(song: Song, chords: Sequence[Chord | None]) -> Example:
    """`song` must have its roles."""
    targets = [
        (_INDEX[Chord(chord.root, chord.quality)], chord.root if chord.bass is None else chord.bass)
        if chord and chord.quality in QUALITIES
        else (UNKNOWN, UNKNOWN)
        for chord in chords
    ]
    return Example(beat_chroma(song), beat_grid(song)[1], *np.array(targets).T)


def train(
    sources: Sequence[tuple[Sequence[Example], float]],
    steps: int,
    rng: np.random.Generator,
    start: Weights | None = None,
) -> Weights:
    """Weights fitted to crops drawn from each list of examples in its given share."""
    if start is None:
        start = {
            name: rng.normal(0, shape[0] ** -0.5 if len(shape) > 1 else 0, shape)
            for name, shape in weight_shapes(2 * len(VOICES) + 1).items()
        }
    weights = {name: torch.tensor(array, dtype=torch.float32, requires_grad=True) for name, array in start.items()}
    optimizer = torch.optim.AdamW(weights.values(), weight_decay=0.03)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, total_steps=steps, pct_start=0.1)
    for _ in trange(steps, desc="Fitting chords", disable=None):
        drawn = [sources[index][0] for index in rng.choice(len(sources), CROPS, p=[share for _, share in sources])]
        crops = [_crop(examples[rng.integers(len(examples))], rng) for examples in drawn]
        notes, place, *targets = (torch.from_numpy(np.concatenate(part)) for part in zip(*crops, strict=True))
        optimizer.zero_grad()
        _loss(*forward(weights, notes, place, torch), *targets).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimizer.step()
        schedule.step()
    return {name: tensor.detach().numpy() for name, tensor in weights.items()}


def _loss(chord: Tensor, bass: Tensor, change: Tensor, chords: Tensor, basses: Tensor, odds: Tensor) -> Tensor:
    known = (chords >= 0) & (chords.roll(1) >= 0)
    changed = (chords != chords.roll(1)).float()
    return (
        functional.cross_entropy(chord, chords)
        + _ODDS_WEIGHT * functional.cross_entropy(chord[chords >= 0], odds[chords >= 0])
        + 0.3 * functional.cross_entropy(bass, basses)
        + 0.5 * functional.binary_cross_entropy_with_logits(change[known], changed[known])
    )


def _crop(song: Example, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """A stretch of the song, sometimes played with a rock band's habits, which the labelled songs seldom have."""
    chroma, targets = song.chroma.copy(), np.stack([song.chords, song.basses])
    if song.heard is None and rng.random() < 0.15:
        _leave_out_thirds(chroma, song.chords, rng)
    if song.heard is None and rng.random() < 0.15:
        _push_changes(chroma, song.chords, rng)
    notes, place = network_inputs(chroma, song.first_beats, song.heard)
    beats = (rng.integers(len(chroma)) + np.arange(CROP_BEATS)) % len(chroma)
    targets = targets[:, beats]
    targets[:, :EDGE_BEATS] = targets[:, -EDGE_BEATS:] = UNKNOWN
    odds = np.zeros((CROP_BEATS, len(CHORDS)), np.float32) if song.odds is None else song.odds[beats]
    return notes[beats], place[beats], *targets, odds


def _leave_out_thirds(chroma: np.ndarray, chords: np.ndarray, rng: np.random.Generator) -> None:
    """Turn triads into power chords: no note but the root and fifth is left under the top line."""
    beats = np.flatnonzero((chords >= 0) & (_THIRDS[chords] >= 0))
    roots = chords[beats] // len(QUALITIES)
    chroma[beats, :, :-1] *= np.isin((np.arange(12) - roots[:, None]) % 12, (0, 7))[:, None, None]
    if rng.random() < 0.5:
        chroma[beats, :, -1, _THIRDS[chords[beats]]] = 0


def _push_changes(chroma: np.ndarray, chords: np.ndarray, rng: np.random.Generator) -> None:
    """Play half of the chord changes an eighth early."""
    beats = 1 + np.flatnonzero((np.diff(chords) != 0) & (rng.random(len(chords) - 1) < 0.5))
    chroma[beats - 1, 1] = chroma[beats, 0]
    chroma[beats, 0, VOICES.index("struck")] = 0


def made_up(count: int, rng: np.random.Generator) -> list[LabelledSong]:
    """Drills, a quarter of them blues."""
    return [chord_drill(rng) if index % 4 else blues_drill(rng) for index in range(count)]


def unlabelled_bands(data: Path, count: int) -> Iterator[Song]:
    """Training-split songs with a bass and at least three other pitched tracks, with their roles."""
    for _, content in islice(midi_files(*sorted(data.glob("lakh-train-*.tar.xz"))), 0, 8 * count, 8):
        try:
            song = find_roles(find_timing(read_midi(content)))
        except BandstandError:
            continue
        roles = [track.role for track in pitched_tracks(song)]
        if song.on_grid and "bass" in roles and len(roles) > 3:
            yield song


def thinned(song: Song, teacher: Weights, rng: np.random.Generator) -> Iterator[Example]:
    """Its melody alone, and some of its tracks, under the chords that `teacher` hears in the whole band."""
    chords = [chord for bar in find_chords(song, teacher).bars for chord in bar.chords]
    melody = tuple(track for track in song.tracks if track.role == "melody")
    some = tuple(track for track in song.tracks if rng.random() < 0.6)
    for tracks in (melody, some, song.tracks):
        part = example(replace(song, tracks=tracks), chords)
        heard = np.convolve(part.chroma.any((1, 2, 3)), np.ones(5))[2:-2] > 0
        if heard.mean() > 0.3:
            yield replace(
                part, chords=np.where(heard, part.chords, UNKNOWN), basses=np.where(heard, part.basses, UNKNOWN)
            )


def fit(data: Path) -> None:
    """Fit the chord network on the archives in `data`, and save it where the analysis reads it."""
    rng = np.random.default_rng(0)
    pianos, bands = (
        [example(find_roles(item.song), item.chords) for item in songs if item.split == "train"]
        for songs in (piano_songs(data), band_songs(data))
    )
    drills = [example(item.song, item.chords) for item in made_up(600, rng)]
    teacher = train([(pianos, 0.7), (bands, 0.15), (drills, 0.15)], 2000, rng)
    guessed = [part for song in unlabelled_bands(data, 600) for part in thinned(song, teacher, rng)]
    student = train([(pianos, 0.58), (bands, 0.05), (drills, 0.1), (guessed, 0.27)], 5500, rng, teacher)
    np.savez_compressed(WEIGHTS_FILE, allow_pickle=False, **{k: v.astype(np.float16) for k, v in student.items()})
