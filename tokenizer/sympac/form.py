"""SymPAC's state machine for a song's outline: genre, settings, band and sections."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tokenizer import tokens as t
from tokenizer.grammar import Grammar, Script, force
from tokenizer.sympac.reader import SymPACReader
from tokenizer.theory import SECTIONS
from tokenizer.tokens import Vocabulary

INTRO, VERSE, CHORUS, BRIDGE, INST, OUTRO, SILENCE = range(len(SECTIONS))
# The lengths, and the next sections, that the model chooses among where the user has not.
LENGTHS = {INTRO: (4, 8), VERSE: (8, 12, 16), CHORUS: (8, 12, 16), BRIDGE: (4, 8), INST: (4, 8), OUTRO: (4, 8)}
_FOLLOWERS = {
    INTRO: (VERSE, CHORUS),
    VERSE: (CHORUS, VERSE, BRIDGE, INST),
    CHORUS: (VERSE, CHORUS, BRIDGE, INST),
    BRIDGE: (VERSE, CHORUS, INST),
    INST: (VERSE, CHORUS, BRIDGE),
}
_DOUBLED_BARS = 8  # only a section this short may be played twice running
_MAY_END_AFTER_BARS, _MUST_END_AFTER_BARS = 32, 56


@dataclass(frozen=True)
class FormBrief:
    """The values that each part of the outline may take; one value settles it."""

    genres: Mapping[int, frozenset[int]]  # each with the slots that its band may do without
    settings: tuple[Sequence[int], ...]  # in the order of grid.Settings
    programs: Mapping[int, Sequence[int]]  # for each slot that may play, in rising order
    sections: Sequence[tuple[int, int, int | None]] | None  # (label, letter, bars); None leaves the form open


class FormGrammar(Grammar):
    reader: SymPACReader

    def __init__(self, vocabulary: Vocabulary, brief: FormBrief) -> None:
        super().__init__(SymPACReader(vocabulary), _form(brief))


def _form(brief: FormBrief) -> Script[None]:
    yield from force((t.BOS(), t.TASK(t.FORM_TASK)))
    genre = (yield [t.GENRE(genre) for genre in brief.genres]) - t.GENRE.start
    for kind, values in zip(t.SETTINGS, brief.settings, strict=True):
        yield [kind(value) for value in values]
    yield from _band(brief, brief.genres[genre], t.SECTION(brief.sections[0][0] if brief.sections else INTRO))
    yield from _given_sections(brief.sections) if brief.sections else _open_sections()


def _band(brief: FormBrief, optional: frozenset[int], ending: int) -> Script[None]:
    waiting = list(brief.programs)
    while True:
        required = [at for at, slot in enumerate(waiting) if slot not in optional]
        choices = waiting[: required[0] + 1] if required else waiting
        token = yield [t.TRACK(slot) for slot in choices] + [ending] * (not required)
        if token == ending:
            return
        slot = token - t.TRACK.start
        yield [t.PROGRAM(program) for program in brief.programs[slot]]
        waiting = waiting[waiting.index(slot) + 1 :]


def _given_sections(sections: Sequence[tuple[int, int, int | None]]) -> Script[None]:
    """The rest of the form, after its first Section token."""
    lengths: dict[int, int] = {}
    for number, (label, letter, bars) in enumerate(sections):
        yield from force([t.SECTION(label)] * bool(number) + [t.LETTER(letter % t.LETTERS)])
        bars = bars or lengths.get(letter)
        choices = [min(bars, len(t.LENGTH.labels))] if bars else LENGTHS.get(label, (1,))
        token = yield [t.LENGTH(length - 1) for length in choices]
        lengths.setdefault(letter, token - t.LENGTH.start + 1)
    yield t.EOS()


def _open_sections() -> Script[None]:
    """A form from intro to outro, in which a label that returns is the same section again."""
    label, before, bars = INTRO, INTRO, 0
    lengths: dict[int, int] = {}
    while True:
        choices = [lengths[label]] if label in lengths else LENGTHS[label]
        lengths.setdefault(label, 0)
        yield t.LETTER(list(lengths).index(label))
        lengths[label] = (yield [t.LENGTH(length - 1) for length in choices]) - t.LENGTH.start + 1
        bars += lengths[label]
        if label == OUTRO:
            yield t.EOS()
            return
        followers: Sequence[int] = [
            follower
            for follower in _FOLLOWERS[label]
            if (follower != label or (label != before and lengths[label] == _DOUBLED_BARS))
            and (follower in (VERSE, CHORUS) or CHORUS in lengths)
        ]
        if bars >= _MUST_END_AFTER_BARS:
            followers = (OUTRO,) if label == CHORUS else (CHORUS,)
        elif bars >= _MAY_END_AFTER_BARS and label == CHORUS:
            followers = (*followers, OUTRO)
        before = label
        label = (yield [t.SECTION(follower) for follower in followers]) - t.SECTION.start
