"""Fits the melody finder on the training split.

A song's melody is known from `melody_program`, or else from a track's name or from lyrics that are timed to it. Each
song is shown whole, as an excerpt, and with its melody taken out, which teaches the answer "none". The last two
sometimes lose tracks, or their dynamics and controllers, as a sketch from a notation program would.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import torch

from bandstand.training.fit_network import Example, Recipe, fit_network, ship
from bandstand.training.labelled import labelled_songs
from tokenizer.analysis.doubling import copied_shares
from tokenizer.analysis.hints import lyric_fits, name_hints
from tokenizer.analysis.lines import excerpt, played_bars
from tokenizer.analysis.melody import melody_inputs
from tokenizer.song import Song, Track

RECIPE = Recipe(outputs=1, members=6, width=48, layers=1, epochs=12, batch=64, dropout=0.15)
_SURE_LYRIC_FIT = 0.8
_RELATED = 0.3  # a track that shares this much with the melody gives it away


def fit(data: Path) -> None:
    """Write the melody finder's arrays. `data` is the folder of the archives and lakh.csv."""
    random = np.random.default_rng(0)
    songs = labelled_songs(data, lambda row: row["split"] == "train")
    examples = [example for row, song in songs for example in _examples(song, row["melody_program"], random)]
    ship("melody", fit_network(examples, _loss, RECIPE))


def _known_melody(song: Song, tracks: Sequence[Track], program: str) -> np.ndarray:
    """Whether each track may be the melody; all False where nothing says."""
    names = name_hints(tracks)
    if program:
        listed = np.array([track.program == int(program) for track in tracks])
        return listed & (names == names.max(where=listed, initial=-1))
    fits = lyric_fits(song, tracks)
    if fits.max() > _SURE_LYRIC_FIT:
        return fits > fits.max() - 0.03
    return (names > 0) & (names == names.max())


def _examples(song: Song, program: str, random: np.random.Generator) -> Iterator[Example]:
    tracks = [track for track in song.tracks if not track.is_drum and len(track.notes)]
    if len(tracks) < 2 or not (melody := _known_melody(song, tracks, program)).any():
        return
    copies = copied_shares(song, tracks)
    yield Example(*melody_inputs(song, tracks, copies), melody[:, None])

    related = melody | (np.maximum(copies[0], copies[0].T)[melody].max(axis=0) > _RELATED) | (name_hints(tracks) > 0)
    if random.random() < 0.3:
        tracks = [_plain(track) for track in tracks]
    if random.random() < 0.3:
        kept = melody | (random.random(len(tracks)) < 0.4)
        tracks, melody, related = list(compress(tracks, kept)), melody[kept], related[kept]

    sung = np.any([played_bars(song, track) for track in compress(tracks, melody)], axis=0)
    start, length = random.choice(np.flatnonzero(sung)), random.choice([4, 8, 16, 32])
    window = sung & (np.arange(len(sung)) >= start) & (np.arange(len(sung)) < start + length)
    if window.sum() >= 4:
        cut = excerpt(song, tracks, window)
        yield Example(*melody_inputs(song, list(cut.values())), melody[list(cut), None])

    backing = list(compress(tracks, ~related))
    if window.sum() >= 4 and random.random() < 0.5:
        backing = list(excerpt(song, backing, window).values())
    if backing:
        yield Example(*melody_inputs(song, backing), np.zeros((len(backing), 1)))


def _plain(track: Track) -> Track:
    notes = track.notes.copy()
    notes["velocity"] = 90
    return replace(track, notes=notes, controls=track.controls[:0], bends=track.bends[:0])


def _loss(logits: torch.Tensor, targets: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
    """Cross-entropy over a song's tracks and "none", whose logit is 0. Any of several right tracks will do."""
    scores = torch.nn.functional.pad(logits[..., 0] - 1e4 * (1 - real), (0, 1))  # (songs, members, tracks + 1)
    right = torch.cat([targets[..., 0], 1 - targets.amax(dim=2)], dim=2)
    chance = (scores.softmax(dim=2) * right).sum(dim=2)
    return -(chance + 0.01).log().mean()  # the floor keeps wrong labels from counting for much
