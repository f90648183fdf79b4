"""Keys, meters, genres, roles, instruments and bar ranges, as people type them."""

import csv

import numpy as np
import pytest

from tokenizer import names
from tokenizer.errors import BandstandError
from tokenizer.spelling import signature_sharps, spell_key
from tokenizer.theory import GENRES, Key, Meter


@pytest.mark.parametrize(
    ("parse", "spellings", "value"),
    [
        (names.parse_key, ["Bb minor", "b♭m", "A#m", "B flat min", " B-FLAT MINOR ", "Bb:min", "bb-"], Key(10, True)),
        (names.parse_key, ["B", "b major", "BM", "Cb"], Key(11)),
        (names.parse_meter, ["6/8", " 6 / 8 ", "6:8", "6/8 time"], Meter(6, 8)),
        (names.parse_genre, ["Hip_Hop/Rap", "hip-hop", "HipHop", "rap"], "hip hop"),
        (names.parse_genre, ["R&B/Soul", "RnB", "r & b"], "r&b"),
        (names.parse_genre, ["", " ", None], "unknown"),
        (names.parse_feel, ["Swing 16", "swing16"], "swing16"),
        (
            names.parse_roles,
            ["Vocal, keys and bass guitar", "melody piano bass", ["lead", "Piano", "bass"]],
            ("melody", "piano", "bass"),
        ),
        (names.parse_instrument, ["flute", " Flute", 73, "73", np.int64(73)], 73),
        (names.parse_instrument, ["rhodes", "Electric Piano 1", "e-piano"], 4),
        (names.parse_instrument, ["808", "TR-808 kit"], 25),
        (names.section_label, ["Guitar solo 2", "INTERLUDE"], "inst"),
        (names.section_label, ["Pre-Chorus", "pre chorus 2", "Verse1"], "verse"),
        (names.section_label, ["Middle 8"], "bridge"),
        (names.section_label, ["Universe", "A", ""], None),
        (
            lambda spec: names.parse_bars(spec, 8),
            ["2, 6-8", "bars 6 – 8 and 2", "2 6-", "6 to 8;2", [8, 7, 6, 2, 2]],
            (1, 5, 6, 7),
        ),
        (lambda spec: names.parse_bars(spec, 8), [3, "3", np.array([3])], (2,)),
    ],
)
def test_equal_spellings_give_the_same_value(parse, spellings, value):
    assert [parse(spelling) for spelling in spellings] == [value] * len(spellings)


@pytest.mark.parametrize(
    ("parse", "typed", "field", "message"),
    [
        (names.parse_key, "A mnior", "key", "Did you mean “A minor”"),
        (names.parse_key, "H", "key", "“H” is not a key"),
        (names.parse_meter, "4/5", "meter", "Choose from 2/4"),
        (names.parse_genre, "regae", "genre", "Did you mean “reggae”"),
        (names.parse_roles, "bass, gitar", "tracks", "“gitar”.*Did you mean “guitar”"),
        (names.parse_instrument, "trumpit", "instruments", "Did you mean “Trumpet”"),
        (names.parse_instrument, 128, "instruments", "0 to 127"),
        (lambda word: names.choose(word, ("exact", "free"), "repeats"), "zzz", "repeats", "Choose from exact, free"),
        (lambda spec: names.parse_bars(spec, 8), "0-4", "bars", "no bar 0"),
        (lambda spec: names.parse_bars(spec, 8), "5-999999999", "bars", "bars 1 to 8"),
        (lambda spec: names.parse_bars(spec, 8), "8-5", "bars", "Did you mean 5-8"),
        (lambda spec: names.parse_bars(spec, 8), "", "bars", "No bars"),
    ],
)
def test_a_mistake_is_named_with_its_field(parse, typed, field, message):
    with pytest.raises(BandstandError, match=message) as error:
        parse(typed)
    assert error.value.field == field


def test_every_key_reads_back_and_has_its_relatives_signature():
    for tonic in range(12):
        major, minor = Key(tonic), Key((tonic + 9) % 12, True)
        assert [names.parse_key(spell_key(key)) for key in (major, minor)] == [major, minor]
        assert signature_sharps(major) * 7 % 12 == signature_sharps(minor) * 7 % 12 == tonic


def test_every_instrument_and_kit_reads_back_from_its_name():
    assert [names.parse_instrument(names.instrument_name(program)) for program in range(128)] == list(range(128))
    assert [names.parse_instrument(names.instrument_name(kit, is_drum=True)) for kit in (0, 25, 41)] == [0, 25, 40]


def test_the_corpus_genres_are_the_models(shared):
    with (shared / "data" / "lakh.csv").open(encoding="utf-8") as file:
        assert set(map(names.parse_genre, {row["genre"] for row in csv.DictReader(file)})) == set(GENRES)
