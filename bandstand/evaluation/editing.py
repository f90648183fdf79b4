"""Editing: whether retaken bars and arranged bands clash with the locked tracks more than the real parts did."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from bandstand.evaluation.figures import Figure, Row, Target, bootstrap, ratio
from bandstand.evaluation.notes import Notes, clashes
from bandstand.evaluation.trial import Trial
from bandstand.jobs.edit import arrange, retake
from tokenizer.song import Song
from tokenizer.spelling import spell_chord

_BARS, _QUICK_BARS = 32, 16
_RETAKEN_BARS = range(4, 12)

Clashes = tuple[int, int]  # the steps that clash, and the steps at which both sides sound


def evaluate(trial: Trial) -> list[Row]:
    real = trial.real.excerpts(trial.count(60, 4), _QUICK_BARS if trial.quick else _BARS)
    retaken = []
    for seed, song in enumerate(real):
        if playing := np.unique(Notes.of(song).pitched.within(_RETAKEN_BARS)["track"]).tolist():
            track, numbers = playing[seed % len(playing)], [bar + 1 for bar in _RETAKEN_BARS]
            made = trial.play(retake, song, bars=numbers, tracks=[track + 1], seed=seed)
            retaken.append((locked_clashes(made, [track], _RETAKEN_BARS), locked_clashes(song, [track], _RETAKEN_BARS)))
    rows = clash_rows("retaken bars", retaken)
    for name, gives_chords in (("arranged to the song's chords", True), ("arranged with open chords", False)):
        arranged = []
        for seed, song in enumerate(real):
            tune, roles = replace(song, tracks=song.tracks[:1]), [track.role for track in song.tracks[1:]]
            made = trial.play(arrange, tune, tracks=roles, chords=_chart(song) if gives_chords else None, seed=seed)
            added = range(1, len(song.tracks))
            arranged.append((locked_clashes(made, added), locked_clashes(song, added)))
        rows += clash_rows(name, arranged)
    return rows


def locked_clashes(song: Song, tracks: Sequence[int], bars: Sequence[int] | None = None) -> Clashes:
    """Between the notes of `tracks` in `bars`, both counted from 0, and all other tracks."""
    notes = Notes.of(song)
    is_chosen = np.isin(notes["track"], tracks)
    written = notes.where(is_chosen)
    return clashes(written if bars is None else written.within(bars), notes.where(~is_chosen))


def clash_rows(name: str, songs: Sequence[tuple[Clashes, Clashes]]) -> list[Row]:
    """From the clashes of each song's new parts and of its real ones."""
    share, real = ratio(new for new, _ in songs), ratio(old for _, old in songs)
    return [
        Row(f"{name}: clash", share, {"real": real}),
        Row(f"{name}: clashes over the real parts'", clash_ratio(songs), {}, target=Target(most=1.25)),
    ]


def clash_ratio(songs: Iterable[tuple[Clashes, Clashes]]) -> Figure | None:
    """Of shares, not of counts, so that playing less is no way to do well."""

    def pooled(rows: np.ndarray) -> float:
        (new, new_steps), (old, old_steps) = rows.sum(0)
        return (new / new_steps) / (old / old_steps)

    return bootstrap(np.array(list(songs), float), pooled)


def _chart(song: Song) -> str:
    return f"| {' | '.join(' '.join(spell_chord(chord, bar.key) for chord in bar.chords) for bar in song.bars)} |"
