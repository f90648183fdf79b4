"""Turn the network's odds for each key and frame into a band's pitched notes."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import binary_closing, maximum_filter1d, median_filter, uniform_filter1d
from scipy.special import logit

from bandstand.transcription.events import events, peaks
from bandstand.transcription.pitches import Pitches, onset_seconds
from bandstand.transcription.spectrum import FRAME_RATE, KEYS, LOWEST_KEY, Spectrum

_LEAST_STRUCK, _LEAST_SOUNDING = 0.22, 0.27
_LEAST_TONAL = 3.5
_FAINT_KEYS, _FAINT_SOUNDING, _FAINT_FRAMES = range(30, 75), 0.18, 14
_SHORTEST_FRAMES = 7
_HEAD = range(2, 10)  # the frames after an onset in which a note is measured
_SWELL_FRAMES, _SWELL_SOUNDING = 40, 0.4  # a pad may sound this long and clearly without ever being struck


def is_noise(spectrum: Spectrum) -> bool:
    """Whether no key ever stands out from those around it for a tenth of a second."""
    held = uniform_filter1d(spectrum.keys, 10, axis=0)[::10]
    return bool(np.percentile((held / (median_filter(held, (1, 13)) + 1e-3)).max(axis=1), 99) < _LEAST_TONAL)


def find_notes(pitches: Pitches, spectrum: Spectrum) -> np.ndarray:
    """Events, in order of their starts."""
    frames, keys = peaks(pitches.struck, _LEAST_STRUCK)
    is_note = _odds(pitches, spectrum, frames, keys) > 0
    frames, keys = frames[is_note], keys[is_note]
    spans = [(*span, key) for key in range(KEYS) for span in _spans(pitches.sounding[:, key], frames[keys == key])]
    starts, stops, keys = np.array(sorted(spans), int).reshape(-1, 3).T
    levels = _level(spectrum, starts, keys, _HEAD)
    notes = events(onset_seconds(starts), stops / FRAME_RATE, keys + LOWEST_KEY, levels)
    notes["clarity"] = (pitches.struck[starts, keys] + _mean(pitches.sounding, starts, keys, _HEAD)) / 2
    return notes


def faint_notes(pitches: Pitches) -> np.ndarray:
    """Whatever sounds for a while in the middle keys. Too doubtful to be played, these still tell a chord's seventh."""
    is_on = uniform_filter1d(pitches.sounding, 9, axis=0) > _FAINT_SOUNDING
    spans = [(on, off, key) for key in _FAINT_KEYS for on, off in _runs(is_on[:, key]) if off - on > _FAINT_FRAMES]
    starts, stops, keys = np.array(sorted(spans), int).reshape(-1, 3).T
    return events(starts / FRAME_RATE, stops / FRAME_RATE, keys + LOWEST_KEY, np.zeros(len(keys)))


def _runs(is_on: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(is_on, prepend=False, append=False)).reshape(-1, 2)


def _odds(pitches: Pitches, spectrum: Spectrum, frames: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """A note is struck, sounds on where it was silent, and is on a key that the song uses."""

    def odds(values: np.ndarray) -> np.ndarray:
        return logit(values.clip(0.02, 0.98))

    struck = pitches.struck[frames, keys]
    before, after, later = (
        _mean(pitches.sounding, frames, keys, span) for span in (range(-8, -2), range(1, 8), range(8, 20))
    )
    clear = np.bincount(keys, (struck > 0.55) & (after > 0.35), KEYS)
    use = np.log1p(clear * min(45 * FRAME_RATE / len(pitches.struck), 4))  # clear notes in 45 seconds
    crowd = np.log(maximum_filter1d(pitches.struck, 5, axis=0).mean(axis=1))[frames]  # a chord's notes mask each other
    heard = 1.35 * odds(struck) + 0.7 * odds(after) + 0.6 * odds(later) - 0.95 * odds(before)
    dip = np.min([_level(spectrum, frames, keys, range(back, back + 2)) for back in (-6, -4, -2)], axis=0)
    rise = _level(spectrum, frames, keys, range(3, 8)) - dip
    only_held = before * (1 - 4 * rise).clip(
        0, 1
    )  # a drum over a held note looks like a new stroke, but it is no louder
    return heard + 0.45 * use[keys] + 1.3 * crowd - 2.5 * only_held + 0.25


def _level(spectrum: Spectrum, frames: np.ndarray, keys: np.ndarray, offsets: range) -> np.ndarray:
    """Of a note's first four partials."""
    partials = [_mean(spectrum.keys, frames, np.minimum(keys + up, KEYS - 1), offsets) for up in (0, 12, 19, 24)]
    return np.log(np.linalg.norm(partials, axis=0) + 1e-4)


def _mean(curves: np.ndarray, frames: np.ndarray, keys: np.ndarray, offsets: range) -> np.ndarray:
    return curves[(frames[:, None] + offsets).clip(0, len(curves) - 1), keys[:, None]].mean(axis=1)


def _spans(sounding: np.ndarray, struck: np.ndarray) -> list[tuple[int, int]]:
    """One key's notes: each lasts until the key falls silent or is struck again."""
    is_on = binary_closing(sounding > _LEAST_SOUNDING, np.ones(5, bool))
    ons, offs = _runs(is_on).T
    silent = np.append(np.flatnonzero(~is_on), len(sounding))
    ends = silent[np.searchsorted(silent, np.minimum(struck + _SHORTEST_FRAMES, len(sounding)))]
    spans = list(zip(struck, np.minimum(ends, np.append(struck[1:], len(sounding))), strict=True))
    next_struck = np.append(struck, len(sounding))[np.searchsorted(struck, ons - _SHORTEST_FRAMES)]
    for start, stop in zip(ons, np.minimum(offs, next_struck), strict=True):
        if stop - start >= _SWELL_FRAMES and sounding[start:stop].mean() > _SWELL_SOUNDING:
            spans.append((start, stop))
    return spans
