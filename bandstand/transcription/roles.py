"""Split a band's pitched notes into the likeliest single melody and bass lines, and the rest."""

from __future__ import annotations

import numpy as np

_MELODY_LEAP_COST, _BASS_LEAP_COST = 0.2, 0.1  # for each semitone beyond a third
_TOGETHER = 0.07  # seconds; two notes that start within this are not one line
_PHRASE_SECONDS = 1.5  # after such a rest, a line may start anywhere
_MELODY_BONUS = 0.5  # in log odds


def split_roles(notes: np.ndarray) -> dict[str, np.ndarray]:
    """The melody's, the accompaniment's and the bass's events."""
    is_melody = _line(notes, notes["melody"] + _MELODY_BONUS, _MELODY_LEAP_COST)
    is_bass = _line(notes, np.where(is_melody, -np.inf, notes["bass"]), _BASS_LEAP_COST)
    is_rest = ~is_melody & ~is_bass
    return {"melody": one_at_a_time(notes[is_melody]), "piano": notes[is_rest], "bass": one_at_a_time(notes[is_bass])}


def one_at_a_time(notes: np.ndarray) -> np.ndarray:
    line = notes.copy()
    line["end"][:-1] = np.minimum(line["end"][:-1], line["start"][1:])
    return line


def _line(notes: np.ndarray, worth: np.ndarray, leap_cost: float) -> np.ndarray:
    """Whether each note is in the single line that gathers the most worth, less its leaps."""
    (chosen,) = np.nonzero(worth > 0)
    starts, pitches = notes["start"][chosen], notes["pitch"][chosen]
    firsts, lasts = (np.searchsorted(starts, starts - seconds) for seconds in (_PHRASE_SECONDS, _TOGETHER))
    totals, before = worth[chosen].astype(float), np.full(len(chosen), -1)
    best = np.full(len(chosen) + 1, -1)  # among the notes before each, the one that ends the best line
    for at, (first, last) in enumerate(zip(firsts, lasts, strict=True)):
        leaps = np.maximum(np.abs(pitches[first:last] - pitches[at]) - 4, 0)
        options = np.append(totals[first:last] - leap_cost * leaps, totals[best[first]] if first else 0)
        before[at] = [*range(first, last), best[first]][options.argmax()]
        totals[at] += options.max()
        best[at + 1] = at if not at or totals[at] > totals[best[at]] else best[at]
    is_in, at = np.zeros(len(notes), bool), best[-1]
    while at >= 0:
        is_in[chosen[at]], at = True, before[at]
    return is_in
