"""Any choice among the allowed tokens, which is the worst that any weights can do, keeps every promise."""

from dataclasses import replace
from random import Random

import pytest
from grids import grids, merges
from hypothesis import given
from hypothesis import strategies as st

from tokenizer import grid as g
from tokenizer import tokens as t
from tokenizer.bandcondinet.closeness import at_closeness
from tokenizer.bandcondinet.grammar import BandCondiNetGrammar, TrackBrief, hear
from tokenizer.bandcondinet.whole import locked_brief
from tokenizer.grammar import FEEL_STEPS, MAX_VOICES, CellRule
from tokenizer.sympac.form import LENGTHS, FormBrief, FormGrammar
from tokenizer.sympac.grammar import BarBrief, Brief, OpenChords, SymPACGrammar
from tokenizer.theory import Meter

SYMPAC = t.Vocabulary(t.SYMPAC_KINDS, merges(t.SYMPAC_KINDS))
BANDCONDINET = t.Vocabulary(t.BANDCONDINET_KINDS, merges(t.BANDCONDINET_KINDS))
SEEDS = st.integers(0, 10**6)


def play_at_random(grammar, rng):
    """The kind is drawn first, so that rare kinds are reached too."""
    kinds = grammar.reader.vocabulary.kinds
    for _ in range(50_000):
        if grammar.is_done:
            return grammar.reader
        allowed = grammar.allowed()
        kind = rng.choice(sorted({kinds[token].start for token in allowed}))
        grammar.advance(rng.choice([token for token in allowed if kinds[token].start == kind]))
    pytest.fail("the grammar did not end")


def random_rule(role, rng):
    lowest = 0 if role == g.DRUMS else rng.randrange(40, 64)
    return CellRule(lowest, 127 if role == g.DRUMS else lowest + 12, rng.choice(FEEL_STEPS))


def assert_keeps(cell, asked, role, steps):
    if not isinstance(asked, CellRule):
        assert cell == asked
        return
    pairs = [note[:2] for note in cell]
    assert cell and pairs == sorted(set(pairs))
    assert all(
        step < steps and step % 12 in asked.steps and asked.lowest <= pitch <= asked.highest for step, pitch in pairs
    )
    voices = max(sum(step == other for other, _ in pairs) for step, _ in pairs)
    assert voices <= (1 if role in (g.MELODY, g.BASS) else MAX_VOICES)


def half_open(bar, rng):
    if rng.random() < 0.3:
        return bar.chords
    beats = range(0, bar.steps, g.BEAT_STEPS)
    return OpenChords(tuple((step, rng.choice([None, g.chord_at(bar.chords, step)])) for step in beats), (0, 7, 21))


@given(grids(), SEEDS, st.sampled_from([t.SONG_TASK, t.PLAN_TASK, t.HARMONY_TASK]))
def test_no_choice_breaks_a_sympac_brief(grid, seed, task):
    rng, bars = Random(seed), []
    for number, bar in enumerate(grid.bars):
        cells = [random_rule(p.role, rng) if rng.random() < 0.6 else p.cells[number] for p in grid.parts]
        densities = [
            tuple(rng.sample(range(g.DENSITIES), 2)) if isinstance(cell, CellRule) else (g.density(cell, part.role),)
            for cell, part in zip(cells, grid.parts, strict=True)
        ]
        bars.append(BarBrief(bar.settings, bar.place, half_open(bar, rng), tuple(densities), tuple(cells)))
    band = tuple((2 * part.role, part.program) for part in grid.parts)
    reader = play_at_random(SymPACGrammar(SYMPAC, Brief(task, grid.genre, band, tuple(bars))), rng)

    assert (reader.genre, tuple(reader.programs.items())) == (grid.genre, band)
    for asked, read, bar in zip(bars, reader.bars, grid.bars, strict=True):
        assert (read.settings, read.place) == (asked.settings, asked.place)
        if isinstance(asked.chords, OpenChords):
            for step, code in asked.chords.beats:
                got = g.chord_at(read.chords, step)
                assert got % g.CHORDS in asked.chords.choices if code is None else got == code
        else:
            assert read.chords == asked.chords
        for index, part in enumerate(grid.parts):
            assert read.densities[index] in asked.densities[index]
            assert (index in read.cells) == (task != t.PLAN_TASK and read.densities[index] > 0)
            if index in read.cells:
                assert_keeps(read.cells[index].notes, asked.cells[index], part.role, bar.steps)


@given(
    SEEDS,
    st.none() | st.lists(st.tuples(st.integers(0, 5), st.integers(0, 2), st.none() | st.integers(1, 32)), min_size=1),
)
def test_no_choice_breaks_an_outline(seed, sections):
    programs = {0: (73, 65), 2: (0,), 4: (25, 27), 10: (0,)}
    brief = FormBrief({3: frozenset({2, 10}), 14: frozenset({10})}, ((3,), (2, 5), range(24), (0,)), programs, sections)
    reader = play_at_random(FormGrammar(SYMPAC, brief), Random(seed))
    assert reader.genre in brief.genres and all(
        map(lambda value, values: value in values, reader.bar.settings, brief.settings)
    )
    assert set(programs) - set(reader.slots) <= brief.genres[reader.genre]
    assert all(program in programs[slot] for slot, program in reader.programs.items())
    if sections:
        for (label, _, bars), place in zip(sections, reader.sections, strict=True):
            assert place.label == label and bars in (None, place.length)
    else:
        labels = [place.label for place in reader.sections]
        assert (labels[0], labels[-2:]) == (0, [2, 5]) and sum(place.length for place in reader.sections) <= 104
        assert not any(
            first == second == third for first, second, third in zip(labels, labels[1:], labels[2:], strict=False)
        )
        assert set(labels[: labels.index(2)]) <= {0, 1}
        assert all(place.length in LENGTHS[place.label] for place in reader.sections)


@given(grids(), SEEDS)
def test_no_choice_breaks_a_bandcondinet_brief(grid, seed):
    rng, part = Random(seed), grid.parts[0]
    cells = [locked_brief(cell, part.role, bar) for cell, bar in zip(part.cells, grid.bars, strict=True)]
    cells = [replace(cell, content=random_rule(part.role, rng)) if rng.random() < 0.7 else cell for cell in cells]
    track = TrackBrief(
        part.role, part.program, tuple(cells), hear(grid.bars, [(p.role, p.cells) for p in grid.parts[1:]])
    )
    reader = play_at_random(BandCondiNetGrammar(BANDCONDINET, grid.bars, track), rng)
    for asked, written, bar in zip(cells, reader.cells, grid.bars, strict=True):
        assert bool(written) == bool(asked.density)
        if written:
            assert_keeps(written.notes, asked.content, part.role, bar.steps)


def test_a_token_that_is_not_allowed_is_refused():
    grammar = FormGrammar(SYMPAC, FormBrief({1: frozenset()}, ((3,), (2,), (0,), (0,)), {0: (73,)}, None))
    with pytest.raises(ValueError, match="Pitch_60"):
        grammar.advance(t.PITCH(60))


@pytest.mark.parametrize("seed", range(5))
def test_closeness_gives_the_groove_first_and_never_the_pitches_of_a_run(seed):
    bar = g.PlanBar(g.Settings(g.METERS.index(Meter()), 4, 0, 0), g.Place(1, 0, 1, 0, False), ((0, 0),))
    cell = ((0, 60, 12, 0), (12, 62, 3, 0), (15, 64, 3, 0), (24, 65, 6, 0))

    def told(role, closeness):
        return at_closeness(locked_brief(cell, role, bar), role, bar, closeness, Random(seed))

    assert not any(told(g.BASS, 0).features) and not any(told(g.BASS, 0).codes_given)
    assert told(g.BASS, 0.5).codes_given == (True, False) * 4
    piano = told(g.PIANO, 0.5)
    assert piano.features.mean_pitch and not piano.features.note_density and not any(piano.codes_given)
    assert told(g.PIANO, 1).codes_given == (True, True, True, False, True, True, True, True)
