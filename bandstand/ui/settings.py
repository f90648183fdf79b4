"""What the person who runs a server can set, and the limits that it keeps for everyone."""

from __future__ import annotations

import os
from dataclasses import dataclass

from tokenizer.errors import BandstandError
from tokenizer.typed import quoted

DEFAULT_MAX_CELLS = 8_000


@dataclass(frozen=True)
class Settings:
    sympac: str | None = None  # a folder or a Hub id; None is the bundled model
    bandcondinet: str | None = None
    max_cells: int = DEFAULT_MAX_CELLS  # tracks x bars x takes that one request may have written
    workers: int = 1  # jobs written at once; each already uses every core
    most_waiting: int = 16
    song_seconds: float = 4 * 3600  # from a song's last use
    song_bytes: int = 200 << 20
    file_seconds: int = 600  # the endpoints' uploads and results
    download_minutes: int = 600  # of audio in one download, summed over its stems

    @classmethod
    def from_environment(cls) -> Settings:
        return cls(
            os.environ.get("BANDSTAND_SYMPAC") or None,
            os.environ.get("BANDSTAND_BANDCONDINET") or None,
            _count("BANDSTAND_MAX_CELLS", DEFAULT_MAX_CELLS),
            _count("BANDSTAND_WORKERS", 1),
        )


def _count(name: str, default: int) -> int:
    text = os.environ.get(name, "").strip() or str(default)
    if not text.isdecimal() or int(text) < 1:
        raise BandstandError(f"{name} must be a whole number above 0, not {quoted(text)}.")
    return int(text)
