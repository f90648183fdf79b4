"""Reading a corpus from files, folders and archives."""

import io
import tarfile
import zipfile

import pytest

from bandstand.corpus import midi_files, read_labels
from tokenizer.errors import BandstandError
from tokenizer.limits import MAX_FILE_BYTES

MEMBERS = {"A/one.MID": b"1", "A/._one.MID": b"attributes", "notes.txt": b"words", "two.kar": b"2"}
SONGS = [("A/one.MID", b"1"), ("two.kar", b"2")]


def write_archive(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
    else:
        with tarfile.open(path, "w:gz") as archive:
            for name, content in members.items():
                member = tarfile.TarInfo(f"./{name}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return path


@pytest.mark.parametrize("name", ["songs.zip", "songs.tar.gz"])
def test_an_archive_gives_only_its_midi_files(tmp_path, name):
    assert list(midi_files(write_archive(tmp_path / name, MEMBERS))) == SONGS


def test_a_folder_is_read_in_order_of_name_with_the_archives_in_it(tmp_path):
    (tmp_path / "b").mkdir()
    (tmp_path / "c.rmi").write_bytes(b"c")
    (tmp_path / "b" / "b.midi").write_bytes(b"b")
    write_archive(tmp_path / "a.zip", MEMBERS)
    assert list(midi_files(tmp_path)) == [*SONGS, ("b/b.midi", b"b"), ("c.rmi", b"c")]
    assert list(midi_files(tmp_path / "c.rmi")) == [("c.rmi", b"c")]


@pytest.mark.parametrize("name", ["songs.zip", "songs.tar.gz"])
def test_an_oversized_member_is_not_read_whole(tmp_path, name):
    archive = write_archive(tmp_path / name, {"big.mid": bytes(2 * MAX_FILE_BYTES), "next.mid": b"1"})
    assert [len(content) for _, content in midi_files(archive)] == [MAX_FILE_BYTES + 1, 1]


@pytest.mark.parametrize(
    ("name", "cause"), [("bad.zip", "damaged"), ("bad.tar.xz", "damaged"), ("bad.txt", "not a MIDI file")]
)
def test_a_source_that_cannot_be_used_is_named(tmp_path, name, cause):
    (tmp_path / name).write_bytes(b"nonsense")
    with pytest.raises(BandstandError, match=f"{name} is {cause}"):
        list(midi_files(tmp_path / name))


def test_a_missing_source_is_refused(tmp_path):
    with pytest.raises(BandstandError, match="no file or folder"):
        list(midi_files(tmp_path / "absent"))


def test_labels_saved_by_a_spreadsheet_are_keyed_by_file(tmp_path):
    table = tmp_path / "labels.csv"
    table.write_bytes('\ufefffile,genre\r\n"Gaye, M/é.mid",r&b\r\nshort.mid\r\n'.encode())
    genres = {name: row["genre"] for name, row in read_labels(table).items()}
    assert genres == {"Gaye, M/é.mid": "r&b", "short.mid": ""}


def test_labels_need_a_file_column(tmp_path):
    (tmp_path / "labels.csv").write_text("name,genre\n")
    with pytest.raises(BandstandError, match="no column named 'file'"):
        read_labels(tmp_path / "labels.csv")
