"""Reads what a file itself says about its melody: the names of tracks, and lyrics that are timed to one."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from tokenizer.song import Song, Track

_SECONDARY = re.compile(r"back|harm(?!onica)|counter|contra|echo|doubl|dbl|choir|chorus|\bb[gk]?\b|second|\badd")
_MELODY = re.compile(r"melod(y|ie|ia|i\b)|\bmelo?\b(?! tom)|\btune\b|(lead|main) ?(vo[cxi]|sing)")
_VOICE = re.compile(
    r"vocal|\bvoc\b|\bsinger|\bcanto\b|\bchant\b|gesang|\bzang\b|\bvoz\b|\bvoce\b|^\W*(voice|vox|lead)\W*$"
)
_FEWEST_SYLLABLES = 8
_SYLLABLE_QUARTERS = 0.13  # how far a syllable may stand from its note


def name_hints(tracks: Sequence[Track]) -> np.ndarray:
    """For each track: 1 if it is named as the melody, 0.3 as a voice, -0.15 as a second part, else 0."""

    def hint(name: str) -> float:
        if _SECONDARY.search(name):
            return -0.15
        return 1 if _MELODY.search(name) else 0.3 if _VOICE.search(name) else 0

    hints = np.array([hint(re.sub(r"[_\d]", " ", track.name.lower().replace("2nd", "second"))) for track in tracks])
    # A file of one MIDI track gives its name to every instrument.
    return hints if len(tracks) == 1 or np.ptp(hints) else np.zeros(len(tracks))


def lyric_fits(song: Song, tracks: Sequence[Track]) -> np.ndarray:
    """For each track, from 0 to 1: the F-measure between its onsets and the song's syllables."""
    syllables = np.unique([tick for track in song.tracks for tick, text in track.lyrics if text.strip()])
    if len(syllables) < _FEWEST_SYLLABLES:
        return np.zeros(len(tracks))
    reach = _SYLLABLE_QUARTERS * song.ticks_per_quarter
    fits = []
    for track in tracks:
        onsets = np.unique(track.notes["tick"])
        sung = np.searchsorted(onsets, syllables + reach, side="right") > np.searchsorted(onsets, syllables - reach)
        fits.append(2 * min(sung.sum(), len(onsets)) / (len(syllables) + len(onsets)))
    return np.array(fits)
