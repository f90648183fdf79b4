"""A line of typed chords as bars of one chord a beat, and back."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

from tokenizer.errors import BandstandError
from tokenizer.limits import MAX_BARS, MAX_CHART_CHARACTERS, check_limit
from tokenizer.spelling import is_chord, parse_chord, spell_chord
from tokenizer.theory import NO_CHORD, Chord, Key, Meter
from tokenizer.typed import plain, quoted

Beats = tuple[Chord | None, ...]

REPEAT = r"\(?(?:[xX] ?(\d{1,9})|(\d{1,9})[xX])\)?"
_HOLDS = (".", "/")
_BAR_METER = re.compile(r"\(?([1-9]\d{0,2})/(1|2|4|8|16|32)\)?")
_SPACED_SUFFIX = re.compile(r"(?<=[\w#]) (?=(?:maj(?:or)?|min(?:or)?|dim|aug|sus|add)\d*\b)")
_TOKEN = re.compile(r"\|+:|:\|+:?|\|+|(?:\([^()\s|]{0,20}\)|:(?!\|)|[^\s,;:|])+")


def parse_chords(
    text: str, key: Key | None, meter: Meter, field: str = "chords", own_meters: bool = False
) -> tuple[Beats, ...]:
    """Bars with a chord for each beat of `meter`, None where it is left open.

    A bar that starts with a time signature is fitted to `meter` like the rest or, with `own_meters`, keeps its beats.
    """
    check_limit(len(text), MAX_CHART_CHARACTERS, "characters of chords", field)
    bars: list[Beats] = []
    start = end = 0  # the bars that a repeat mark repeats
    opened, replayed = 0, 0
    for line in plain(text).splitlines():
        is_barred = "|" in line
        tokens = _tokens(line, field)
        for is_mark, group in groupby(tokens, lambda token: bool(re.fullmatch(rf"{REPEAT}|\|+:|:\|+:?", token))):
            if not is_mark:
                if cells := _cells(list(group), is_barred, meter):
                    start, replayed = len(bars), 0
                    for cell in cells:
                        check_limit(len(bars) + 1, MAX_BARS, "bars", field)
                        bars.append(_bar(cell, bars, key, meter, field))
                    end = len(bars)
                continue
            for mark in group:
                if mark.startswith(":"):
                    start, end, replayed = opened, len(bars), 0
                if not mark.startswith("|"):
                    replayed = _repeat(bars, bars[start:end], mark, replayed, field)
                if "|" in mark:
                    opened = len(bars)
    return tuple(bars if own_meters else (fit_beats(bar, meter.beats) for bar in bars))


def fit_beats(bar: Beats, beats: int) -> Beats:
    """`bar` stretched or squeezed to `beats`."""
    return tuple(bar[beat * len(bar) // beats] for beat in range(beats))


def _tokens(line: str, field: str) -> list[str]:
    if "[" in line:
        heading = quoted(line[line.index("[") :].partition("]")[0] + "]")
        raise BandstandError(f"{heading} is not a chord. A heading goes in the structure, as [Verse].", field)
    if "| |" in line:
        raise BandstandError("There is an empty bar. Write % to repeat a bar, or ? to leave it open.", field)
    line = re.sub(r"(?<![^\s|(])([xX]) (?=\d)", r"\1", re.sub(r"->|[→>]", ",", line))
    line = _SPACED_SUFFIX.sub("", re.sub(r"(?<=\w)(?<![Nn]\.[Cc])\.$", "", line))
    return [part for token in _TOKEN.findall(line) for part in _unjoined(token)]


def _unjoined(token: str) -> list[str]:
    """C-G-Am as three chords, while G-7 stays one; and "C..." as a chord held."""
    if is_chord(token):
        return [token]
    if len(token) < 20 and (held := re.fullmatch(r"(.*?)(\.+|/+|-+)", token)) and (not held[1] or is_chord(held[1])):
        return [held[1], *held[2]] if held[1] else list(token)
    return [part for part in re.split(r"-(?=[A-Ha-hIViv#])", token) if part]


def _cells(tokens: list[str], is_barred: bool, meter: Meter) -> list[list[str]]:
    """The words of each bar."""
    if is_barred:
        return [list(cell) for is_line, cell in groupby(tokens, lambda token: token[0] == "|") if not is_line]
    words = [token for token in tokens if token != "-"]
    is_counted = any(word == following and word in _HOLDS for word, following in pairwise(words))
    if is_counted and len(words) % meter.beats == 0:  # "C / / / G / / /" counts beats
        return [words[first : first + meter.beats] for first in range(0, len(words), meter.beats)]
    return [[word] for word in words if word != "/" or is_counted]


def _bar(words: list[str], before: list[Beats], key: Key | None, meter: Meter, field: str) -> Beats:
    """A bar's words share its beats, the earlier ones taking any that are left over."""
    shown = quoted(" ".join(words))
    if len(words) > 1 and (own := _BAR_METER.fullmatch(words[0])):
        meter, words = Meter(int(own[1]), int(own[2])), words[1:]
    if not before and (words == ["%"] or words[0] in (*_HOLDS, "-")):
        raise BandstandError(f"{quoted(words[0])} has no chord before it to repeat.", field)
    if words == ["%"]:
        return before[-1]
    if len(words) != meter.beats:  # where they do not count the beats, dashes only part the chords
        words = [word for word in words if word != "-"] or ["."]
    beats: list[Chord | None] = []
    chord = before[-1][-1] if before else None
    for slot, word in enumerate(words):
        if word not in (*_HOLDS, "-", "%"):
            chord = None if word == "?" else parse_chord(word, key, field)
            if len(words) > meter.beats and slot * meter.beats % len(words):
                raise BandstandError(
                    f"The bar {shown} changes chord between beats, and a bar of {meter} has {meter.beats}.", field
                )
        beats += [chord] * (-(-(slot + 1) * meter.beats // len(words)) - len(beats))
    return tuple(beats)


def _repeat(bars: list[Beats], run: list[Beats], mark: str, replayed: int, field: str) -> int:
    """Play `run` as often as `mark` says in all, so that ":| x3" is three times. Returns the replays so far."""
    times = int(re.sub(r"\D", "", mark) or 2)
    if not run or times < 1:
        raise BandstandError(f"{quoted(mark)} has nothing to repeat. Write it after the bars, as | C | G | x2.", field)
    more = max(times - 1 - replayed, 0)
    check_limit(len(bars) + len(run) * more, MAX_BARS, "bars", field)
    bars += run * more
    return replayed + more


def format_bar(bar: Beats, key: Key) -> str:
    """The fewest words that share the bar's beats as its chords do."""
    symbols = ["?" if chord is None else "N.C." if chord == NO_CHORD else spell_chord(chord, key) for chord in bar]
    words = [symbol if beat == 0 or symbol != symbols[beat - 1] else "." for beat, symbol in enumerate(symbols)]
    changes = [beat for beat, word in enumerate(words) if word != "."]
    stride = next(n for n in range(len(bar), 0, -1) if all(beat % n == 0 for beat in (*changes, len(bar))))
    return " ".join(words[::stride])


def format_line(bars: Sequence[str]) -> str:
    return f"| {' | '.join(bars)} |" if bars else ""


def format_chords(bars: Sequence[Beats] | None, key: Key) -> str:
    """Bars on one line, as `parse_chords` reads them."""
    return format_line([format_bar(bar, key) for bar in bars or ()])
