"""Reads the sections that a file's own markers name."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

import numpy as np

from tokenizer.analysis.lines import bar_positions
from tokenizer.song import Song

LONGEST_SECTION = 32  # bars

# The first that matches wins, so "Chorus (solo)" is instrumental and "Pre-chorus" is no chorus.
_LABELS = (
    ("verse", r"pre\W*(ch|coro|ref|hook)"),
    ("silence", r"silence|count\W*(in|off)|^count$"),
    ("intro", r"(?<![a-z])intro(?!duced)"),
    ("inst", r"solo|instr|^inst\b|interlud|\bbreak(down)?\b|\briff\b|^link\b"),
    ("outro", r"outro|\bcoda\b|ending|^(the )?end$|^fine?$|finale|^(and )?fade|^tag$|^out$"),
    ("chorus", r"chorus|refr[aeä]|ritornel|estribillo|^(ch|chrs|ref|rit|coro|hook)$"),
    ("bridge", r"bridge|middle|^(br|mid|puente|pont|ponte|special)$"),
    ("verse", r"verse|couplet|stro(f|ph)|^(v|vs|vers)$"),
)
_NUMBERING = re.compile(r"\d+(st|nd|rd|th)?|\b(first|second|third|fourth|last|final)\b|[#.()]")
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
        name = " ".join(text.replace("\0", " ").split(":")[0].split())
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
    if on_bar_lines and np.median([len(mark.bars) for mark in found]) >= 4:
        return found
    # Elsewhere, the marker at the very start is the song's title.
    return [mark for mark in short if mark.label or (mark.bars.start > 0 and 2 * len(named) > len(found))]


def stem(name: str) -> str:
    """A name without its numbering: "2nd verse" and "Verse 3" are both "verse"."""
    return " ".join(_NUMBERING.sub(" ", name.lower()).split())


def _positions(song: Song) -> np.ndarray:
    return bar_positions(song, np.array([tick for tick, _ in song.markers], np.int64))


def _label(name: str) -> str | None:
    words = stem(name)
    if len(words) > _LONGEST_NAME:
        return None
    return next((label for label, pattern in _LABELS if re.search(pattern, words)), None)
