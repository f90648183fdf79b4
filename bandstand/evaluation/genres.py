"""Genres: whether the songs of each can be told from those of the others."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from bandstand.evaluation.figures import Row, Target, mean
from bandstand.evaluation.notes import Notes
from bandstand.evaluation.trial import Trial
from bandstand.jobs.genres import GENRES
from tokenizer.song import Song
from tokenizer.theory import FEELS, QUALITIES, ROLES, STEPS_PER_QUARTER

_QUICK_GENRES = ("rock", "jazz", "reggae")
_LEAST_SPREAD = 0.15  # of a trait within a genre, so that one which hardly ever occurs decides nothing
_TOLD_APART = 0.6


def evaluate(trial: Trial) -> list[Row]:
    seeds, verse = range(trial.count(40, 3)), "verse 4" if trial.quick else "verse 8"
    names = _QUICK_GENRES if trial.quick else GENRES[1:]
    return genre_rows({name: [trial.compose(seed, verse, genre=name, tracks=None) for seed in seeds] for name in names})


def genre_rows(genres: Mapping[str, Sequence[Song]]) -> list[Row]:
    """Every genre has the same seeds, and at least two."""
    traits = {name: np.array([traits_of(song) for song in songs]) for name, songs in genres.items()}
    if min(map(len, traits.values())) < 2:
        return []
    rows = []
    for name, own in traits.items():
        told = {other: told_apart(own, theirs) for other, theirs in traits.items() if other != name}
        nearest = min(told, key=lambda other: told[other].mean())
        beside = {"from the others on average": mean(np.mean(list(told.values()), axis=0))}
        rows.append(Row(f"{name}, from {nearest}", mean(told[nearest]), beside, target=Target(least=_TOLD_APART)))
    return rows


def told_apart(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each seed, the share of its two songs that lie nearer to their own genre's mean over the other seeds."""
    scores = []
    for seed in range(len(one)):
        rest = np.delete(np.stack([one, other]), seed, axis=1)  # (2, seeds, traits)
        centres, variance = rest.mean(1), rest.var(1).mean(0) + _LEAST_SPREAD**2
        leaning = (np.stack([one[seed], other[seed]]) - centres.mean(0)) @ ((centres[0] - centres[1]) / variance)
        scores.append(0.5 + (np.sign(leaning[0]) - np.sign(leaning[1])) / 4)
    return np.array(scores)


def traits_of(song: Song) -> np.ndarray:
    """Tempo, feel and chord qualities, and each role's instrument, density, places in the beat and note lengths."""
    notes, bar = Notes.of(song), song.bars[0]
    qualities = [chord.quality for each in song.bars for chord in each.chords]
    traits = [
        [4 * np.log(bar.bpm), bar.key.minor, *(bar.feel == feel for feel in FEELS)],
        [qualities.count(quality) / len(qualities) for quality in QUALITIES],
    ]
    for role in ROLES:
        part, programs = notes.played_by(role), [track.program for track in song.tracks if track.role == role]
        kinds = part["pitch"] if role == "drums" else np.rint(np.log2(part["steps"])).astype(int)
        counts = (
            np.bincount(part["step"] % (2 * STEPS_PER_QUARTER), minlength=2 * STEPS_PER_QUARTER),
            np.bincount(kinds, minlength=128),
        )
        traits += [np.isin(np.arange(128), programs).tolist(), np.sqrt(np.concatenate(counts) / notes.bars).tolist()]
    return np.concatenate(traits)
