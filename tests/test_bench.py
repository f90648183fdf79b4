"""What the benchmark counts and compares. Nothing here depends on how long anything takes."""

from pathlib import Path

import pytest
from grids import random_bandcondinet, random_sympac

import bandstand
from bandstand.bench.baselines import STEPS_PER_TIMING, UncachedCost, tokens_without_bpe
from bandstand.bench.page import gap_seconds
from bandstand.bench.quantisation import fast_loss_per_note
from bandstand.bench.setting import at_least, at_most, chart, markdown
from bandstand.cli import main
from bandstand.training.bandcondinet_samples import BandCondiNetSamples
from bandstand.training.sympac_samples import SymPACSamples
from bandstand.training.train import loss_per_note
from modeling.fast import fast_engine
from tokenizer import grid as g
from tokenizer.chart import parse_chart
from tokenizer.theory import Meter

CLEAN = Path(__file__).with_name("fixtures") / "midi-cases/clean.mid"
TRIAD = tuple((0, pitch, 12, 0) for pitch in (60, 64, 67))
PIANO = 1


def plan(bars):
    return tuple(g.PlanBar(g.Settings(1, 4, 0, 0), place, ((0, 0),)) for place in g.places([(1, 0, bars)]))


class OneSong:
    def draw(self, rng):
        tune = tuple(((0, 72 + bar, 6, 0), (12, 70, 6, 0)) for bar in range(6))
        return g.Grid(0, plan(6), (g.Part(g.MELODY, 73, tune), g.Part(PIANO, 0, (TRIAD, ()) * 3)))


def test_the_baseline_writes_a_token_for_each_note_and_one_for_a_repeated_cell():
    grid = g.Grid(0, plan(2), (g.Part(PIANO, 0, (TRIAD, TRIAD)),))
    # Bar Track New Position Touch Pitch Pitch Pitch, then Bar Track Same, then Bar EOS.
    assert tokens_without_bpe(grid)[1] == 13


def test_the_uncached_baseline_samples_the_steps_of_the_very_same_cover():
    engine = fast_engine(random_bandcondinet())
    cost, kept = UncachedCost(engine), ["melody", "piano", "drums"]
    songs = [bandstand.cover(CLEAN, keep=kept, seed=0, model=model) for model in (engine, cost)]
    assert songs[0].to_bytes() == songs[1].to_bytes()
    assert len(cost.timings) == -(-cost.steps // STEPS_PER_TIMING) > 0


@pytest.mark.parametrize("kind", ["sympac", "bandcondinet"])
def test_without_int8_the_fast_loss_is_the_validation_loss(kind):
    model = random_sympac() if kind == "sympac" else random_bandcondinet()
    vocabulary = model.vocabulary
    samples = (
        SymPACSamples(OneSong(), vocabulary, 768) if kind == "sympac" else BandCondiNetSamples(OneSong(), vocabulary)
    )
    loss = fast_loss_per_note(fast_engine(model, quantised=False), samples, 3)
    assert loss == pytest.approx(loss_per_note(model, samples, 3), rel=1e-5)


def test_a_late_bar_is_a_gap_and_a_silent_one_is_not():
    assert gap_seconds([1, 1, 3, 7, 9], 2) == 0
    assert gap_seconds([1, 3, 5.25, 7.25], 2) == pytest.approx(0.25)


@pytest.mark.parametrize("bars", [4, 64, 100, 320])
def test_a_chart_has_the_bars_that_its_row_says(bars):
    assert sum(form.bars for form in parse_chart(chart(bars), None, None, Meter())) == bars


def test_the_table_says_when_a_target_is_missed():
    lines = markdown([at_least("a", "", "", 7.9, 8), at_most("b", "", "", 2.4, 2.5)]).splitlines()
    assert lines[2].endswith("| 7.9x | at least 8x: **missed** |")
    assert lines[3].endswith("| 2.4x | at most 2.5x: met |")


@pytest.mark.parametrize(("arguments", "cause"), [(["speed"], "choose from"), (["--prepared", "nowhere"], "prepare")])
def test_a_wrong_argument_is_refused_before_any_work(arguments, cause, capsys):
    assert main(["bench", *arguments]) == 1
    assert cause in capsys.readouterr().err
