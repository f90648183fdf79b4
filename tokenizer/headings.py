"""A typed structure cut into sections: each one's heading, read, and the text of its chords."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, replace

from tokenizer.errors import BandstandError
from tokenizer.limits import MAX_BARS, check_limit
from tokenizer.names import ROLE_WORDS, SECTION_WORDS, choose, section_label
from tokenizer.progression import REPEAT
from tokenizer.spelling import is_chord
from tokenizer.theory import ENERGIES, ROLES, SECTIONS
from tokenizer.typed import folded, nearest, plain, quoted

FIELD = "structure"
OPEN_LENGTH = -1  # typed as (?)

_LONGEST_HEADING = 400
_QUOTED = r'"(?:[^"\\\n]|\\.){0,1200}"'
_BRACKETS = re.compile(rf"\[\s{{0,9}}({_QUOTED})?([^\[\]]*)\]")
_BARS = r"(?:bars?|measures?)"
_ENDINGS = {
    "repeats": re.compile(rf"(?:(?<=[\d )])|^){REPEAT}$"),
    "transpose": re.compile(r"\(?(\+ ?\d{1,9})\)?$|(?:[ (]|^|(?<=\)))(-\d{1,9})\)?$"),
    "bars": re.compile(rf"(?i)\( ?(\d{{1,9}}|\?) ?{_BARS}? ?\)$|(?<!\d)(\d{{1,9}})[ -]?{_BARS}$|\* ?(\d{{1,9}})$"),
}
_CORE = "intro|verse|chorus|bridge|outro"
_KNOWN = "|".join(["pre", "post", *SECTION_WORDS])
_UNSPACED = re.compile(rf"(?i)(\b(?:{_CORE})(?=[ /-](?:{_CORE}|pre)\b)|[\d)|]|\d {_BARS})[ /-](?=(?:{_KNOWN})\d*\b)")
_AFTER_LENGTH = re.compile(rf"(?i)( \d{{1,9}}(?: {_BARS})?|\d\))\.? (?:(?:then|and) )?(?!{_BARS}\b)(?=[^\W\d]{{3}})")
_BULLET = re.compile(r"(?m)^(?:[-*•]|\d{1,3}[.)]) (?=[^\W\d])")
_SPELLED_LENGTHS = {"four": "4", "eight": "8", "twelve": "12", "sixteen": "16"}
_LENGTH_FIRST = re.compile(rf"(?im)(^|[,;] ?)(\d{{1,9}})[ -]{_BARS} (?:of )?([^\W\d][^,;:\n]{{0,80}})")
_SEPARATOR = re.compile(r"(\n|[,;](?![^()]{0,20}\))|->|[→>]| [/-] )")
_ENERGY_WORDS = {"quiet": "low", "soft": "low", "mid": "medium", "med": "medium", "loud": "high"}


@dataclass(frozen=True)
class Heading:
    name: str
    bars: int | None = None
    repeats: int = 1
    transpose: int = 0
    roles: tuple[str, ...] | None = None
    energy: str | None = None
    label: str | None = None  # typed as "as chorus"
    tune: str | None = None  # typed as "tune B"
    number: int | None = None  # in a list, the bare number after the name
    chords: str = ""


def tune_name(name: str) -> str:
    """What a section shares with its other statements: "Verse 2" and "VERSE" are both "verse"."""
    return folded(re.sub(r"(?i)(?:\d+| (?:I{1,3}|IV|one|two|three))$|^\d(?:st|nd|rd|th) ", "", name)) or name


def read_headings(structure: str) -> list[Heading]:
    """The sections of a chart with [headings], or of a list such as "intro 4, verse 8"."""
    opening, *parts = _BRACKETS.split(structure)
    headings = _read_list(plain(opening), is_whole=not parts)
    for name, inside, below in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        check_limit(len(headings) + 1, MAX_BARS, "sections", FIELD)
        heading, below = _read_brackets(name, plain(inside).replace("\n", " ")), plain(below).strip(",;: \n")
        headings.append(_with_text(heading, below))
    for heading in headings:
        if "[" in heading.chords or "]" in heading.chords:
            raise BandstandError(f"A square bracket after {quoted(heading.name)} has no partner.", FIELD)
    return headings


def _peel(text: str) -> tuple[str, dict[str, int]]:
    """A heading's name, and the length, transposition and repeats that follow it in any order."""
    if len(text) > _LONGEST_HEADING:
        return text, {}
    values: dict[str, int] = {}
    for _ in _ENDINGS:
        for kind, ending in _ENDINGS.items():
            if kind not in values and (found := ending.search(text)):
                value = found[found.lastindex or 0].replace(" ", "")
                values[kind] = OPEN_LENGTH if value == "?" else int(value)
                text = text[: found.start()].rstrip(" ,-")
    return text, values


def _with_values(heading: Heading, values: dict[str, int]) -> Heading:
    heading = replace(
        heading,
        bars=values.get("bars", heading.bars),
        repeats=values.get("repeats", heading.repeats),
        transpose=values.get("transpose", heading.transpose),
    )
    if heading.bars == 0 or heading.repeats == 0:
        raise BandstandError(f"{quoted(heading.name)} needs at least one bar.", FIELD)
    if abs(heading.transpose) > 12:
        raise BandstandError(f"{quoted(heading.name)} can move by 12 semitones at most.", FIELD)
    return heading


def _with_text(heading: Heading, text: str) -> Heading:
    """What follows a heading is its chords, unless it is no more than a length or a repeat."""
    rest, values = _peel(text)
    if not heading.chords and re.fullmatch(r"\d{0,9}", rest):
        return _with_values(heading, values | ({"bars": int(rest)} if rest else {}))
    return replace(heading, chords=heading.chords + text)


def _shown(name: str) -> str:
    """The name as the song will show it, once it is clear that it is no slip of the finger."""
    if not name or len(name) > 80 or re.search(r"[\[\]]", name):
        raise BandstandError(f"{quoted(name)} is not a section's name. Write one such as [Verse (8)].", FIELD)
    is_known = section_label(name) is not None
    for word in () if is_known else re.findall(r"[^\W\d_]{4,}(?:-\w+)?", name):
        likely = nearest(word, (*_CORE.split("|"), "pre-chorus", "instrumental", "interlude", "silence"), 0.79)
        if likely and abs(len(likely) - len(word)) <= 1:
            advice = f'Did you mean {quoted(likely)}? To keep it as a name, write ["{word}"].'
            raise BandstandError(f"{quoted(word)} is not a section. {advice}", FIELD)
    return name.capitalize() if name.islower() or (name.isupper() and is_known) else name


def _read_brackets(literal: str | None, inside: str) -> Heading:
    title, _, details = inside.partition(":")
    name, values = _peel(title.strip())
    if literal is None:
        name = _shown(name.strip("“” ,-"))
    elif name:
        raise BandstandError(f"{quoted(name)} cannot follow a name in quotes.", FIELD)
    else:
        name = _unquoted(literal)
    heading = _with_values(Heading(name), values)
    for detail in re.split(r"[,;]", details[:_LONGEST_HEADING]):
        heading = _with_detail(heading, detail.strip())
    return heading


def _unquoted(literal: str) -> str:
    try:
        return json.loads(literal, strict=False).encode(errors="replace").decode()
    except ValueError as error:
        raise BandstandError(f"The name {quoted(literal)} has a stray backslash.", FIELD) from error


def _with_detail(heading: Heading, detail: str) -> Heading:
    """One of the things after a heading's colon: who plays, the energy, the label or the tune."""
    rest, values = _peel(detail.lower())
    heading = _with_values(heading, values)
    if rest.startswith("as "):
        return replace(heading, label=choose(rest[3:], SECTIONS, FIELD, SECTION_WORDS))
    if rest.startswith("tune "):
        return replace(heading, tune=folded(rest[5:]))
    roles = list(heading.roles or ())
    for word in [rest] if rest in ROLE_WORDS else re.findall(r"[^\s+&/]+", re.sub(r"\b(and|energy|only)\b", "", rest)):
        meant = choose(word, (*ROLES, *ENERGIES, "all"), FIELD, ROLE_WORDS | _ENERGY_WORDS)
        if meant in ENERGIES:
            heading = replace(heading, energy=meant)
        elif meant != "all":
            roles.append(meant)
    return replace(heading, roles=tuple(dict.fromkeys(roles)) or None)


def _read_list(text: str, is_whole: bool) -> list[Heading]:
    if re.fullmatch(r"A[A-D]{2,15}", text):
        return [Heading(letter) for letter in text]
    text = re.sub(
        rf"(?i)\b({'|'.join(_SPELLED_LENGTHS)})\b", lambda word: _SPELLED_LENGTHS.get(word[0].lower(), word[0]), text
    )
    text = _LENGTH_FIRST.sub(r"\1\3 (\2)", _BULLET.sub("", text))
    text = _UNSPACED.sub("\\1\n", _AFTER_LENGTH.sub("\\1\n", text))
    headings: list[Heading] = []
    pieces = ["", *_SEPARATOR.split(text)]
    check_limit(len(pieces) // 2, 10 * MAX_BARS, "items in its structure", FIELD)
    for place in range(0, len(pieces), 2):
        separator, piece, *following = (part.strip(" ") for part in pieces[place : place + 4])
        if not piece:
            continue
        before_chords = bool(following) and following[0] != "\n" and is_chord(following[1].partition(" ")[0])
        after_chords = bool(headings and headings[-1].chords)
        if heading := _read_item(piece, needs_mark=before_chords or after_chords or not is_whole):
            check_limit(len(headings) + 1, MAX_BARS, "sections", FIELD)
            headings.append(heading)
        elif headings:
            headings[-1] = _with_text(headings[-1], (f" {separator} " if headings[-1].chords else "") + piece)
        elif is_whole:
            headings.append(Heading("Verse", chords=piece))
        else:
            raise BandstandError(f"{quoted(piece)} comes before the first heading. Put one above it.", FIELD)
    return _settle_numbers(headings)


def _is_chordal(word: str) -> bool:
    return word[0] in "|%?./(*" or word[0].isdigit() or is_chord(re.split(r"\||-(?=[A-Ga-gIViv])|\.\.", word)[0])


def _title_and_chords(piece: str) -> tuple[str, str, str]:
    """An item cut at its colon, though not the one in G:min, or else before its first chord."""
    words = piece.split(" ")
    joined = next((word for word in words if ":" in word), "")
    if joined and "|" not in piece.partition(":")[0] + joined and (joined.endswith(":") or not is_chord(joined)):
        return piece.partition(":")
    count = next((n for n, word in enumerate(words[1:], 1) if word[0] == "|" or is_chord(word)), len(words))
    is_name = count == 1 and re.fullmatch(r"[A-D]|I{1,3}", " ".join(words[1:2])) and not _has_chords(words[1:])
    if is_name and not is_chord(words[0]):  # "Verse B 8", "Chorus II"
        return piece, "", ""
    return " ".join(words[:count]), "", " ".join(words[count:])


def _read_item(piece: str, needs_mark: bool) -> Heading | None:
    """One item of a list as a heading, with any chords that follow it. None if it is chords alone.

    With `needs_mark`, an unknown word is more likely a mistake than a name, unless it has a length or a colon.
    """
    first = piece.partition(" ")[0]
    title, colon, chords = _title_and_chords(piece)
    name, values = _peel(title.strip().rstrip("."))
    number = re.search(r"(?<!\d)\d{1,9}$", name)
    is_marked = bool(colon or "bars" in values or (number and name[: number.start()].endswith(" ")))
    if not re.search(r"[^\W\d]", name) or "|" in name or re.fullmatch(REPEAT, first):
        return None
    if not section_label(name) and not is_marked and (_is_chordal(first) or needs_mark or chords):
        return None
    heading = _with_text(_with_values(Heading(_shown(name)), values), chords.strip())
    if number and heading.bars is None and folded(name) != "middle8":
        heading = replace(heading, number=int(number[0]))
    _refuse_doubts(heading, piece, name)
    return heading


def _refuse_doubts(heading: Heading, piece: str, name: str) -> None:
    """Outside brackets, some headings can be read in two ways."""
    has_length, times, down = (
        heading.bars is not None or heading.number is not None,
        heading.repeats,
        -heading.transpose,
    )
    if times > 1 and not has_length:
        advice = f"Write “{name} {times}” for {times} bars, or “[{name}] x{times}” to play it {times} times."
        raise BandstandError(f"Does {quoted(piece)} mean bars or repeats? {advice}", FIELD)
    if down > 0 and not has_length:
        advice = f"Write “{name} {down}” for {down} bars, or “[{name} -{down}]” for a lower key."
        raise BandstandError(f"Does {quoted(piece)} mean bars or semitones? {advice}", FIELD)
    if re.search(r"\d[./]\d", name):
        raise BandstandError(f"The length in {quoted(piece)} must be a whole number of bars.", FIELD)
    if (word := heading.chords.partition(" ")[0]).lower() in (*ROLES, *ENERGIES):
        raise BandstandError(f"{quoted(word)} goes inside square brackets, as in [Intro (4): {word}].", FIELD)


def _has_chords(words: list[str]) -> bool:
    return sum(word[0] == "|" or is_chord(word) for word in words) > 1


def _settle_numbers(headings: list[Heading]) -> list[Heading]:
    """A bare number is a length, unless it counts the statements, as in "verse 1, chorus, verse 2"."""
    numbers = defaultdict(list)
    for heading in headings:
        numbers[tune_name(heading.name)].append(heading.number)
    counted = {
        name
        for name, typed in numbers.items()
        if all(number in (None, place) for place, number in enumerate(typed, 1))
        and (name in ("verse", "chorus") or len(typed) - typed.count(None) > 1)
    }
    settled = []
    for heading in headings:
        if heading.number is not None and heading.bars is None and tune_name(heading.name) not in counted:
            name = heading.name.rstrip("0123456789").rstrip(" -=")
            heading = _with_values(replace(heading, name=name), {"bars": heading.number})
        settled.append(heading)
    return settled
