import io
import tarfile
from dataclasses import replace

import numpy as np
import pytest
from form_songs import BAR, FORM, band, comping, song_of, tune

from bandstand.evaluation.form import melody_figures
from bandstand.training import fit_melody, fit_sections
from bandstand.training.labelled import labelled_songs
from tokenizer.analysis.melody import melody_inputs
from tokenizer.analysis.network import logits
from tokenizer.analysis.roles import find_roles
from tokenizer.analysis.sections import find_sections
from tokenizer.errors import BandstandError
from tokenizer.midi import write_midi

HEADER = "file,split,group,melody_program,section_markers\n"


def corpus(folder, split, songs):
    """An archive and its table, from (song, listed melody program) pairs."""
    with tarfile.open(folder / f"lakh-{split}.tar", "w") as archive:
        for index, (song, _) in enumerate(songs):
            content, member = write_midi(song), tarfile.TarInfo(f"{index}.mid")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    rows = (f"{index}.mid,{split},{index},{program},0\n" for index, (_, program) in enumerate(songs))
    (folder / "lakh.csv").write_text(HEADER + "".join(rows))
    return folder


def test_fitting_learns_whichever_track_the_labels_call_the_melody(tmp_path, monkeypatch):
    shipped = {}
    monkeypatch.setattr(fit_melody, "ship", shipped.__setitem__)
    monkeypatch.setattr(fit_melody, "RECIPE", replace(fit_melody.RECIPE, members=1, epochs=40))
    fit_melody.fit(corpus(tmp_path, "train", [(band(), 33)] * 4))
    rows, links = melody_inputs(band(), band().tracks[:3])
    assert logits(shipped["melody"], rows, list(links)).argmax() == 2


def test_fitting_learns_the_marked_form_and_gives_the_same_weights_twice(monkeypatch):
    monkeypatch.setattr(fit_sections, "RECIPE", replace(fit_sections.RECIPE, members=1, layers=1, epochs=60))
    names = [{"verse": "chorus", "chorus": "verse"}.get(part, part) for part in FORM]
    song = find_roles(band(markers=tuple(zip(np.array([0, 4, 12, 20, 28, 36, 44]) * BAR, names, strict=True))))
    first, second = (fit_sections.fit_examples(list(fit_sections.examples(song))) for _ in range(2))
    assert all(np.array_equal(first[name], second[name]) for name in first)
    assert [section.label for section in find_sections(replace(song, markers=()), first).sections] == names


def test_the_melody_figure_ignores_names_and_counts_no_answer_as_wrong(tmp_path):
    misnamed = song_of(replace(tune(), name="Backing"), replace(tune(["bridge"], 65), name="Melody"))
    figures = melody_figures(corpus(tmp_path, "test", [(misnamed, 73), (song_of(comping()), 0)]))
    assert figures == {"songs": 2, "melody": 0.5, "melody_with_words": 0.0, "none_found": 0.5, "program_absent": 0.0}


def test_a_folder_without_the_archives_is_refused(tmp_path):
    (tmp_path / "lakh.csv").write_text(HEADER + "a.mid,test,1,0,0\n")
    with pytest.raises(BandstandError, match="no archive"):
        list(labelled_songs(tmp_path, lambda row: True))
