"""The musical values that everything shares: meters, keys, chords, and the fixed lists of names."""

from __future__ import annotations

from dataclasses import dataclass, field

STEPS_PER_QUARTER = 12

ROLES = ("melody", "piano", "guitar", "bass", "strings", "drums")
SECTIONS = ("intro", "verse", "chorus", "bridge", "inst", "outro", "silence")
FEELS = ("straight", "swing", "swing16")
ENERGIES = ("low", "medium", "high")
GENRES = (
    "unknown", "blues", "childhood", "classical", "country", "easy listening", "electronic", "experimental", "folk",
    "hip hop", "jazz", "latin", "metal", "new age", "pop", "r&b", "reggae", "rock",
)  # fmt: skip

# Semitones above the root of each of BandCondiNet's eleven qualities.
QUALITIES = {
    "maj": (0, 4, 7),
    "min": (0, 3, 7),
    "dim": (0, 3, 6),
    "aug": (0, 4, 8),
    "7": (0, 4, 7, 10),
    "maj7": (0, 4, 7, 11),
    "min7": (0, 3, 7, 10),
    "dim7": (0, 3, 6, 9),
    "hd7": (0, 3, 6, 10),
    "sus2": (0, 2, 7),
    "sus4": (0, 5, 7),
}
MAJOR_SCALE = (0, 2, 4, 5, 7, 9, 11)


@dataclass(frozen=True)
class Meter:
    """A time signature. 6/8, 9/8 and 12/8 are counted in dotted quarters."""

    numerator: int = 4
    denominator: int = 4

    @property
    def is_compound(self) -> bool:
        return self.denominator >= 8 and self.numerator > 3 and self.numerator % 3 == 0

    @property
    def beats(self) -> int:
        return self.numerator // 3 if self.is_compound else self.numerator

    @property
    def quarters(self) -> float:
        return 4 * self.numerator / self.denominator

    def __str__(self) -> str:
        return f"{self.numerator}/{self.denominator}"


@dataclass(frozen=True)
class Key:
    """A tonic, as a pitch class from C, and a mode."""

    tonic: int = 0
    minor: bool = False

    @property
    def shift(self) -> int:
        """The semitones, from -6 to 5, that move this key to C major or A minor."""
        return ((9 if self.minor else 0) - self.tonic + 6) % 12 - 6

    def transposed(self, semitones: int) -> Key:
        return Key((self.tonic + semitones) % 12, self.minor)


@dataclass(frozen=True)
class Chord:
    """A root, a quality and a slash bass. `typed` keeps the user's own symbol, such as C6, for charts."""

    root: int
    quality: str
    bass: int | None = None
    typed: str | None = field(default=None, compare=False)

    @property
    def pitch_classes(self) -> tuple[int, ...]:
        return tuple((self.root + interval) % 12 for interval in QUALITIES.get(self.quality, ()))

    def transposed(self, semitones: int) -> Chord:
        if self == NO_CHORD or semitones % 12 == 0:
            return self
        bass = None if self.bass is None else (self.bass + semitones) % 12
        return Chord((self.root + semitones) % 12, self.quality, bass)


NO_CHORD = Chord(0, "none")
