"""Divides a song into named sections, and says which repeat which.

A small network reads each bar's `cues`, hears its neighbours and the bars that repeat it, and gives the odds that a
section starts there and of each label. `phrases` turns the odds into cuts and letters. A section's label is the
likeliest over its own bars and its repeats. Where the file's `markers` name sections, they settle both cuts and names,
and the network fills in the rest. Silence, a count-in and an opening pickup are sections of their own, so that the
first phrase starts on its downbeat.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.special import softmax

from tokenizer.analysis.cues import bar_cues
from tokenizer.analysis.markers import LONGEST_SECTION, Mark, section_marks
from tokenizer.analysis.network import Weights, logits, shipped
from tokenizer.analysis.phrases import divide, letters, phrase_likeness
from tokenizer.analysis.repeats import SLOTS, likeness, note_slots
from tokenizer.headings import tune_name
from tokenizer.song import Section, Song
from tokenizer.theory import SECTIONS

LABELS = tuple(label for label in SECTIONS if label != "silence")  # the network's outputs, after the boundary

_SHOWN = {"inst": "Instrumental"}
_LONG_SILENCE = 4  # bars
_WHOLE_FORM = 3  # markers; fewer may only point at a solo or an ending
_OWN_SHARE = 0.5  # of a section's label, against its repeats' share
_SAME_NAME = 0.12  # of likeness


def find_sections(song: Song, weights: Weights | None = None) -> Song:
    """The song with `sections` set. Its roles and chords must be known. `weights` replaces the shipped network."""
    count, bars = len(song.bars), sounding_bars(song)
    outputs, alike = np.zeros((count, 1 + len(LABELS))), np.zeros((count, count), np.float32)
    if bars:
        part, likenesses = slice(bars.start, bars.stop), likeness(song, bars)
        outputs[part] = logits(weights or shipped("sections"), *bar_cues(song, bars, likenesses))
        alike[part, part] = likenesses.strict
    settled, cuts = _settled(song, bars)
    phrases = divide(outputs[:, 0], alike, [mark.bars for mark in settled.values()], cuts)
    given = {mark.bars.start: mark for mark in section_marks(song)} | settled
    marked = [given.get(phrase.start) for phrase in phrases]
    tunes = letters(_marked_likeness(phrase_likeness(alike, phrases), marked))
    labels = _labels(softmax(outputs[:, 1:], axis=1), phrases, tunes, marked)
    sections = zip(_names(labels, tunes, marked), labels, tunes, map(len, phrases), strict=True)
    return replace(song, sections=tuple(Section(*fields) for fields in sections))


def sounding_bars(song: Song) -> range:
    """From the first bar in which anything sounds to the last."""
    sounding = np.flatnonzero(_sounds(song))
    return range(sounding[0], sounding[-1] + 1) if len(sounding) else range(0)


def _sounds(song: Song) -> np.ndarray:
    changes = np.zeros(len(song.bars) + 1, np.int64)
    for track in song.tracks:
        starts = note_slots(song, track.notes["tick"])
        ends = note_slots(song, track.notes["tick"] + track.notes["ticks"] * (not track.is_drum)) - 1
        changes += np.bincount(starts // SLOTS, minlength=len(changes))
        changes -= np.bincount(np.maximum(starts, ends) // SLOTS + 1, minlength=len(changes))
    return changes.cumsum()[:-1] > 0


def _settled(song: Song, sounding: range) -> tuple[dict[int, Mark], set[int]]:
    """The sections that need no network, by their first bar, and the other bars at which one must start."""
    marks = section_marks(song)
    is_whole = len(marks) >= _WHOLE_FORM or (marks and marks[0].bars.start <= sounding.start + 1)
    settled = [mark for mark in marks if is_whole and len(mark.bars) <= LONGEST_SECTION]
    if not marks or marks[0].bars.start > 0:
        lead_in = list(_lead_in(song, sounding))
        settled += [mark for mark in lead_in if not marks or mark.bars.stop <= marks[0].bars.start]
    cuts = {mark.bars.start for mark in marks}
    silent = ~_sounds(song)
    for mark in settled:
        silent[mark.bars] = False
    edges = sorted({0, len(silent), *cuts, *(np.flatnonzero(np.diff(silent)) + 1).tolist()})
    for start, stop in pairwise(edges):
        if silent[start] and (start == 0 or stop == len(silent) or stop - start >= _LONG_SILENCE):
            runs = (range(bar, min(bar + LONGEST_SECTION, stop)) for bar in range(start, stop, LONGEST_SECTION))
            settled += [Mark("Silence", "silence", run) for run in runs]
    return {mark.bars.start: mark for mark in settled}, cuts


def _lead_in(song: Song, sounding: range) -> Iterator[Mark]:
    """A count-in of a few clicks, and a pickup: a first bar that is short, or empty for its first beats."""
    if len(sounding) < 3:
        return
    slots = np.concatenate([note_slots(song, track.notes["tick"]) for track in song.tracks])
    pitches = np.concatenate([np.where(track.is_drum, track.notes["pitch"], -1) for track in song.tracks])
    bar, clicks = sounding.start, set(range(128)) - {35, 36, 38, 40}  # a kick or a snare makes it a beat

    def is_clicks(index: int) -> bool:
        struck = pitches[slots // SLOTS == index].tolist()
        return 0 < len(struck) <= 8 and len(set(struck)) <= 2 and set(struck) <= clicks

    if (length := next((length for length in range(3) if not is_clicks(bar + length)), 0)) > 0:
        yield Mark("Count-in", "silence", range(bar, bar + length))
        return
    band = slots[~np.isin(pitches, list(clicks))]
    first, second = ((band[band // SLOTS == index] % SLOTS).min(initial=SLOTS) for index in (bar, bar + 1))
    if max(second, SLOTS // 4) < first < SLOTS or 2 * song.bars[bar].ticks <= song.bars[bar + 1].ticks:
        yield Mark("Pickup", "intro", range(bar, bar + 1))


def _marked_likeness(alike: np.ndarray, marked: Sequence[Mark | None]) -> np.ndarray:
    """Sections that their writer gave one name repeat more readily, and those given different names never."""
    stems = np.array([tune_name(mark.name) if mark else "" for mark in marked])
    both, same = np.outer(stems != "", stems != ""), stems == stems[:, None]
    return np.where(both, same * (alike + _SAME_NAME + (stems == "silence")), alike)


def _labels(
    chances: np.ndarray, phrases: Sequence[range], tunes: Sequence[int], marked: Sequence[Mark | None]
) -> list[str]:
    given = [mark.label if mark else None for mark in marked]
    own = np.array([chances[phrase].mean(axis=0) for phrase in phrases])
    own += 2 * np.array([[label == known for label in LABELS] for known in given])
    repeats = np.equal.outer(tunes, tunes)
    heard = _OWN_SHARE * own + (1 - _OWN_SHARE) * repeats @ own / repeats.sum(axis=1, keepdims=True)
    return [known or LABELS[best] for known, best in zip(given, heard.argmax(axis=1), strict=True)]


def _names(labels: Sequence[str], tunes: Sequence[int], marked: Sequence[Mark | None]) -> Iterator[str]:
    """Such as "Verse", "Verse 2" when it returns, and "Verse B" for another tune. A marker keeps its own words."""
    owners: dict[str, int] = {}  # the tune that each name stands for, as a chart reads names
    variants: dict[tuple[str, int], int] = {}
    latest: Counter[str] = Counter()
    statements: Counter[tuple[str, int]] = Counter()
    for label, tune, mark in zip(labels, tunes, marked, strict=True):
        written = mark.name if mark else _SHOWN.get(label, label.capitalize())
        plain, family = written.rstrip("0123456789 ") or written, tune_name(written)
        variant = variants.get((family, tune), latest[family] + 1)
        name = written if variant == 1 else f"{plain} {_in_letters(variant)}"
        while owners.setdefault(tune_name(name), tune) != tune:
            variant += 1
            name = f"{plain} {_in_letters(variant)}"
        variants[family, tune], latest[family] = variant, max(latest[family], variant)
        statements[family, tune] += 1
        yield name if (count := statements[family, tune]) == 1 or (mark and variant == 1) else f"{name} {count}"


def _in_letters(number: int) -> str:
    """1 is A, 26 is Z and 27 is AA."""
    return _in_letters((number - 1) // 26) + chr(ord("A") + (number - 1) % 26) if number else ""
