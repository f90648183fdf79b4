"""Scores each pitched track as the carrier of the tune.

A small network reads each track's description (`lines`), its program and its doublings, hears the other tracks, and
gives the log odds that this track is the melody against there being none. It never sees names or lyrics: where a file
has them, they are added to its scores afterwards.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tokenizer.analysis.doubling import copied_shares
from tokenizer.analysis.hints import lyric_fits, name_hints
from tokenizer.analysis.lines import describe
from tokenizer.analysis.network import logits, shipped
from tokenizer.song import Song, Track

_NAME_WEIGHT = 20.0
_LYRIC_WEIGHT = 20.0
_LYRIC_CHANCE = 0.6  # a busy accompaniment fits the syllables about this well


def melody_inputs(
    song: Song, tracks: Sequence[Track], copies: tuple[np.ndarray, np.ndarray] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The network's rows and links for `tracks`. `copies` saves measuring their `copied_shares` again."""
    shares, delayed = copies or copied_shares(song, tracks)
    programs = np.array([track.program for track in tracks])[:, None]
    doubling = [kind.max(axis=axis) for kind in (shares * delayed, shares * ~delayed) for axis in (0, 1)]
    rows = [describe(song, tracks), np.transpose(doubling), programs // 8 == np.arange(16)]
    rows.append(0.1 * (programs == np.arange(128)))  # kept small, since most programs are rare
    others = (1 - np.eye(len(tracks))) / max(len(tracks) - 1, 1)
    twins = np.maximum(shares, shares.T) ** 2
    twins /= np.maximum(twins.sum(axis=1, keepdims=True), 1)
    return np.hstack(rows).astype(np.float32), np.stack([others, twins]).astype(np.float32)


def heard_scores(
    song: Song, tracks: Sequence[Track], copies: tuple[np.ndarray, np.ndarray] | None = None
) -> np.ndarray:
    """The log odds of each of `tracks`, from the music alone."""
    rows, links = melody_inputs(song, tracks, copies)
    return logits(shipped("melody"), rows, list(links))[:, 0]


def hinted_scores(song: Song, tracks: Sequence[Track]) -> np.ndarray:
    """What names and lyrics add to the log odds of each of `tracks`."""
    return _NAME_WEIGHT * name_hints(tracks) + _LYRIC_WEIGHT * np.maximum(lyric_fits(song, tracks) - _LYRIC_CHANCE, 0)
