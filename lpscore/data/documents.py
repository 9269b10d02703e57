"""Limits on the small files that describe cards and fits."""

import os
from typing import Any

from lpscore.errors import DataError
from lpscore.limits import MOST_NESTING

TOO_DEEP = f"It is nested more than {MOST_NESTING} deep, which is the limit."


def read_at_most(path: str | os.PathLike[str], most: int) -> bytes:
    """A file's content. It is never read past the limit, even if it has no end."""
    with open(path, "rb") as file:
        content = file.read(most + 1)
    if len(content) > most:
        raise DataError(f"It is larger than the limit of {most >> 20} MB.")
    return content


def check_nesting(document: Any) -> None:
    """Refuse lists and tables that are nested past the limit."""
    level = [document]
    for _ in range(MOST_NESTING + 1):
        holders = [own for own in level if isinstance(own, dict | list)]
        level = [c for own in holders for c in (own.values() if isinstance(own, dict) else own)]
    if holders:
        raise DataError(TOO_DEEP)
