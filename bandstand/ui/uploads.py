"""Open a visitor's file. A recording is slow to transcribe, so it waits its turn with the jobs."""

from __future__ import annotations

from typing import IO

import bandstand
from bandstand.song import Song
from bandstand.ui.orders import Corrections
from bandstand.ui.stage import Stage
from tokenizer.limits import MAX_FILE_BYTES
from tokenizer.midi import is_recording


def open_upload(file: IO[bytes], stage: Stage, corrections: Corrections) -> tuple[Song, bool]:
    """The song, and whether it was a recording. One that is waiting stays on disk."""
    file.seek(0)
    if not is_recording(head := file.read(MAX_FILE_BYTES + 1)):
        return bandstand.analyze(head), False
    file.seek(0)
    return stage.submit(lambda _: bandstand.transcribe(file.read(), **dict(corrections))).future.result(), True
