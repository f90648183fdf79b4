"""Which notes are drums: channel 10, and the parts that GS, XG and General MIDI 2 files turn into kits."""

import re

import numpy as np

from tokenizer.midi.events import CONTROLLER, DRUM_CHANNEL, SYSEX, Events, Messages

_GS_PART_MODE = re.compile(rb"\x41.\x42\x12\x40([\x10-\x1f])\x15(.)", re.DOTALL)
_XG_PART_MODE = re.compile(rb"\x43.\x4c\x08([\x00-\x0f])\x07(.)", re.DOTALL)
_GS_CHANNELS = (DRUM_CHANNEL, *range(9), *range(10, 16))  # Roland counts the drum part first
# A bank means a kit only under its own standard: in GS, 127 is a set of pitched sounds.
_KIT_BANKS = {re.compile(rb"\x43.\x4c", re.DOTALL): (126, 127), re.compile(rb"\x7e.\x09\x03", re.DOTALL): (120,)}


def value_at(changes: Messages, values: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    """The setting in force at each of `ticks`: 0 before the first of `changes`."""
    order = np.argsort(changes.tick, kind="stable")
    return np.append(0, values[order])[np.searchsorted(changes.tick[order], ticks, side="right")]


def find_drums(events: Events, notes: Messages) -> np.ndarray:
    """Whether each of `notes` is played on a kit."""
    is_kit = np.arange(16) == DRUM_CHANNEL
    sysex = [meta.data for meta in events.of_kind(SYSEX)]
    for data in sysex:
        if found := _GS_PART_MODE.match(data):
            is_kit[_GS_CHANNELS[found[1][0] & 0x0F]] = found[2] != b"\0"
        elif found := _XG_PART_MODE.match(data):
            is_kit[found[1][0]] = found[2] != b"\0"
    is_drum = is_kit[notes.channel]

    kit_banks = [bank for standard, banks in _KIT_BANKS.items() if any(map(standard.match, sysex)) for bank in banks]
    if kit_banks:
        selects = events.messages[(events.messages.kind == CONTROLLER) & (events.messages.first == 0)]
        for channel in np.unique(selects.channel[np.isin(selects.second, kit_banks)]):
            own, played = selects[selects.channel == channel], notes.channel == channel
            is_drum[played] |= np.isin(value_at(own, own.second, notes.tick[played]), kit_banks)
    return is_drum
