"""Files for a DAW, named with their key and tempo."""

from __future__ import annotations

import re
import threading
import zipfile
from collections.abc import Iterable, Iterator
from itertools import takewhile
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from bandstand.song import Song
from bandstand.sound.band import Band
from bandstand.sound.mix import mix, stem, total_frames, write_audio
from bandstand.sound.phrase import RATE
from bandstand.ui.orders import Download
from tokenizer.errors import BandstandError
from tokenizer.spelling import spell_key


def file_name(song: Song, title: str, ending: str) -> str:
    """Such as "Sunday pop - F# minor - 104 bpm.mid". Of the title, only what is safe on every system is kept."""
    words = " ".join(re.findall(r"[\w#&'()+-]+", title[:400]))[:50].strip(" -")
    return f"{words or 'Song'} - {spell_key(song.key)} - {round(song.bpm, 1):g} bpm.{ending}"


def check_length(band: Band, kind: str, most_minutes: int) -> None:
    """A mix is one file, but WAV is large, so it has a tenth of what stems may add up to."""
    most = most_minutes / (max(len(band.parts), 10) if kind == "zip" else 10)
    if total_frames(band) / RATE / 60 > most:
        raise BandstandError(
            f"This server renders up to {most:.0f} minutes of a song like this. Download the MIDI file instead."
        )


def render(song: Song, band: Band, download: Download, stopping: threading.Event) -> IO[bytes]:
    """The mix or the stems, in a nameless file that is gone once it is closed."""

    def until_stopped(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        return takewhile(lambda _: not stopping.is_set(), blocks)

    if download.volumes and len(download.volumes) != len(band.parts):
        raise BandstandError(f"The mix needs one volume for each of the song's {len(band.parts)} tracks.", "volumes")
    file = TemporaryFile()  # noqa: SIM115 (the response closes it)
    if download.kind == "zip":
        with zipfile.ZipFile(file, "w") as archive:
            for index, track in enumerate(song.tracks):
                name = file_name(song, f"{index + 1:02} {track.name}", "flac")
                with TemporaryFile() as audio, archive.open(name, "w") as member:
                    write_audio(until_stopped(stem(band, index)), audio, "flac")
                    audio.seek(0)
                    copyfileobj(audio, member)
    else:
        write_audio(until_stopped(mix(band, download.volumes)), file, download.kind)
    file.seek(0)
    return file


def chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(1 << 20):
            yield chunk
