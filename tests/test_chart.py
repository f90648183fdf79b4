"""Chords, structures and charts, as people type them."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from planned_song import lay, planned_song

from tokenizer.chart import format_chart, format_chords, format_forms, main_meter, parse_chart, parse_chords
from tokenizer.errors import BandstandError
from tokenizer.song import Section
from tokenizer.spelling import key_of_chords, parse_chord, spell_chord, spell_key
from tokenizer.theory import NO_CHORD, QUALITIES, SECTIONS, Chord, Key, Meter

C = Key()
DESIGN = """[Intro (4): piano, bass; low]
[Verse]
| C | G/B | Am . . G | F | x2
[Pre-chorus] Dm Em F G
[Chorus (8): high] F G C6 Am
[Verse 2]
[Chorus +2]"""

keys = st.builds(Key, st.integers(0, 11), st.booleans())
chords = st.just(NO_CHORD) | st.builds(
    Chord, st.integers(0, 11), st.sampled_from(list(QUALITIES)), st.none() | st.integers(0, 11)
).filter(lambda chord: chord.bass != chord.root)


def beats(text, key=C, meter=Meter()):
    """Each bar's symbols, one a beat."""
    bars = parse_chords(text, key, meter)
    return [" ".join("?" if chord is None else spell_chord(chord, key) for chord in bar) for bar in bars]


def chart(structure, filler=None):
    return parse_chart(structure, filler, C, Meter())


@pytest.mark.parametrize(
    "text",
    [
        "B♭ – F – Gm – E♭",
        "| Bb | F | Gmin | Eb |",
        "A#, F, G:min, D#",
        "bb f g- eb",
        "Bb-F-Gm-Eb",
        "Bb -> F → G minor > Eb.",
        "\ufeffBb\tF\r\nGm\u00a0Eb\r\n",
        "I V vi IV",
        "I-V-vi-IV",
        "Bb / / / F / / / Gm / / / Eb / / /",
        "Bb / F / Gm / Eb",
        "||Bb|F||Gm|Eb||",
        "BB F GMIN EB",
    ],
)
def test_equal_spellings_give_the_same_chords_and_the_same_chart(text):
    assert format_chords(parse_chords(text, Key(10), Meter()), Key(10)) == "| Bb | F | Gm | Eb |"


@pytest.mark.parametrize(
    ("quality", "symbols"),
    {
        "maj": "C Cmaj C:maj",
        "min": "Cm C- Cmi cm",
        "7": "C7 C⁷ Cdom7",
        "maj7": "CΔ7 CΔ C∆7 CM7 CMaj7 C^7",
        "min7": "Cm7 C-7 C:min7",
        "hd7": "Cø Cø7 Cm7b5 Cm7(♭5) C:hdim7",
        "dim": "Cdim C° Co",
        "dim7": "Cdim7 C°7 Cº7",
        "aug": "Caug C+",
        "sus2": "Csus2 C2",
        "sus4": "Csus Csus4",
    }.items(),
)
def test_each_quality_has_its_spellings(quality, symbols):
    read = [parse_chord(symbol, None) for symbol in symbols.split()]
    assert {(chord, chord.typed) for chord in read} == {(Chord(0, quality), None)}


@pytest.mark.parametrize(
    ("quality", "symbols"),
    {
        "maj": "C6 Cadd9 C6/9 C5 Cadd9/E",
        "min": "Cm6 Cmadd9 Cm(maj7) CmM7",
        "7": "C9 C13 C7(b9,#11) C7b5 C7alt",
        "maj7": "Cmaj9 Cmaj7#11",
        "min7": "Cm9 Cm11",
        "sus4": "C7sus4 C9sus",
        "aug": "C7#5 Caug7",
    }.items(),
)
def test_a_richer_chord_is_reduced_and_shown_as_typed(quality, symbols):
    for symbol in symbols.split():
        chord = parse_chord(symbol, C)
        assert (chord.root, chord.quality, spell_chord(chord, C)) == (0, quality, symbol)


def test_a_power_chord_takes_its_keys_third():
    assert [parse_chord("E5", key).quality for key in (Key(4, True), Key(4), None)] == ["min", "maj", "maj"]


@pytest.mark.parametrize(
    ("key", "numerals", "letters"),
    [
        (C, "I V7 vi bVII ii7 vii° V/V V7/vi I/3 IVadd9", "C G7 Am Bb Dm7 Bdim D E7 C/E Fadd9"),
        (Key(9, True), "i VI III VII bVII V iiø7 vii°7", "Am F C G G E Bm7b5 G#dim7"),
    ],
)
def test_numerals_are_read_in_the_key(key, numerals, letters):
    assert [spell_chord(parse_chord(numeral, key), key) for numeral in numerals.split()] == letters.split()


def test_numerals_without_a_key_ask_for_one():
    with pytest.raises(BandstandError, match="needs a key") as error:
        parse_chart("verse 8", "I IV", None, Meter())
    assert error.value.field == "key"


def test_chords_are_spelled_for_their_key():
    assert [spell_chord(Chord(10, "min"), key) for key in (Key(5), Key(6))] == ["Bbm", "A#m"]
    assert spell_chord(Chord(2, "maj", 6), Key(5)) == "D/F#"


@given(chords, keys)
def test_a_spelled_chord_reads_back(chord, key):
    assert parse_chord(spell_chord(chord, key), key) == chord


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("D A Bm G", "D major"),
        ("Am F C G", "A minor"),
        ("F G C Am", "C major"),
        ("Am G F E", "A minor"),
        ("C E7 Am F", "C major"),
        ("Fm7 Bb7 Ebmaj7", "Eb major"),
        ("E5 G5 A5", "E minor"),
        ("A7 A7 A7 A7 D7 D7 A7 A7 E7 D7 A7 E7", "A major"),
        ("N.C. ?", "C major"),
    ],
)
def test_chords_tell_their_key(text, key):
    assert spell_key(key_of_chords([chord for bar in parse_chords(text, None, Meter()) for chord in bar])) == key


def test_a_bars_chords_share_its_beats():
    assert beats("| C G | Am . . G | C F G | % | . N.C. | ? |") == [
        *("C C G G", "Am Am Am G", "C C F G", "C C F G", "G G N N", "? ? ? ?")
    ]
    assert beats("| C G |", meter=Meter(3, 4)) == ["C C G"]
    assert beats("| C . . G . . |", meter=Meter(6, 8)) == ["C G"]


@pytest.mark.parametrize(
    ("text", "bars"),
    [
        ("C\nF G x2\nAm", "C F G F G Am"),
        ("C |: F | G :| Am", "C F G F G Am"),
        ("|: C :| x3", "C C C"),
        ("C (2x)", "C C"),
    ],
)
def test_a_repeat_plays_its_own_bars_again(text, bars):
    assert beats(text) == beats(bars)


@pytest.mark.parametrize(
    "text",
    [
        "Intro (4)\r\nVerse (8)",
        "INTRO: 4 bars; VERSE: 8 bars;",
        "intro * 4 / verse * 8",
        "intro 4 verse 8",
        "[intro (4)] [verse (8 bars)]",
        "1. Intro – 4\n2. Verse – 8",
        "4-bar intro, 8 bars of verse",
        "intro four then verse eight.",
        "intro\t4\nverse\u00a08",
    ],
)
def test_equal_spellings_give_the_same_structure(text):
    assert chart(text) == chart("intro 4, verse 8")
    assert [(form.name, form.label, form.bars) for form in chart(text)] == [
        ("Intro", "intro", 4),
        ("Verse", "verse", 8),
    ]


@pytest.mark.parametrize(
    ("text", "sections"),
    [
        ("Verse 1 (8), chorus 8 x2", [("Verse 1", 0, 8), ("Chorus", 1, 8), ("Chorus", 1, 8)]),
        ("verse 1, chorus, verse 2", [("Verse 1", 0, None), ("Chorus", 1, None), ("Verse 2", 0, None)]),
        ("verse 8, verse 2, verse", [("Verse", 0, 8), ("Verse", 0, 2), ("Verse", 0, 2)]),
        ("A 8, B 4, A (8)", [("A", 0, 8), ("B", 1, 4), ("A", 0, 8)]),
        ("Verse: C G\nChorus: F, G:min, C", [("Verse", 0, 2), ("Chorus", 1, 3)]),
        ("C G Am F", [("Verse", 0, 4)]),
        (" \n", []),
    ],
)
def test_a_list_gives_names_tunes_and_lengths(text, sections):
    assert [(form.name, form.letter, form.bars) for form in chart(text)] == sections


def test_a_full_chart_resolves_repeats_keys_and_the_filler_chords():
    forms = chart(DESIGN, "Am F")
    assert [(f.name, f.label, f.letter, f.bars, f.transpose) for f in forms] == [
        ("Intro", "intro", 0, 4, 0),
        ("Verse", "verse", 1, 8, 0),
        ("Pre-chorus", "verse", 2, 4, 0),
        ("Chorus", "chorus", 3, 8, 0),
        ("Verse 2", "verse", 1, 8, 0),
        ("Chorus", "chorus", 3, 8, 2),
    ]
    assert (forms[0].roles, forms[0].energy, format_chords(forms[0].chords, C)) == (
        ("piano", "bass"),
        "low",
        "| Am | F |",
    )
    assert forms[4].chords == forms[1].chords
    assert format_chords(forms[5].chords, Key(2)) == "| G | A | D6 | Bm |"


def test_in_a_moved_section_letters_sound_as_typed_and_numerals_move():
    assert [format_chords(f.chords, C) for f in chart("[Chorus +2] D V [Chorus]")] == ["| D | A |", "| C | G |"]


@pytest.mark.parametrize("structure", [DESIGN, "verse, solo, my bit 4, verse 2 bars"])
@pytest.mark.parametrize("filler", [None, "| Am ? | F |"])
def test_a_resolved_chart_reads_back_unchanged(structure, filler):
    forms = chart(structure, filler)
    assert chart(format_forms(forms, C)) == forms


@pytest.mark.parametrize(
    ("structure", "filler", "message"),
    [
        ("verse x8", None, "bars or repeats"),
        ("vrese 8", None, "“vrese”.*Did you mean “verse”"),
        ("[Verse: pinao]", None, "“pinao”.*Did you mean “piano”"),
        ("Verse: C G\nXm F", None, "“Xm” is not a chord"),
        ("[Verse (2)] C G Am", None, "3 bars of chords but a length of 2"),
        ("Xm, G, C", None, "“Xm” is not a chord"),
        ("verse 0", None, "at least one bar"),
        ("verse 8.5", None, "whole number"),
        ("verse 8 x999999999", None, "2,000 bars"),
        ("[Verse] C [Chorus", None, "bracket"),
        ("My song\n[Verse] C", None, "before the first heading"),
        ("verse", "Cmja7", "“Cmja7”.*Did you mean “Cmaj7”"),
        ("verse", "Hm", "Did you mean “Bm”"),
        ("verse", "AM F", "major or minor"),
        ("verse", "% C", "no chord before"),
        ("verse", "| C D E F G |", "between beats"),
        ("verse", "C x999999999", "2,000 bars"),
    ],
)
def test_a_mistake_is_named_with_its_field(structure, filler, message):
    with pytest.raises(BandstandError, match=message) as error:
        chart(structure, filler)
    assert error.value.field == ("chords" if filler else "structure")


def test_a_songs_chart_shows_odd_bars_key_changes_and_own_names():
    song = planned_song()
    assert format_chart(song, Key(5)).splitlines() == [
        *("[Verse 1 (2)]", "| F6 Bb/D | 2/4 Dm7 |", "[Big one (2) +2: as chorus]", "| G | G . . N.C. |"),
        *("[End (1) +2]", "| N.C. |"),
    ]
    assert {len(bar) for form in chart(format_chart(song)) for bar in form.chords} == {4}


@st.composite
def analysed_songs(draw):
    names = st.sampled_from(["Verse", "Verse 2", "verse", "A", "Chorus +2", "x2", 'a"]', "vrese"]) | st.text(max_size=8)
    meters = st.sampled_from([Meter(), Meter(3, 4), Meter(5, 4), Meter(6, 8), Meter(1, 16)])
    shapes = draw(
        st.lists(st.tuples(names, st.sampled_from(SECTIONS), st.integers(0, 2), st.integers(1, 3)), min_size=1)
    )
    heard = list(dict.fromkeys(tune for _, _, tune, _ in shapes))
    sections = tuple(Section(name, label, heard.index(tune), bars) for name, label, tune, bars in shapes)
    bars = tuple(
        replace(bar, key=draw(keys), chords=tuple(draw(chords) for _ in bar.chords))
        for bar in lay([draw(meters) for section in sections for _ in range(section.bars)])
    )
    return replace(planned_song(), bars=bars, sections=sections)


@given(analysed_songs())
def test_any_songs_chart_reads_back_to_its_sections_and_chords(song):
    forms = parse_chart(format_chart(song), None, None, main_meter(song), own_meters=True)
    assert tuple(Section(form.name, form.label, form.letter, form.bars) for form in forms) == song.sections
    assert [bar for form in forms for bar in form.chords] == [bar.chords for bar in song.bars]


@given(
    st.lists(st.sampled_from([*"[]()|:,%?./-+\n ", " ", "verse", "x2", "8", "C", "Am", "V"]), max_size=14).map("".join)
)
def test_any_text_is_refused_or_gives_whole_bars(text):
    try:
        forms = chart(text)
    except BandstandError as error:
        assert error.field == "structure"
    else:
        assert all(len(bar) == 4 for form in forms for bar in form.chords or ())


def test_bytes_that_are_not_text_become_a_replacement_character_in_a_name():
    (form,) = parse_chart("Caf\udce9 (4)", None, None, Meter())
    assert (form.name, form.bars) == ("Caf\ufffd", 4)
