"""Guess a cell's next tokens from the earlier cell that it follows, so that one pass can score several.

A guess never decides anything: each token is still drawn from the model's logits, one at a time. A right guess only
means that the logits which follow it are already there.
"""

from __future__ import annotations

from copy import copy

from modeling.engines import Chunk
from tokenizer.cell_reader import HEAD_CUES
from tokenizer.grammar import Reader

_HINT = HEAD_CUES.index("hint")
_WHILE_ALIKE, _ONCE_ASTRAY = 7, 3  # tokens; each adds about an eighth to a pass


def draft(reader: Reader) -> Chunk:
    """The hinted tokens up to the end of the cell, with the cues that they would have. `reader` is left as it is."""
    tokens: list[int] = []
    cues: list[list[int]] = []
    if not reader.cell or not reader.cell.opening:
        return tokens, cues
    cell, latest = copy(reader.cell), reader.cues()
    cell.notes, cell.tokens = cell.notes.copy(), cell.tokens.copy()
    most = _WHILE_ALIKE if cell.misses < 2 else _ONCE_ASTRAY
    while len(tokens) < most and (token := latest[_HINT]) != cell.end:
        cell.advance(token)
        own = cell.cues()
        latest = own + latest[len(own) :]  # SymPAC's other cues hold for the whole cell
        tokens.append(token)
        cues.append(latest)
    return tokens, cues
