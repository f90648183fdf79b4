"""What the measurements share: the models, the songs that are written, the clock and a row of the table."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle
from typing import Any, TypeVar

import bandstand
from bandstand.song import Song

Result = TypeVar("Result")
BPM = 110
WARM_UP_BARS = 4
_SECTIONS = ("[Verse ({})] C G Am F", "[Chorus ({})] F G C Am", "[Verse ({})] C G Am F", "[Bridge ({})] Dm Em F G")
_SECTION_BARS = 8


@dataclass(frozen=True)
class Row:
    """A measurement. `is_met` is None where there is no target."""

    what: str
    ours: str
    baseline: str = ""
    ratio: str = ""
    target: str = ""
    is_met: bool | None = None


@dataclass(frozen=True)
class Models:
    """Folders or Hub ids; None is the bundled model."""

    sympac: str | None = None
    bandcondinet: str | None = None

    def warm_up(self) -> Song:
        """Load the models as the server does, and run each once. Returns a very short song."""
        bandstand.warm_up(self.sympac, self.bandcondinet)
        return bandstand.cover(self.compose(WARM_UP_BARS), seed=1, model=self.bandcondinet)

    def compose(self, bars: int, seed: int = 1, repeats: str = "free", **options: Any) -> Any:
        band = ("melody", "piano", "guitar", "bass", "drums")
        fixed: dict[str, Any] = {"genre": "pop", "bpm": BPM, "key": "C major", "feel": "straight", "tracks": band}
        return bandstand.compose(chart(bars), repeats=repeats, seed=seed, model=self.sympac, **fixed | options)


def chart(bars: int) -> str:
    starts = range(0, bars, _SECTION_BARS)
    return "\n".join(line.format(min(bars - start, _SECTION_BARS)) for start, line in zip(starts, cycle(_SECTIONS)))


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    """Seconds on the wall clock, and the result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def note_count(song: Song) -> int:
    return sum(len(track.notes) for track in song.tracks)


def at_least(what: str, ours: str, baseline: str, ratio: float, target: float) -> Row:
    return Row(what, ours, baseline, f"{ratio:.1f}x", f"at least {target:g}x", ratio >= target)


def at_most(what: str, ours: str, baseline: str, ratio: float, target: float) -> Row:
    return Row(what, ours, baseline, f"{ratio:.3g}x", f"at most {target:g}x", ratio <= target)


def markdown(rows: list[Row]) -> str:
    verdicts = {True: ": met", False: ": **missed**", None: ""}
    cells = [(row.what, row.ours, row.baseline, row.ratio, row.target + verdicts[row.is_met]) for row in rows]
    lines = [("What", "Bandstand", "Baseline", "Ratio", "Target"), ("---",) * 5, *cells]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
