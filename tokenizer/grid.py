"""A song as the models see it: cells of quantised notes, one per track and bar, in C major or A minor.

Values are small integers and tuples, because training builds hundreds of thousands of tokens a second from them.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tokenizer.theory import NO_CHORD, QUALITIES, ROLES, STEPS_PER_QUARTER, Chord, Key, Meter

METERS = (*(Meter(beats, 4) for beats in range(1, 7)), *(Meter(beats, 8) for beats in range(1, 13)))
METER_STEPS = tuple(round(meter.quarters * STEPS_PER_QUARTER) for meter in METERS)
MAX_STEPS = max(METER_STEPS)
BEAT_STEPS = 6  # chords change on multiples of an eighth
MAX_SECTION_BARS = 32
TEMPO_EDGES = (70, 82, 96, 110, 120, 125, 132, 143, 165)  # the paper's levels, with one more at each end
TEMPOS = (64, 76, 90, 102, 114, 122, 128, 138, 152, 176)  # a tempo that stands for each level
DURATIONS = (1, 2, 3, 4, 6, 8, 9, 10, 12, 15, 16, 18, 20, 21, 24, 30, 36, 42, 48, 60, 72, 96, 144, 192)
VELOCITY_PER_LEVEL = 8
DYNAMICS = range(-4, 4)  # a cell's level, from its track's usual velocity
ACCENT_LEVELS = 2  # how far an accented or a ghosted note is from its cell's level
DRUM_PITCHES = range(35, 82)
DENSITIES = 5  # silent, then four levels
MELODY, PIANO, GUITAR, BASS, STRINGS, DRUMS = range(len(ROLES))

# (onset step, pitch, duration in steps, level). A cell's notes are sorted, and no two share a step and a pitch.
Note = tuple[int, int, int, int]
Cell = tuple[Note, ...]

# A chord code is one of the 133 chords, plus 133 times the interval of a slash bass above the root.
_QUALITY_NAMES = tuple(QUALITIES)
CHORDS = 12 * len(QUALITIES) + 1
SILENT_CHORD = CHORDS - 1
# (step, chord code) at the bar line and at each change.
ChordRow = tuple[tuple[int, int], ...]


def chord_code(chord: Chord) -> int:
    if chord == NO_CHORD:
        return SILENT_CHORD
    slash = 0 if chord.bass is None else (chord.bass - chord.root) % 12
    return slash * CHORDS + 12 * _QUALITY_NAMES.index(chord.quality) + chord.root


def chord_of(code: int) -> Chord:
    slash, plain = divmod(code, CHORDS)
    if plain == SILENT_CHORD:
        return NO_CHORD
    quality, root = divmod(plain, 12)
    return Chord(root, _QUALITY_NAMES[quality], (root + slash) % 12 if slash else None)


def chord_at(row: ChordRow, step: int) -> int:
    return next(code for start, code in reversed(row) if start <= step)


def key_code(key: Key) -> int:
    return key.tonic + 12 * key.minor


def key_of(code: int) -> Key:
    return Key(code % 12, code >= 12)


def tempo_level(bpm: float) -> int:
    return bisect_right(TEMPO_EDGES, round(bpm))


class Settings(NamedTuple):
    """What holds from bar to bar until it is changed, as indices into each one's list."""

    meter: int
    tempo: int
    key: int
    feel: int


class Place(NamedTuple):
    """Where a bar stands in the song's form."""

    label: int  # index into SECTIONS
    letter: int  # equal in sections that repeat each other
    length: int  # the section's bars
    into: int  # bars since the section began
    final: bool  # the song ends with this section


class PlanBar(NamedTuple):
    settings: Settings
    place: Place
    chords: ChordRow

    @property
    def steps(self) -> int:
        return METER_STEPS[self.settings.meter]


@dataclass(frozen=True)
class Part:
    """One track's cells."""

    role: int
    program: int
    cells: tuple[Cell, ...]
    is_double: bool = False


@dataclass(frozen=True)
class Grid:
    genre: int
    bars: tuple[PlanBar, ...]
    parts: tuple[Part, ...]


def places(sections: Sequence[tuple[int, int, int]]) -> list[Place]:
    """Each bar's place, from (label, letter, bars) sections. A very long section goes on under new letters."""
    letters: dict[tuple[int, int], int] = {}
    runs = []
    for label, letter, bars in sections:
        most = MAX_SECTION_BARS if bars <= MAX_SECTION_BARS else MAX_SECTION_BARS // 2
        for start in range(0, bars, most):
            runs.append((label, letters.setdefault((letter, start), len(letters)), min(most, bars - start)))
    return [Place(*run, into, index == len(runs) - 1) for index, run in enumerate(runs) for into in range(run[2])]


def density(cell: Cell, role: int) -> int:
    """How busily a cell plays: by its hits for drums, by its onsets for the rest."""
    if role == DRUMS:
        return bisect_right((1, 7, 13, 21), len(cell))
    return bisect_right((1, 3, 6, 10), len({note[0] for note in cell}))


def transposed(grid: Grid, semitones: int, bars: Sequence[int]) -> Grid:
    """The grid with the notes and chords of `bars` moved to a neighbouring key."""
    plan = list(grid.bars)
    for bar in bars:
        row = tuple((step, chord_code(chord_of(code).transposed(semitones))) for step, code in plan[bar].chords)
        plan[bar] = plan[bar]._replace(chords=row)
    parts = []
    for part in grid.parts:
        cells = list(part.cells)
        for bar in bars if part.role != DRUMS else ():
            cells[bar] = tuple((s, p + semitones, d, v) for s, p, d, v in cells[bar] if 0 <= p + semitones < 128)
        parts.append(Part(part.role, part.program, tuple(cells), part.is_double))
    return Grid(grid.genre, tuple(plan), tuple(parts))
