"""Each figure has its known value on songs built to have it."""

import json
import math
import tarfile
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planned_song import lay, notes

from bandstand.cli import main
from bandstand.evaluation import (
    chords,
    controls,
    divergence,
    editing,
    fidelity,
    figures,
    genres,
    recital,
    structure,
    templates,
)
from bandstand.evaluation.habits import habits
from bandstand.evaluation.real import RealSongs, excerpt
from bandstand.evaluation.texture import texture
from bandstand.jobs.compose import parse_request
from bandstand.jobs.parts import Parts
from bandstand.training.chord_labels import LabelledSong, piano_songs
from tokenizer.midi import write_midi
from tokenizer.song import Section, Song, Track
from tokenizer.theory import Chord, Meter

C, A_MINOR = Chord(0, "maj"), Chord(9, "min")


def song(bars, sections=None, chord=C, **parts):
    """Each role's notes are (step, steps, pitch) or (step, steps, pitch, velocity), at 48 steps a bar."""
    tracks = tuple(
        Track(role, 0, role == "drums", notes(*((40 * t, 40 * d, p, *(v or [80])) for t, d, p, *v in rows)), role)
        for role, rows in parts.items()
    )
    plan = tuple(replace(bar, chords=(chord,) * 4) for bar in lay([Meter()] * bars))
    return Song(480, tracks, plan, sections or (Section("Verse", "verse", 0, bars),), ((0, 500_000),), has_plan=True)


def line(pitches, gap=12, start=0, velocity=80):
    return [(start + gap * n, gap, pitch, velocity) for n, pitch in enumerate(pitches)]


def blocks(voicings):
    return [(48 * bar, 48, pitch) for bar, pitches in enumerate(voicings) for pitch in pitches]


def wandering(seed, bars=32, shift=0):
    pitches = np.random.default_rng(seed).choice([60, 62, 64, 65, 67, 69, 72], 4 * bars) + shift
    return song(bars, melody=line(pitches), piano=blocks([(48, 52, 55)] * bars), drums=line([36, 38] * 2 * bars))


def test_an_interval_is_about_two_standard_errors_to_each_side():
    figure = figures.mean([0, 1] * 50 + [math.nan])
    assert (figure.value, figure.songs) == (0.5, 100)
    assert (figure.low, figure.high) == pytest.approx((0.4, 0.6), abs=0.02)


def test_one_song_has_no_interval_and_none_has_no_figure():
    assert figures.mean([3]) == figures.Figure(3, None, None, 1)
    assert figures.mean([]) is figures.ratio([(1, 0)]) is None


def test_a_table_says_whether_each_target_is_met():
    rows = [figures.Row(str(n), figures.mean([n]), {}, target=figures.Target(2, 5)) for n in (1, 3, 6)]
    assert [row["met"] for row in figures.to_json(rows)] == [False, True, False]
    assert "| 3 | 3.000 n=1 | 2 to 5 | yes |" in figures.to_markdown(rows)


@pytest.mark.parametrize(("gap", "share"), [(1, 0.25), (13, 0.25), (-1, 0.25), (11, 0), (12, 0), (25, 0)])
def test_a_clash_is_a_minor_second_or_ninth_while_something_sounds(gap, share):
    played = song(2, piano=[(0, 48, 60)], melody=[(0, 12, 60 + gap)], drums=[(0, 96, 61)])
    assert texture(played)["clash"] == share


def test_repeat_is_the_best_overlap_with_a_recent_cell():
    heard = texture(song(3, piano=blocks([(60, 64), (60, 67), (60, 64)]), drums=line([36] * 12)))
    assert heard["repeat"] == pytest.approx((1 / 3 + 1) / 2)
    assert (heard["drum repeat"], heard["notes a bar"]) == (1, 6)
    assert texture(song(18, bass=blocks([(p,) for p in (*range(30, 47), 30)])))["repeat"] == 0


def test_a_melody_has_its_steps_leaps_breaths_and_motifs():
    heard = texture(song(4, melody=line([60, 62, 64, 72]) + line([67, 69, 71, 79], start=96)))
    assert [heard[name] for name in ("steps", "leaps", "breaths", "motifs")] == pytest.approx([4 / 7, 2 / 7, 2, 1 / 5])


def test_an_excerpt_starts_at_the_melody_with_the_busiest_track_of_each_role():
    whole = song(8, melody=line([72] * 8, start=108), piano=blocks([(60,)] * 8), guitar=line([55] * 32))
    whole = replace(whole, tracks=(*whole.tracks[:2], replace(whole.tracks[2], role="piano")))
    cut = excerpt(whole, 4)
    assert [(track.name, len(track.notes)) for track in cut.tracks] == [("melody", 8), ("guitar", 16)]
    assert (cut.tracks[0].notes["tick"][0], len(cut.bars), cut.sections[0].bars) == (480, 4, 4)
    assert excerpt(whole, 7) is None


def test_the_detector_hears_all_24_triads():
    triads = [Chord(root, quality) for root in range(12) for quality in ("maj", "min")]
    played = song(24, piano=blocks([[48 + pitch for pitch in triad.pitch_classes] for triad in triads]))
    assert templates.detect_triads(played) == triads


def test_a_wrong_bar_and_a_silent_bar_are_not_heard_as_asked():
    played = song(4, piano=blocks([(60, 64, 67), (57, 60, 64), (), (60, 64, 67)]))
    assert chords.chords_heard(played, "C Am") == 0.5


def test_melody_notes_outside_the_triad_include_the_seventh():
    assert chords.outside_triad(song(1, chord=Chord(0, "7"), melody=line([60, 62, 67, 70]))) == 0.5


def test_templates_are_the_mean_chroma_from_the_root():
    played = song(2, piano=blocks([(36, 48, 60, 72, 64, 67), (57, 60)]))
    fitted = templates.fit_templates([LabelledSong(played, (C,) * 4 + (A_MINOR,) * 4, "train")])
    assert fitted == {"maj": (0.5, 0, 0, 0, 0.25, 0, 0, 0.25, 0, 0, 0, 0), "min": (0.5, 0, 0, 0.5, *[0] * 8)}


def test_the_shipped_templates_are_those_of_pop909(shared):
    fitted = templates.fit_templates(
        islice((item for item in piano_songs(shared / "data") if item.split == "train"), 80)
    )
    assert np.array(list(fitted.values())) == pytest.approx(np.array(list(templates.TEMPLATES.values())), abs=0.02)


def test_every_listed_progression_and_form_can_be_asked_for():
    for progression in (*chords.PAPER_PROGRESSIONS, *chords.CHROMATIC_PROGRESSIONS):
        loop = parse_request(chords=progression).loop
        assert len(loop) == len(progression.split())
        assert {beats[0].quality for beats in loop} <= {"maj", "min"}
    assert [sum(form.bars for form in parse_request(text).forms) for text in structure.PAPER_FORMS] == [
        24, 36, 36, 48, 48, 64, 64, 52, 52, 68
    ]  # fmt: skip


def sectioned(letters, sounds):
    tunes = ([72, 74, 76, 77], [79, 79, 83, 83], [65, 65, 65, 65], [84, 91, 86, 62])
    voicings = ((48, 55), (53, 57, 60, 64), (43,), (38, 41, 45, 50, 59))
    sections = tuple(Section("", ("verse", "chorus", "bridge", "inst")[n], n, 8) for n in letters)
    melody = line([pitch for n in sounds for pitch in tunes[n] * 8])
    return song(
        8 * len(letters), sections, melody=melody, piano=blocks([voicings[n] for n in sounds for _ in range(8)])
    )


def test_sections_that_sound_as_asked_score_full_marks():
    form = [0, 1, 0, 1, 2, 3, 1]
    scores = structure.structure(sectioned(form, form))
    assert scores.pop("melody shared by verse and chorus") == 0
    assert min(scores.values()) > 0.95


def test_a_song_that_never_changes_has_no_structure():
    scores = structure.structure(sectioned([0, 1, 0, 1, 2, 3, 1], [0] * 7))
    assert scores["HR3F"] < 0.5 and scores["Sf, true boundaries"] == 0
    assert scores["melody shared by verse and chorus"] == 1


def test_a_second_verse_that_keeps_half_of_the_tune_shares_half():
    verses = (Section("Verse", "verse", 0, 1),) * 2
    played = song(2, verses, melody=line([60, 62, 64, 65, 72, 62, 67, 69]))
    assert structure.shared_melody(played)["melody shared by two statements"] == 0.5


def test_divergence_is_kl_from_the_reference_with_half_a_count_added():
    reference, sample = ([{"x": divergence.Counter(text)}] for text in ("aaab", "aaaa"))
    expected = 0.7 * math.log(0.7 / 0.9) + 0.3 * math.log(0.3 / 0.1)
    assert divergence.divergence(sample, reference).value == pytest.approx(expected)


def test_only_the_class_that_differs_diverges():
    real, high = ([wandering(seed, 8, shift) for seed in range(3)] for shift in (0, 13))
    rows = {row.name: row for row in divergence.divergence_rows(high, real, real)}
    assert rows["melody"].measured.value > 0.5 and not rows["melody"].met
    assert [rows[name].measured.value for name in ("chord", "structure", "piano", "drums")] == [0] * 4


def test_a_copy_wins_every_fidelity_figure_and_is_all_copied():
    scores = fidelity.fidelity(wandering(0, 8), wandering(0, 8))
    assert scores == pytest.approx(dict.fromkeys(scores, 1) | {"NDE": 0, "SSMD": 0})


def test_fidelity_has_its_known_values_for_a_changed_bar():
    old = song(2, piano=line([60, 64, 60, 64], 24))
    new = song(2, piano=line([60, 64], 24) + line([62, 66], 24, start=48, velocity=40))
    scores = fidelity.fidelity(old, new)
    expected = {"OAP": (1 + 0.617) / 2, "OAD": 1, "OAV": 0.5, "CCS": 0.5, "GCS": 1, "SSMD": 0.25, "copied": 0.5}
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=0.001)


def test_a_silent_bar_and_other_chords_cost_a_cover():
    old, new = song(2, piano=blocks([(60, 64, 67)] * 2)), song(2, piano=blocks([(61, 65, 68)]))
    scores = fidelity.fidelity(old, new)
    assert [scores[name] for name in ("NDE", "GCS", "CA")] == pytest.approx([math.sqrt(0.5), 0.5, 0])


@pytest.mark.parametrize(("note", "share"), [((15, 6, 72), 1), ((9, 6, 60), 1), ((16, 6, 60), 0), ((12, 6, 40), 0)])
def test_a_note_is_copied_if_its_own_track_has_its_pitch_class_within_a_16th(note, share):
    old = song(1, piano=[(12, 6, 60)], bass=[(12, 6, 40)])
    assert fidelity.fidelity(old, song(1, piano=[note], bass=[]))["copied"] == share


def test_only_clashes_between_the_chosen_bars_and_other_tracks_count():
    played = song(2, melody=blocks([(72,), (72,)]), piano=[(0, 48, 71), (48, 12, 71), (60, 12, 64), (60, 12, 65)])
    assert editing.locked_clashes(played, [1], [1]) == (12, 24)
    assert editing.clash_ratio([((12, 24), (12, 48))]).value == 2


def test_energy_rows_show_how_density_and_loudness_move():
    asked = {"low": (24, 60), "medium": (12, 80), "high": (12, 90)}
    levels = {name: [song(1, piano=line([60] * (48 // gap), gap, velocity=v))] for name, (gap, v) in asked.items()}
    found = [(row.measured.value, row.met) for row in controls.energy_rows(levels)]
    assert found == [(0.5, True), (-20, True), (1, False), (10, True)]


def test_a_track_that_joins_the_chorus_adds_notes_but_moves_no_pitch():
    form = (Section("Verse", "verse", 0, 1), Section("Chorus", "chorus", 1, 1))
    played = song(2, form, melody=line([60] * 4) + line([65] * 4, start=48, velocity=90), bass=line([36] * 4, start=48))
    assert [row.measured.value for row in controls.chorus_rows([played])] == [2, 10, 5]


def test_the_swung_share_counts_only_notes_between_quarters():
    assert controls.swung_share(song(1, piano=[(step, 2, 60) for step in (0, 8, 12, 20, 32, 42)])) == 0.75


def test_genres_that_play_alike_are_nearest_and_told_apart_by_chance_alone():
    def takes(gap):
        return [song(1, piano=[*line([60] * (48 // gap), gap), (1 + seed, 1, 72)]) for seed in range(3)]

    rock, _, jazz = genres.genre_rows({"rock": takes(6), "metal": takes(6), "jazz": takes(16)})
    assert (rock.name, rock.measured.value, rock.met) == ("rock, from metal", 0.5, False)
    assert jazz.measured.value == 1


def test_a_fill_and_a_crash_are_found_at_a_new_section():
    sections = Section("Verse", "verse", 0, 4), Section("Chorus", "chorus", 1, 4)
    beat = line([36, 38] * 16)
    plain, filled = (habits(song(8, sections, drums=beat + more)) for more in ([], line([45, 43, 49], 3, 186)))
    for name in ("a fill before a new section", "a crash on a new section"):
        assert (plain[name], filled[name]) == (0, 1)
    assert filled["a fill in other bars"] == 0


def test_unison_counts_only_the_bars_that_both_instruments_play():
    heard = habits(song(2, piano=blocks([(60, 64)]), guitar=blocks([(60, 67), (60, 64)])))
    assert heard["guitar in unison with the piano"] == 0.5


def test_drones_loops_gaps_and_flat_playing_are_counted():
    halting = line([60, 64, 67, 64], 6) + line([48, 60] * 6, start=48)
    heard = habits(song(4, melody=line([72] * 16), piano=halting, bass=line([36, 36, 36, 60], 48)))
    assert (heard["melody on one pitch"], heard["melody stuck on one bar"]) == (0.75, 1)
    assert (heard["accompaniment on one note"], heard["a busy part stops in mid-bar"]) == (0.75, 1 / 3)
    assert (heard["bass out of range"], heard["spread of velocity in a track"]) == (0.25, 0)


def test_a_quotation_is_found_in_another_key_but_not_in_another_rhythm():
    tune = [60, 62, 67, 64, 65, 72, 71, 60]
    training = [Parts.of(song(3, melody=line([55, *tune, 59]))).grid]
    quoted, slower = (song(6, melody=line([80, *(pitch + 3 for pitch in tune), 80], gap)) for gap in (12, 24))
    assert [recital.recital_rows([each], training)[0].measured.value for each in (quoted, slower)] == [8, 1]


TUNES = st.lists(st.text("abc", min_size=1, max_size=12), max_size=4)


@given(TUNES, TUNES)
def test_the_longest_match_is_the_longest_common_run(queries, known):
    def longest(query):
        runs = (query[a:b] for a in range(len(query)) for b in range(a + 1, len(query) + 1))
        return 1 + max((len(run) for run in runs if any(run in tune for tune in known)), default=0)

    coded = ([np.array(list(tune.encode())) for tune in side] for side in (queries, known))
    assert recital.longest_matches(*coded).tolist() == [longest(query) for query in queries]


@pytest.fixture
def folder(tmp_path):
    for seed in range(3):
        (tmp_path / f"{seed}.mid").write_bytes(write_midi(wandering(seed)))
    (tmp_path / "broken.mid").write_text("no music")
    return tmp_path


def test_any_folder_of_midi_is_scored(folder, capsys):
    assert main(["evaluate", "--data", str(folder), "--samples", "0", "--json"]) == 0
    tables = json.loads(capsys.readouterr().out)
    assert " ".join(tables) == "texture habits chords structure divergence cover editing controls genres"
    assert tables["texture"][-1]["beside"]["real"] == {"value": 11, "low": 11, "high": 11, "songs": 3}


def test_a_corpus_gives_one_song_a_composition_and_opens_only_its_split(folder):
    with tarfile.open(folder / "lakh-validation.tar.xz", "w:xz") as archive:
        for seed in range(3):
            archive.add(folder / f"{seed}.mid", f"{seed}.mid")
    (folder / "lakh-test.tar.xz").write_text("damaged")
    (folder / "lakh.csv").write_text("file,split,group\n0.mid,validation,a\n1.mid,validation,a\n2.mid,validation,b\n")
    assert len(list(RealSongs.of(folder, "validation"))) == 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [("", "no MIDI file"), ("textur", "texture"), ("recital", "--prepared"), ("analysis", "lakh.csv")],
)
def test_a_wrong_request_is_refused_with_its_cause(words, cause, tmp_path, capsys):
    assert main(["evaluate", *words.split(), "--data", str(tmp_path)]) == 1
    assert cause in capsys.readouterr().err
