"""Draw a song as a piano roll."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from tokenizer.song import Song
from tokenizer.spelling import spell_chord
from tokenizer.theory import NO_CHORD

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Shades for a role's first, second... track. All are legible on white and on near-black.
ROLE_COLOURS = {
    "melody": ("#f0533f", "#f08c7d", "#b8382a"),
    "piano": ("#3b82f6", "#74b4f0", "#4656d6"),
    "guitar": ("#e3a008", "#e8772a", "#b08a3c"),
    "bass": ("#12a673", "#6cbf47", "#14919b"),
    "strings": ("#a56bf0", "#e26bc4", "#8076c9"),
    "drums": ("#7d8799", "#a39a8c", "#5f7f96"),
}
MOST_LINES = 12
LEAST_BARS_A_LINE = 16
MOST_BARS_A_LINE_WITH_CHORDS = 32


def track_colours(song: Song) -> list[str]:
    roles = [track.role for track in song.tracks]
    return [ROLE_COLOURS[role][roles[:index].count(role) % 3] for index, role in enumerate(roles)]


def chord_changes(song: Song) -> Iterator[tuple[int, str]]:
    """The tick and symbol of each chord that opens a bar or differs from the beat before."""
    for bar in song.bars:
        for beat, chord in enumerate(bar.chords):
            if chord != NO_CHORD and (beat == 0 or chord != bar.chords[beat - 1]):
                yield bar.tick + beat * bar.ticks // len(bar.chords), spell_chord(chord, bar.key)


def draw_roll(song: Song) -> bytes:
    """A PNG, wrapped into lines like a score, with the drums underneath the pitched notes."""
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    bars_a_line = LEAST_BARS_A_LINE * -(-len(song.bars) // (LEAST_BARS_A_LINE * MOST_LINES))
    lines = [range(first, first + bars_a_line) for first in range(0, len(song.bars), bars_a_line)]
    legend_inches = 0.25 * (len(song.tracks) // 8 + 2)
    height = 2.8 * len(lines) + legend_inches
    figure = Figure(figsize=(16, height), dpi=100)
    for index, bars in enumerate(lines):
        axes = figure.add_axes((0.02, 1 - (2.8 * index + 2.5) / height, 0.96, 2.0 / height))
        _draw_notes(axes, song, bars)
        _draw_plan(axes, song, bars)
        axes.set_xlim(bars.start, min(bars.stop, bars.start + len(song.bars)))
    patches = [Patch(color=colour) for colour in track_colours(song)]
    names = [track.name[:24] for track in song.tracks]
    for text in figure.legend(patches, names, loc="lower center", ncols=8, frameon=False).get_texts():
        text.set_parse_math(False)
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()


def _in_bars(song: Song, ticks: np.ndarray) -> np.ndarray:
    return np.interp(ticks, song.bar_ticks, np.arange(len(song.bar_ticks)))


def _draw_notes(axes: Axes, song: Song, bars: range) -> None:
    from matplotlib.collections import PolyCollection

    pitches = np.concatenate([[55, 72], *(track.notes["pitch"] for track in song.tracks if not track.is_drum)])
    for track, colour in zip(song.tracks, track_colours(song), strict=True):
        left = _in_bars(song, track.notes["tick"])
        right = left + 0.03 if track.is_drum else _in_bars(song, track.notes["tick"] + track.notes["ticks"])
        low = pitches.min() - 12 + (track.notes["pitch"] - 35) % 24 / 2.5 if track.is_drum else track.notes["pitch"]
        corners = np.array([[left, low], [right, low], [right, low + 1], [left, low + 1]]).transpose(2, 0, 1)
        shown = corners[(right >= bars.start) & (left < bars.stop)]  # (notes, corners, x and y)
        axes.add_collection(PolyCollection(list(shown), facecolors=colour, edgecolors="white", linewidths=0.2))
    axes.set_ylim(pitches.min() - 13, pitches.max() + 3)
    axes.set_yticks([])


def _draw_plan(axes: Axes, song: Song, bars: range) -> None:
    numbered = range(bars.start, min(bars.stop, len(song.bars)), len(bars) // LEAST_BARS_A_LINE)
    axes.set_xticks(numbered, [str(bar + 1) for bar in numbered], color="#666")
    axes.grid(axis="x", color="#e6e6e6")
    axes.set_axisbelow(True)
    axes.spines[:].set_color("#ccc")
    above = axes.get_xaxis_transform()
    for section, span in song.section_spans():
        if span.start in bars:
            axes.axvline(span.start, color="#888", linewidth=1)
            axes.text(span.start, 1.13, section.name, transform=above, weight="bold", parse_math=False)
    if len(bars) <= MOST_BARS_A_LINE_WITH_CHORDS:
        for tick, symbol in chord_changes(song):
            if int(position := float(_in_bars(song, np.array(tick)))) in bars:
                axes.text(position, 1.03, symbol, transform=above, fontsize=8, parse_math=False)
