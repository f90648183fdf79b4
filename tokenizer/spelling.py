"""Keys and chords as musicians write them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from tokenizer.errors import BandstandError
from tokenizer.qualities import Reduction, reduce_suffix
from tokenizer.theory import MAJOR_SCALE, NO_CHORD, Chord, Key
from tokenizer.typed import plain, quoted, suggestion

LETTERS = "CDEFGAB"
NUMERALS = ("I", "II", "III", "IV", "V", "VI", "VII")
MAJOR_TONICS = ("C", "Db", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
MINOR_TONICS = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "G#", "A", "Bb", "B")
MINOR_SCALE = (0, 2, 3, 5, 7, 8, 10)
SUFFIXES = {
    "maj": "", "min": "m", "dim": "dim", "aug": "aug", "7": "7", "maj7": "maj7", "min7": "m7", "dim7": "dim7",
    "hd7": "m7b5", "sus2": "sus2", "sus4": "sus4",
}  # fmt: skip
# How many letters above the tonic each semitone is written: b2, b3, #4, b6 and b7 in either mode.
DEGREES = (0, 1, 1, 2, 2, 3, 3, 4, 5, 5, 6, 6)

_LONGEST_SYMBOL = 32
_NOTE = r"[A-Ga-g](?:##?|bb?|B)?"
_NUMERAL = r"[b#]?(?:VII|VI|IV|V|III|II|I|vii|vi|iv|v|iii|ii|i)"
_SYMBOL = re.compile(
    rf"(?:(?P<numeral>{_NUMERAL})|(?P<root>{_NOTE})):?(?P<suffix>.*?)"
    rf"(?:/(?P<bass>{_NOTE})|/(?P<of>{_NUMERAL})|/(?P<degree>[b#]?[1-7]))?"
)
_COMMON_SUFFIXES = (*SUFFIXES.values(), "min", "maj", "6", "m6", "9", "m9", "maj9", "add9", "7sus4", "min7")


def pitch_class(note: str) -> int:
    """The pitch class of a name such as "Bb"."""
    return (MAJOR_SCALE[LETTERS.index(note[0].upper())] + _sharps(note[1:])) % 12


def _sharps(accidentals: str) -> int:
    return accidentals.count("#") - accidentals.lower().count("b")


def _tonic(key: Key) -> str:
    return (MINOR_TONICS if key.minor else MAJOR_TONICS)[key.tonic]


def _spell_note(note: int, above: str) -> str:
    """`note` as a step of the scale on `above`, but never as Cb or F##."""
    if note in MAJOR_SCALE:
        return LETTERS[MAJOR_SCALE.index(note)]
    letter = (LETTERS.index(above[0]) + DEGREES[(note - pitch_class(above)) % 12]) % 7
    if (note - MAJOR_SCALE[letter]) % 12 < 6:
        return LETTERS[MAJOR_SCALE.index(note - 1)] + "#"
    return LETTERS[MAJOR_SCALE.index(note + 1)] + "b"


def _spell(chord: Chord, suffix: str, key: Key) -> str:
    root = _spell_note(chord.root, _tonic(key))
    return root + suffix + ("" if chord.bass is None else "/" + _spell_note(chord.bass, root))


def spell_key(key: Key) -> str:
    """Such as "A minor"."""
    return f"{_tonic(key)} {'minor' if key.minor else 'major'}"


def signature_sharps(key: Key) -> int:
    """The sharps in `key`'s signature, or minus its flats."""
    tonic = _tonic(key)
    return "FCGDAEB".index(tonic[0]) - 1 + 7 * _sharps(tonic[1:]) - 3 * key.minor


def spell_chord(chord: Chord, key: Key) -> str:
    """The lead-sheet symbol, spelled for `key`; the user's own where there is one; "N" for no chord."""
    if chord == NO_CHORD:
        return "N"
    return chord.typed or _spell(chord, SUFFIXES[chord.quality], key)


def transpose_chord(chord: Chord, semitones: int, key: Key) -> Chord:
    """`chord` moved into `key`, still shown as it was typed: C6 becomes D6."""
    moved = chord.transposed(semitones)
    if moved is not chord and chord.typed and (found := _SYMBOL.fullmatch(chord.typed)):
        return replace(moved, typed=_spell(moved, found["suffix"], key))
    return moved


def is_chord(word: str) -> bool:
    """Whether a plain word is written as a chord, in letters or numerals."""
    return _is_no_chord(word) or _split(word) is not None


def _is_no_chord(word: str) -> bool:
    return word.upper().replace(".", "").strip("()") in ("N", "NC", "N/C")


def _split(word: str) -> tuple[re.Match[str], str, Reduction] | None:
    """A symbol's parts, its suffix as it would follow a letter, and that suffix's quality."""
    found = _SYMBOL.fullmatch(word) if len(word) <= _LONGEST_SYMBOL else None
    if not found or (found["of"] and not found["numeral"]):
        return None
    suffix = found["suffix"]
    is_small = found["numeral"] and found["numeral"][-1].islower()
    if is_small and not re.match(r"m(?!a)|-|°|o|dim|ø|h|sus|5", suffix):
        suffix = "m" + suffix
    reduction = reduce_suffix(suffix)
    return (found, suffix, reduction) if reduction else None


def parse_chord(text: str, key: Key | None, field: str = "chords") -> Chord:
    """A symbol such as "F#m7/A" or, in `key`, "bVII". One outside the vocabulary is reduced, and kept in `typed`."""
    word = plain(text).replace(" ", "")
    if _is_no_chord(word):
        return NO_CHORD
    if not (parts := _split(word)):
        raise BandstandError(f"{quoted(text)} is not a chord. {_advice(word)}", field)
    found, suffix, (quality, is_exact, has_third) = parts
    if found["root"] and suffix == "M":
        name = found["root"].capitalize()
        raise BandstandError(f"{quoted(text)} could be major or minor. Write {name} or {name}m.", field)
    if found["root"]:
        root = pitch_class(found["root"])
    elif key:
        root = _numeral_root(found, quality, key)
    else:
        raise BandstandError(f"{quoted(text)} is a Roman numeral, so it needs a key. Choose one.", "key")
    if not has_third and key and (root + 3) % 12 in _scale(key) and (root + 4) % 12 not in _scale(key):
        quality = "min"
    bass = _bass(found, root, key)
    chord = Chord(root, quality, None if bass == root else bass)
    if is_exact:
        return chord
    suffix = f"({suffix})" if suffix[0] in "b#" else suffix  # or it would join the root
    if found["root"] and not found["degree"]:
        slash = f"/{found['bass'].capitalize()}" if found["bass"] else ""
        return replace(chord, typed=found["root"].capitalize() + suffix + slash)
    return replace(chord, typed=_spell(chord, suffix, key or Key()))


def _scale(key: Key) -> list[int]:
    return [(key.tonic + step) % 12 for step in (MINOR_SCALE if key.minor else MAJOR_SCALE)]


def _step(accidental: str, degree: int, key: Key) -> int:
    """Flats count from the major scale, so that VII and bVII in A minor are both G."""
    return (_scale(Key(key.tonic) if accidental == "b" else key)[degree] + _sharps(accidental)) % 12


def _numeral_step(numeral: str, key: Key) -> int:
    letters = numeral.lstrip("b#")
    return _step(numeral.removesuffix(letters), NUMERALS.index(letters.upper()), key)


def _numeral_root(found: re.Match[str], quality: str, key: Key) -> int:
    if found["of"]:
        key = Key(_numeral_step(found["of"], key), found["of"][-1].islower())
    if found["numeral"] == "vii" and quality in ("dim", "dim7", "hd7"):
        return (key.tonic + 11) % 12  # the leading note, in minor too
    return _numeral_step(found["numeral"], key)


def _bass(found: re.Match[str], root: int, key: Key | None) -> int | None:
    """A number is a step of the key under a numeral (V/7), and of the chord under a letter (C:maj/3)."""
    if degree := found["degree"]:
        return _step(degree[:-1], int(degree[-1]) - 1, key if key and found["numeral"] else Key(root))
    return pitch_class(found["bass"]) if found["bass"] else None


def _advice(word: str) -> str:
    examples = "Write chords such as C, F#m7 or G/B."
    if found := re.match(r"([A-Ha-h][#b]?)([^/]*)(/[A-G][#b]?$)?", word):
        root, slash = found[1].capitalize().replace("H", "B"), found[3] or ""
        if is_chord(root + found[2] + slash):
            return f"Did you mean {quoted(root + found[2] + slash)}?"
        return suggestion(root + found[2] + slash, [root + suffix + slash for suffix in _COMMON_SUFFIXES], examples)
    return examples


def key_of_chords(chords: Sequence[Chord]) -> Key:
    """The key whose scale holds most of the chords' notes; among equals, the one that they start on and dwell on."""
    sounding = [chord for chord in chords if chord is not None and chord != NO_CHORD]
    if not sounding:
        return Key()
    counts = Counter((chord, _notes(chord)) for chord in sounding)

    def score(key: Key) -> float:
        def is_home(chord: Chord) -> bool:
            return chord.root == key.tonic and (chord.root + (4 if key.minor else 3)) % 12 not in _notes(chord)

        sevenths = {(chord.root - key.tonic) % 12 for chord, _ in counts if chord.quality == "7"}
        is_blues = not key.minor and {0, 5} <= sevenths and is_home(sounding[0])
        outside = sum(n * _outside(chord, notes, key, is_blues) for (chord, notes), n in counts.items())
        at_home = sum(n for (chord, _), n in counts.items() if is_home(chord))
        ends = 0.6 * is_home(sounding[0]) + 0.2 * is_home(sounding[-1])
        return (at_home - 6 * outside) / len(sounding) + ends + 0.5 * (at_home > 0) + 0.25 * (not key.minor)

    return max((Key(tonic, minor) for minor in (False, True) for tonic in range(12)), key=score)


def _notes(chord: Chord) -> tuple[int, ...]:
    """A power chord's third was never typed, so it says nothing of the key."""
    parts = _split(chord.typed) if chord.typed else None
    return chord.pitch_classes[::2] if parts and not parts[2].has_third else chord.pitch_classes


def _outside(chord: Chord, notes: tuple[int, ...], key: Key, is_blues: bool) -> float:
    """How many of a chord's notes are foreign to `key`. Borrowings that every song makes count for less."""
    foreign, step = len(set(notes) - set(_scale(key))), (chord.root - key.tonic) % 12
    if (key.minor and step == 7) or (is_blues and step in (0, 5) and chord.quality == "7"):
        return 0.2 * foreign
    if chord.quality in ("maj", "7") and set(notes) - set(_scale(key)) == {(chord.root + 4) % 12}:
        return 0.5  # the dominant of another chord of the key
    return foreign
