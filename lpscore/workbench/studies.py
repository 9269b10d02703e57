"""Longer work on one card, which is done on request: findings, costs, and other cards."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lpscore.audit.findings import review
from lpscore.binning.alternatives import alternatives
from lpscore.errors import DegenerateCardError, InfeasibleError
from lpscore.estimators.near_cards import near_fits
from lpscore.evaluation.experiments import without_rule
from lpscore.evaluation.paired import gini_interval
from lpscore.evaluation.sharing import started_from
from lpscore.progress import Progress, silent
from lpscore.workbench.draft import Edit
from lpscore.workbench.edits import Editing
from lpscore.workbench.solved import Solved

_SIZES, _NEAR_CARDS, _WITHIN = 9, 8, 0.02


@dataclass(frozen=True)
class Offer:
    """A card to adopt. It comes from a fit of the edit, so adopting it gives the same card."""

    edit: Edit
    solved: Solved
    gini: float
    change: tuple[float, float, float]


def findings(work: Editing, progress: Progress) -> list[dict[str, str]]:
    progress("Reviewing the card")
    table = review(work.solved.model, work.source.samples)
    return [{str(k): v for k, v in row.items()} for row in table.to_dict("records")]


def rule_cost(work: Editing, progress: Progress, key: int) -> dict[str, Any]:
    """As `rule_costs` finds it, but on the test rows."""
    progress("Fitting without the rule")
    active, strict = work.draft.active, work.solved
    rules = without_rule(list(active.values()), list(active).index(key))
    model, rows = work.draft.model().set_params(rules=rules), work.source.training(strict.model)
    # Without `approve`, its default comes back, which gives way only to a start.
    looser = Solved.of(started_from(strict.card, model), rows, silent)
    gini = gini_interval([looser.placed(work.source)], [strict.placed(work.source)])
    return {"gini": gini, "loss": 1 - looser.objective / (strict.objective or np.inf)}


def other_bins(work: Editing, progress: Progress, column: str) -> list[dict[str, Any]]:
    progress(f"Binning {column} in other ways")
    binner: Any = work.draft.model()._new_binner()
    binner.given = [*(binner.given or ()), work.bins(column)]
    table = alternatives(binner, binner.evidence(work.source.train), column, 5).reset_index()
    table = table[~table.edges.map(repr).duplicated()].fillna({"iv_out": 0})
    return [{str(k): v for k, v in row.items()} for row in table.to_dict("records")]


def frontier(work: Editing, progress: Progress) -> list[Offer]:
    """The best card of each of several sizes, up to the largest that the other rules allow."""
    most = len(work.solved.columns)
    largest = next(_offers(work, [work.capped(most)], progress), None)
    count = len((largest.solved if largest else work.solved).card.names)
    sizes = np.unique(np.geomspace(1, max(count, 1), _SIZES).round().astype(int))[:-1]
    smaller = _offers(work, map(work.capped, sizes.tolist()), progress)
    return [*smaller, *([largest] if largest else [])]


def near_cards(work: Editing, progress: Progress) -> list[Offer]:
    model, names = work.draft.model(), work.solved.card.names
    binned = model._bin(*work.source.training(model), progress)
    fits = near_fits(model, binned, _NEAR_CARDS + 1, _WITHIN, progress)
    gone = dict.fromkeys(tuple(n for n in names if n not in own.card_.names) for own in fits)
    return list(_offers(work, (work.without(list(own)) for own in gone if own), progress))


def _offers(work: Editing, edits: Iterable[Edit], progress: Progress) -> Iterator[Offer]:
    current = work.solved.placed(work.source)
    for edit in edits:
        progress(f"Fitting: {edit.words}")
        try:
            solved = Solved.of_draft(work.draft.after(edit), work.source, silent)
        except InfeasibleError, DegenerateCardError:
            continue
        placed = solved.placed(work.source)
        yield Offer(edit, solved, 2 * placed.auc - 1, gini_interval([placed], [current]))
