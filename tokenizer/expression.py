"""The small differences of loudness within a bar, which lie below the tokens' levels.

Without them every note of a bar is struck alike. They stay too small to be heard as accents when a song is read back.
"""

from __future__ import annotations

import numpy as np

from tokenizer.song import Track
from tokenizer.theory import STEPS_PER_QUARTER

# Velocity on the bar line, on another beat, on another eighth, and between those.
_PITCHED, _CYMBALS = np.array([3, 1, -1, -3]), np.array([5, 4, -3, -5])
_TIMEKEEPERS = (42, 44, 51, 54, 69, 70)  # hi-hats, ride, tambourine and shakers
_UNEVENNESS = 3
_EVEN_BELOW = 0.25  # the share of notes that are louder or softer than the last of their pitch


def is_even(track: Track) -> bool:
    """Whether a track's notes are struck alike, as a sequencer's often are. New notes among them should be too."""
    notes = track.notes[np.argsort(track.notes["pitch"], kind="stable")]
    changes = np.diff(notes["velocity"])[np.diff(notes["pitch"]) == 0] != 0
    return bool(changes.sum() < _EVEN_BELOW * len(changes))


def shading(step: np.ndarray, pitch: np.ndarray, beat_steps: np.ndarray, is_drum: bool) -> np.ndarray:
    """What to add to each note's velocity. It depends on the note alone, so a repeated bar is repeated exactly."""
    place = np.select([step == 0, step % beat_steps == 0, step % (STEPS_PER_QUARTER // 2) == 0], [0, 1, 2], 3)
    stress = _CYMBALS[place] * np.isin(pitch, _TIMEKEEPERS) if is_drum else _PITCHED[place]
    scattered = (step * 131 + pitch) ** 2 % 251
    return stress + scattered % (2 * _UNEVENNESS + 1) - _UNEVENNESS
