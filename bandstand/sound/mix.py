"""Add clips up into a mix or a stem, a block at a time, so that memory does not grow with the song."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np
import soundfile
from scipy import fft

from bandstand.sound.band import Band
from bandstand.sound.effects import ROLE_SENDS, fade_out, limit, room
from bandstand.sound.phrase import RATE

TAIL_FRAMES = 2 * RATE  # after the last bar line
BLOCK_FRAMES = 190_000  # with the room's response, just fits a transform of 2**18


def total_frames(band: Band) -> int:
    return int(band.bar_frames[-1]) + TAIL_FRAMES


def mix(band: Band, volumes: Sequence[float] | None = None) -> Iterator[np.ndarray]:
    """Blocks, (frames, 2), of the whole band in its room. `volumes` has a factor for each track."""
    levels = dict(enumerate(volumes or [1.0] * len(band.parts)))
    size = fft.next_fast_len(BLOCK_FRAMES + len(room()), real=True)
    response = fft.rfft(room().T, size)
    ringing = np.zeros((2, size), np.float32)
    for dry, sent, is_last in _buses(band, levels):
        ringing += fft.irfft(fft.rfft(sent.T, size) * response, size)
        block = limit(dry + ringing[:, : len(dry)].T)
        yield fade_out(block) if is_last else block
        ringing = np.pad(ringing[:, len(dry) :], ((0, 0), (0, len(dry))))


def stem(band: Band, track: int) -> Iterator[np.ndarray]:
    """Blocks of one track at its level and place in the mix, dry, and exactly as long as the mix."""
    for dry, _, is_last in _buses(band, {track: 1.0}):
        yield limit(fade_out(dry) if is_last else dry)


def write_audio(blocks: Iterable[np.ndarray], file: Path | IO[bytes], kind: str) -> None:
    """`kind` is wav, flac, ogg or mp3."""
    with soundfile.SoundFile(file, "w", RATE, 2, format=kind.upper()) as audio:
        for block in blocks:
            audio.write(block)


def _buses(band: Band, volumes: dict[int, float]) -> Iterator[tuple[np.ndarray, np.ndarray, bool]]:
    """For each block: the dry sum, the sum sent to the room, and whether the song ends with it."""
    total = total_frames(band)
    buses = np.zeros((2, 0, 2), np.float32)  # (dry and sent, frames from the block's start, channels)
    for start in range(0, total, BLOCK_FRAMES):
        frames = min(BLOCK_FRAMES, total - start)
        buses = _at_least(buses, frames)
        for bar in range(*np.searchsorted(band.bar_frames[:-1], [start, start + frames])):
            offset = int(band.bar_frames[bar]) - start
            for track, volume in volumes.items():
                if volume and len(clip := band.clip(track, bar)):
                    buses = _at_least(buses, offset + len(clip))
                    buses[0, offset : offset + len(clip)] += clip * volume
                    buses[1, offset : offset + len(clip)] += clip * (volume * ROLE_SENDS[band.song.tracks[track].role])
        yield buses[0, :frames], buses[1, :frames], start + frames == total
        buses = buses[:, frames:]


def _at_least(buses: np.ndarray, frames: int) -> np.ndarray:
    if buses.shape[1] >= frames:
        return buses
    return np.pad(buses, ((0, 0), (0, frames + BLOCK_FRAMES - buses.shape[1]), (0, 0)))
