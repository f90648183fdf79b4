"""The fast path gives what the plain torch modules give. Every weight is random, so none can be left out unseen."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from grids import grids, merges, random_bandcondinet, random_sympac, randomised
from hypothesis import given, settings
from hypothesis import strategies as st

import bandstand
from bandstand.models import engine_for
from modeling import SymPAC, SymPACConfig
from modeling.composing import _fewest_prompt_tokens
from modeling.covering import COVER_SAMPLING, Band
from modeling.drafting import draft
from modeling.engines import engine_of, plain_engine
from modeling.fast import FastBandCondiNetEngine, FastSymPACEngine, fast_engine
from modeling.fast.runtime import Stream
from tokenizer import tokens as t
from tokenizer.bandcondinet.grammar import CellBrief, CoverBrief, TrackBrief, hear
from tokenizer.bandcondinet.whole import locked_brief
from tokenizer.grammar import CellRule
from tokenizer.grid import MELODY, Grid, Part, PlanBar, Settings, places
from tokenizer.sympac.band import seat
from tokenizer.sympac.grammar import SymPACGrammar
from tokenizer.sympac.reader import SymPACReader
from tokenizer.sympac.whole import encode
from tokenizer.sympac.window import locked, window

CLEAN = Path(__file__).with_name("fixtures") / "midi-cases/clean.mid"
FEW = settings(max_examples=4)
CHART = {"structure": "verse 2, chorus 2", "chords": "C G", "tracks": ["melody", "bass"]}


def sympac_with(**changes):
    size = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2}
    return randomised(SymPAC(SymPACConfig(**size | changes, merges=merges(t.SYMPAC_KINDS))))


def logits_by_chunk(engine, grid, hop):
    tokens = encode(grid, engine.vocabulary)
    cues, feed = SymPACReader(engine.vocabulary).read(tokens), engine.open()
    return np.array([feed((tokens[at : at + hop], cues[at : at + hop])) for at in range(0, len(tokens), hop)])


def half_open_brief(grid):
    """The first bar is locked, as the bars before a window are, and the rest are to be written."""
    tracks = []
    for part in grid.parts:
        cells = [locked_brief(cell, part.role, bar) for cell, bar in zip(part.cells, grid.bars, strict=True)]
        rule = CellRule(36, 67, frozenset({0}))
        cells[1:] = [CellBrief(c.density, c.features, rule, c.reference, c.codes_given) for c in cells[1:]]
        tracks.append(TrackBrief(part.role, part.program, tuple(cells), hear(grid.bars, ())))
    return CoverBrief(grid.bars, tuple(tracks))


class Shadowed:
    """An engine that feeds a second one the same tokens, and keeps both logits of each track that was fed."""

    def __init__(self, engine, shadow):
        self.engine, self.shadow, self.vocabulary, self.pairs = engine, shadow, engine.vocabulary, []

    def open(self, brief):
        feeds = self.engine.open(brief), self.shadow.open(brief)

        def feed(chunks):
            own, other = (each(chunks) for each in feeds)
            self.pairs += [(own[row], other[row]) for row, (tokens, _) in enumerate(chunks) if tokens]
            return own

        return feed


def cover_logits(model, fast, brief):
    both = Shadowed(plain_engine(model), fast)
    list(Band(both, brief, COVER_SAMPLING, "0").steps())
    return np.array(both.pairs).transpose(1, 0, 2)


def relative_error(logits, plain):
    return np.sqrt(np.mean((logits - plain) ** 2)) / plain.std()


def notes(song):
    return [track.notes.tolist() for track in song.tracks]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"max_position_embeddings": 8},  # the cache has to grow
        {"num_attention_heads": 4, "num_key_value_heads": 2, "attention_bias": True, "mlp_bias": True},
    ],
)
def test_sympac_logits_match_the_plain_models(changes):
    model = sympac_with(**changes)
    plain, exact, quantised = plain_engine(model), fast_engine(model, quantised=False), fast_engine(model)

    @FEW
    @given(grids(), st.sampled_from([1, 3, 17, 40]))
    def check(grid, hop):
        expected = logits_by_chunk(plain, grid, hop)
        np.testing.assert_allclose(logits_by_chunk(exact, grid, hop), expected, atol=3e-4)
        assert relative_error(logits_by_chunk(quantised, grid, hop), expected) < 0.04

    check()


@pytest.mark.parametrize("switches", [{}, {"use_sea": False}, {"use_ctt": False}])
def test_bandcondinet_logits_match_the_plain_models(switches):
    model = random_bandcondinet(**switches)
    exact, quantised = fast_engine(model, quantised=False), fast_engine(model)

    @settings(max_examples=2)
    @given(grids().filter(lambda grid: len(grid.bars) > 2 and len(grid.parts) > 1))
    def check(grid):
        expected, logits = cover_logits(model, exact, half_open_brief(grid))
        np.testing.assert_allclose(logits, expected, atol=3e-4)
        expected, logits = cover_logits(model, quantised, half_open_brief(grid))
        assert relative_error(logits, expected) < 0.04

    check()


def test_drafts_save_passes_and_change_neither_the_logits_nor_the_reader(monkeypatch):
    model = random_sympac()
    bars = tuple(PlanBar(Settings(1, 4, 0, 0), place, ((0, 0),)) for place in places([(1, 0, 4)]))
    # Each bar is the one before with one note changed, so that some guesses are right and some wrong.
    cells = tuple(tuple((6 * n, 60 + n + 9 * (n == bar + 2), 6, 0) for n in range(8)) for bar in range(4))
    grid = Grid(0, bars, (Part(MELODY, 73, cells),))
    passes, feed_stream = [], Stream.feed
    monkeypatch.setattr(Stream, "feed", lambda *args, **kwargs: passes.append(1) or feed_stream(*args, **kwargs))

    reader = SymPACReader(model.vocabulary)
    feed = fast_engine(model, quantised=False).open(lambda: draft(reader))
    logits = [feed(([token], reader.read([token]))) for token in encode(grid, model.vocabulary)]

    np.testing.assert_allclose(logits, logits_by_chunk(plain_engine(model), grid, 1), atol=3e-4)
    assert len(passes) < len(logits) - 30


@settings(max_examples=20)
@given(grids())
def test_no_prompt_that_fits_is_ruled_out_by_its_estimate(grid):
    vocabulary, seats = random_sympac().vocabulary, seat(grid.parts)
    band, bars = [(slot, part.program) for slot, part in seats.items()], range(len(grid.bars))

    def contents(slot, bar):
        return (1, CellRule()) if bar == bars[-1] else locked(seats[slot].cells[bar], slot)

    brief = window(grid.genre, grid.bars, band, contents, bars)
    assert _fewest_prompt_tokens(brief, vocabulary) <= len(SymPACGrammar(vocabulary, brief).run_forced()[0])


def test_a_checkpoint_on_a_cpu_takes_the_fast_path(tmp_path):
    random_sympac().save_pretrained(tmp_path)
    assert isinstance(engine_for("sympac", tmp_path, "cpu"), FastSymPACEngine)
    assert isinstance(engine_for("bandcondinet", random_bandcondinet(), "cpu"), FastBandCondiNetEngine)
    assert isinstance(engine_of(sympac_with().to(torch.bfloat16)), FastSymPACEngine)


@pytest.mark.parametrize("changes", [{"hidden_act": "relu"}, {"hidden_size": 24}])
def test_a_model_that_cannot_be_traced_says_so_and_still_writes(changes):
    with pytest.warns(UserWarning, match="runs in plain torch"):
        song = bandstand.compose(**CHART, model=sympac_with(**changes), device="cpu", seed=0)
    assert len(song.bars) == 4


@pytest.mark.parametrize("kind", ["sympac", "bandcondinet"])
def test_a_seed_gives_one_song_alone_among_takes_and_beside_other_jobs(kind):
    engine = engine_of(random_sympac() if kind == "sympac" else random_bandcondinet())

    def write(seed, **options):
        if kind == "sympac":
            return bandstand.compose(**CHART, model=engine, seed=seed, **options)
        return bandstand.cover(CLEAN, keep=["melody", "piano", "drums"], model=engine, seed=seed, **options)

    alone = [notes(write(seed)) for seed in range(3)]
    assert alone[0] != alone[1]
    assert [notes(song) for song in write(0, takes=3)] == alone
    with ThreadPoolExecutor(3) as pool:
        assert [notes(song) for song in pool.map(write, range(3))] == alone


def test_stopping_leaves_every_take_at_the_same_bar():
    def stop(progress):
        if (progress.take, progress.bars_done) == (1, 2):
            raise bandstand.Stop

    songs = bandstand.compose(**CHART, model=random_sympac(), seed=0, takes=3, progress=stop)
    assert [len(song.bars) for song in songs] == [2, 2, 2]
