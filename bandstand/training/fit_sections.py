"""Fits the section finder on the songs of the training and validation splits whose markers name their sections.

Each song is shown as it is, with some tracks left out, and without its melody.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from bandstand.training.fit_network import Example, Recipe, fit_network, ship
from bandstand.training.labelled import labelled_songs
from tokenizer.analysis import analyze
from tokenizer.analysis.cues import bar_cues
from tokenizer.analysis.markers import LONGEST_SECTION, Mark, marks
from tokenizer.analysis.repeats import likeness
from tokenizer.analysis.sections import LABELS, sounding_bars
from tokenizer.song import Song

RECIPE = Recipe(outputs=1 + len(LABELS), members=4, width=32, layers=3, epochs=12, batch=8, dropout=0.25)
_FEWEST_MARKS = 3
_UNKNOWN = -1


def fit(data: Path) -> None:
    """Write the section finder's arrays. `data` is the folder of the archives and lakh.csv."""
    ship("sections", fit_examples([example for _, song in marked_songs(data) for example in examples(song)]))


def marked_songs(data: Path) -> Iterator[tuple[str, Song]]:
    """Each analysed song outside the test split that marks three sections or more, with its `group`."""
    songs = labelled_songs(data, lambda row: row["split"] != "test" and int(row["section_markers"]) >= _FEWEST_MARKS)
    return ((row["group"], analyze(song)) for row, song in songs if len(true_sections(song)) >= _FEWEST_MARKS)


def true_sections(song: Song) -> list[Mark]:
    """The marked sections. A marker that is followed by none for longer than any section lasts has no known end."""
    return [mark for mark in marks(song) if mark.label in LABELS and len(mark.bars) <= LONGEST_SECTION]


def examples(song: Song) -> Iterator[Example]:
    """The song's variants, each with a boundary target and a label target for every bar."""
    targets = np.full((len(song.bars), 2), _UNKNOWN)
    for mark in true_sections(song):
        targets[mark.bars] = 0, LABELS.index(str(mark.label))
    targets[[mark.bars.start for mark in marks(song) if mark.label], 0] = 1
    random = np.random.default_rng(len(song.bars))
    tunes = np.array([track.role == "melody" for track in song.tracks])
    for kept in (tunes | True, *(tunes | (random.random((2, len(tunes))) < 0.65)), ~tunes):
        variant = replace(song, tracks=tuple(track for track, keep in zip(song.tracks, kept, strict=True) if keep))
        if variant.tracks and len(bars := sounding_bars(variant)) > 1:
            rows, links = bar_cues(variant, bars, likeness(variant, bars))
            yield Example(rows, np.stack(links), targets[bars])


def fit_examples(shown: Sequence[Example]) -> dict[str, np.ndarray]:
    """The weights for the given examples."""
    return fit_network(shown, _loss, RECIPE)


def _loss(logits: torch.Tensor, targets: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
    starts, labels = targets.expand(*logits.shape[:-1], 2).unbind(-1)  # each (songs, members, bars)
    boundary = torch.nn.functional.binary_cross_entropy_with_logits(
        logits[..., 0], starts.clip(min=0), reduction="none"
    )
    label = -logits[..., 1:].log_softmax(-1).gather(-1, labels.clip(min=0).long()[..., None])[..., 0]
    return (real * (3 * boundary * (starts != _UNKNOWN) + label * (labels != _UNKNOWN))).mean()
