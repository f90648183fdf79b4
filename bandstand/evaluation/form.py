"""Measures the melody finder and the section finder against the labels of the Lakh corpus."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import mir_eval
import numpy as np

from bandstand.training import fit_sections
from bandstand.training.labelled import labelled_songs
from tokenizer.analysis.markers import marks
from tokenizer.analysis.network import Weights
from tokenizer.analysis.roles import main_melody
from tokenizer.analysis.sections import find_sections
from tokenizer.song import Song

FOLDS = 5
_EXACT_BARS = 0.5
_TOLERANT_SECONDS = 3.0


def melody_figures(data: Path) -> dict[str, float]:
    """How often the first choice has the listed `melody_program`, on the test split, without names and lyrics and with.

    Two shares of songs count as wrong and are also given: where no melody is found, and where no track has the program.
    """
    outcomes = []
    for row, song in labelled_songs(data, lambda row: row["split"] == "test" and row["melody_program"] != ""):
        listed, heard = int(row["melody_program"]), _program(_wordless(song))
        is_absent = all(track.is_drum or track.program != listed for track in song.tracks)
        outcomes.append((heard == listed, _program(song) == listed, heard is None, is_absent))
    names = ("melody", "melody_with_words", "none_found", "program_absent")
    return {"songs": len(outcomes)} | dict(zip(names, np.mean(outcomes, axis=0).tolist(), strict=True))


def section_figures(data: Path) -> dict[str, float]:
    """The section finder's scores with markers removed, each song scored by a network fitted without its `group`."""
    songs = list(fit_sections.marked_songs(data))
    return score_sections([(song, _unmarked_sections(song, weights)) for song, weights in _held_out(songs)])


def score_sections(pairs: Sequence[tuple[Song, Song]]) -> dict[str, float]:
    """Compare the markers of each first song with the sections of the second. Names count by bar, the rest by song."""
    names, scores = [], []
    for marked, found in pairs:
        truth = fit_sections.true_sections(marked)
        bars = [bar for mark in truth for bar in mark.bars]
        true_labels = np.array([mark.label for mark in truth for _ in mark.bars])
        sections = [section for section in found.sections for _ in range(section.bars)]
        names.append(true_labels == [sections[bar].label for bar in bars])
        scores.append([*_boundary_f(marked, found), _pairwise_f(true_labels, [sections[bar].letter for bar in bars])])
    figures = dict(zip(("boundary_f", "boundary_f_3s", "pairwise_f"), np.mean(scores, axis=0).tolist(), strict=True))
    return {"songs": len(pairs), "names": float(np.concatenate(names).mean())} | figures


def _wordless(song: Song) -> Song:
    return replace(song, tracks=tuple(replace(track, name="", lyrics=()) for track in song.tracks))


def _program(song: Song) -> int | None:
    index = main_melody(song)
    return None if index is None else song.tracks[index].program


def _unmarked_sections(song: Song, weights: Weights) -> Song:
    return find_sections(replace(song, markers=()), weights)


def _held_out(songs: Sequence[tuple[str, Song]]) -> Iterator[tuple[Song, Weights]]:
    folded = [(zlib.crc32(group.encode()) % FOLDS, song, list(fit_sections.examples(song))) for group, song in songs]
    for fold in sorted({fold for fold, _, _ in folded}):
        weights = fit_sections.fit_examples([one for other, _, shown in folded if other != fold for one in shown])
        yield from ((song, weights) for other, song, _ in folded if other == fold)


def _boundary_f(marked: Song, found: Song) -> list[float]:
    """To the bar and within three seconds, from the first marked section to the end of the last, both left out."""
    truth = fit_sections.true_sections(marked)
    first, last = truth[0].bars.start, truth[-1].bars.stop
    starts = [mark.bars.start for mark in marks(marked)], [bars.start for _, bars in found.section_spans()]
    edges = [np.array([first, *(bar for bar in bars if first < bar < last), last]) for bars in starts]
    clocks = (np.arange(len(marked.bar_ticks)), _EXACT_BARS), (marked.seconds(marked.bar_ticks), _TOLERANT_SECONDS)
    scores = []
    for clock, window in clocks:
        true, guessed = (np.column_stack([clock[bars[:-1]], clock[bars[1:]]]) for bars in edges)
        scores.append(mir_eval.segment.detection(true, guessed, window, trim=True)[2] if len(guessed) > 1 else 0.0)
    return scores


def _pairwise_f(labels: np.ndarray, letters: Sequence[int]) -> float:
    """Over pairs of marked bars: sharing a letter against sharing a marker's label."""
    bars = np.column_stack([np.arange(len(labels)), np.arange(len(labels)) + 1])
    return mir_eval.segment.pairwise(bars, labels.tolist(), bars, [str(letter) for letter in letters], frame_size=1)[2]
