"""Guess a bar's next tokens from the earlier cells that it follows, so that one pass can score several.

A guess never decides anything: each token is still drawn from the model's logits, one at a time. A right guess only
means that the logits which follow it are already there.
"""

from __future__ import annotations

from modeling.engines import Chunk
from tokenizer import tokens as t
from tokenizer.cell_reader import HEAD_CUES
from tokenizer.cells import SOURCE_ORDER
from tokenizer.sympac.reader import SymPACReader

_HINT = HEAD_CUES.index("hint")
_WHILE_ALIKE, _ONCE_ASTRAY = 7, 2  # tokens; each adds about an eighth to a pass


def draft(reader: SymPACReader) -> Chunk:
    """Likely tokens up to the bar line, or to a cell that can repeat none, with their cues. `reader` is not changed."""
    tokens: list[int] = []
    cues: list[list[int]] = []
    if not reader.cell or not (reader.cell.opening or reader.repeatable()):
        return tokens, cues
    most = _WHILE_ALIKE if reader.cell.misses < 2 else _ONCE_ASTRAY
    ahead, latest = reader.fork(), reader.cues()
    while len(tokens) < most and (cell := ahead.cell):
        if cell.opening:  # where the source's C became an F, its next C probably will too
            token = cell.swaps.get(latest[_HINT], latest[_HINT])
        else:
            repeatable = ahead.repeatable()
            token = next((t.SAME(at) for at in SOURCE_ORDER if at in repeatable), t.BAR())
        if token == t.BAR():
            break
        ahead.advance(token)
        tokens.append(token)
        cues.append(latest := ahead.cues())
    return tokens, cues
