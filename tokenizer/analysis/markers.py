"""Reads the sections that a file's own markers name."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from tokenizer.analysis.lines import bar_positions
from tokenizer.names import section_label
from tokenizer.song import Song

LONGEST_SECTION = 32  # bars

# What sequencers write in markers and nobody types in a chart.
_SHORTHAND = {"v": "verse", "vs": "verse", "ch": "chorus", "ref": "chorus", "br": "bridge"} | {
    "mid": "bridge", "middle": "bridge", "fine": "outro", "fade": "outro", "out": "outro",
}  # fmt: skip
_LONGEST_NAME = 24  # characters; longer markers are titles, credits and lyrics
_LATE = 0.3  # bars; a marker later in its bar than this stands on the pickup to the next


@dataclass(frozen=True)
class Mark:
    """A marker, and the bars up to the next one."""

    name: str
    label: str | None  # None where the name is no known kind of section
    bars: range


def marks(song: Song) -> list[Mark]:
    """The song's markers, at most one a bar, in order. One that names a section outranks one that does not."""
    found: dict[int, tuple[str, str | None]] = {}
    for (_, text), position in zip(song.markers, _positions(song), strict=True):
        name = text.partition(":")[0].strip()
        bar, label = math.ceil(position - _LATE), _label(name)
        if name and bar < len(song.bars) and (label or not found.get(bar, (None, None))[1]):
            found[bar] = name, label
    starts = sorted(found)
    return [Mark(*found[a], range(a, b)) for a, b in zip(starts, [*starts[1:], len(song.bars)], strict=False)]


def section_marks(song: Song) -> list[Mark]:
    """The markers that start sections. A name of the writer's own counts where the markers are plainly a form."""
    found = marks(song)
    short = [mark for mark in found if mark.label or len(mark.name) <= _LONGEST_NAME]
    named = [mark for mark in found if mark.label]
    on_bar_lines = len(short) == len(found) == len(song.markers) > 1 and not (_positions(song) % 1).any()
    lengths = [len(mark.bars) for mark in found]
    # An artist and a title stand on bar lines too, but leave the rest of the song unmarked.
    if on_bar_lines and np.median(lengths) >= 4 and (named or max(lengths) <= LONGEST_SECTION):
        return found
    # Elsewhere, the marker at the very start is the song's title.
    return [mark for mark in short if mark.label or (mark.bars.start > 0 and 2 * len(named) > len(found))]


def _positions(song: Song) -> np.ndarray:
    return bar_positions(song, np.array([tick for tick, _ in song.markers], np.int64))


def _label(name: str) -> str | None:
    if len(name) > _LONGEST_NAME:
        return None
    return section_label(name) or _SHORTHAND.get(name.lower().strip("0123456789.-# "))
