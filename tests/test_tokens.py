import json
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from grids import grids, merges
from hypothesis import given
from hypothesis import strategies as st
from miditok import MusicTokenizer

import bandstand
from bandstand.training import packed
from tokenizer import grid as g
from tokenizer import tokens as t
from tokenizer.bandcondinet import whole as bandcondinet
from tokenizer.bandcondinet.conditions import conditions
from tokenizer.bandcondinet.features import ExpertFeatures, expert_features
from tokenizer.bandcondinet.grammar import BandCondiNetGrammar
from tokenizer.cell_reader import HEAD_CUES
from tokenizer.formats import BandCondiNetTokenizer, SymPACTokenizer
from tokenizer.frame import Frame
from tokenizer.quantise import quantise
from tokenizer.sympac import whole as sympac
from tokenizer.sympac.reader import SYMPAC_CUES, SymPACReader

CLEAN = next(Path(__file__).parent.glob("fixtures/**/clean.mid"))
SYMPAC = t.Vocabulary(t.SYMPAC_KINDS, merges(t.SYMPAC_KINDS))
BANDCONDINET = t.Vocabulary(t.BANDCONDINET_KINDS, merges(t.BANDCONDINET_KINDS))


def onsets(song):
    return [
        sorted(zip((track.notes["tick"] / song.ticks_per_quarter).tolist(), track.notes["pitch"].tolist(), strict=True))
        for track in song.tracks
    ]


@given(grids())
def test_a_grid_comes_back_from_sympac_tokens(grid):
    assert sympac.decode(sympac.encode(grid, SYMPAC), SYMPAC) == grid


@given(grids())
def test_a_grid_comes_back_from_bandcondinet_tokens(grid):
    silent = replace(grid, parts=tuple(replace(part, cells=((),) * len(grid.bars)) for part in grid.parts))
    assert bandcondinet.decode(bandcondinet.encode(grid, BANDCONDINET), silent, BANDCONDINET) == grid


@given(grids())
def test_a_grid_comes_back_from_packed_arrays(grid):
    assert packed.unpack(packed.pack(grid)) == grid


@given(grids(), st.lists(st.tuples(st.integers(0), st.integers(0, len(SYMPAC) - 1)), max_size=12))
def test_cues_stay_in_range_whatever_the_tokens(grid, damage):
    tokens = sympac.encode(grid, SYMPAC)
    for at, token in damage:
        tokens[at % len(tokens)] = token
    cues = np.array(SymPACReader(SYMPAC).read(tokens))[:, len(HEAD_CUES) :]
    assert (cues >= 0).all() and (cues < list(SYMPAC_CUES.values())).all()


def test_a_short_song_is_all_prompt_bars_and_then_all_song_bars():
    names = SymPACTokenizer().encode(CLEAN).tokens
    end = names.index("EndOfPrompt_None")
    assert names[:end].count("Bar_None") == 8 and names[end:].count("Bar_None") == 9
    assert not any(name.startswith("Pitch") for name in names[:end]) and names[-1] == "EOS_None"


def test_both_tokenizers_give_back_a_songs_notes_in_its_own_key():
    song = bandstand.analyze(CLEAN).transposed(2)
    first, second = SymPACTokenizer.with_merges(SYMPAC.merges), BandCondiNetTokenizer.with_merges(BANDCONDINET.merges)
    assert onsets(second.decode_song(second.encode(song), song)) == onsets(song)
    decoded = first.decode_song(first.encode(song))
    assert [bar.chords for bar in decoded.bars] == [bar.chords for bar in song.bars]
    # SymPAC hears melody and bass in one register, and its tokens do not say which octave they came from.
    for got, wanted in zip(onsets(decoded), onsets(song), strict=True):
        assert [(at, pitch % 12) for at, pitch in got] == [(at, pitch % 12) for at, pitch in wanted]
    assert first.decode(first.encode(song)).note_num() == 208


def test_learned_merges_hold_only_the_notes_of_one_onset_and_survive_saving(tmp_path):
    base = SymPACTokenizer().encode(CLEAN)
    tokenizer = SymPACTokenizer.trained_on([base.ids] * 3, merges=20)
    merged = tokenizer.vocabulary.words[tokenizer.vocabulary.base_size :]
    assert merged and all(t.PITCH.start <= token < t.DRUM.stop for word in merged for token in word)
    tokenizer.save_pretrained(tmp_path)
    loaded = SymPACTokenizer.from_pretrained(tmp_path)
    encoded = loaded.encode(CLEAN)
    assert isinstance(loaded, MusicTokenizer) and len(loaded) == len(loaded.vocabulary)
    assert encoded.ids == tokenizer.encode(CLEAN).ids and len(encoded.ids) < len(base.ids)
    loaded.decode_token_ids(encoded)
    assert encoded.ids == base.ids


@pytest.mark.parametrize("feel, steps", [("straight", [0, 3, 6, 9]), ("swing", [0, 8]), ("straight", [0, 4, 8])])
def test_loose_timing_is_heard_as_the_rhythm_that_was_meant(feel, steps):
    song = bandstand.analyze(CLEAN)
    meant = np.array([12 * quarter + step for quarter in range(4) for step in steps])
    notes = np.repeat(song.tracks[0].notes[:1], len(meant))
    notes["tick"] = (48 + meant + np.random.default_rng(0).uniform(-0.3, 0.3, len(meant))) * song.ticks_per_quarter / 12
    played = replace(
        song, tracks=(replace(song.tracks[0], notes=notes),), bars=tuple(replace(b, feel=feel) for b in song.bars)
    )
    grid, _ = quantise(played, Frame.of(played))
    assert [note[0] for note in grid.parts[0].cells[1]] == meant.tolist()


def test_expert_features_are_the_papers_bins():
    chord = tuple((step, pitch, 12, 0) for step in (0, 24) for pitch in (56, 60, 64))
    assert expert_features(chord, False, 48) == ExpertFeatures(
        note_density=4, mean_pitch=16, mean_duration=12, mean_velocity=21
    )
    beat = ((0, 36, 3, 0), (12, 38, 3, 0), (24, 36, 3, 0))
    assert expert_features(beat, True, 48) == ExpertFeatures(drum_density=4, drum_types=2)
    assert g.CHORDS == 133


def test_format_version_1_has_not_changed():
    """Stored checkpoints depend on these tokens and cues. If this fails, raise the version and migrate them."""
    song = bandstand.analyze(Path(__file__).parent / "fixtures/saved-version-1.mid")
    grid, _ = quantise(song, Frame.of(song))
    tokens = sympac.encode(grid, SYMPAC)
    brief = bandstand.cover_prompt(song)
    track = replace(brief.tracks[0], cells=tuple(replace(c, content=c.reference) for c in brief.tracks[0].cells))
    arrays = {name: array.round(3).tolist() for name, array in conditions([brief]).items() if array.dtype != bool}
    spelled = [
        tokens,
        SymPACReader(SYMPAC).read(tokens),
        BandCondiNetGrammar(BANDCONDINET, brief.bars, track).run_forced(),
        arrays,
    ]
    assert (t.FORMAT_VERSION, zlib.crc32(json.dumps(spelled).encode())) == (1, 3482982390)
