"""Note-ons paired with their releases."""

import numpy as np

from tokenizer.limits import MAX_NOTES, check_limit
from tokenizer.midi.events import NOTE_OFF, NOTE_ON, Messages

_TICK_BITS = 40


def pair_notes(messages: Messages) -> tuple[Messages, np.ndarray, np.ndarray]:
    """The note-ons, the tick at which each ends, and whether a release ends it.

    Overlapping notes of one pitch end in the order in which they began. Where a pitch lacks a release, that rule would
    stretch every later note, so each of its notes ends at the pitch's next event instead.
    """
    is_on = (messages.kind == NOTE_ON) & (messages.second > 0)
    check_limit(int(is_on.sum()), MAX_NOTES, "notes")
    rows = np.flatnonzero((messages.kind == NOTE_ON) | (messages.kind == NOTE_OFF))
    voice = (messages.chunk[rows].astype(np.int64) * 16 + messages.channel[rows]) * 128 + messages.first[rows]
    order = np.argsort(voice, kind="stable")
    rows, voice = rows[order], voice[order]
    is_on, tick = is_on[rows], np.minimum(messages.tick[rows], 2**_TICK_BITS - 1)
    opens = np.diff(voice, prepend=-1) != 0
    group = np.cumsum(opens) - 1

    is_off = ~is_on & ~_strays(is_on, opens, group)
    balanced = (np.bincount(group, is_on) == np.bincount(group, is_off))[group]
    closer = np.zeros(len(rows), np.int64)
    closer[is_on & balanced] = np.flatnonzero(is_off & balanced)
    if (loose := is_on & ~balanced).any():
        moment = group << _TICK_BITS | tick
        closer[loose] = np.searchsorted(moment, moment[loose], side="right")

    closer = closer[is_on]
    is_closed = np.append(group, -1)[closer] == group[is_on]
    ends = np.where(is_closed, tick.take(closer, mode="clip"), 2**_TICK_BITS)
    return messages[rows[is_on]], ends, is_closed & ~is_on.take(closer, mode="clip")


def _strays(is_on: np.ndarray, opens: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The releases that come while their pitch is silent: each takes its count of held notes to a new low."""
    step = np.where(is_on, 1, -1)
    held = np.cumsum(step)
    held -= (held - step)[opens][group]
    drop = group * (len(step) + 1)  # puts each pitch below all before it, so that one running minimum serves all
    lowest = np.minimum.accumulate(np.minimum(held, 0) - drop) + drop
    return lowest < np.where(opens, 0, np.roll(lowest, 1))
