"""Seat a song's tracks in SymPAC's twelve slots, two for each role."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tokenizer import grid
from tokenizer.grid import Cell, Part

_MOST_SHARED_BARS = 0.15  # tracks that overlap less than this take turns, and can share a slot without mud


def seat(parts: Sequence[Part], bars: Sequence[int] | None = None) -> dict[int, Part]:
    """The part in each slot. Those that play most in `bars` come first; doublings and the surplus are left out."""
    bars = range(len(parts[0].cells)) if bars is None and parts else bars or ()
    playing = [(part, {bar for bar in bars if part.cells[bar]}) for part in parts if not part.is_double]
    seats: dict[int, tuple[Part, set[int]]] = {}
    for part, active in sorted(playing, key=lambda pair: -len(pair[1])):
        for slot in (2 * part.role, 2 * part.role + 1) if active else ():
            if slot not in seats:
                seats[slot] = part, active
                break
            host, taken = seats[slot]
            if part.role in (grid.MELODY, grid.DRUMS) or len(active & taken) <= _MOST_SHARED_BARS * len(active):
                cells = tuple(_joined(*pair, part.role) for pair in zip(host.cells, part.cells, strict=True))
                seats[slot] = replace(host, cells=cells), taken | active
                break
    return {slot: seats[slot][0] for slot in sorted(seats)}


def _joined(host: Cell, guest: Cell, role: int) -> Cell:
    if role == grid.DRUMS and host and guest:
        return tuple(sorted({note[:2]: note for note in guest + host}.values()))
    if role == grid.MELODY and host and guest:  # the tune is handed over within the bar
        ends = host[-1][0] + host[-1][2]
        before = tuple(note for note in guest if note[0] + note[2] <= host[0][0])
        return before + host + tuple(note for note in guest if note[0] >= ends)
    return host or guest
