"""A summary of a track's notes that survives a change of resolution, but not an edit."""

import zlib
from dataclasses import dataclass

import numpy as np

from tokenizer.song import Track

_RUN = 8  # notes to a sum: few enough that one note moved by a 16th outweighs the rounding of all
_UNITS_PER_QUARTER = 48
_MODULUS = 65_521  # a prime, so that no move by whole bars goes unseen


@dataclass(frozen=True)
class Fingerprint:
    """A checksum of how often each pitch is played, and sums of the times of runs of notes, sorted by pitch."""

    pitches: int
    times: tuple[int, ...]

    @classmethod
    def of(cls, track: Track, resolution: int) -> "Fingerprint":
        notes = track.notes
        counts = np.bincount(notes["pitch"], minlength=128).astype("<u4")
        # Onsets and releases are sorted apart, since a file cannot say which of two like notes a release ends.
        # Sequencers change the length of drum hits freely.
        edges = [notes["tick"]] if track.is_drum else [notes["tick"], notes["tick"] + np.maximum(notes["ticks"], 1)]
        runs = np.arange(0, len(notes), _RUN)
        sums = np.concatenate([np.add.reduceat(ticks[np.lexsort((ticks, notes["pitch"]))], runs) for ticks in edges])
        times = np.rint(sums * (_UNITS_PER_QUARTER / resolution)).astype(np.int64) % _MODULUS
        return cls(zlib.crc32(counts.tobytes(), track.is_drum), tuple(times.tolist()))

    def matches(self, other: "Fingerprint", resolution: int) -> bool:
        """Whether the two differ by no more than a tick a note at `resolution`."""
        if self.pitches != other.pitches or len(self.times) != len(other.times):
            return False
        apart = (np.array(self.times) - other.times + _MODULUS // 2) % _MODULUS - _MODULUS // 2
        return bool(np.all(np.abs(apart) <= _RUN * _UNITS_PER_QUARTER / resolution + 1))
