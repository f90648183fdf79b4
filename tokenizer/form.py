"""What a chart asks of one section. None, anywhere, leaves the choice to the model."""

from dataclasses import dataclass

from tokenizer.theory import Chord


@dataclass(frozen=True)
class SectionForm:
    """Sections with the same `letter` are statements of one tune."""

    name: str
    label: str  # one of theory.SECTIONS
    letter: int
    bars: int | None = None
    # A loop of bars, each with one chord a beat, as they sound: `transpose` is already applied.
    chords: tuple[tuple[Chord | None, ...], ...] | None = None
    roles: tuple[str, ...] | None = None  # who plays
    energy: str | None = None  # one of theory.ENERGIES
    transpose: int = 0  # semitones from the song's key
