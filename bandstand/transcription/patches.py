"""What a network is shown of the sound around one key at one moment."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from bandstand.transcription.network import forward
from bandstand.transcription.pitches import Pitches
from bandstand.transcription.spectrum import KEYS, Spectrum, log_level
from tokenizer.analysis.network import Weights

LAYERS = (0, 0)  # no dilation: each patch is judged alone
_AT_ONCE = 4096
_OWN_FRAMES = (-30, -22, -16, -12, -9, -7, -5, -3, -2, -1, 0, 1, 2, 3, 5, 7, 9, 12, 16, 22, 30, 40)
_KIN_FRAMES = (-12, -5, 0, 4, 9, 18)
_KIN = (-24, -19, -12, -7, -5, -2, -1, 1, 2, 5, 7, 12, 19, 24, 28, 31)  # semitones: partials, and close keys
_KEYBOARD = range(-26, 27)
_NOISE_FRAMES = (-6, -2, 1, 5)
_PHRASE_FRAMES, _PASSAGE_FRAMES = 260, 1500
_EDGE_FRAMES, _EDGE_KEYS = 40, 31


class Patches:
    def __init__(self, pitches: Pitches, spectrum: Spectrum) -> None:
        self.pitches, self.spectrum = pitches, spectrum
        held = soon_after(pitches.sounding)
        levels, clear = log_level(spectrum.keys), np.maximum(pitches.sounding - 0.2, 0)
        struck, sounding = 4 * (pitches.struck - 0.15), 4 * (pitches.sounding - 0.15)
        self._sharp = _planes(struck, sounding, levels)
        struck = maximum_filter1d(struck, 5, axis=0)
        self._soft = _planes(struck, *(uniform_filter1d(each, 4, axis=0) for each in (sounding, levels)))
        lines = uniform_filter1d(clear * np.sqrt(spectrum.keys), _PHRASE_FRAMES, axis=0)
        used = uniform_filter1d(clear, _PASSAGE_FRAMES, axis=0)
        self._around = _planes(struck, 4 * (held - 0.15), 8 * _root(lines), 4 * _root(used))
        self._noise = np.pad(log_level(10 * spectrum.noise), ((_EDGE_FRAMES,), (0,)))

    def judged(self, frames: np.ndarray, keys: np.ndarray, weights: Weights) -> np.ndarray:
        """A network's outputs for each patch."""
        outputs = np.empty((len(keys), len(weights["last_bias"])))
        for start in range(0, len(keys), _AT_ONCE):
            batch = slice(start, start + _AT_ONCE)
            outputs[batch] = forward(weights, self.rows(frames[batch], keys[batch]), LAYERS)
        return outputs

    def rows(self, frames: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """(patches, inputs). Keys count from each patch's own, so that a network learns all of them at once."""
        frames = frames + _EDGE_FRAMES

        def patch(planes: np.ndarray, later: Iterable[int], higher: Iterable[int]) -> np.ndarray:
            width = planes.shape[1]
            steps = np.add.outer(width * np.array(later), np.array(higher)).ravel()
            return planes.reshape(-1, planes.shape[2]).take((frames * width + keys + _EDGE_KEYS)[:, None] + steps, 0)

        parts = (
            patch(self._sharp, _OWN_FRAMES, [0]),
            patch(self._soft, _KIN_FRAMES, _KIN),
            patch(self._around, [0], _KEYBOARD),
            self._noise[frames[:, None] + _NOISE_FRAMES],
            np.maximum(1 - np.abs(keys[:, None] - np.arange(0, KEYS + 1, 8)) / 8, 0)[..., None] * 3,
        )
        flat = [part.reshape(len(keys), np.prod(part.shape[1:])) for part in parts]
        return np.concatenate(flat, axis=1, dtype=np.float32)


def soon_after(curves: np.ndarray) -> np.ndarray:
    """The mean over the tenth of a second from each frame."""
    return uniform_filter1d(curves, 9, axis=0, origin=-4)


def _planes(*maps: np.ndarray) -> np.ndarray:
    """(frames, keys, maps), with silence all around."""
    planes = np.zeros((len(maps[0]) + 2 * _EDGE_FRAMES, KEYS + 2 * _EDGE_KEYS, len(maps)), np.float16)
    for plane, values in enumerate(maps):
        planes[_EDGE_FRAMES:-_EDGE_FRAMES, _EDGE_KEYS:-_EDGE_KEYS, plane] = values
    return planes


def _root(means: np.ndarray) -> np.ndarray:
    return np.sqrt(np.abs(means))  # a running mean may round to just under 0
