"""A band's pitched notes: the strokes that the note network takes for real, each held while its key sounds."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import binary_closing, median_filter, uniform_filter1d
from scipy.special import logit

from bandstand.transcription.events import events, peaks
from bandstand.transcription.patches import Patches, soon_after
from bandstand.transcription.pitches import Pitches, onset_seconds
from bandstand.transcription.spectrum import FRAME_RATE, KEYS, LOWEST_KEY, Spectrum
from tokenizer.analysis.network import Weights

_LEAST_STRUCK, _LEAST_HEARD = 0.15, 0.04  # about six strokes for each note, among which are nine notes in ten
_LEAST_ODDS = logit(0.42)
_LEAST_SOUNDING = 0.27
_LEAST_TONAL = 3.5
_SHORTEST_FRAMES = 7
_HEAD = range(2, 10)  # the frames after an onset in which a note is measured


def is_noise(spectrum: Spectrum) -> bool:
    """Whether no key ever stands out from those around it for a tenth of a second."""
    held = uniform_filter1d(spectrum.keys, 10, axis=0)[::10]
    return bool(np.percentile((held / (median_filter(held, (1, 13)) + 1e-3)).max(axis=1), 99) < _LEAST_TONAL)


def strokes(pitches: Pitches) -> tuple[np.ndarray, np.ndarray]:
    """The frames and keys at which a note may start."""
    frames, keys = peaks(pitches.struck, _LEAST_STRUCK)
    is_heard = pitches.struck[frames, keys] * soon_after(pitches.sounding)[frames, keys] > _LEAST_HEARD
    return frames[is_heard], keys[is_heard]


def find_notes(patches: Patches, weights: Weights) -> np.ndarray:
    """Events, in order of their starts."""
    frames, keys = strokes(patches.pitches)
    heard = patches.judged(frames, keys, weights)
    is_note = heard[:, 0] > _LEAST_ODDS
    frames, keys, (_, melody, bass, late) = frames[is_note], keys[is_note], heard[is_note].T
    starts = onset_seconds(frames - late)
    ends = np.empty(len(keys))
    for key in np.unique(keys):
        silent = _silent_frames(patches.pitches.sounding[:, key], frames[keys == key]) / FRAME_RATE
        ends[keys == key] = np.minimum(silent, np.append(starts[keys == key][1:], np.inf))
    notes = events(starts, ends, keys + LOWEST_KEY, _level(patches.spectrum, frames, keys))
    notes["melody"], notes["bass"] = melody, bass
    return np.sort(notes[ends > starts], order="start")


def _level(spectrum: Spectrum, frames: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Of a note's first four partials."""
    head = np.minimum(frames[:, None] + _HEAD, len(spectrum.keys) - 1)
    partials = [spectrum.keys[head, np.minimum(keys + up, KEYS - 1)[:, None]].mean(axis=1) for up in (0, 12, 19, 24)]
    return np.log(np.linalg.norm(partials, axis=0) + 1e-4)


def _silent_frames(sounding: np.ndarray, struck: np.ndarray) -> np.ndarray:
    """Where one key next falls silent after each of its strokes."""
    silent = np.append(np.flatnonzero(~binary_closing(sounding > _LEAST_SOUNDING, np.ones(5, bool))), len(sounding))
    return silent[np.searchsorted(silent, np.minimum(struck + _SHORTEST_FRAMES, len(sounding)))]
