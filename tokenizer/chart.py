"""A chart as the sections that it asks for, and a song as its chart."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tokenizer.errors import BandstandError
from tokenizer.form import SectionForm
from tokenizer.headings import FIELD, OPEN_LENGTH, Heading, read_headings, tune_name
from tokenizer.limits import MAX_BARS, MAX_CHART_CHARACTERS, check_limit
from tokenizer.names import section_label
from tokenizer.progression import Beats, fit_beats, format_bar, format_chords, format_line, parse_chords
from tokenizer.song import Bar, Song
from tokenizer.spelling import transpose_chord
from tokenizer.theory import Key, Meter
from tokenizer.typed import quoted

__all__ = [
    "fit_beats",
    "format_chart",
    "format_chords",
    "format_forms",
    "main_key",
    "main_meter",
    "parse_chart",
    "parse_chords",
]

_OWN_NAME_LABEL = "verse"
_BARS_A_LINE = 4


class _Loop:
    """Typed chords, moved once for each key that a section plays them in."""

    def __init__(self, bars: tuple[Beats, ...], transpose: int = 0) -> None:
        self.typed_at, self.versions = transpose, {transpose: bars}

    def at(self, transpose: int, key: Key) -> tuple[Beats, ...] | None:
        if transpose not in self.versions:
            move, bars = transpose - self.typed_at, self.versions[self.typed_at]
            self.versions[transpose] = tuple(tuple(c and transpose_chord(c, move, key) for c in bar) for bar in bars)
        return self.versions[transpose] or None


@dataclass
class _Tune:
    """What a section's next statement inherits."""

    letter: int
    loop: _Loop
    bars: int | None = None


def parse_chart(
    structure: str | None, chords: str | None, key: Key | None, meter: Meter, own_meters: bool = False
) -> tuple[SectionForm, ...]:
    """The sections of `structure`, with `chords` in those that have none. See `parse_chords` for `own_meters`."""
    check_limit(len(structure or ""), MAX_CHART_CHARACTERS, "characters of chart", FIELD)
    headings = read_headings(structure or "")
    shared = _Loop(parse_chords(chords or "", key, meter, own_meters=own_meters))
    tunes: dict[tuple[str | None, str], _Tune] = {}
    forms: list[SectionForm] = []
    total = 0
    for heading in headings:
        own_key = key and key.transposed(heading.transpose)
        identity = (heading.tune, "" if heading.tune else tune_name(heading.name))
        tune = tunes.setdefault(identity, _Tune(len(tunes), shared))
        if typed := parse_chords(heading.chords, own_key, meter, FIELD, own_meters):
            tune.loop = _Loop(typed, heading.transpose)
        tune.bars = _length(heading, len(typed), tune.bars)
        total += (tune.bars or len(typed) or 1) * heading.repeats
        check_limit(total, MAX_BARS, "bars", FIELD)
        label, sounding = heading.label or _label(heading.name), tune.loop.at(heading.transpose, own_key or Key())
        form = SectionForm(
            heading.name, label, tune.letter, tune.bars, sounding, heading.roles, heading.energy, heading.transpose
        )
        forms += [form] * heading.repeats
    return tuple(forms)


def _length(heading: Heading, typed_bars: int, earlier: int | None) -> int | None:
    bars = None if heading.bars == OPEN_LENGTH else heading.bars or typed_bars or earlier
    if bars and typed_bars > bars:
        raise BandstandError(f"{quoted(heading.name)} has {typed_bars} bars of chords but a length of {bars}.", FIELD)
    return bars


def _label(name: str) -> str:
    return section_label(name) or _OWN_NAME_LABEL


def main_meter(song: Song) -> Meter:
    """The meter of most of the song's bars, in which its chart is written."""
    return Counter(bar.meter for bar in song.bars).most_common(1)[0][0]


def main_key(bars: Sequence[Bar]) -> Key:
    """The key of most of `bars`."""
    return Counter(bar.key for bar in bars).most_common(1)[0][0]


def format_chart(song: Song, key: Key | None = None) -> str:
    """The song's sections and chords. A section in another key is marked from `key`, by default that of most bars."""
    home, meter = key or main_key(song.bars), main_meter(song)
    forms, cells = [], []
    for section, span in song.section_spans():
        bars = song.bars[span.start : span.stop]
        transpose = (home.shift - main_key(bars).shift + 5) % 12 - 5
        forms.append(SectionForm(section.name, section.label, section.letter, section.bars, transpose=transpose))
        cells.append([("" if b.meter == meter else f"{b.meter} ") + format_bar(b.chords, b.key) for b in bars])
    return _lay_out(forms, cells)


def format_forms(forms: Sequence[SectionForm], key: Key | None) -> str:
    """Text that `parse_chart` reads as `forms`."""
    home = key or Key()
    cells = [[format_bar(bar, home.transposed(f.transpose)) for bar in (f.chords or ())[: f.bars]] for f in forms]
    return _lay_out(forms, cells)


def _lay_out(forms: Sequence[SectionForm], cells: list[list[str]]) -> str:
    lines = []
    for form, tune, bars in zip(forms, _tune_marks(forms), cells, strict=True):
        lines.append(_heading(form, tune))
        lines += [format_line(bars[first : first + _BARS_A_LINE]) for first in range(0, len(bars), _BARS_A_LINE)]
    return "\n".join(lines)


def _tune_marks(forms: Sequence[SectionForm]) -> list[str | None]:
    """A mark for each section whose name alone would repeat the wrong sections, or fail to repeat the right ones."""
    by_name, by_letter = defaultdict(set), defaultdict(set)
    for form in forms:
        by_name[tune_name(form.name)].add(form.letter)
        by_letter[form.letter].add(tune_name(form.name))
    return [
        None
        if len(by_letter[form.letter]) == len(by_name[tune_name(form.name)]) == 1
        else f"tune {chr(ord('A') + form.letter % 26)}{form.letter // 26 or ''}"
        for form in forms
    ]


def _heading(form: SectionForm, tune: str | None) -> str:
    length = f" ({form.bars})" if form.bars else " (?)" if form.chords else ""
    move = f" {form.transpose:+}" if form.transpose else ""
    label = f"as {form.label}" if form.label != _label(form.name) else None
    details = "; ".join(filter(None, (", ".join(form.roles or ()), form.energy, label, tune)))
    return f"[{_written_name(form.name)}{length}{move}{': ' if details else ''}{details}]"


def _written_name(name: str) -> str:
    """In quotes, where it would be read as anything but itself."""
    try:
        is_plain = read_headings(f"[{name}] [{name} (1) +1]") == [Heading(name), Heading(name, 1, transpose=1)]
    except BandstandError:
        is_plain = False
    return name if is_plain else json.dumps(name, ensure_ascii=False)
