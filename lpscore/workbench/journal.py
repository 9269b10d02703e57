"""The edits so far, with undo and redo. Each change is on disk before it takes effect."""

from __future__ import annotations

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from lpscore.card.json_files import read_document, write_document
from lpscore.data.schemas import Schema, Text, validated
from lpscore.errors import DataError
from lpscore.workbench.draft import Draft, Edit

if TYPE_CHECKING:
    from lpscore.workbench.solved import Solved

_FORMAT, _VERSION = "lpscore-edits", 1


class _Saved(Schema):
    edits: list[Edit]
    at: int
    pinned: int


@dataclass(eq=False)
class Step:
    """The draft after an `edit`; and, once it has been fitted, its card or the error."""

    edit: Edit
    draft: Draft
    solved: Solved | None = None
    error: Exception | None = None


class Journal:
    """`steps` start with the model as it was given. Those after `at` have been undone.

    Effects are measured against the step `pinned`. With no `path`, nothing is saved.
    """

    def __init__(self, first: Step, path: Path | None) -> None:
        self.steps, self.at, self.pinned, self.path = [first], 0, 0, path
        self._on_disk = self._read()
        if path and self._on_disk:
            with read_document(path, _FORMAT, _VERSION) as (document, _):
                # A change's value has no schema of its own to say that its text is text.
                validated(json.dumps(document, ensure_ascii=False), Text, "the file")
                saved = validated(document, _Saved, "the file")
                for edit in saved.edits:
                    self.steps.append(Step(edit, self.steps[-1].draft.after(edit)))
                if not {saved.at, saved.pinned} <= set(range(len(self.steps))):
                    raise DataError("Its 'at' or 'pinned' is not among the edits.")
                self.at, self.pinned = saved.at, saved.pinned

    @property
    def current(self) -> Step:
        return self.steps[self.at]

    def add(self, edit: Edit) -> None:
        edit.time = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
        steps = [*self.steps[: self.at + 1], Step(edit, self.current.draft.after(edit))]
        self._commit(steps, self.at + 1, self.pinned if self.pinned <= self.at else 0)

    def go_to(self, at: int) -> None:
        self._commit(self.steps, min(max(at, 0), len(self.steps) - 1), self.pinned)

    def pin(self, at: int) -> None:
        self._commit(self.steps, self.at, at)

    def explain(self, at: int, reason: str) -> None:
        self.steps[at].edit.reason = reason
        self._commit(self.steps, self.at, self.pinned)

    def log_to(self, step: Step) -> list[dict[str, Any]]:
        """What a card's history keeps."""
        edits = (own.edit for own in self.steps[1 : self.steps.index(step) + 1])
        return [{"time": own.time, "edit": own.words, "reason": own.reason} for own in edits]

    def _read(self) -> bytes:
        return self.path.read_bytes() if self.path and self.path.exists() else b""

    def _commit(self, steps: list[Step], at: int, pinned: int) -> None:
        if self.path:
            if self._read() not in (self._on_disk, b""):
                raise DataError(
                    f"Another workbench has changed {self.path}. Go on in that one, or open this "
                    "one again."
                )
            self.path.parent.mkdir(parents=True, exist_ok=True)
            saved = _Saved([own.edit for own in steps[1:]], at, pinned)
            write_document(self.path, _FORMAT, _VERSION, msgspec.to_builtins(saved))
            self._on_disk = self._read()
        self.steps, self.at, self.pinned = steps, at, pinned
