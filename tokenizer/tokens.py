"""The base tokens of both formats, and a vocabulary that adds byte-pair merges over the notes of one onset.

Changing anything here, or in the cues, changes the format: raise FORMAT_VERSION and migrate old checkpoints.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from tokenizer import grid
from tokenizer.theory import FEELS, GENRES, ROLES, SECTIONS

FORMAT_VERSION = 1
MAX_BARS_BACK = 8
LETTERS = 8
TASKS = ("song", "form", "plan", "harmony")
SONG_TASK, FORM_TASK, PLAN_TASK, HARMONY_TASK = range(len(TASKS))
EARLIER, LATER = range(2)
ACCENTS = ("soft", "plain", "loud")


@dataclass(frozen=True, eq=False)
class Kind:
    """A run of token ids of one type. Calling it gives the id of its nth value."""

    name: str
    start: int
    labels: tuple[str, ...]

    def __call__(self, value: int = 0) -> int:
        return self.start + value

    @property
    def stop(self) -> int:
        return self.start + len(self.labels)

    @property
    def ids(self) -> range:
        return range(self.start, self.stop)

    def then(self, name: str, labels: Iterable[object] = ("None",)) -> Kind:
        return Kind(name, self.stop, tuple(str(label).replace(" ", "-") for label in labels))


_SOURCES = ("echo", *range(1, MAX_BARS_BACK + 1))  # the same bar of another statement, or so many bars back

PAD = Kind("PAD", 0, ("None",))
BOS = PAD.then("BOS")
EOS = BOS.then("EOS")
BAR = EOS.then("Bar")
REST = BAR.then("Rest")
NEW = REST.then("New")
SAME = NEW.then("Same", _SOURCES)
LIKE = SAME.then("Like", _SOURCES)
DYNAMIC = LIKE.then("Dynamic", grid.DYNAMICS)
POSITION = DYNAMIC.then("Position", range(grid.MAX_STEPS))
TOUCH = POSITION.then("Touch", (f"{steps}.{accent}" for steps in grid.DURATIONS for accent in ACCENTS))
PITCH = TOUCH.then("Pitch", range(128))
DRUM = PITCH.then("Drum", (f"{pitch}.{accent}" for pitch in grid.DRUM_PITCHES for accent in ACCENTS))
BANDCONDINET_KINDS = (PAD, BOS, EOS, BAR, REST, NEW, SAME, LIKE, DYNAMIC, POSITION, TOUCH, PITCH, DRUM)

TASK = DRUM.then("Task", TASKS)
GENRE = TASK.then("Genre", GENRES)
TRACK = GENRE.then("Track", (role + number for role in ROLES for number in ("", "2")))  # a slot: two for each role
PROGRAM = TRACK.then("Program", range(128))
CONTEXT = PROGRAM.then("Context", ("earlier", "later"))
METER = CONTEXT.then("Meter", grid.METERS)
TEMPO = METER.then("Tempo", grid.TEMPOS)
KEY = TEMPO.then("Key", (f"{tonic}.{mode}" for mode in ("major", "minor") for tonic in range(12)))
FEEL = KEY.then("Feel", FEELS)
SECTION = FEEL.then("Section", SECTIONS)
LETTER = SECTION.then("Letter", range(LETTERS))
LENGTH = LETTER.then("Length", range(1, grid.MAX_SECTION_BARS + 1))
INTO = LENGTH.then("Into", range(grid.MAX_SECTION_BARS))
FINAL = INTO.then("Final")
BEAT = FINAL.then("Beat", range(0, grid.MAX_STEPS, grid.BEAT_STEPS))
CHORD = BEAT.then("Chord", (f"{chord.root}.{chord.quality}" for chord in map(grid.chord_of, range(grid.CHORDS))))
SLASH = CHORD.then("Slash", range(12))
CHORDS_AS = SLASH.then("ChordsAs", _SOURCES)
DENSITY = CHORDS_AS.then("Density", range(grid.DENSITIES))
BAND_AS = DENSITY.then("BandAs", _SOURCES)
END_OF_PROMPT = BAND_AS.then("EndOfPrompt")
HARMONY = END_OF_PROMPT.then("Harmony")
SETTINGS = (METER, TEMPO, KEY, FEEL)  # in the order of grid.Settings
SYMPAC_KINDS = (
    *BANDCONDINET_KINDS, TASK, GENRE, TRACK, PROGRAM, CONTEXT, *SETTINGS, SECTION, LETTER, LENGTH, INTO, FINAL,
    BEAT, CHORD, SLASH, CHORDS_AS, DENSITY, BAND_AS, END_OF_PROMPT, HARMONY,
)  # fmt: skip


class Vocabulary:
    """Base tokens, then one token for each merge, with the per-token tables that masks are made from."""

    def __init__(self, kinds: Sequence[Kind], merges: Iterable[Sequence[int]] = ()) -> None:
        self.merges = [(left, right) for left, right in merges]
        self.kinds = [kind for kind in kinds for _ in kind.labels]
        self.base_size = len(self.kinds)
        self.words: list[tuple[int, ...]] = [(token,) for token in range(self.base_size)]
        ids = {word: token for token, word in enumerate(self.words)}
        self._ranks: dict[tuple[int, int], tuple[int, int]] = {}
        for rank, (left, right) in enumerate(self.merges):
            word = self.words[left] + self.words[right]
            if word not in ids:
                ids[word] = len(self.words)
                self.words.append(word)
                self.kinds.append(self.kinds[left])
            self._ranks[left, right] = rank, ids[word]
        self.values = [word[0] - kind.start for word, kind in zip(self.words, self.kinds, strict=True)]
        self.pitches = [tuple(_pitch(token) for token in word if token in _NOTES) for word in self.words]
        self.lowest = np.array([min(pitches, default=-1) for pitches in self.pitches])
        self.highest = np.array([max(pitches, default=-1) for pitches in self.pitches])
        self.note_counts = np.array([len(pitches) for pitches in self.pitches])
        self.pitch_classes = np.array([sum({1 << pitch % 12 for pitch in pitches}) for pitches in self.pitches])
        self.kind_starts = np.array([kind.start for kind in self.kinds])
        self.merge = lru_cache(maxsize=1 << 16)(self._merge)

    def __len__(self) -> int:
        return len(self.words)

    def __reduce__(self) -> tuple[object, ...]:
        # Kinds are compared by identity, so a copy must be rebuilt from this module's own.
        return _rebuild, (self.base_size, self.merges)

    def name(self, token: int) -> str:
        kind = self.kinds[token]
        return f"{kind.name}_" + "+".join(kind.labels[base - kind.start] for base in self.words[token])

    def _merge(self, notes: tuple[int, ...]) -> tuple[int, ...]:
        """Byte-pair encode a run of note tokens."""
        while found := [(self._ranks[pair], at) for at, pair in enumerate(pairwise(notes)) if pair in self._ranks]:
            (_, token), at = min(found)
            notes = (*notes[:at], token, *notes[at + 2 :])
        return notes


_NOTES = range(PITCH.start, DRUM.stop)


def _pitch(token: int) -> int:
    return token - PITCH.start if token < DRUM.start else grid.DRUM_PITCHES[(token - DRUM.start) // len(ACCENTS)]


def _rebuild(base_size: int, merges: list[tuple[int, int]]) -> Vocabulary:
    return Vocabulary([kind for kind in SYMPAC_KINDS if kind.start < base_size], merges)


def merges_of(model: str | None) -> list[tuple[int, int]]:
    """The merges of a miditok tokenizer's serialised BPE model, as pairs of token ids."""
    bpe = json.loads(model)["model"] if model else {"merges": []}
    return [(bpe["vocab"][left], bpe["vocab"][right]) for left, right in bpe["merges"]]
