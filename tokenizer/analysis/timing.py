"""Where the beats fall, how each bar swings, and whether the playing follows the bar lines at all."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tokenizer.analysis.viterbi import steady_path
from tokenizer.song import Song
from tokenizer.theory import FEELS

OFF_GRID_NOTICE = (
    "The playing in this file does not follow its bar lines, so its bars, chords and sections are a guess."
)
LEAST_GRID_FIT = 0.3
LEAST_ON_EIGHTHS = 0.12  # with fewer onsets on the beats and half beats, the whole file has slipped off its grid
NEAR = 0.06  # in quarters
LEAST_ONSETS = 16  # fewer cannot show that a file ignores its grid
FEEL_CHANGE_COST = 3.0  # a bar's evidence is at most 1, so a fill of triplets changes nothing
TIMING_SPREAD = 0.03  # of a player's onsets, in quarters

# Where in a quarter each feel puts its onsets, and how often. A place that two feels share weighs the same in both,
# so that plain quarters or eighths are evidence for neither.
ONSET_PLACES = {
    "straight": {0: 0.45, 1 / 2: 0.27, 1 / 4: 0.1, 3 / 4: 0.13, 1 / 3: 0.01, 2 / 3: 0.01},
    "swing": {0: 0.45, 2 / 3: 0.27, 0.61: 0.1, 0.7: 0.03, 1 / 3: 0.08, 1 / 2: 0.02, 3 / 4: 0.01},
    "swing16": {0: 0.45, 1 / 2: 0.27, 1 / 3: 0.07, 0.3: 0.02, 5 / 6: 0.1, 0.8: 0.03, 1 / 6: 0.01, 2 / 3: 0.02},
}
LOOSE_PLACES = {-0.14: 0.03, -0.07: 0.08, 0.07: 0.06, 0.43: 0.02, 0.56: 0.02}  # in any feel, players rush and drag
FEEL_ODDS = {"straight": 1.0, "swing": 0.97, "swing16": 0.92}  # for each onset: a few strays do not make a swing


def find_timing(song: Song) -> Song:
    """The song with each bar's `feel` set, and `on_grid`."""
    bars, places = _onset_places(song)
    on_grid = len(places) < LEAST_ONSETS or _follows_grid(places)
    feels = _feels(len(song.bars), bars, places) if on_grid else ["straight"] * len(song.bars)
    notices = tuple(notice for notice in song.notices if notice != OFF_GRID_NOTICE)
    return replace(
        song,
        bars=tuple(
            replace(bar, feel="straight" if bar.meter.is_compound else feel)
            for bar, feel in zip(song.bars, feels, strict=True)
        ),
        on_grid=on_grid,
        notices=notices if on_grid else (*notices, OFF_GRID_NOTICE),
    )


def beat_grid(song: Song) -> tuple[np.ndarray, np.ndarray]:
    """The tick of every beat, and the index of each bar's first beat. Both close with the song's end."""
    first_beats = np.cumsum([0, *(bar.meter.beats for bar in song.bars)])
    return np.interp(np.arange(first_beats[-1] + 1), first_beats, song.bar_ticks), first_beats


def _onset_places(song: Song) -> tuple[np.ndarray, np.ndarray]:
    """Each onset's bar, and its place in its quarter from 0 to 1, less the band's habit of being late or early."""
    # A strummed or rolled chord is one onset, at its first note.
    gap = song.ticks_per_quarter / 12
    ticks = np.concatenate(
        [np.empty(0, np.int64)]
        + [track.notes["tick"][np.diff(track.notes["tick"], prepend=-np.inf) >= gap] for track in song.tracks]
    )
    bars = np.searchsorted(song.bar_ticks[:-1], ticks, "right") - 1
    quarters = (ticks - song.bar_ticks[bars]) / song.ticks_per_quarter
    lateness = quarters - np.rint(quarters)
    on_beat = lateness[np.abs(lateness) < NEAR]
    return bars, (quarters - (np.median(on_beat) if len(on_beat) else 0)) % 1


def _follows_grid(places: np.ndarray) -> bool:
    """Whether the onsets gather on some division of the quarter, and on its strong places at that."""
    fit = np.cos(2 * np.pi * np.outer((1, 2, 3, 4, 6), places)).mean(1).max()  # 1 if quantised, near 0 if scattered
    on_eighths = np.abs((places + 0.25) % 0.5 - 0.25) < NEAR
    return bool(fit >= LEAST_GRID_FIT and on_eighths.mean() >= LEAST_ON_EIGHTHS)


def _feels(bar_count: int, bars: np.ndarray, places: np.ndarray) -> list[str]:
    bins = 96
    counts = np.bincount(bars * bins + np.rint(places * bins).astype(int) % bins, minlength=bar_count * bins)
    evidence = counts.reshape(-1, bins) @ np.log([_onset_density(feel, bins) for feel in FEELS]).T  # (bars, feels)
    evidence -= evidence.max(1, keepdims=True)
    scores = evidence / np.maximum(-evidence.min(1, keepdims=True), 4)
    return [FEELS[index] for index in steady_path(scores, FEEL_CHANGE_COST)]


def _onset_density(feel: str, bins: int) -> np.ndarray:
    places, shares = np.array([*ONSET_PLACES[feel].items(), *LOOSE_PLACES.items()]).T
    distance = (np.arange(bins)[:, None] / bins - places + 0.5) % 1 - 0.5
    return FEEL_ODDS[feel] * (np.exp(-0.5 * (distance / TIMING_SPREAD) ** 2) @ shares + 0.005)
