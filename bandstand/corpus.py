"""Stream MIDI files from folders and archives, and read a corpus's table of labels."""

from __future__ import annotations

import csv as csv_module
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from tokenizer.errors import BandstandError
from tokenizer.limits import MAX_FILE_BYTES

MIDI_SUFFIXES = (".mid", ".midi", ".kar", ".rmi")
TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def midi_files(*sources: Path) -> Iterator[tuple[str, bytes]]:
    """The name and bytes of each MIDI file in `sources`: files, archives, and folders of both.

    A name is relative to its folder or archive. Folders are read in order of name, archives in their stored order.
    An oversized file is cut one byte past the limit, so that `read_midi` refuses it for its size.
    """
    for source in map(Path, sources):
        if source.is_dir():
            for path in _files_under(source):
                yield from _contents(path, path.relative_to(source).as_posix())
        elif not source.is_file():
            raise BandstandError(f"There is no file or folder at {source}.")
        elif source.name.lower().endswith((*MIDI_SUFFIXES, *TAR_SUFFIXES, ".zip")):
            yield from _contents(source, source.name)
        else:
            raise BandstandError(f"{source.name} is not a MIDI file, a folder, or a tar or zip archive.")


def read_labels(csv: Path) -> dict[str, dict[str, str]]:
    """The rows of a table of labels, keyed by its `file` column."""
    return {row["file"]: row for row in label_rows(csv)}


def label_rows(csv: Path) -> Iterator[dict[str, str]]:
    try:
        with Path(csv).open(newline="", encoding="utf-8-sig") as stream:
            table = csv_module.DictReader(stream, restval="")
            if "file" not in (table.fieldnames or ()):
                raise BandstandError(f"{csv} has no column named 'file'.")
            yield from table
    except (OSError, UnicodeDecodeError, csv_module.Error) as error:
        raise BandstandError(f"{csv} cannot be read as a table of labels: {error}") from error


def _files_under(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.glob("*")):
        if path.is_file():
            yield path
        elif not path.is_symlink():
            yield from _files_under(path)


def _contents(path: Path, name: str) -> Iterator[tuple[str, bytes]]:
    try:
        if _is_midi(name):
            with path.open("rb") as stream:
                yield name, stream.read(MAX_FILE_BYTES + 1)
        elif name.lower().endswith(TAR_SUFFIXES):
            yield from _tar_members(path)
        elif name.lower().endswith(".zip"):
            yield from _zip_members(path)
    # zipfile raises RuntimeError for an encrypted member or an unknown compression.
    except (OSError, EOFError, RuntimeError, tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error) as error:
        raise BandstandError(f"{path} is damaged or cannot be read.") from error


def _tar_members(path: Path) -> Iterator[tuple[str, bytes]]:
    with tarfile.open(path) as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # or it would remember every one
            if member.isfile() and _is_midi(member.name) and (stream := archive.extractfile(member)):
                yield member.name.removeprefix("./"), stream.read(MAX_FILE_BYTES + 1)


def _zip_members(path: Path) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if not member.is_dir() and _is_midi(member.filename):
                with archive.open(member) as stream:
                    yield member.filename, stream.read(MAX_FILE_BYTES + 1)


def _is_midi(name: str) -> bool:
    # macOS writes a "._song.mid" of attributes beside each file that it archives.
    return name.lower().endswith(MIDI_SUFFIXES) and not PurePosixPath(name).name.startswith("._")
