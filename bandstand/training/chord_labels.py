"""The songs whose chords are known: POP909-CL's pianos, and the Lakh bands whose karaoke lyrics name them."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bandstand.corpus import midi_files, read_labels
from tokenizer.analysis.chords import CHORDS
from tokenizer.analysis.chroma import beat_chroma
from tokenizer.analysis.timing import beat_grid
from tokenizer.errors import BandstandError
from tokenizer.midi import read_midi
from tokenizer.midi.events import KEY_SIGNATURE, LYRIC, MARKER, TEXT, Meta, read_events
from tokenizer.midi.timeline import in_musical_time
from tokenizer.song import Song
from tokenizer.spelling import pitch_class
from tokenizer.theory import NO_CHORD, Chord, Key

_BY_TONES = {(frozenset(chord.pitch_classes), chord.root): chord for chord in CHORDS}
_KARAOKE_EVENT = re.compile(rb"\xff[\x01\x05\x06].%[A-G]", re.DOTALL)
_KARAOKE_SYMBOL = re.compile(r"%([A-G][b#]?)([^/]*)(?:/([A-G][b#]?))?")
# These files follow the Italian custom, in which "7+" is a major seventh and "4" a suspension.
_KARAOKE_QUALITIES = {
    "": "maj", "6": "maj", "m": "min", "min": "min", "madd9": "min", "m6": "min", "7": "7", "m7": "min7",
    "min7": "min7", "maj7": "maj7", "M7": "maj7", "7+": "maj7", "sus4": "sus4", "4": "sus4", "7sus4": "sus4",
    "sus2": "sus2", "dim": "dim", "dim7": "dim7", "aug": "aug", "5#": "aug", "m7b5": "hd7",
}  # fmt: skip
_LEAST_KARAOKE_FIT = 0.65  # below this share of the notes in their chords, a chart is in another key or out of step


@dataclass(frozen=True)
class LabelledSong:
    """A song as read, and its true chord on each beat: None where the label is none of the 133."""

    song: Song
    chords: tuple[Chord | None, ...]
    split: str  # train, validation or test
    keys: tuple[Key, ...] = ()  # of each bar, where known


def piano_songs(data: Path) -> Iterator[LabelledSong]:
    """POP909-CL with each chord track removed. A fifth is for testing and a tenth for validation."""
    for name, content in midi_files(data / "pop909-cl.tar.xz"):
        song = read_midi(content)
        piano = tuple(track for track in song.tracks if track.name == "piano")
        blocks = np.concatenate([track.notes for track in song.tracks if track.name != "piano"])
        beat_ticks, _ = beat_grid(song)
        moments = beat_ticks[:-1] + np.diff(beat_ticks) / 4
        sounding = (blocks["tick"] <= moments[:, None]) & (moments[:, None] < blocks["tick"] + blocks["ticks"])
        chords = tuple(_block_chord(blocks["pitch"][row].tolist()) for row in sounding)
        tenth = _digest(Path(name).name) % 10
        split = "test" if tenth < 2 else "validation" if tenth == 2 else "train"
        yield LabelledSong(replace(song, tracks=piano), chords, split, _signed_keys(song, content))


def band_songs(data: Path) -> Iterator[LabelledSong]:
    """The Lakh files with "%Am"-style chords among their lyrics.

    They are few, so a quarter of the training split's compositions join the validation split's.
    """
    rows = read_labels(data / "lakh.csv")
    for name, content in midi_files(*sorted(data.glob("lakh-*.tar.xz"))):
        if len(_KARAOKE_EVENT.findall(content)) < 20:
            continue
        try:
            song = read_midi(content)
        except BandstandError:
            continue
        words = (meta for meta in _metas(content, TEXT, LYRIC, MARKER) if re.match("%[A-G]", meta.text))
        if chords := _aligned(song, [(meta.tick, _karaoke_chord(meta.text.strip())) for meta in words]):
            split = rows[name]["split"]
            is_lent = split == "train" and _digest(rows[name]["group"]) % 4 == 0
            yield LabelledSong(song, chords, "validation" if is_lent else split)


def _digest(name: str) -> int:
    return int(hashlib.sha256(name.encode()).hexdigest(), 16)


def _metas(content: bytes, *kinds: int) -> list[Meta]:
    metas = in_musical_time(read_events(content, [])).metas
    return sorted(meta for meta in metas if meta.kind in kinds)


def _signed_keys(song: Song, content: bytes) -> tuple[Key, ...]:
    """The key signature in the middle of each bar."""
    signatures = _metas(content, KEY_SIGNATURE)
    keys = [Key((7 * int.from_bytes(m.data[:1], signed=True) + 9 * m.data[1]) % 12, m.data[1] == 1) for m in signatures]
    changes = [meta.tick for meta in signatures[1:]]
    return tuple(keys[np.searchsorted(changes, bar.tick + bar.ticks // 2)] for bar in song.bars) if keys else ()


def _block_chord(pitches: list[int]) -> Chord | None:
    """The chord that block notes spell. Where several do (Csus2 is Gsus4), the lowest root wins."""
    if not pitches:
        return NO_CHORD
    tones, bass = frozenset(pitch % 12 for pitch in pitches), min(pitches) % 12
    for pitch in sorted(pitches):
        if chord := _BY_TONES.get((tones, pitch % 12)):
            return replace(chord, bass=None if bass == chord.root else bass)
    return None


def _karaoke_chord(symbol: str) -> Chord | None:
    match = _KARAOKE_SYMBOL.fullmatch(symbol)
    if not match or match[2] not in _KARAOKE_QUALITIES:
        return None
    root, bass = pitch_class(match[1]), pitch_class(match[3] or match[1])
    return Chord(root, _KARAOKE_QUALITIES[match[2]], None if bass == root else bass)


def _aligned(song: Song, symbols: list[tuple[int, Chord | None]]) -> tuple[Chord | None, ...]:
    """The chord on each beat, or nothing where the chart does not fit the notes.

    Karaoke shows a chord early, by a lead that each file chooses: take the one that puts most notes in their chords.
    """
    beat_ticks, _ = beat_grid(song)
    beats = np.arange(len(beat_ticks) - 1)
    shown = np.interp([tick for tick, _ in symbols], beat_ticks[:-1], beats)
    chords = [None, *(chord for _, chord in symbols)]
    tones = np.array([np.isin(range(12), (chord or NO_CHORD).pitch_classes) for chord in chords])
    heard = beat_chroma(song).sum((1, 2))
    readings = [np.searchsorted(shown + lead, beats + 0.5, "right") for lead in np.arange(-0.5, 3, 0.125)]
    fits = [(heard * tones[row]).sum() / max(heard[tones[row].any(1)].sum(), 1) for row in readings]
    if max(fits) < _LEAST_KARAOKE_FIT:
        return ()
    return tuple(chords[index] for index in readings[int(np.argmax(fits))])
