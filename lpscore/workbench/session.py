"""A workbench's state. Gestures come in, and the parts of the page that changed go out."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Callable
from contextvars import Context
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from lpscore.card.bins import Bins
from lpscore.data.frames import find_name
from lpscore.errors import DataError
from lpscore.estimators.lp_scorecard import LPScorecard
from lpscore.estimators.record import settings_of
from lpscore.model.rules.relations import NearIncumbent
from lpscore.progress import heed_stop, silent
from lpscore.workbench import rule_forms, saving, studies, views
from lpscore.workbench.chart import chart_of
from lpscore.workbench.draft import Draft, Edit
from lpscore.workbench.edits import GESTURES, Editing
from lpscore.workbench.journal import Journal, Step
from lpscore.workbench.solved import Solved
from lpscore.workbench.source import Source
from lpscore.workbench.worker import Worker

type Listener = Callable[[dict[str, Any]], None]
# The review takes as long as a fit, so it waits for a lull in the edits.
_LULL_SECONDS = 0.5
# A fit or a review takes every core, so the page first gets a moment to draw a chart.
_BEFORE_FIT_SECONDS, _BEFORE_REVIEW_SECONDS = 0.03, 0.1
_STUDIES: dict[str, tuple[str, Callable[..., Any]]] = {
    "cost": ("cost of {key}", studies.rule_cost),
    "alternatives": ("bins of {column}", studies.other_bins),
    "frontier": ("frontier", studies.frontier),
    "near": ("near", studies.near_cards),
}
_COMMANDS = ("show", "go_to", "pin", "explain", "study", "adopt", "cancel", "refit", "save")


class Session:
    """The step `shown` is the latest that gave a card. `view` has all that the page draws.

    A lock guards the state. Fits run outside it, so gestures are answered during one.
    """

    def __init__(self, source: Source, model: LPScorecard, folder: Path | None) -> None:
        self.source, self.folder = source, folder
        self.listeners: list[Listener] = []
        self.lock, self.worker = threading.RLock(), Worker()
        self.settled = threading.Event()
        draft = Draft.of(model, list(source.train.columns))
        solved = Solved.of_draft(draft, source, silent)
        draft.cards["the starting card"] = solved.card
        for rule in draft.active.values():
            if isinstance(rule, NearIncumbent):
                draft.name_card(rule.card)
        self.shown = Step(Edit("The start", []), draft, solved)
        self.journal = Journal(self.shown, folder and folder / _file_name(source, model))
        self.selected = next(iter([*solved.card.names, *source.train.columns]))
        self._charted: Bins | None = None
        self.view: dict[str, Any] = {}
        about: dict[str, Any] = {
            "test": source.test_name,
            "rows": [source.train.rows, source.test.rows],
        }
        about["columns"] = list(source.train.columns)
        about |= {"saves": folder is not None, "copies_data": source.project is None}
        self._send(about=about, forms=rule_forms.forms(), notice=None, busy="")
        self._send(effect=views.effect(solved, solved, source))
        self._draw()
        self.refit()
        self.settled.wait()

    @property
    def work(self) -> Editing:
        assert self.shown.solved is not None
        return Editing(self.journal.current.draft, self.shown.solved, self.source)

    def standing(self) -> tuple[Step, saving.Log]:
        """The step that is shown once the fit is done, and the log that led to it."""
        self.settled.wait()
        with self.lock:
            return self.shown, self.journal.log_to(self.shown)

    def handle(self, gesture: dict[str, Any], reply: Listener) -> None:
        """Do what a page asks. If it cannot be done, nothing changes and the reply says why."""
        with self.lock:
            if gesture.get("do") == "open":
                reply(dict(self.view))
                return
            try:
                self.do(**{key: own for key, own in gesture.items() if key != "id"})
                refusal = None
            except (ValueError, TypeError, LookupError, OSError) as error:
                refusal = str(error)
            reply({"answer": {"id": gesture.get("id"), "refusal": refusal}})

    def do(self, do: str, **arguments: Any) -> None:
        with self.lock, self.worker.held():
            self._send(notice=None)
            if find_name(do, [*GESTURES, *_COMMANDS], "There is no gesture") in GESTURES:
                self.journal.add(self.work.guarded(getattr(self.work, do)(**arguments)))
                self._edited()
            else:
                getattr(self, do)(**arguments)

    def show(self, column: str) -> None:
        self.selected = column
        self._draw_column()
        self.worker.hold(_BEFORE_REVIEW_SECONDS if self.settled.is_set() else _BEFORE_FIT_SECONDS)

    def go_to(self, at: int) -> None:
        self.journal.go_to(at)
        self._edited()

    def pin(self, at: int) -> None:
        if self.journal.steps[at].error:
            raise DataError("That edit gave no card to compare with.")
        self.journal.pin(at)
        self._edited()

    def explain(self, at: int, reason: str) -> None:
        self.journal.explain(at, str(reason))
        self._send(log=views.log(self.journal))

    def adopt(self, study: str, index: int) -> None:
        self._need_its_card()
        offer: studies.Offer = self.work.solved.extras[study][index]
        self.journal.add(msgspec.structs.replace(offer.edit))
        self.journal.current.solved = replace(offer.solved, extras={})
        self._edited()

    def study(self, what: str, **arguments: Any) -> None:
        self._need_its_card()
        name, function = _STUDIES[what]
        job = partial(self._studied, self.work, name.format(**arguments), function, **arguments)
        self._start(job, "Starting")

    def save(self, project: bool) -> None:
        self._need_its_card()
        write = self.saver(project)

        def job() -> None:
            # In a context of its own, so that a newer edit does not stop it.
            self._send(notice={"text": f"Saved in {Context().run(write)}", "is_error": False})

        self._start(job, "Saving")

    def saver(self, project: bool, folder: Path | None = None) -> Callable[[], Path]:
        if folder is None and self.folder is None:
            raise DataError("This workbench has no folder, so say where to save.")
        given = self.shown, self.journal.log_to(self.shown), self.source, project
        return lambda: saving.save(folder or saving.next_folder(self.folder or Path()), *given)

    def cancel(self) -> None:
        self.worker.stop()
        self.settled.set()
        self._send(busy="")
        self._draw()

    def refit(self) -> None:
        self.settled.clear()
        self._start(self._fitted, "Fitting")

    def _need_its_card(self) -> None:
        if self.shown is not self.journal.current or not self.settled.is_set():
            raise DataError("The last edit has no card. Wait for its fit, mend it or undo it.")

    def _edited(self) -> None:
        if self.shown not in self.journal.steps[: self.journal.at + 1]:
            # The card of an edit that was undone must not be saved, even if the fit is cancelled.
            earlier = self.journal.steps[self.journal.at :: -1]
            self.shown = next(step for step in earlier if step.solved)
            assert self.shown.solved is not None
            self._send(effect=views.effect(self.shown.solved, self._reference(), self.source))
        self._draw_column()
        self.refit()
        self._draw()
        self.worker.hold(_BEFORE_FIT_SECONDS)

    def _reference(self) -> Solved:
        steps = self.journal.steps[self.journal.pinned :: -1]
        return next(step.solved for step in steps if step.solved)

    def _start(self, job: Callable[[], None], message: str) -> None:
        def run() -> None:
            try:
                job()
            except Exception as error:
                self._send(notice={"text": str(error) or repr(error), "is_error": True})
            with self.lock:
                heed_stop()
                self._send(busy="")
                self.settled.set()
            self._reviewed()

        with self.lock:
            self.worker.start(run)
            self._send(busy=message)

    def _progress(self, message: str) -> None:
        with self.lock:
            heed_stop()
            self._send(busy=message)

    def _fitted(self) -> None:
        with self.lock:
            journal = self.journal
            chains = [journal.steps[at::-1] for at in (journal.at, journal.pinned)]
        shown, reference = (next(filter(self._has_card, chain)) for chain in chains)
        assert shown.solved is not None
        assert reference.solved is not None
        effect = views.effect(shown.solved, reference.solved, self.source)
        with self.lock:
            heed_stop()
            self.shown = shown
            self.settled.set()
            self._draw(effect=effect, busy="")

    def _has_card(self, step: Step) -> bool:
        if not step.solved and not step.error:
            try:
                step.solved = Solved.of_draft(step.draft, self.source, self._progress)
            except ValueError as error:
                step.error = error.with_traceback(None)
        return step.solved is not None

    def _reviewed(self) -> None:
        if "findings" not in (work := self.work).solved.extras:
            self.worker.pause(_LULL_SECONDS)
            # Their counts are remembered, so that these are shown at once.
            for own in work.solved.card.characteristics:
                chart_of(own.bins, self.source)
            self._studied(work, "findings", lambda own, _: studies.findings(own, silent))

    def _studied(self, work: Editing, name: str, study: Callable[..., Any], **given: Any) -> None:
        work.solved.extras[name] = study(work, self._progress, **given)
        with self.lock:
            self._draw()

    def _draw(self, **parts: Any) -> None:
        work, current = self.work, self.journal.current
        extras = work.solved.extras
        is_stale = self.shown is not current and self.settled.is_set()
        self._draw_column(
            columns=views.columns(work),
            rules=views.rules(current, self.shown),
            settings=views.settings(current),
            log=views.log(self.journal),
            findings=extras.get("findings"),
            problem={"error": str(current.error or "")} if is_stale else None,
            **{name: views.offers(extras.get(name), work.solved) for name in ("frontier", "near")},
            **parts,
        )

    def _draw_column(self, **parts: Any) -> None:
        work, name = self.work, self.selected
        bins = work.draft.bins.get(name) or work.solved.bins(name)
        if bins is None or bins != self._charted:
            parts["chart"] = bins and chart_of(bins, self.source)
            self._charted = bins
        self._send(column=views.column(work, name), **parts)

    def _send(self, **parts: Any) -> None:
        # Through JSON, so that NumPy's numbers are plain and NaN is null.
        parts = msgspec.json.decode(msgspec.json.encode(parts, enc_hook=lambda own: own.item()))
        with self.lock:
            if new := {k: own for k, own in parts.items() if self.view.get(k, ...) != own}:
                self.view |= new
                for listener in list(self.listeners):
                    listener(new)


def _file_name(source: Source, model: LPScorecard) -> str:
    """Edits belong to one table and one starting model, so other work has another file."""
    stated = {name: own for name, own in settings_of(model).items() if own != "None"}
    defaults = settings_of(LPScorecard())
    stated = {name: own for name, own in stated.items() if own != defaults[name]}
    key = repr((source.fingerprint, stated, [rule.in_full for rule in model.rules or ()]))
    return f"edits-{hashlib.sha256(key.encode()).hexdigest()[:12]}.json"
