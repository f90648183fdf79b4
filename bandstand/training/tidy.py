"""Make an analysed song fit to learn from, or say why it is not."""

from __future__ import annotations

from dataclasses import replace

from tokenizer import grid as g
from tokenizer.errors import BandstandError
from tokenizer.frame import Frame
from tokenizer.grid import Cell, Grid, Part
from tokenizer.quantise import quantise
from tokenizer.song import Song
from tokenizer.theory import MAJOR_SCALE, SECTIONS

_FEWEST_BARS, _FEWEST_NOTES, _FEWEST_TRACK_NOTES = 8, 48, 8
_MOST_CELL_NOTES = 160
_LEAST_IN_KEY = 0.55


def tidy(song: Song) -> Grid:
    if not song.on_grid:
        raise BandstandError("It is played freely, with no relation to its bar lines.")
    tracks = [t for t in song.tracks if t.doubles is None and not t.is_effect]
    grid, _ = quantise(replace(song, tracks=tuple(tracks)), Frame.of(song))
    parts = [_with_exact_repeats(part) for part in grid.parts if _is_music(part)]
    if all(part.role == g.DRUMS for part in parts):
        raise BandstandError("It has no pitched track that is in a key.")
    silence = SECTIONS.index("silence")
    played = [n for n, bar in enumerate(grid.bars) if bar.place.label != silence and any(p.cells[n] for p in parts)]
    if len(played) < _FEWEST_BARS or sum(len(cell) for part in parts for cell in part.cells) < _FEWEST_NOTES:
        raise BandstandError("It is too short.")
    span = slice(played[0], played[-1] + 1)
    if len(played) < 0.7 * (span.stop - span.start):
        raise BandstandError("Too much of it is silent.")
    return Grid(grid.genre, _ending_here(grid.bars[span]), tuple(replace(p, cells=p.cells[span]) for p in parts))


def _is_music(part: Part) -> bool:
    """Not a stray note, a machine-gun effect, or drums on a pitched channel."""
    pitches = [note[1] for cell in part.cells for note in cell]
    if len(pitches) < _FEWEST_TRACK_NOTES or max(map(len, part.cells)) > _MOST_CELL_NOTES:
        return False
    return part.role == g.DRUMS or sum(pitch % 12 in MAJOR_SCALE for pitch in pitches) >= _LEAST_IN_KEY * len(pitches)


def _with_exact_repeats(part: Part) -> Part:
    """A bar played again at about the same strength becomes an exact repeat, so the models learn no jitter."""
    heard: dict[tuple[tuple[int, int], ...], list[Cell]] = {}
    cells = []
    for cell in part.cells:
        versions = heard.setdefault(tuple(note[:2] for note in cell), [])
        level = sum(note[3] for note in cell)
        alike = (other for other in versions if abs(sum(note[3] for note in other) - level) <= 1.5 * len(cell))
        cells.append(next(alike, cell))
        if cells[-1] is cell:
            versions.append(cell)
    return replace(part, cells=tuple(cells))


def _ending_here(bars: tuple[g.PlanBar, ...]) -> tuple[g.PlanBar, ...]:
    last = bars[-1].place
    start = max(len(bars) - 1 - last.into, 0)
    ending = (bar._replace(place=bar.place._replace(length=last.into + 1, final=True)) for bar in bars[start:])
    return (*bars[:start], *ending)
