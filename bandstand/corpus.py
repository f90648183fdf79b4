"""Stream songs from folders and archives, and read a corpus's table of labels."""

from __future__ import annotations

import csv as csv_module
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from tokenizer.errors import BandstandError
from tokenizer.limits import MAX_FILE_BYTES, MAX_RECORDING_BYTES

MIDI_SUFFIXES = (".mid", ".midi", ".kar", ".rmi")
RECORDING_SUFFIXES = (".wav", ".flac", ".ogg", ".mp3")
TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def midi_files(*sources: Path, recordings: bool = False) -> Iterator[tuple[str, bytes]]:
    """The name and bytes of each MIDI file in `sources`: files, archives, and folders of both.

    A name is relative to its folder or archive. Folders are read in order of name, archives in their stored order.
    An oversized file is cut one byte past the limit, so that `read_midi` refuses it for its size.
    `recordings` adds those, but for one that lies beside a MIDI file of its name, as a rendering of it would.
    """
    suffixes = MIDI_SUFFIXES + RECORDING_SUFFIXES * recordings
    for source in map(Path, sources):
        if source.is_dir():
            for path in _files_under(source):
                yield from _contents(path, path.relative_to(source).as_posix(), suffixes)
        elif not source.is_file():
            raise BandstandError(f"There is no file or folder at {source}.")
        elif source.name.lower().endswith((*suffixes, *TAR_SUFFIXES, ".zip")):
            yield from _contents(source, source.name, suffixes)
        else:
            kinds = "a MIDI file, a recording" if recordings else "a MIDI file"
            raise BandstandError(f"{source.name} is not {kinds}, a folder, or a tar or zip archive.")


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
    paths = sorted(folder.glob("*"))
    stems = {path.stem for path in paths if _is_song(path.name, MIDI_SUFFIXES)}
    for path in paths:
        if path.is_file():
            if path.stem not in stems or not _is_song(path.name, RECORDING_SUFFIXES):
                yield path
        elif not path.is_symlink():
            yield from _files_under(path)


def _contents(path: Path, name: str, suffixes: tuple[str, ...]) -> Iterator[tuple[str, bytes]]:
    try:
        if _is_song(name, suffixes):
            with path.open("rb") as stream:
                yield name, stream.read(_limit(name) + 1)
        elif name.lower().endswith(TAR_SUFFIXES):
            yield from _tar_members(path, suffixes)
        elif name.lower().endswith(".zip"):
            yield from _zip_members(path, suffixes)
    # zipfile raises RuntimeError for an encrypted member or an unknown compression.
    except (OSError, EOFError, RuntimeError, tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error) as error:
        raise BandstandError(f"{path} is damaged or cannot be read.") from error


def _tar_members(path: Path, suffixes: tuple[str, ...]) -> Iterator[tuple[str, bytes]]:
    with tarfile.open(path) as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # or it would remember every one
            if member.isfile() and _is_song(member.name, suffixes) and (stream := archive.extractfile(member)):
                yield member.name.removeprefix("./"), stream.read(_limit(member.name) + 1)


def _zip_members(path: Path, suffixes: tuple[str, ...]) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if not member.is_dir() and _is_song(member.filename, suffixes):
                with archive.open(member) as stream:
                    yield member.filename, stream.read(_limit(member.filename) + 1)


def _limit(name: str) -> int:
    return MAX_RECORDING_BYTES if _is_song(name, RECORDING_SUFFIXES) else MAX_FILE_BYTES


def _is_song(name: str, suffixes: tuple[str, ...]) -> bool:
    # macOS writes a "._song.mid" of attributes beside each file that it archives.
    return name.lower().endswith(suffixes) and not PurePosixPath(name).name.startswith("._")
