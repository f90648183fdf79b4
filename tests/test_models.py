import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from grids import grids, random_bandcondinet, random_sympac
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    DynamicCache,
    LogitsProcessorList,
    SuppressTokensLogitsProcessor,
)

import bandstand
from modeling.processors import BandCondiNetLogitsProcessor, SymPACLogitsProcessor
from tokenizer import grid as g
from tokenizer import tokens as t
from tokenizer.bandcondinet.conditions import conditions
from tokenizer.bandcondinet.grammar import BandCondiNetGrammar, CoverBrief, TrackBrief, hear
from tokenizer.bandcondinet.whole import decode, locked_brief
from tokenizer.grammar import FEEL_STEPS, CellRule
from tokenizer.grid import Grid, Part, PlanBar, Settings
from tokenizer.sympac import whole as sympac
from tokenizer.sympac.window import window

FEW = settings(max_examples=12)
BARS = tuple(PlanBar(Settings(1, 4, 0, 0), place, ((0, 0),)) for place in g.places([(1, 0, 3)]))
RULE = CellRule(60, 72, FEEL_STEPS[0])


def duet(second_bar_pitch=62):
    tune = (((0, 60, 12, 0),), ((0, second_bar_pitch, 12, 0),), ((0, 64, 12, 0),))
    bass = tuple(((0, pitch, 6, 0), (12, pitch, 6, 0)) for pitch in (36, 38, 40))
    return Grid(0, BARS, (Part(g.MELODY, 73, tune), Part(g.BASS, 33, bass)))


def cover_brief(grid, conditioned_on=None):
    tracks = []
    for part, reference in zip(grid.parts, (conditioned_on or grid).parts, strict=True):
        cells = [locked_brief(cell, part.role, bar) for cell, bar in zip(reference.cells, grid.bars, strict=True)]
        cells = [replace(brief, content=cell) for brief, cell in zip(cells, part.cells, strict=True)]
        tracks.append(TrackBrief(part.role, part.program, tuple(cells), hear(grid.bars, ())))
    return CoverBrief(grid.bars, tuple(tracks))


def chunks_of(model, brief):
    return [BandCondiNetGrammar(model.vocabulary, brief.bars, track).run_forced() for track in brief.tracks]


def padded(chunks):
    rows = [[torch.tensor(part) for part in chunk] for chunk in chunks]
    return [torch.nn.utils.rnn.pad_sequence(list(column), batch_first=True) for column in zip(*rows, strict=True)]


def tensors(brief):
    return {name: torch.from_numpy(array) for name, array in conditions([brief]).items()}


@torch.no_grad()
def cover_logits(model, brief):
    return model(*padded(chunks_of(model, brief)), **tensors(brief)).logits


@FEW
@given(grids(), st.integers(1, 30))
@torch.no_grad()
def test_sympac_gives_the_same_logits_with_and_without_a_cache(grid, hop):
    model = random_sympac()
    tokens = torch.tensor([sympac.encode(grid, model.vocabulary)])
    cache, cues = DynamicCache(), model.read(tokens)
    pieces = [
        model(ids, cues=own, cache=cache).logits
        for ids, own in zip(tokens.split(hop, 1), cues.split(hop, 1), strict=True)
    ]
    torch.testing.assert_close(torch.cat(pieces, 1), model(tokens).logits, atol=2e-4, rtol=1e-4)


@FEW
@given(grids(), st.data())
@torch.no_grad()
def test_no_future_token_reaches_a_sympac_prediction(grid, data):
    model = random_sympac()
    tokens = torch.tensor([sympac.encode(grid, model.vocabulary)])
    cut = data.draw(st.integers(1, tokens.shape[1] - 1))
    torch.testing.assert_close(model(tokens[:, :cut]).logits, model(tokens).logits[:, :cut], atol=2e-4, rtol=1e-4)


@FEW
@given(grids(), st.booleans(), st.booleans())
@torch.no_grad()
def test_bandcondinet_gives_the_same_logits_with_and_without_a_cache(grid, use_sea, use_ctt):
    model, brief = random_bandcondinet(use_sea=use_sea, use_ctt=use_ctt), cover_brief(grid)
    tokens, cues = padded(chunks_of(model, brief))
    whole, encoded = cover_logits(model, brief), model.encode(**tensors(brief), use_cache=True)
    bars = (tokens == t.BAR()).cumsum(1) - 1
    for bar in range(len(grid.bars)):
        is_in_bar = (bars == bar) & (tokens != t.PAD())
        for step in range(int(is_in_bar.sum(1).max())):
            is_next = is_in_bar & (is_in_bar.cumsum(1) == step + 1)
            rows, at = torch.arange(len(tokens)), is_next.int().argmax(1)
            new = torch.where(is_next.any(1), tokens[rows, at], t.PAD())[:, None]
            states, _ = model.decode(new, cues[rows, at][:, None], encoded)
            torch.testing.assert_close(model.score(states, cues[is_next]), whole[is_next], atol=5e-4, rtol=1e-4)


@FEW
@given(grids(), st.data())
def test_no_future_token_of_any_track_reaches_a_bandcondinet_prediction(grid, data):
    """Every track is changed from one bar on, except the first, which is changed only from the bar after."""
    model, cut = random_bandcondinet(), data.draw(st.integers(0, len(grid.bars) - 1))

    def changed(part, start):
        note = (0, 50, 3, 0)
        return replace(
            part, cells=tuple((note,) if bar >= start and cell else cell for bar, cell in enumerate(part.cells))
        )

    other = replace(grid, parts=(changed(grid.parts[0], cut + 1), *(changed(part, cut) for part in grid.parts[1:])))
    tokens = chunks_of(model, cover_brief(grid))[0][0]
    end = [at for at, token in enumerate(tokens) if token == t.BAR()][cut + 1]
    before, after = cover_logits(model, cover_brief(grid)), cover_logits(model, cover_brief(other, grid))
    torch.testing.assert_close(before[0, :end], after[0, :end], atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("use_ctt", [True, False])
def test_a_track_hears_the_others_earlier_bars_only_through_the_cross_track_transformer(use_ctt):
    model = random_bandcondinet(use_ctt=use_ctt)
    before, after = (cover_logits(model, cover_brief(duet(pitch), duet())) for pitch in (62, 71))
    assert torch.allclose(before[1], after[1], atol=1e-5) != use_ctt


def test_structure_enhanced_attention_changes_the_logits():
    with_sea, without = (
        random_bandcondinet(),
        type(random_bandcondinet())(random_bandcondinet(use_sea=False).config).eval(),
    )
    without.load_state_dict(with_sea.state_dict(), strict=False)
    assert not torch.allclose(
        cover_logits(with_sea, cover_brief(duet())), cover_logits(without, cover_brief(duet())), atol=1e-4
    )


def test_stock_generate_writes_windows_of_different_lengths_under_the_grammar():
    model, grid = random_sympac(), duet()

    def contents(slot, bar):
        return (1, grid.parts[1].cells[bar]) if slot else (1, RULE)

    briefs = [window(0, grid.bars, [(6, 33), (0, 73)], contents, range(count)) for count in (1, 2)]
    processor = SymPACLogitsProcessor(model.vocabulary, *briefs)
    torch.manual_seed(0)
    rows = model.generate(**processor.prompt(), logits_processor=[processor], num_return_sequences=2)
    for row, count in zip(rows.tolist(), (1, 1, 2, 2), strict=True):
        bass, melody = sympac.decode(row, model.vocabulary).parts
        assert bass.cells == grid.parts[1].cells[:count] and t.EOS() in row
        assert all(cell and all(60 <= note[1] <= 72 for note in cell) for cell in melody.cells)


def test_bandcondinet_generates_around_locked_cells_and_obeys_further_processors():
    model, grid = random_bandcondinet(), duet()
    tune, bass = cover_brief(grid).tracks
    cells = (tune.cells[0], *(replace(cell, content=RULE) for cell in tune.cells[1:]))
    brief = CoverBrief(grid.bars, (replace(tune, cells=cells), bass))
    only_d = SuppressTokensLogitsProcessor([token for token in t.PITCH.ids if token != t.PITCH(62)])
    rows = model.generate(
        brief, LogitsProcessorList([BandCondiNetLogitsProcessor(model.vocabulary, brief), only_d]), seed=1
    )
    melody, locked = decode(rows.tolist(), grid, model.vocabulary).parts
    assert locked == grid.parts[1] and melody.cells[0] == grid.parts[0].cells[0]
    assert {note[1] for cell in melody.cells[1:] for note in cell} == {62}


@torch.no_grad()
def test_both_models_load_through_the_auto_classes_with_their_tokenizers(tmp_path):
    first, second = random_sympac(), random_bandcondinet()
    first.save_pretrained(tmp_path / "a")
    second.save_pretrained(tmp_path / "b")
    tokens = torch.tensor([sympac.encode(duet(), first.vocabulary)])
    for auto in (AutoModel, AutoModelForCausalLM):
        torch.testing.assert_close(auto.from_pretrained(tmp_path / "a")(tokens).logits, first(tokens).logits)
    brief = cover_brief(duet())
    torch.testing.assert_close(
        cover_logits(AutoModel.from_pretrained(tmp_path / "b"), brief), cover_logits(second, brief)
    )
    assert bandstand.SymPACTokenizer.from_pretrained(tmp_path / "a").vocabulary.words == first.vocabulary.words
    assert bandstand.BandCondiNetTokenizer.from_pretrained(tmp_path / "b").vocabulary.words == second.vocabulary.words


def test_a_mismatched_tokenizer_and_a_later_format_are_refused(tmp_path):
    random_sympac().save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    bandstand.SymPACTokenizer.with_merges(config["merges"][:1]).save(tmp_path / "tokenizer.json")
    with pytest.raises(bandstand.BandstandError, match="not the one"):
        AutoModel.from_pretrained(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps(config | {"format_version": 2}))
    with pytest.raises(bandstand.BandstandError, match="format 2"):
        AutoModel.from_pretrained(tmp_path)


def test_pickled_weights_are_never_loaded(tmp_path):
    random_sympac().config.save_pretrained(tmp_path)
    torch.save(random_sympac().state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(bandstand.BandstandError, match="safetensors"):
        bandstand.load_model("sympac", tmp_path)


def test_the_vqvae_learns_eight_codes_that_tell_cells_apart():
    torch.manual_seed(0)
    vqvae = type(random_bandcondinet().vqvae)(32, 8, 32).train()
    views = tensors(cover_brief(duet()))["views"].flatten(0, 1).repeat(16, 1, 1)
    optimizer, losses = torch.optim.Adam(vqvae.parameters(), 0.01), []
    for _ in range(100):
        optimizer.zero_grad()
        (loss := vqvae(views)).backward()
        optimizer.step()
        losses.append(loss.item())
    codes = vqvae.encode(views[:6]).flatten(1)
    assert codes.shape == (6, 8) and losses[-1] < losses[0] / 4
    assert not np.array_equal(codes[0], codes[4])
