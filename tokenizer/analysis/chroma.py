"""Reduce a band to the pitch classes of its bass, inner voices and top line, beat by beat."""

from __future__ import annotations

import numpy as np

from tokenizer.analysis.timing import beat_grid
from tokenizer.song import Song, Track

SLOTS = 4  # to a beat
VOICES = ("inner", "struck", "bass", "deep", "top")
SUSTAIN_PEDAL = 64
LONGEST_PEDAL_BEATS = 3  # a pedal left down does not hold a note for ever: the string dies away
UNPITCHED_PROGRAMS = frozenset({47, *range(115, 128), 113})  # timpani, agogo, drums and sound effects


def pitched_tracks(song: Song) -> list[Track]:
    """The tracks that say something about harmony. A doubled tune would pass its passing notes off as chord tones."""
    tracks = [t for t in song.tracks if len(t.notes) and not t.is_drum and t.program not in UNPITCHED_PROGRAMS]
    return [track for track in tracks if track.role != "melody" or track.doubles is None]


def beat_chroma(song: Song) -> np.ndarray:
    """How strongly each of VOICES has each pitch class, from 0 to 1: (beats, 2 half beats, voices, 12).

    The voices are found alike in a band and in a single piano track, so that one model can read both.
    """
    beat_ticks, _ = beat_grid(song)
    slots = SLOTS * (len(beat_ticks) - 1)
    chroma = np.zeros((slots, len(VOICES), 12), np.float32)
    if tracks := pitched_tracks(song):
        start, end, pitch, is_melody = np.concatenate([_slotted(track, beat_ticks) for track in tracks], axis=1)
        length = end - start
        note = np.repeat(np.arange(len(start)), length)  # one entry for each slot of each note
        slot = np.arange(len(note)) - np.repeat(np.cumsum(length) - end, length)
        chroma = _voices(slots, slot, pitch[note], is_melody[note], slot == start[note])
    return chroma.reshape(-1, 2, SLOTS // 2, len(VOICES), 12).mean(2)


def _voices(slots: int, slot: np.ndarray, pitch: np.ndarray, is_melody: np.ndarray, struck: np.ndarray) -> np.ndarray:
    """(slots, voices, 12), from the pitches that sound in each slot."""
    is_top = _is_highest(slots, slot, pitch + 128 * is_melody)  # the tune is on top, even under a descant
    is_low = _is_highest(slots, slot, 128 * ~is_top - pitch)
    cell = slot * 12 + pitch % 12
    is_top &= ~is_low | (pitch >= 55)  # a line on its own is a tune or a bass by its register
    weights = (~is_top, ~is_top & struck, is_low & ~is_top, is_low * np.clip((60 - pitch) / 15, 0, 1), is_top)
    counts = [np.bincount(cell, weight, slots * 12).reshape(slots, 12) for weight in weights]
    voices = np.stack(counts, axis=1).astype(np.float32)
    scale = np.maximum(voices[:, :1].max(2, keepdims=True), 1)
    voices[:, :2] /= scale
    return np.minimum(voices, 1)


def _is_highest(slots: int, slot: np.ndarray, rank: np.ndarray) -> np.ndarray:
    highest = np.full(slots, -128)
    np.maximum.at(highest, slot, rank)
    return rank == highest[slot]


def _slotted(track: Track, beat_ticks: np.ndarray) -> np.ndarray:
    """Rows of first slot, end slot, pitch, and whether the note is the melody's: (4, notes)."""
    notes, slots = track.notes, SLOTS * (len(beat_ticks) - 1)
    released = notes["tick"] + notes["ticks"]
    ticks = [notes["tick"], released, pedal_ends(track, released)]
    start, end, pedalled = np.rint(np.interp(ticks, beat_ticks, np.arange(0, slots + 1, SLOTS))).astype(np.int64)
    start = np.minimum(start, slots - 1)
    end = np.maximum(np.minimum(pedalled, end + LONGEST_PEDAL_BEATS * SLOTS), start + 1)
    if track.role == "bass":  # the ear holds a short bass note until the next
        end = np.maximum(end, np.minimum(np.append(start[1:], slots), start + SLOTS))
    # A key struck again stops its earlier note, which also bounds the work on files full of stuck notes.
    order = np.argsort(notes["pitch"], kind="stable")
    again = np.flatnonzero(np.diff(notes["pitch"][order]) == 0)
    end[order[again]] = np.minimum(end[order[again]], start[order[again + 1]])
    return np.stack([start, end, notes["pitch"], np.full(len(notes), track.role == "melody")])


def pedal_ends(track: Track, released: np.ndarray) -> np.ndarray:
    """The tick at which each note stops, given the ticks at which the keys are released."""
    pedal = track.controls[track.controls["number"] == SUSTAIN_PEDAL]
    if not len(pedal):
        return released
    down = pedal["value"] >= 64
    is_held = np.append(False, down)[np.searchsorted(pedal["tick"], released)]
    lifts = np.append(pedal["tick"][~down], np.iinfo(np.int64).max)
    return np.where(is_held, lifts[np.searchsorted(lifts, released)], released)
