"""Write a file whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lpscore.errors import DataError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path, with the same suffix, that takes the place of `path` on success."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise DataError(f"Cannot write {path}: its folder does not exist.")
    if target.exists() and not target.is_file():
        raise DataError(f"Cannot write {path}: it is not an ordinary file.")
    scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        scratch.touch()
        if target.exists():
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def creating_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `path` on success. Nothing is ever replaced."""
    target = path.resolve()
    if target.exists():
        raise DataError(f"Cannot write the folder {path}: it exists. Choose a new name.")
    scratch = target.with_name(f".{uuid.uuid4().hex}")
    try:
        scratch.mkdir()
        yield scratch
        scratch.rename(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
