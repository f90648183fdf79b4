"""Choose, among the pulses that a band has, the one that a musician would count."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from bandstand.transcription.accents import Accents
from bandstand.transcription.events import peaks
from bandstand.transcription.spectrum import FRAME_RATE
from bandstand.transcription.tracking import follow, likely_tempos, octaves_from_usual, tempogram

_TIGHTNESS = 200
_DRIFT, _DRIFT_FROM_GIVEN = 1.22, 1.08  # how far a song's tempo may move from its usual one
_NEAR_FRAMES = 7
_GIVEN_BEAT = 1000.0  # an accent that no path can do without


def find_beats(accents: Accents, bpm: float | None = None, known_beat: float | None = None) -> np.ndarray:
    """In seconds, from the recording's start to its end. `bpm` counts beats, and `known_beat` is the time of one."""
    curve = accents.together()
    repeats, judge = tempogram(curve), _Judge(accents)
    if known_beat is not None:
        curve[min(round(known_beat * FRAME_RATE), len(curve) - 1)] = _GIVEN_BEAT
    tempos, drift = ([bpm], _DRIFT_FROM_GIVEN) if bpm else (likely_tempos(repeats), _DRIFT)
    pulses = [follow(curve, repeats, tempo, _TIGHTNESS, drift) for tempo in tempos]
    if known_beat is None:  # the strongest accents may be the off-beats
        pulses += [_between(beats, 0.5) for beats in pulses]
    return max((beats for beats in pulses if len(beats) > 1), key=judge.score, default=np.empty(0)) / FRAME_RATE


class _Judge:
    def __init__(self, accents: Accents) -> None:
        struck, found = np.zeros_like(accents.attacks), peaks(accents.attacks, 0)
        struck[found] = accents.attacks[found]
        curves = (struck / (struck.sum() + 1), accents.together(), accents.notes, accents.changes, accents.kick)
        self._shares, self._accents, self._notes, self._changes, self._kick = maximum_filter1d(curves, _NEAR_FRAMES)

    def score(self, beats: np.ndarray) -> float:
        """Attacks fall on a beat and its usual divisions, kicks seldom on its 16ths, and chords change in fours."""

        def shares(*places: float) -> float:
            return sum(self._shares[_between(beats, place)].sum() for place in places)

        octaves = octaves_from_usual(60 * FRAME_RATE / np.diff(beats).mean())
        divided = max(shares(0, 1 / 4, 1 / 2, 3 / 4), shares(0, 1 / 3, 2 / 3))
        sixteenths = np.concatenate([_between(beats, 1 / 4), _between(beats, 3 / 4)])
        in_fours = np.abs(uniform_filter1d(self._changes[beats] * 1j ** np.arange(len(beats)), 12)).mean()
        strength = 1.4 * self._accents[beats].mean() + self._notes[_between(beats, 1 / 2)].mean()
        return float(
            strength
            + 5.5 * shares(0)
            + 7 * divided
            + 2.4 * in_fours
            - 11 * self._kick[sixteenths].mean()
            - 2.5 * octaves**2
        )


def _between(beats: np.ndarray, share: float) -> np.ndarray:
    """The frames that lie so far from each beat to the next."""
    return np.rint(beats[:-1] + share * np.diff(beats)).astype(int)
