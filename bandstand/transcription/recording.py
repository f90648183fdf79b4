"""A sound file as mono samples at one rate and level."""

from __future__ import annotations

import io
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import soundfile

from tokenizer.errors import BandstandError
from tokenizer.limits import MAX_RECORDING_BYTES, MAX_RECORDING_MINUTES
from tokenizer.names import parse_genre

RATE = 22_050
_BLOCK_SAMPLES = 1 << 20
_LEVEL = 0.1  # the root mean square at which everything is heard
_SILENT = 3e-4  # a peak of -70 dB
_SHORTEST_SECONDS = 2


class Recording(NamedTuple):
    samples: np.ndarray
    genre: str


def read_recording(data: bytes) -> Recording:
    if len(data) > MAX_RECORDING_BYTES:
        raise BandstandError(
            f"This recording is larger than {MAX_RECORDING_BYTES >> 20} MB, the most that Bandstand takes. "
            "Save it as FLAC or MP3."
        )
    try:
        with soundfile.SoundFile(io.BytesIO(data)) as file:
            samples, genre = _mono(file), "unknown"
            with suppress(BandstandError):  # a tag may say anything
                genre = parse_genre(file.genre)
    except soundfile.SoundFileError as error:
        raise BandstandError(
            "This recording cannot be read: it is damaged, or it is not a WAV, FLAC, OGG or MP3 file."
        ) from error
    if len(samples) < _SHORTEST_SECONDS * RATE:
        raise BandstandError(f"This recording is shorter than {_SHORTEST_SECONDS} seconds, too short to have a beat.")
    if np.ptp(samples[RATE // 10 : -RATE // 10]) < 2 * _SILENT:
        raise BandstandError("This recording is silent.")
    return Recording(levelled(samples), genre)


def levelled(samples: np.ndarray) -> np.ndarray:
    """Changed in place."""
    samples -= samples.mean()
    samples *= _LEVEL / samples.std()
    return samples


def _mono(file: soundfile.SoundFile) -> np.ndarray:
    import soxr

    resampler, blocks, frames = soxr.ResampleStream(file.samplerate, RATE, 1), [], 0
    size = min(_BLOCK_SAMPLES // file.channels, 60 * file.samplerate)
    while len(block := file.read(size, "float32", always_2d=True)):
        if (frames := frames + len(block)) > MAX_RECORDING_MINUTES * 60 * file.samplerate:
            raise BandstandError(
                f"This recording is longer than {MAX_RECORDING_MINUTES} minutes, the most that Bandstand takes."
            )
        mono = np.nan_to_num(block, posinf=0, neginf=0).clip(-1e6, 1e6) @ np.full(
            file.channels, 1 / file.channels, "f4"
        )
        blocks.append(resampler.resample_chunk(mono))
    return np.concatenate([*blocks, resampler.resample_chunk(np.empty(0, np.float32), last=True)])
