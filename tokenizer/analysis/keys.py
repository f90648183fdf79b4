"""Find the key of every bar."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tokenizer.analysis.chord_network import FROM_ROOT
from tokenizer.analysis.chroma import pitched_tracks
from tokenizer.analysis.viterbi import steady_path
from tokenizer.song import Song
from tokenizer.theory import NO_CHORD, QUALITIES, Key

KEYS = tuple(Key(tonic, minor) for minor in (False, True) for tonic in range(12))
SHIFTS = np.array([key.shift for key in KEYS])  # the same for keys that share a signature

# In nats. A bar that is plainly in a distant key is worth about 5, and one in a neighbouring key under 1.
MODULATION_COST = 10.0
MID_SECTION_COST = 6.0  # on top of that, so that a chord which two keys share stays with its section
MID_PHRASE_COST = 2.0  # and with its four-bar phrase
HOME_BONUS = 0.25  # for each bar in the song's main key, so that leaning on the subdominant is not a modulation
NOTES_WEIGHT = 2.5
ENDS_BONUS = 4.0  # for the mode whose tonic chord comes first, and again for last

# Rough odds of each semitone above the tonic, in major and in minor. Relative keys share a scale, so that the notes
# choose the key signature and leave the mode to the chords; blue notes and minor's leading note are half at home.
NOTE_ODDS = np.array([
    [10, 0.7, 10, 1.5, 10, 9, 1, 10, 1, 10, 2, 8],
    [10, 1, 8, 10, 0.7, 10, 1.2, 10, 8, 1.8, 10, 2],
])  # fmt: skip
# Rough odds of a chord on each degree: (mode, major or minor third, degree).
CHORD_ODDS = np.array([
    [[30, 0.2, 2, 0.8, 1.5, 18, 0.1, 18, 0.8, 1, 3, 0.3], [0.3, 0.1, 7, 0.1, 4, 1, 0.3, 0.7, 0.1, 9, 0.1, 0.5]],
    [[1, 0.7, 0.6, 8, 0.1, 3, 0.1, 8, 12, 0.1, 13, 0.1], [32, 0.1, 1.5, 0.1, 0.1, 10, 0.1, 6, 0.1, 0.2, 0.3, 0.2]],
])  # fmt: skip


def find_keys(song: Song) -> Song:
    """The song with each bar's `key` set. Its chords must be known, and its sections help."""
    chords = _chord_shares(song)
    chord_fit = _in_each_key(chords, CHORD_ODDS)
    scores = chord_fit + NOTES_WEIGHT * _in_each_key(_note_shares(song)[:, None], NOTE_ODDS[:, None])
    places = np.concatenate([np.arange(section.bars) for section in song.sections])
    costs = MODULATION_COST + MID_SECTION_COST * (places > 0) + MID_PHRASE_COST * (places % 4 > 0)
    home = SHIFTS[np.bincount(steady_path(scores, costs)).argmax()]
    path = steady_path(scores + HOME_BONUS * (home == SHIFTS), costs)
    tonics = chords.reshape(-1, len(KEYS))  # chords and keys are numbered alike
    keys = _settle_modes(path, tonics, chord_fit)
    return replace(song, bars=tuple(replace(bar, key=KEYS[key]) for bar, key in zip(song.bars, keys, strict=True)))


def _settle_modes(path: np.ndarray, tonics: np.ndarray, chord_fit: np.ndarray) -> np.ndarray:
    """One mode for all the bars that share a key signature: a song does not modulate to its relative."""
    settled = path.copy()
    for shift in np.unique(SHIFTS[path]):
        bars, relatives = SHIFTS[path] == shift, np.flatnonzero(shift == SHIFTS)
        played = tonics[bars & tonics.any(1)]
        fit = chord_fit[bars].sum(0) + ENDS_BONUS * (played[:1] + played[-1:]).sum(0)
        settled[bars] = relatives[fit[relatives].argmax()]
    return settled


def _in_each_key(shares: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """The log-likelihood (bars, 24) of `shares` (bars, kinds, 12) under `odds` (modes, kinds, 12)."""
    likelihood = np.log(odds / odds.sum((1, 2), keepdims=True))
    return np.einsum("bktd,mkd->bmt", shares[:, :, FROM_ROOT], likelihood).reshape(len(shares), -1)


def _chord_shares(song: Song) -> np.ndarray:
    """The share of each bar under each root, with a major or a minor third: (bars, 2, 12)."""
    shares = np.zeros((len(song.bars), 2, 12))
    for index, bar in enumerate(song.bars):
        for chord in bar.chords:
            if chord != NO_CHORD:
                shares[index, int(QUALITIES[chord.quality][1] == 3), chord.root] += 1 / len(bar.chords)
    return shares


def _note_shares(song: Song) -> np.ndarray:
    """The share of each bar's playing time on each pitch class: (bars, 12)."""
    time = np.zeros(12 * len(song.bars))
    for track in pitched_tracks(song):
        bars = np.searchsorted(song.bar_ticks[:-1], track.notes["tick"], "right") - 1
        quarters = np.clip(track.notes["ticks"] / song.ticks_per_quarter, 0.25, 2)
        time += np.bincount(12 * bars + track.notes["pitch"] % 12, quarters, len(time))
    by_bar = time.reshape(-1, 12)
    return by_bar / np.maximum(by_bar.sum(1, keepdims=True), 2)
