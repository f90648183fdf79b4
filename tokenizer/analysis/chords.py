"""Name the chord on every beat."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tokenizer.analysis.chord_network import REACH, forward, network_inputs, sum_around
from tokenizer.analysis.chroma import VOICES, beat_chroma
from tokenizer.analysis.network import Weights, shipped
from tokenizer.analysis.timing import beat_grid
from tokenizer.analysis.viterbi import steady_path
from tokenizer.song import Song
from tokenizer.theory import NO_CHORD, QUALITIES, Chord

WEIGHTS_FILE = Path(__file__).with_name("chords.npz")

CHORDS = tuple(Chord(root, quality) for root in range(12) for quality in QUALITIES)
ROOTS = np.array([chord.root for chord in CHORDS])
TONES = np.array([[pitch in chord.pitch_classes for pitch in range(12)] for chord in CHORDS], np.float32)
THIRDS = np.array([{4: 1, 3: -1}.get(steps[1], 0) for steps in QUALITIES.values()])  # major, minor or none
IS_PLAIN = np.array([chord.quality in ("maj", "min") for chord in CHORDS])
IS_RARE = np.array([chord.quality not in ("maj", "min", "7", "maj7", "min7") for chord in CHORDS])
# Chords are kin when one only adds a seventh to the other.
KIN = np.array([[a[:3] == b[:3] for a in QUALITIES.values()] for b in QUALITIES.values()], np.float32)

# Costs and bonuses are in nats, like the network's scores.
CHANGE_COST = 0.4
DOUBT_COST = 0.8  # times the network's surprise at a change on that beat
SEVENTH_WEIGHT = 0.5  # of the choice between kin, which should seldom break a chord in two
RARE_COST = 1.6  # of a sus, diminished or augmented chord: where in doubt, the plainer chord
SEVENTH_COST = 0.25
UNHEARD_COST = 2.0  # of anything but a plain triad, if one of its tones is not there
UNHEARD_BEATS = 2  # to either side
SPELLED_BONUS = 1.3  # in place of those costs, for a chord whose tones are all that sounds
ODD_THIRD_COST = 6.0  # of lacking the third that the song plays over that root
THIRD_BEATS = 48  # to either side
BASS_CHANGE_COST = 5.0
ROOT_BONUS = 0.4  # against a slash bass


class Scores(NamedTuple):
    """For each beat, in nats."""

    chords: np.ndarray
    basses: np.ndarray
    change_costs: np.ndarray


def find_chords(song: Song, weights: Weights | None = None) -> Song:
    """The song with each bar's `chords` set. Its roles must be known. `weights` replace the shipped network's."""
    chroma = beat_chroma(song)
    return with_best_chords(song, chroma, played_scores(song, chroma, weights))


def network_scores(song: Song, chroma: np.ndarray, weights: Weights, heard: np.ndarray | None = None) -> Scores:
    """`heard` has more voices of chroma, for weights that were fitted with them."""
    notes, place = network_inputs(chroma, beat_grid(song)[1], heard)
    padded = np.pad(notes, ((0, REACH), (0, 0), (0, 0))), np.pad(place, ((0, REACH), (0, 0)))
    chord, bass, change = (logits[:-REACH] for logits in forward(weights, *padded))
    return Scores(chord, bass, CHANGE_COST + DOUBT_COST * np.logaddexp(0, -change))


def played_scores(song: Song, chroma: np.ndarray, weights: Weights | None = None) -> Scores:
    """The network's scores, held by rules to the notes that are played."""
    chord, bass, costs = network_scores(song, chroma, weights or shipped("chords"))
    is_spelled = _spelled(chroma)
    odds = np.exp(np.maximum(chord - chord.max(1, keepdims=True), -20))
    odds = _with_usual_thirds(odds / odds.sum(1, keepdims=True), chroma, is_spelled)
    kin_odds = (odds.reshape(-1, len(QUALITIES)) @ KIN).reshape(odds.shape)
    scores = SEVENTH_WEIGHT * np.log(odds) + (1 - SEVENTH_WEIGHT) * np.log(kin_odds)
    doubts = ~IS_PLAIN * (np.where(IS_RARE, RARE_COST, SEVENTH_COST) + UNHEARD_COST * _lacks_a_tone(chroma))
    return Scores(scores + np.where(is_spelled, SPELLED_BONUS, -doubts), bass, costs)


def with_best_chords(song: Song, chroma: np.ndarray, scores: Scores) -> Song:
    chord_scores, bass_scores, costs = scores
    spans = [slice(start, end) for start, end in pairwise(beat_grid(song)[1].tolist())]
    twins = _twins(chroma, spans)

    chords = _agree(steady_path(chord_scores, costs), twins)
    bass_scores = bass_scores.copy()
    bass_scores[np.arange(len(chords)), ROOTS[chords]] += ROOT_BONUS
    basses = steady_path(bass_scores, BASS_CHANGE_COST * (np.diff(chords, prepend=-1) == 0))
    named = _agree(12 * chords + basses, twins).tolist()
    names = {code: _with_bass(CHORDS[code // 12], code % 12) for code in set(named)}

    beats = [names[code] for code in named]
    for beat in np.flatnonzero(_silent(chroma, spans)):
        beats[beat] = NO_CHORD
    bars = (replace(bar, chords=tuple(beats[span])) for bar, span in zip(song.bars, spans, strict=True))
    return replace(song, bars=tuple(bars))


def _spelled(chroma: np.ndarray) -> np.ndarray:
    """Whether each beat holds exactly each chord's tones, all through: (beats, chords).

    The network knows what pop songs usually do. This keeps it to what this song plainly plays.
    """
    inner, top = (chroma[:, :, VOICES.index(voice)] for voice in ("inner", "top"))
    held = ((inner > 0).all(1) | (top == 1).all(1)).astype(np.float32)
    strays = (inner > 0).any(1).astype(np.float32) @ (1 - TONES.T)
    return (held @ TONES.T == TONES.sum(1)) & (held @ (1 - TONES.T) + strays == 0)


def _lacks_a_tone(chroma: np.ndarray) -> np.ndarray:
    """Whether one of each chord's tones is missing on and around each beat. A perfect fifth may be."""
    missing = sum_around(chroma.max((1, 2)) > 0, UNHEARD_BEATS) == 0
    return missing.astype(np.float32) @ (TONES * (np.arange(12) != (ROOTS[:, None] + 7) % 12)).T > 0


def _with_usual_thirds(odds: np.ndarray, chroma: np.ndarray, is_spelled: np.ndarray) -> np.ndarray:
    """`odds` (beats, chords) moved, within each root, towards the third that the bars around play over that root.

    A riff then keeps its quality through the bars that leave the third out.
    """
    by_root = odds.reshape(len(odds), 12, -1)
    roots = by_root.sum(2)
    heard = chroma[:, :, VOICES.index("inner")].mean(1) + 0.5 * chroma[:, :, VOICES.index("top")].mean(1)
    major, minor = (sum_around(roots * np.roll(heard, -third, 1), THIRD_BEATS) for third in (4, 3))
    # The cube leaves a root that takes both thirds, such as E and Em in C major, to the network.
    leaning = ((major - minor) / (major + minor + 0.5)).astype(np.float32)[..., None] ** 3  # (beats, roots, 1)
    oddness = np.abs(leaning) * (np.sign(leaning) != THIRDS) * ~is_spelled.reshape(by_root.shape)
    moved = by_root * np.exp(-ODD_THIRD_COST * oddness)
    return (moved * (roots / moved.sum(2))[..., None]).reshape(odds.shape)


def _twins(chroma: np.ndarray, spans: list[slice]) -> list[list[slice]]:
    """Groups of bars that play the same notes."""
    groups = defaultdict(list)
    present = chroma[:, :, [VOICES.index(voice) for voice in ("inner", "bass", "top")]] > 0
    for span in spans:
        groups[present[span].tobytes()].append(span)
    return [group for group in groups.values() if len(group) > 1]


def _agree(path: np.ndarray, twins: list[list[slice]]) -> np.ndarray:
    """`path` with each group of twin bars given its commonest reading."""
    agreed = path.copy()
    for group in twins:
        ((reading, _),) = Counter(tuple(path[span].tolist()) for span in group).most_common(1)
        for span in group:
            agreed[span] = reading
    return agreed


def _with_bass(chord: Chord, bass: int) -> Chord:
    return chord if bass == chord.root else replace(chord, bass=bass)


def _silent(chroma: np.ndarray, spans: list[slice]) -> np.ndarray:
    """The beats with no chord: empty bars, and the wait before a pickup. A chord lasts through any shorter rest."""
    sounding = chroma.max((1, 2, 3)) > 0
    silent = np.zeros(len(chroma), bool)
    after_silence = True
    for span in spans:
        is_empty = not sounding[span].any()
        if is_empty or after_silence:
            silent[span] = ~np.logical_or.accumulate(sounding[span])
        after_silence = is_empty
    return silent
