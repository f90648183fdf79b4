"""Hypothesis strategies for grids, and tiny models with random weights."""

from functools import cache

import torch
from hypothesis import strategies as st

from modeling import BandCondiNet, BandCondiNetConfig, SymPAC, SymPACConfig
from tokenizer import grid as g
from tokenizer import tokens as t
from tokenizer.grid import Grid, Part, PlanBar, Settings

C, E, G = (t.PITCH(pitch) for pitch in (60, 64, 67))
KICK, HAT = t.DRUM(4), t.DRUM(22)


def merges(kinds):
    """C+E, E+G, C+E+G and kick+hat."""
    return [[C, E], [E, G], [kinds[-1].stop, G], [KICK, HAT]]


@st.composite
def cells(draw, role, steps):
    is_line = role in (g.MELODY, g.BASS)
    pitch = st.sampled_from([36, 38, 42, 81] if role == g.DRUMS else [0, 48, 60, 64, 67, 127])
    onsets = draw(
        st.dictionaries(st.integers(0, steps - 1), st.sets(pitch, min_size=1, max_size=1 if is_line else 4), max_size=4)
    )
    dynamic = 0 if role == g.DRUMS else draw(st.sampled_from(g.DYNAMICS))
    pairs = sorted((step, pitch) for step, pitches in onsets.items() for pitch in pitches)
    # Under half of the notes are accented, so that the cell's median level is its dynamic.
    accents = [draw(st.sampled_from([-2, 0, 2])) if index % 3 == 2 else 0 for index in range(len(pairs))]
    length = st.just(3) if role == g.DRUMS else st.sampled_from(g.DURATIONS)
    return tuple((*pair, draw(length), dynamic + accent) for pair, accent in zip(pairs, accents, strict=True))


@st.composite
def chord_rows(draw, steps):
    plain = st.integers(0, g.CHORDS - 1)
    slash = st.builds(lambda chord, bass: chord + g.CHORDS * bass, st.integers(0, g.CHORDS - 2), st.integers(1, 11))
    changes = draw(st.sets(st.sampled_from(range(0, steps, g.BEAT_STEPS)), max_size=2))
    return tuple((step, draw(st.just(0) | plain | slash)) for step in sorted({0} | changes))


@st.composite
def grids(draw):
    sections = draw(
        st.lists(st.tuples(st.integers(0, 6), st.integers(0, 1), st.integers(1, 3)), min_size=1, max_size=3)
    )
    any_settings = st.builds(Settings, *(st.integers(0, len(kind.labels) - 1) for kind in t.SETTINGS))
    usual = draw(any_settings)
    bars = []
    for place in g.places(sections):
        settings = draw(st.just(usual) | st.just(usual) | any_settings)
        bars.append(PlanBar(settings, place, draw(chord_rows(g.METER_STEPS[settings.meter]))))
    parts = []
    for role in sorted(draw(st.sets(st.integers(0, g.DRUMS), min_size=1, max_size=3))):
        written = [draw(cells(role, bars[0].steps).filter(bool))]
        for bar in bars[1:]:
            fitting = [cell for cell in written if all(note[0] < bar.steps for note in cell)]
            written.append(draw(st.sampled_from([(), *fitting]) | cells(role, bar.steps)))
        parts.append(Part(role, draw(st.integers(0, 127)), tuple(written)))
    return Grid(draw(st.integers(0, len(t.GENRE.labels) - 1)), tuple(bars), tuple(parts))


def randomised(model, seed=0):
    generator = torch.Generator().manual_seed(seed)
    for name, parameter in model.named_parameters():
        parameter.data = torch.randn(parameter.shape, generator=generator) * 0.12 + ("norm" in name)
    return model.eval()


@cache
def random_sympac():
    size = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    return randomised(SymPAC(SymPACConfig(**size, merges=merges(t.SYMPAC_KINDS))))


@cache
def random_bandcondinet(**switches):
    size = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2, "bottom_layers": 1, "top_layers": 1}
    return randomised(
        BandCondiNet(BandCondiNetConfig(**size, codebook_size=16, merges=merges(t.BANDCONDINET_KINDS), **switches))
    )
