"""BandCondiNet's multi-view features as arrays: a row for each track, a column for each bar."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tokenizer import grid
from tokenizer.bandcondinet.features import CHORD_SLOTS, CODES, FEATURE_BINS, SPANS, chord_feature, span_steps, views
from tokenizer.bandcondinet.grammar import CoverBrief
from tokenizer.cell_reader import Ear
from tokenizer.theory import FEELS, ROLES, SECTIONS

# What a cell is always told. The chords are the paper's seventh expert feature.
CONTEXT_BINS = {
    **{f"chord_{slot}": grid.CHORDS for slot in range(CHORD_SLOTS)},
    "role": len(ROLES),
    "program": 256,
    "density": grid.DENSITIES,
    "meter": len(grid.METERS),
    "tempo": len(grid.TEMPOS),
    "feel": len(FEELS),
    "section": len(SECTIONS),
    "bars_into": 8,
    "bars_left": 10,
}
HEARD_WIDTH = SPANS * 12 + 2 * grid.MAX_STEPS


def conditions(briefs: Sequence[CoverBrief]) -> dict[str, np.ndarray]:
    """The keyword arguments of BandCondiNet.encode, for the tracks of several windows at once."""
    rows = [(song, brief, track) for song, brief in enumerate(briefs) for track in brief.tracks]
    shape = len(rows), max(len(brief.bars) for brief in briefs)
    has_bar = np.arange(shape[1]) < np.array([[len(brief.bars)] for _, brief, _ in rows])
    cells = [
        (track, bar, cell, ear)
        for _, brief, track in rows
        for bar, cell, ear in zip(brief.bars, track.cells, track.heard, strict=True)
    ]

    def padded(values: np.ndarray) -> np.ndarray:
        table = np.zeros((*shape, *values.shape[1:]), values.dtype)
        table[has_bar] = values
        return table

    context = [
        (
            *chord_feature(bar), track.role, track.program + 128 * (track.role == grid.DRUMS), cell.density,
            bar.settings.meter, bar.settings.tempo, bar.settings.feel, bar.place.label, bar.place.into % 8,
            2 * min(bar.place.length - bar.place.into - 1, 4) + bar.place.final,
        )
        for track, bar, cell, _ in cells
    ]  # fmt: skip
    described = [(cell.reference, bar, track.role == grid.DRUMS) for track, bar, cell, _ in cells]
    heard = np.frombuffer(b"".join(_heard(ear, bar.steps) for _, bar, _, ear in cells), np.uint8)
    return {
        "songs": np.array([song for song, _, _ in rows]),
        "has_bar": has_bar,
        "context": padded(np.array(context)),
        "features": padded(np.array([cell.features for _, _, cell, _ in cells]).reshape(-1, len(FEATURE_BINS))),
        "views": padded(views(described)),
        "codes_given": padded(
            np.array([cell.codes_given for _, _, cell, _ in cells]).reshape(-1, SPANS, CODES // SPANS)
        ),
        "heard": padded(np.unpackbits(heard).reshape(-1, HEARD_WIDTH).astype(np.float32)),
    }


def _heard(ear: Ear, steps: int) -> bytes:
    """The kept tracks' chroma in each quarter of the bar, and their onsets."""
    span = span_steps(steps)
    bits = ear.low_onsets << grid.MAX_STEPS | ear.melody_onsets
    for start in range(0, SPANS * span, span):
        bits = bits << 12 | ear.during(start, start + span)
    return bits.to_bytes(HEARD_WIDTH // 8)
