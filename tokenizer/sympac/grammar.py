"""SymPAC's state machine for prompt bars and song bars: the grammar and the user's choices at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from tokenizer import grid
from tokenizer import tokens as t
from tokenizer.cells import SOURCE_ORDER
from tokenizer.grammar import CellRule, Grammar, Script, force, locked_cell, open_notes
from tokenizer.grid import Cell, ChordRow, Place, Settings
from tokenizer.sympac.reader import MAIN, SymPACReader
from tokenizer.tokens import Vocabulary

ANY_CHORD = tuple(range(grid.SILENT_CHORD))


@dataclass(frozen=True)
class OpenChords:
    """A bar whose chords are not all known: each beat's step and its chord code, or None for the model to choose."""

    beats: tuple[tuple[int, int | None], ...]
    choices: Sequence[int] = ANY_CHORD
    longest_hold: int = t.MAX_BARS_BACK  # bars that one root may last before the model must move on
    may_invert: bool = True

    def after(self, rows: Sequence[ChordRow]) -> OpenChords:
        """Without the root that `rows`, latest first, have held for too long."""
        roots = {code % grid.CHORDS % 12 for row in rows[: self.longest_hold] for _, code in row}
        others = [code for code in self.choices if code % 12 not in roots]
        return replace(self, choices=others) if len(rows) >= self.longest_hold and len(roots) == 1 and others else self

    def allows(self, row: ChordRow) -> bool:
        """Whether `row` has every chord that was asked for."""
        return all(code in (None, grid.chord_at(row, step)) for step, code in self.beats)

    def accepts(self, row: ChordRow) -> bool:
        """Whether the model could have written `row` here."""
        chosen = [grid.chord_at(row, step) for step, code in self.beats if code is None]
        chosen = [code % grid.CHORDS for code in chosen] if self.may_invert else chosen
        is_on_beats = {step for step, _ in row} <= {step for step, _ in self.beats}
        return self.allows(row) and is_on_beats and all(code in self.choices for code in chosen)


@dataclass(frozen=True)
class BarBrief:
    """What is asked of one bar. `densities` and `cells` have an entry for each track of the band."""

    settings: Settings
    place: Place
    chords: ChordRow | OpenChords
    densities: tuple[Sequence[int], ...]  # the levels that each track may have
    cells: tuple[Cell | CellRule, ...] | None = None  # locked or open; None in a bar that is only announced
    context: int = MAIN
    steady: frozenset[int] = frozenset()  # tracks that, if free to, play only if they did in the bar before


@dataclass(frozen=True)
class Brief:
    """What is asked of one window. The band's (slot, program) pairs stand in the order in which they are written."""

    task: int
    genre: int
    band: tuple[tuple[int, int], ...]
    bars: tuple[BarBrief, ...]


class SymPACGrammar(Grammar):
    """With nothing left open every token is forced, which is how training samples and encodings are made."""

    reader: SymPACReader

    def __init__(self, vocabulary: Vocabulary, brief: Brief) -> None:
        reader = SymPACReader(vocabulary)
        super().__init__(reader, _window(reader, brief))


def _window(reader: SymPACReader, brief: Brief) -> Script[None]:
    yield from force((t.BOS(), t.TASK(brief.task), t.GENRE(brief.genre)))
    for slot, program in brief.band:
        yield from force((t.TRACK(slot), t.PROGRAM(program)))
    letters: dict[int, int] = {}
    last = None
    for bar in brief.bars:
        yield t.BAR() if bar.context == MAIN else t.CONTEXT(bar.context)
        yield from force(_heading(bar, last, letters.setdefault(bar.place.letter, len(letters) % t.LETTERS)))
        yield from _prompt_bar(reader, bar, has_chords=brief.task != t.HARMONY_TASK)
        last = bar
    if brief.task != t.PLAN_TASK:
        yield from force((t.END_OF_PROMPT(), t.BAR()))
        for bar in brief.bars:
            if bar.cells is None:
                break
            yield from _song_bar(reader, bar, bar.cells)
    yield t.EOS()


def _heading(bar: BarBrief, last: BarBrief | None, letter: int) -> list[int]:
    before = last.settings if last else (None,) * len(t.SETTINGS)
    tokens = [kind(value) for kind, value, held in zip(t.SETTINGS, bar.settings, before, strict=True) if value != held]
    place = bar.place
    if last is None or place != last.place._replace(into=last.place.into + 1):
        tokens += [t.SECTION(place.label), t.LETTER(letter), t.LENGTH(place.length - 1)]
        tokens += [t.INTO(place.into)] * bool(place.into) + [t.FINAL()] * place.final
    return tokens


def _prompt_bar(reader: SymPACReader, bar: BarBrief, has_chords: bool) -> Script[None]:
    densities = list(bar.densities)
    for index in bar.steady if reader.bar.before else ():
        played = bool(reader.bar.before[0].densities[index])
        densities[index] = [level for level in densities[index] if bool(level) == played] or densities[index]

    def openings() -> list[int]:
        sources = reader.bar.sources
        repeats = [
            t.BAND_AS(at)
            for at in SOURCE_ORDER
            if (source := sources[at]) and all(map(_is_among, source.densities, densities))
        ]
        if repeats and all(len(levels) == 1 for levels in densities):
            return repeats[:1]
        return repeats + [t.DENSITY(level) for level in densities[0]]

    token = yield from _chords(reader, bar.chords, openings) if has_chords else _one_of(openings())
    if token in t.DENSITY.ids:
        for levels in densities[1:]:
            yield [t.DENSITY(level) for level in levels]


def _is_among(level: int, levels: Sequence[int]) -> bool:
    return level in levels


def _one_of(tokens: Sequence[int]) -> Script[int]:
    return (yield tokens)


def _chords(reader: SymPACReader, chords: ChordRow | OpenChords, endings: Callable[[], list[int]]) -> Script[int]:
    """A bar's chords and then one of `endings()`, which is returned."""
    rows = [(at, source.chords) for at in SOURCE_ORDER if (source := reader.bar.sources[at])]
    if isinstance(chords, OpenChords):
        chords = chords.after([bar.chords for bar in reader.bar.before])
        return (yield from _open_chords(chords, [t.CHORDS_AS(at) for at, row in rows if chords.accepts(row)], endings))
    repeats = [t.CHORDS_AS(at) for at, row in rows if row == chords]
    spelled = [token for step, code in chords for token in (t.BEAT(step // grid.BEAT_STEPS), *_chord_tokens(code))]
    yield from force(repeats[:1] or spelled[1:])
    return (yield endings())


def _chord_tokens(code: int) -> list[int]:
    slash, plain = divmod(code, grid.CHORDS)
    return [t.CHORD(plain)] + [t.SLASH(slash)] * bool(slash)


def _open_chords(chords: OpenChords, repeats: list[int], endings: Callable[[], list[int]]) -> Script[int]:
    beat = 0
    while True:
        code = chords.beats[beat][1]
        asked = [t.CHORD(choice) for choice in chords.choices] if code is None else _chord_tokens(code)[:1]
        token = yield asked + repeats * (beat == 0)
        if token in repeats:
            return (yield endings())
        if code is None:
            code = token - t.CHORD.start
            upper = grid.chord_of(code).pitch_classes[1:] if chords.may_invert else ()
            inversions = [t.SLASH((tone - code) % 12) for tone in upper]
            token = yield inversions + _changes(chords, beat, code, endings)
            if token in inversions:
                token = yield _changes(chords, beat, code + (token - t.SLASH.start) * grid.CHORDS, endings)
        else:
            yield from force(_chord_tokens(code)[1:])
            token = yield _changes(chords, beat, code, endings)
        if token not in t.BEAT.ids:
            return token
        beat = [step for step, _ in chords.beats].index((token - t.BEAT.start) * grid.BEAT_STEPS)


def _changes(chords: OpenChords, beat: int, code: int, endings: Callable[[], list[int]]) -> list[int]:
    """The open beats on which the chord may change, up to the first on which it must; else the bar may end."""
    tokens = []
    for step, asked in chords.beats[beat + 1 :]:
        if asked != code:
            tokens.append(t.BEAT(step // grid.BEAT_STEPS))
            if asked is not None or code % grid.CHORDS not in chords.choices:
                return tokens
    return tokens + endings()


def _song_bar(reader: SymPACReader, bar: BarBrief, cells: tuple[Cell | CellRule, ...]) -> Script[None]:
    """What follows a Bar token, up to and including the next one."""
    playing = [(index, cell) for index, cell in enumerate(cells) if reader.bar.densities[index]]
    yield reader.following(-1)
    for index, cell in playing:
        assert reader.cell
        if not isinstance(cell, CellRule):
            yield from locked_cell(reader.cell, cell)
            continue
        sources = reader.cell.sources
        near = [at for at in reader.repeatable() if at <= cell.repeats_within]
        repeats = [t.SAME(at) for at in near if (source := sources[at]) and cell.accepts(source.notes)]
        variations = [t.LIKE(at) for at, source in enumerate(sources) if source and at <= cell.varies_within]
        opening = yield [t.NEW(), *repeats, *variations]
        notes = open_notes(reader.cell, cell, reader.bar.densities[index])
        yield from force([reader.cell.end]) if opening in repeats else notes
    if reader.task == t.HARMONY_TASK:
        yield from _chords(reader, bar.chords, lambda: [t.BAR()])
