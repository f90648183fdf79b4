"""How far unconditioned songs are from real ones: SymPAC's KL divergences, in its seven classes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import groupby, pairwise

import numpy as np
from scipy.special import rel_entr

from bandstand.evaluation.figures import Figure, Row, Target, bootstrap
from bandstand.evaluation.notes import SIXTEENTH, Notes
from bandstand.evaluation.real import FIVE_TRACKS, RealSongs, band, is_corpus
from bandstand.evaluation.trial import Trial
from tokenizer.song import Song

# The best column of the paper's Table 2, class by class.
PAPER = {
    "chord": 0.112, "structure": 0.220, "melody": 0.416, "guitar": 0.222, "piano": 0.178, "bass": 0.180, "drums": 0.650,
}  # fmt: skip
_ALLOWANCE = 1.5  # times the divergence between two sets of real songs
_REFERENCE_SONGS, _QUICK_REFERENCE_SONGS = 400, 40
_UNSEEN = 0.5  # added to every count, so that a value which the sample lacks costs a finite amount
_LONGEST_SIXTEENTHS = 32
_NOTES_A_BIN, _NATS_A_BIN = 4, 0.1

Histograms = dict[str, Counter[Hashable]]


def evaluate(trial: Trial) -> list[Row]:
    count = trial.count(100, 3)
    songs = [trial.compose(seed, tracks=None) for seed in range(count)]
    size = _QUICK_REFERENCE_SONGS if trial.quick else _REFERENCE_SONGS
    if is_corpus(trial.data) and not trial.quick:
        reference, others = trial.real.first(size), RealSongs.of(trial.data, "validation").first(count)
    else:
        real = trial.real.first(size + count)
        aside = min(count, len(real) // 2)
        reference, others = real[aside:], real[:aside]
    return divergence_rows(songs, reference, others)


def divergence_rows(songs: Sequence[Song], reference: Sequence[Song], other_real: Sequence[Song] = ()) -> list[Row]:
    """`other_real` should be as many as `songs`: a small sample diverges by chance."""
    counted, known, others = ([histograms(song) for song in listed] for listed in (songs, reference, other_real))
    rows = []
    for name, paper in PAPER.items():
        measured, real = (
            divergence([s[name] for s in sample], [s[name] for s in known]) for sample in (counted, others)
        )
        is_comparable = real and len(others) == len(counted)
        most = max(paper, _ALLOWANCE * real.value) if real and is_comparable else paper
        rows.append(Row(name, measured, {"other real songs": real}, paper, Target(most=most)))
    return rows


def divergence(sample: Sequence[Histograms], reference: Sequence[Histograms]) -> Figure | None:
    """The mean over a class's histograms of KL(reference || sample), each summed over its songs."""
    names = sorted({name for song in reference for name, counts in song.items() if counts})
    if not names or not sample:
        return None
    tables = []
    for name in names:
        values = list({value: None for song in (*reference, *sample) for value in song[name]})
        counts = np.array([[song[name][value] for value in values] for song in (*reference, *sample)], float)
        tables.append((_shares(counts[: len(reference)]), counts[len(reference) :]))

    def mean_divergence(songs: np.ndarray) -> float:
        return float(np.mean([rel_entr(known, _shares(counts[songs])).sum() for known, counts in tables]))

    return bootstrap(np.arange(len(sample)), mean_divergence, is_biased=True)


def histograms(song: Song) -> dict[str, Histograms]:
    """Table 4 of the paper's supplement, by class, for the song's busiest track of each role."""
    notes = Notes.of(band(song, FIVE_TRACKS))
    chords = [(chord.root, chord.quality) for bar in song.bars for chord in bar.chords if chord.pitch_classes]
    labels = [section.label for section in song.sections]
    return {
        "chord": {
            "label": Counter(chords),
            "root": Counter(root for root, _ in chords),
            "transition": Counter(pairwise(chord for chord, _ in groupby(chords))),
        },
        "structure": {
            "label": Counter(section.label for section in song.sections for _ in range(section.bars)),
            "bigram": Counter(pairwise(labels)),
            "instruments": Counter(frozenset(roles.tolist()) for roles in notes.by_bar("role")),
        },
        **{role: _part(notes.played_by(role), role == "drums") for role in FIVE_TRACKS},
    }


def _part(notes: Notes, is_drum: bool) -> Histograms:
    cells = [pitches.tolist() for pitches in notes.by_bar("pitch") if len(pitches)]
    sizes = np.array([len(cell) for cell in cells])
    unevenness = rel_entr(sizes / max(sizes.sum(), 1), 1 / notes.bars).sum()
    common: Histograms = {
        "pitch": Counter(notes["pitch"].tolist()),
        "most notes": Counter([int(sizes.max()) // _NOTES_A_BIN] if cells else []),
        "uniformity": Counter([round(unevenness / _NATS_A_BIN)] if cells else []),
    }
    if is_drum:
        return common | {"drums a bar": Counter(map(frozenset, cells))}
    return common | {
        "duration": Counter(np.rint(notes["steps"] / SIXTEENTH).clip(1, _LONGEST_SIXTEENTHS).tolist()),
        "pitch class": Counter((notes["pitch"] % 12).tolist()),
        "lowest": Counter(map(min, cells)),
        "highest": Counter(map(max, cells)),
    }


def _shares(counts: np.ndarray) -> np.ndarray:
    totals = counts.sum(0) + _UNSEEN
    return totals / totals.sum()
