"""Controls: how far restyling, energy, sections and swing move what is played."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bandstand.evaluation.figures import Row, Target, average, mean, ratio
from bandstand.evaluation.notes import Notes
from bandstand.evaluation.trial import Trial
from bandstand.jobs.cover import cover
from bandstand.jobs.restyle import Restyle
from tokenizer.song import Song
from tokenizer.theory import ENERGIES, STEPS_PER_QUARTER

# What each control should move. Counts and lengths are compared as ratios, and the rest as differences.
CONTROLS = {"busier": "notes a bar", "higher": "pitch", "longer": "duration", "louder": "velocity"}
_RATIOS = ("notes a bar", "duration")
_AMOUNTS = (-2, -1, 1, 2)
_BARS, _QUICK_BARS = 8, 4
_TRIPLET_STEPS = (4, 8)


def evaluate(trial: Trial) -> list[Row]:
    bars, seeds = _QUICK_BARS if trial.quick else _BARS, range(trial.count(16, 3))
    verse = f"verse {bars}"
    levels = {energy: [trial.compose(seed, f"[Verse ({bars}): {energy}]") for seed in seeds] for energy in ENERGIES}
    feels = {feel: [trial.compose(seed, verse, feel=feel) for seed in seeds] for feel in ("straight", "swing")}
    real = trial.short_excerpts()
    return [
        *_restyle_rows(trial, trial.real.excerpts(len(seeds), bars, sung=False)),
        *energy_rows(levels),
        *chorus_rows(trial.short_songs(), real),
        *(swing_row(feel, songs, real) for feel, songs in feels.items()),
    ]


def playing(notes: Notes, bars: int) -> dict[str, float]:
    """The features that the controls move. Each track weighs the same, so that one growing busier moves no other."""

    def by_track(table: Notes, column: str) -> float:
        return average([table[column][table["track"] == track].mean() for track in np.unique(table["track"])])

    return {
        "notes a bar": len(notes) / bars,
        "pitch": by_track(notes.pitched, "pitch"),
        "duration": by_track(notes.pitched, "steps"),
        "velocity": by_track(notes, "velocity"),
    }


def change_row(
    name: str, feature: str, pairs: Sequence[tuple[Mapping[str, float], Mapping[str, float]]], way: int
) -> Row:
    """How a feature of `playing` changes from the first of each pair to the second. `way` is 1 if it should rise."""
    values = [(after[feature], before[feature]) for before, after in pairs]
    is_ratio = feature in _RATIOS
    figure = ratio(values) if is_ratio else mean(after - before for after, before in values)
    # The least change that counts as one: 5%, or half a semitone or step of velocity.
    edge = 1 + 0.05 * way if is_ratio else 0.5 * way
    target = Target(least=edge) if way > 0 else Target(most=edge)
    return Row(f"{name}: {feature}, {'ratio' if is_ratio else 'difference'}", figure, {}, target=target)


def energy_rows(levels: Mapping[str, Sequence[Song]]) -> list[Row]:
    """From the same requests at each of the three energies."""
    heard = {energy: [_playing(song) for song in songs] for energy, songs in levels.items()}
    return [
        change_row(
            f"{energy} against medium energy", feature, list(zip(heard["medium"], heard[energy], strict=True)), way
        )
        for energy, way in (("low", -1), ("high", 1))
        for feature in ("notes a bar", "velocity")
    ]


def chorus_rows(songs: Sequence[Song], real: Sequence[Song] = ()) -> list[Row]:
    rows = []
    pairs = [[pair for song in listed if (pair := _verse_and_chorus(song))] for listed in (songs, real)]
    for feature in ("notes a bar", "velocity", "pitch"):
        row, known = (change_row("chorus against verse", feature, listed, 1) for listed in pairs)
        rows.append(Row(row.name, row.measured, {"real": known.measured}))
    return rows


def swing_row(feel: str, songs: Sequence[Song], real: Sequence[Song] = ()) -> Row:
    alike = [song for song in real if all(bar.feel == feel for bar in song.bars)]
    return Row(f"{feel} feel: swung share", mean(map(swung_share, songs)), {"real": mean(map(swung_share, alike))})


def swung_share(song: Song) -> float:
    """The share of the notes between quarters that begin on a triplet eighth."""
    places = Notes.of(song)["step"] % STEPS_PER_QUARTER
    return average(np.isin(places[places > 0], _TRIPLET_STEPS))


def _restyle_rows(trial: Trial, real: Sequence[Song]) -> list[Row]:
    def covers(**amounts: Any) -> list[dict[str, float]]:
        style = Restyle(**amounts)
        return [_playing(trial.play(cover, song, keep=[], restyle=style, seed=n)) for n, song in enumerate(real)]

    plain = covers()
    return [
        change_row(
            f"{name} {amount:+}",
            feature,
            list(zip(plain, covers(**{name: amount}), strict=True)),
            np.sign(amount).item(),
        )
        for name, feature in CONTROLS.items()
        for amount in _AMOUNTS
    ]


def _playing(song: Song) -> dict[str, float]:
    return playing(Notes.of(song), len(song.bars))


def _verse_and_chorus(song: Song) -> tuple[dict[str, float], dict[str, float]] | None:
    notes, spans = Notes.of(song), list(song.section_spans())
    verse, chorus = ([bar for s, span in spans if s.label == label for bar in span] for label in ("verse", "chorus"))
    if not verse or not chorus:
        return None
    # A track that joins for the chorus makes it bigger, but says nothing of how high or loud the others play.
    in_both = np.intersect1d(notes.within(verse)["track"], notes.within(chorus)["track"])
    steady = notes.where(np.isin(notes["track"], in_both))
    before, after = (
        playing(steady.within(bars), len(bars)) | {"notes a bar": len(notes.within(bars)) / len(bars)}
        for bars in (verse, chorus)
    )
    return before, after
