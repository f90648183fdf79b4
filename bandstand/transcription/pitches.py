"""Run Spotify's Basic Pitch network: how likely each piano key is to sound, and to be struck, in each frame."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bandstand.transcription.extra import pitch_weights
from bandstand.transcription.spectrum import FRAME_RATE, HOP, frame_count
from tokenizer.sessions import one_core_session

_WINDOW_FRAMES, _EDGE_FRAMES = 172, 12  # it hears two seconds at a time, and poorly at their edges
_WINDOW_SAMPLES = 43_844
_INPUT, _OUTPUTS = "serving_default_input_2:0", ["StatefulPartitionedCall:1", "StatefulPartitionedCall:2"]


class Pitches(NamedTuple):
    sounding: np.ndarray  # (frames, keys)
    struck: np.ndarray


def hear_pitches(samples: np.ndarray) -> Pitches:
    frames, stride, session = frame_count(samples), _WINDOW_FRAMES - 2 * _EDGE_FRAMES, _session()
    padded = np.pad(samples, (_EDGE_FRAMES * HOP, _WINDOW_SAMPLES))
    windows = sliding_window_view(padded, _WINDOW_SAMPLES)[: frames * HOP : stride * HOP]

    def hear(window: np.ndarray) -> np.ndarray:
        return np.concatenate(session.run(_OUTPUTS, {_INPUT: window[None, :, None]}))[:, _EDGE_FRAMES:-_EDGE_FRAMES]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return Pitches(*np.concatenate(list(pool.map(hear, windows)), axis=1)[:, :frames])


def onset_seconds(frames: np.ndarray) -> np.ndarray:
    """The network marks an onset about a frame after the key goes down."""
    return np.maximum(frames - 1, 0) / FRAME_RATE


@cache
def _session() -> Any:
    return one_core_session(str(pitch_weights()))
