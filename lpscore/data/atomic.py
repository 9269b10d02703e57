"""Write a file whole or not at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from lpscore.errors import DataError


@contextmanager
def _beside(path: str | os.PathLike[str], target: Path) -> Iterator[Path]:
    """A path in a new folder beside the target, which only its owner can read."""
    if not target.parent.is_dir():
        raise DataError(f"Cannot write {path}: its folder does not exist.")
    try:
        with TemporaryDirectory(prefix=".lpscore-", dir=target.parent) as folder:
            yield Path(folder) / target.name
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise type(error)(f"Cannot write {path}: {cause}. Nothing was replaced.") from None


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a private scratch path, with the same name, that replaces `path` on success."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise DataError(f"Cannot write {path}: it is not an ordinary file.")
    with _beside(path, target) as scratch:
        scratch.touch()
        mode = stat.S_IMODE((target if target.exists() else scratch).stat().st_mode)
        scratch.chmod(0o600)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written)
        scratch.chmod(mode)
        scratch.replace(target)


@contextmanager
def creating_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `path` on success. Nothing is ever replaced."""
    target = path.resolve()
    if target.exists():
        raise DataError(f"Cannot write the folder {path}: it exists. Choose a new name.")
    with _beside(path, target) as scratch:
        scratch.mkdir()
        yield scratch
        scratch.rename(target)
