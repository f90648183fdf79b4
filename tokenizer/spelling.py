"""Keys and chords as musicians write them."""

from tokenizer.theory import MAJOR_SCALE, NO_CHORD, Chord, Key

LETTERS = "CDEFGAB"
MAJOR_TONICS = ("C", "Db", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
MINOR_TONICS = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "G#", "A", "Bb", "B")
SUFFIXES = {
    "maj": "", "min": "m", "dim": "dim", "aug": "aug", "7": "7", "maj7": "maj7", "min7": "m7", "dim7": "dim7",
    "hd7": "m7b5", "sus2": "sus2", "sus4": "sus4",
}  # fmt: skip
# How many letters above the tonic each semitone is written: b2, b3, #4, b6 and b7 in either mode.
DEGREES = (0, 1, 1, 2, 2, 3, 3, 4, 5, 5, 6, 6)


def _tonic(key: Key) -> str:
    return (MINOR_TONICS if key.minor else MAJOR_TONICS)[key.tonic]


def _spell_note(pitch_class: int, letters_up: int, start: str) -> str:
    """`pitch_class` on the letter `letters_up` above `start`, or its plainer name where that would be Cb or F##."""
    letter = (LETTERS.index(start[0]) + letters_up) % 7
    sharps = (pitch_class - MAJOR_SCALE[letter] + 6) % 12 - 6
    if pitch_class in MAJOR_SCALE:
        return LETTERS[MAJOR_SCALE.index(pitch_class)]
    if sharps > 0:
        return LETTERS[MAJOR_SCALE.index(pitch_class - 1)] + "#"
    return LETTERS[MAJOR_SCALE.index(pitch_class + 1)] + "b"


def spell_key(key: Key) -> str:
    """Such as "A minor"."""
    return f"{_tonic(key)} {'minor' if key.minor else 'major'}"


def spell_chord(chord: Chord, key: Key) -> str:
    """The lead-sheet symbol, spelled for `key`; the user's own where there is one; "N" for no chord."""
    if chord == NO_CHORD:
        return "N"
    if chord.typed:
        return chord.typed
    root = _spell_note(chord.root, DEGREES[(chord.root - key.tonic) % 12], _tonic(key))
    if chord.bass is None:
        return root + SUFFIXES[chord.quality]
    return f"{root}{SUFFIXES[chord.quality]}/{_spell_note(chord.bass, DEGREES[(chord.bass - chord.root) % 12], root)}"
