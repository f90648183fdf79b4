"""Draw BandCondiNet's training samples: some tracks of a window, hearing others, with conditions withheld at random."""

from __future__ import annotations

from dataclasses import replace
from random import Random

import numpy as np

from bandstand.training.drawing import Batch, SongDrawer, draw_start
from tokenizer import grid as g
from tokenizer import tokens as t
from tokenizer.bandcondinet.conditions import conditions
from tokenizer.bandcondinet.features import SPANS, ExpertFeatures, views
from tokenizer.bandcondinet.grammar import BandCondiNetGrammar, CellBrief, CoverBrief, TrackBrief, hear
from tokenizer.bandcondinet.whole import locked_brief
from tokenizer.grid import Grid
from tokenizer.tokens import Vocabulary

WINDOW_BARS = 12
_MOST_TRACKS = 5
_ROW_TOKENS = 192  # a denser track loses its last bars, which keeps the padding small


class BandCondiNetSamples:
    def __init__(self, songs: SongDrawer, vocabulary: Vocabulary) -> None:
        self.songs, self.vocabulary = songs, vocabulary

    def batch(self, rng: Random, tokens: int) -> Batch:
        briefs: list[CoverBrief] = []
        rows: list[tuple[list[int], list[list[int]]]] = []
        # A fixed number of rows, so that every batch has one shape.
        while (room := max(tokens * 5 // (3 * _ROW_TOKENS), 1) - len(rows)) > 0:
            brief = self._window(self.songs.draw(rng), rng, min(room, _MOST_TRACKS), withholds=True)
            if brief.tracks:
                briefs.append(brief)
                rows += [self._grammar(brief, track).run_forced(_ROW_TOKENS) for track in brief.tracks]
        return _padded(rows, _ROW_TOKENS) | conditions(briefs)

    def scored_batch(self, rng: Random) -> tuple[Batch, int]:
        """One window with every condition given, and how many notes it holds."""
        while not (brief := self._window(self.songs.draw(rng), rng, _MOST_TRACKS, withholds=False)).tracks:
            pass
        rows = [self._grammar(brief, track).run_forced() for track in brief.tracks]
        notes = sum(len(cell.reference) for track in brief.tracks for cell in track.cells)
        return _padded(rows, max(len(tokens) for tokens, _ in rows)) | conditions([brief]), notes

    def cell_views(self, rng: Random, cells: int) -> np.ndarray:
        """What the VQ-VAE learns from: (cells, SPANS, view width)."""
        found: list[tuple[g.Cell, g.PlanBar, bool]] = []
        while len(found) < cells:
            grid = self.songs.draw(rng)
            distinct = {
                (cell, part.role == g.DRUMS): bar
                for part in grid.parts
                for cell, bar in zip(part.cells, grid.bars, strict=True)
                if cell
            }
            found += [
                (cell, bar, is_drum)
                for (cell, is_drum), bar in rng.sample(list(distinct.items()), min(len(distinct), 40))
            ]
        return views(found[:cells])

    def _grammar(self, brief: CoverBrief, track: TrackBrief) -> BandCondiNetGrammar:
        return BandCondiNetGrammar(self.vocabulary, brief.bars, track)

    def _window(self, grid: Grid, rng: Random, most_tracks: int, withholds: bool) -> CoverBrief:
        start = draw_start(grid, WINDOW_BARS, rng)
        span = slice(start, start + WINDOW_BARS)
        if withholds and rng.random() < 0.2:
            grid = g.transposed(grid, rng.choice((5, -5, 2, -2)), range(len(grid.bars))[span])
        playing = [part for part in grid.parts if sum(map(bool, part.cells[span])) >= min(3, len(grid.bars[span]))]
        rng.shuffle(playing)
        # A kept track is heard and not written: its future would reach its own row through the other tracks.
        kept = [part for part in playing if rng.random() < (0.65 if part.role == g.MELODY else 0.12)]
        bars = grid.bars[span]
        heard = hear(bars, [(part.role, part.cells[span]) for part in kept])
        tracks = []
        for part in [part for part in playing if not any(part is other for other in kept)][:most_tracks]:
            cells = [locked_brief(cell, part.role, bar) for cell, bar in zip(part.cells[span], bars, strict=True)]
            tracks.append(
                TrackBrief(part.role, part.program, _withheld(cells, rng) if withholds else tuple(cells), heard)
            )
        return CoverBrief(bars, tuple(tracks))


def _withheld(cells: list[CellBrief], rng: Random) -> tuple[CellBrief, ...]:
    """Rhythm codes are withheld by the cell, and pitch codes by the cell or by the quarter."""
    some_pitches, some_of_each = (1, rng.random()), (rng.random(), rng.random() ** 2)
    rhythm, pitch = rng.choices([(1, 1), some_pitches, (1, 0), (0, 0), some_of_each], [0.1, 0.25, 0.2, 0.3, 0.15])[0]
    keeps = [rng.random() < (0.95 if rhythm == 1 else 0.65) for _ in ExpertFeatures._fields]

    def codes_given() -> tuple[bool, ...]:
        if rhythm == 1:
            return tuple(given for _ in range(SPANS) for given in (True, rng.random() < pitch))
        return (rng.random() < rhythm, rng.random() < pitch) * SPANS

    return tuple(
        replace(
            cell,
            features=ExpertFeatures(*(value * keep for value, keep in zip(cell.features, keeps, strict=True))),
            codes_given=codes_given(),
        )
        for cell in cells
    )


def _padded(rows: list[tuple[list[int], list[list[int]]]], length: int) -> Batch:
    input_ids = np.full((len(rows), length), t.PAD())
    cues = np.zeros((len(rows), length, len(rows[0][1][0])), np.int64)
    for number, (tokens, token_cues) in enumerate(rows):
        input_ids[number, : len(tokens)], cues[number, : len(tokens)] = tokens, token_cues
    return {"input_ids": input_ids, "cues": cues, "labels": np.where(input_ids == t.PAD(), -100, input_ids)}
