"""The other jobs, transcription, the downloads and the command line's start, none of which has a baseline."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

import bandstand
from bandstand.bench.setting import Models, Row, chart, timed
from bandstand.song import Song
from bandstand.transcription.extra import check_installed
from tokenizer.errors import BandstandError

COMMAND = (sys.executable, "-m", "bandstand")
_SMALL_BARS, _LARGE_BARS = 8, 100
_THREE_MINUTES_BARS = 84


def jobs_and_downloads(models: Models) -> Iterator[Row]:
    from bandstand.sound.band import Band
    from bandstand.ui.downloads import render
    from bandstand.ui.orders import Download

    sympac: dict[str, Any] = {"seed": 1, "model": models.sympac}
    tasks: dict[str, Callable[[Song], object]] = {
        "Analyse": lambda song: bandstand.analyze(replace(song, has_plan=False)),
        "Cover": lambda song: bandstand.cover(song, seed=1, model=models.bandcondinet),
        "Arrange the melody": lambda song: bandstand.arrange(replace(song, tracks=song.tracks[:1]), **sympac),
        "Extend by 8 bars": lambda song: bandstand.extend(song, structure="chorus 8", **sympac),
        **{f"Save .{kind}": partial(Song.to_bytes, kind=kind) for kind in ("mid", "png", "wav", "mp3")},
        "Download stems": lambda song: render(song, Band(song), Download(kind="zip"), Event()).close(),
    }
    least = models.warm_up()
    (small_seconds, small), (large_seconds, large) = (
        timed(partial(models.compose, bars, repeats="varied")) for bars in (_SMALL_BARS, _LARGE_BARS)
    )
    yield _both_sizes("Compose, with the default repeats", small_seconds, large_seconds)
    for name, task in tasks.items():
        task(least)
        yield _both_sizes(name, timed(partial(task, small))[0], timed(partial(task, large))[0])


def transcribing(models: Models) -> Iterator[Row]:
    """The whole command, in a new process."""
    try:
        check_installed()
    except BandstandError as error:
        yield Row("`bandstand transcribe`", f"skipped: {error}")
        return
    with TemporaryDirectory() as folder:
        sound, midi = (str(Path(folder, name)) for name in ("song.flac", "song.mid"))
        models.compose(_THREE_MINUTES_BARS, repeats="varied").save(sound)
        seconds = _command_seconds(["transcribe", sound, "-o", midi])
    yield Row("`bandstand transcribe`, three minutes", f"{seconds:.1f} s", target="30 s", is_met=seconds < 30)


def starting(models: Models) -> Iterator[Row]:
    """Whole commands, each in a new process."""
    with TemporaryDirectory() as folder:
        path = str(Path(folder, "song.mid"))
        model = ["--model", models.sympac] if models.sympac else []
        commands = {
            "`bandstand --help`": ["--help"],
            "`bandstand compose`, 8 bars": ["compose", "--structure", chart(8), "--seed", "1", "-o", path, *model],
            "`bandstand analyze`, those 8 bars": ["analyze", path],
        }
        for name, arguments in commands.items():
            yield Row(name, f"{_command_seconds(arguments):.2f} s")


def _command_seconds(arguments: list[str]) -> float:
    return timed(partial(subprocess.run, [*COMMAND, *arguments], check=True, capture_output=True))[0]


def _both_sizes(what: str, small: float, large: float) -> Row:
    return Row(f"{what}: {_SMALL_BARS} bars, {_LARGE_BARS} bars", f"{small:.2f} s, {large:.2f} s")
