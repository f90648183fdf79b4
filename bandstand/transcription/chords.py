"""A band's chords, by the usual analysis, which also hears what is too faint or too slow to be written as notes."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit

from bandstand.transcription.network import PACKAGE
from bandstand.transcription.patches import Patches
from bandstand.transcription.pitches import Pitches
from bandstand.transcription.spectrum import FRAME_RATE, KEYS, by_pitch_class
from tokenizer.analysis.chords import network_scores, with_best_chords
from tokenizer.analysis.chroma import beat_chroma
from tokenizer.analysis.network import Weights, shipped
from tokenizer.analysis.timing import beat_grid
from tokenizer.song import Song

HELD_FRAMES = 14  # between the moments at which the held-key network is asked
_LEAST_SOUNDING = 0.135
_CHANGE_COST_SHARE = 0.5
_REGISTERS = (slice(7, 27), slice(27, 39), slice(39, 51), slice(51, 75))  # of keys
_LOW, _HIGH = slice(34), slice(34, KEYS)


def with_chords(song: Song, patches: Patches) -> Song:
    """Without the analysis's rules, which would trust notes that may be misheard. The network learned their effect."""
    chroma = beat_chroma(song)
    heard = heard_chroma(song.seconds(beat_grid(song)[0]), patches, shipped("held", PACKAGE))
    scores = network_scores(song, chroma, shipped("chords", PACKAGE), heard)
    return with_best_chords(song, chroma, scores._replace(change_costs=_CHANGE_COST_SHARE * scores.change_costs))


def maybe_held(pitches: Pitches) -> tuple[np.ndarray, np.ndarray]:
    """The frames and keys about which the held-key network is asked."""
    sounding = uniform_filter1d(pitches.sounding, HELD_FRAMES, axis=0)[::HELD_FRAMES]
    moments, keys = np.nonzero(sounding > _LEAST_SOUNDING)
    return moments * HELD_FRAMES, keys


def heard_chroma(beats: np.ndarray, patches: Patches, weights: Weights) -> np.ndarray:
    """How clearly and loudly each register has each pitch class, and which roles hold it: (beats, 2, voices, 12)."""
    halves = np.interp(np.arange(2 * len(beats) - 1) / 2, np.arange(len(beats)), beats)
    count = len(patches.spectrum.keys)
    edges = np.rint(halves * FRAME_RATE).astype(int).clip(0, count)

    def means(curves: np.ndarray) -> np.ndarray:
        totals = np.pad(curves.cumsum(axis=0, dtype=float), ((1, 0), (0, 0)))
        return np.diff(totals[edges], axis=0) / np.maximum(np.diff(edges), 1)[:, None]

    plain = means(2 * np.maximum(patches.pitches.sounding - 0.1, 0)), means(4 * np.sqrt(patches.spectrum.keys))
    registers = [by_pitch_class(curves, register) for curves in plain for register in _REGISTERS]
    frames, keys = maybe_held(patches.pitches)
    held = np.zeros((3, count // HELD_FRAMES + 2, KEYS), np.float32)
    held[:, frames // HELD_FRAMES, keys] = expit(patches.judged(frames, keys, weights)).T
    backing, melody, bass = (means(role[(np.arange(count) + HELD_FRAMES // 2) // HELD_FRAMES]) for role in held)
    voices = [
        *(voice - voice.min(axis=1, keepdims=True) for voice in registers),
        *(by_pitch_class(backing, register) for register in (_LOW, _HIGH)),
        *map(by_pitch_class, (melody, bass)),
    ]
    return np.stack(voices, axis=1).reshape(len(beats) - 1, 2, -1, 12)
