"""Files found, read within a size limit, and written whole or not at all."""

import os
import secrets
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from tokenizer.errors import BandstandError


def _cause(error: OSError | ValueError) -> str:
    return (getattr(error, "strerror", None) or str(error)).lower()


def package_file(package: str, path: str) -> Path:
    """A file that an installed package ships, found without importing the package."""
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent / path


def read_at_most(path: str | Path, limit: int) -> bytes:
    """The first `limit` bytes of a file."""
    path = Path(path)
    try:
        if path.is_dir():
            raise BandstandError(f"“{path}” is a folder, not a file.")
        if not path.exists():
            raise BandstandError(f"There is no file called “{path}”.")
        with path.open("rb") as file:
            return file.read(min(path.stat().st_size, limit) if path.is_file() else limit)  # a pipe has no size
    except OSError as error:
        raise BandstandError(f"“{path}” cannot be read: {_cause(error)}.") from error


def write_whole(path: str | Path, data: bytes) -> None:
    """Replace `path` with `data` in one step, so that a kill or a full disk leaves the old file as it was."""
    try:
        target = Path(os.path.realpath(path))  # a link keeps pointing at the file
        if target.exists() and not target.is_file():
            raise OSError("it is a folder or a device, not a file")
        draft = target.with_name(f".{secrets.token_hex(8)}.part")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            with suppress(OSError):
                draft.unlink()
    except (OSError, ValueError) as error:
        cause = "its folder does not exist" if isinstance(error, FileNotFoundError) else _cause(error)
        raise BandstandError(f"“{path}” cannot be written: {cause}.") from error
