from dataclasses import replace

import pytest
from form_songs import BAR, FORM, QUARTER, band, bass, chords_of, comping, drums, moved, raised, song_of, track, tune
from hypothesis import given
from hypothesis import strategies as st

from bandstand.evaluation.form import score_sections
from tokenizer.analysis.roles import find_roles
from tokenizer.analysis.sections import find_sections
from tokenizer.headings import tune_name
from tokenizer.song import Section
from tokenizer.theory import NO_CHORD, SECTIONS

LENGTHS = [4, 8, 8, 8, 8, 8, 8]
LETTERS = [0, 1, 2, 1, 2, 3, 2]


def sections(song):
    """The sections found, once they are seen to keep every promise about their shape."""
    found = find_sections(find_roles(song)).sections
    assert sum(section.bars for section in found) == len(song.bars)
    assert all(1 <= section.bars <= 32 and section.label in SECTIONS for section in found)
    letters = list(dict.fromkeys(section.letter for section in found))
    assert letters == list(range(len(letters)))
    owners = {}
    assert all(owners.setdefault(tune_name(s.name), s.letter) == s.letter for s in found)
    return found


def column(song, field):
    return [getattr(section, field) for section in sections(song)]


def marked(*marks):
    return band(markers=tuple((round(bar * BAR), name) for bar, name in marks))


def after_one_bar(*opening):
    tracks = [moved(source, ticks=BAR) for source in band().tracks]
    return song_of(*tracks, *opening, chords=[NO_CHORD, *chords_of()])


def test_a_pop_song_is_cut_at_its_sections_and_its_repeats_share_letters():
    assert column(band(), "bars") == LENGTHS
    assert column(band(), "letter") == LETTERS


def test_a_pop_song_gets_the_usual_names():
    assert column(band(), "name") == ["Intro", "Verse", "Chorus", "Verse 2", "Chorus 2", "Bridge", "Chorus 3"]


def test_a_chorus_a_tone_higher_is_still_a_repeat():
    assert column(raised(band(), 2, from_bar=44), "letter") == LETTERS


def test_a_song_without_a_melody_has_its_form_from_the_backing():
    song = song_of(comping(), bass(), drums(), chords=chords_of())
    assert column(song, "bars") == LENGTHS
    assert column(song, "letter") == LETTERS


def test_an_empty_first_bar_is_silence():
    assert column(after_one_bar(), "bars") == [1, *LENGTHS]
    assert column(after_one_bar(), "label")[:2] == ["silence", "intro"]


def test_a_bar_of_clicks_is_a_count_in():
    clicks = track([(beat * QUARTER, 60, 37, 90) for beat in range(4)], is_drum=True)
    assert sections(after_one_bar(clicks))[0] == Section("Count-in", "silence", 0, 1)


def test_a_pickup_belongs_to_the_bar_before_the_first_phrase():
    song = after_one_bar(track([(3 * QUARTER, 200, 67, 90), (3 * QUARTER + 240, 200, 71, 90)], 73))
    assert column(song, "bars") == [1, *LENGTHS]
    assert sections(song)[0].name == "Pickup"


def test_a_long_silence_inside_a_song_is_silence():
    song = song_of(track([*tune(["verse"]).notes.tolist(), *moved(tune(["verse"]), ticks=48 * BAR).notes.tolist()]))
    assert sum(section.bars for section in sections(song) if section.label == "silence") == 40


def test_markers_settle_cuts_and_names():
    song = marked((0, "Intro"), (4, "Verse 1"), (12, "Pre-chorus"), (14, "Hook"), (20, "Guitar solo"), (44, "Coda"))
    assert column(song, "name") == ["Intro", "Verse 1", "Pre-chorus", "Hook", "Guitar solo", "Coda"]
    assert column(song, "label") == ["intro", "verse", "verse", "chorus", "inst", "outro"]
    assert column(song, "bars") == [4, 8, 2, 6, 24, 8]


def test_a_marker_on_a_pickup_starts_its_section_at_the_next_bar():
    song = marked((0, "Intro"), (3.75, "Verse"), (11.5, "Chorus"), (20.02, "Verse"), (28, "Chorus"))
    assert column(song, "bars") == [4, 8, 8, 8, 24]


def test_another_tune_under_one_marker_name_is_told_apart():
    song = marked(*zip((0, 4, 12, 20, 28, 36, 44), ("Intro", *["Verse", "Chorus"] * 3), strict=True))
    assert column(song, "name") == ["Intro", "Verse", "Chorus", "Verse", "Chorus", "Verse B", "Chorus"]
    assert column(song, "letter") == LETTERS


def test_a_form_marked_with_the_writers_own_names_keeps_them():
    names = ["Dawn", "A", "B", "A", "B", "Storm", "B"]
    assert column(marked(*zip((0, 4, 12, 20, 28, 36, 44), names, strict=True)), "name") == names


def test_titles_and_credits_in_markers_are_no_sections():
    song = marked((0, "My Song"), (0.5, "(c) 1999"), (9, "Sequenced at the end of a long night"))
    assert sections(song) == sections(band())


def test_an_artist_and_a_title_on_bar_lines_are_no_sections():
    assert sections(band(markers=((0, "the band"), (8 * BAR, "our song")))) == sections(band())


def test_a_lone_marker_names_one_section_and_leaves_the_rest_to_be_found():
    assert column(marked((36, "Solo")), "bars") == LENGTHS
    assert column(marked((36, "Solo")), "label")[4:] == ["chorus", "inst", "chorus"]


def test_one_bar_is_one_section():
    assert column(song_of(track([(0, QUARTER, 60, 90)])), "bars") == [1]


def test_drums_alone_are_cut_where_the_groove_changes():
    song = song_of(drums(FORM[1:]), chords=[NO_CHORD] * 48)
    assert column(song, "bars") == [8] * 6
    assert column(song, "letter") == [0, 1] * 3


def test_a_song_of_two_thousand_bars_is_still_cut_on_its_phrases():
    lengths = column(band(FORM[1:3] * 125), "bars")
    assert set(lengths) <= {8, 16}


NOTES = st.tuples(st.integers(0, 70 * BAR), st.integers(0, 5 * BAR), st.integers(0, 127), st.integers(1, 127))
TRACKS = st.builds(track, st.lists(NOTES, min_size=1, max_size=12), st.integers(0, 127), is_drum=st.booleans())
NAMES = st.sampled_from(["Verse", "Verse B", "verse 2", "Chorus", "Silence", "7", "Solo", ":"]) | st.text(max_size=6)


@given(st.lists(TRACKS, min_size=1, max_size=4), st.lists(st.tuples(st.integers(0, 80 * BAR), NAMES), max_size=6))
def test_any_notes_and_markers_give_sections_that_cover_the_song(tracks, markers):
    assert sections(song_of(*tracks, markers=tuple(sorted(markers))))


def test_the_scores_are_one_for_the_marked_form_and_fall_for_a_wrong_one():
    song = marked(*zip((0, 4, 12, 20, 28, 36, 44), FORM, strict=True))
    right = replace(song, sections=tuple(map(Section, FORM, FORM, LETTERS, LENGTHS)))
    halves = replace(song, sections=(Section("Verse", "verse", 0, 20), Section("Verse 2", "verse", 0, 32)))
    assert set(score_sections([(song, right)]).values()) == {1}
    wrong = score_sections([(song, halves)])
    assert (wrong["names"], wrong["boundary_f"]) == pytest.approx((16 / 52, 2 / 7))
    assert wrong["pairwise_f"] < 0.6
