"""How far a card falls short of the rules on outcomes, before and after each move of its points.

A short move turns the decision of only those rows that score near the cutoff. So one pass gives
every move's exact effect.
"""

from functools import cache, partial

import numpy as np

from lpscore.arrays import Floats
from lpscore.model.outcome_forms import (
    AtApproval,
    OutcomeConstraint,
    SpreadConstraint,
    deviation,
    shares,
)
from lpscore.model.problem import Problem
from lpscore.model.rows import Rows
from lpscore.model.space import Selection, Space
from lpscore.parts import added
from lpscore.search.lattice import LatticeSearch


def shortfalls(problem: Problem, lattice: LatticeSearch, x: Floats) -> tuple[float, Floats]:
    """The total over the rules at x, and after each of the lattice's moves."""
    space, of = problem.space, problem.constraints.of
    each = [_of_sums(space, own, lattice, x) for own in of(OutcomeConstraint)]
    now, after = added(each + [_of_gap(space, own, lattice, x) for own in of(SpreadConstraint)])
    return now, after


def _of_sums(
    space: Space, rule: OutcomeConstraint, lattice: LatticeSearch, x: Floats
) -> tuple[float, Floats]:
    """A rule's shortfall at x and after each move, each in shares of its sum's size."""
    cutoff = space.reaching(rule.score(space, x * space.step))
    stride = lattice.stride
    near = cache(partial(_near_cutoff, space, x, cutoff - 2 * stride, 4 * stride + 2))

    @cache
    def passing(rows: Selection) -> Floats:
        """By class, for a run that rises or falls, at each cutoff from a stride under this one."""
        tails = near(rows)[0]
        inside = lattice.run_totals(tails)
        outside = (tails[..., :1] - inside)[:, stride:-stride]
        risen, fallen = inside[:, : -2 * stride], inside[:, 2 * stride :]
        return np.stack([outside + risen, outside + fallen], axis=1)

    totals = rule.above_floors(passing)
    if isinstance(rule.cutoff, AtApproval):
        approvals = np.tensordot(shares(space), passing(None), 1)
        rises, falls = at_share(totals, approvals, rule.cutoff.share).swapaxes(0, 1)
        # The cutoff follows the base, so a step on that makes no difference.
        moved = [rises, falls, rises, falls]
    else:
        moved = [*totals[:, :, stride].swapaxes(0, 1), totals[:, 0, 2 * stride], totals[:, 1, 0]]
    sizes = [sum(np.abs(gains) @ near(rows)[1] for rows, gains in own) for own, _ in rule.sums]
    per_size = 1 / np.maximum(sizes, 1e-300)
    # The first run is the base, and the move that raises it and takes that back changes nothing.
    shortfalls = per_size @ np.maximum(-np.hstack(moved) - 1e-12, 0)
    return float(shortfalls[2 * lattice.runs]), shortfalls


def at_share(totals: Floats, approvals: Floats, share: float) -> Floats:
    """The worse of each total at the cutoff for a share and at the share exactly.

    Cutoffs rise along the last axis but one.
    """
    last = (approvals[..., 1:-1, :] >= share * (1 - 1e-12)).sum(axis=-2, keepdims=True)
    more, fewer = (np.take_along_axis(approvals, last + up, -2) for up in (0, 1))
    reached, above = (np.take_along_axis(totals, last[None] + up, -2) for up in (0, 1))
    exact = above + (reached - above) * (share - fewer) / np.maximum(more - fewer, 1e-300)
    return np.asarray(np.minimum(reached, exact)[..., 0, :])


def _of_gap(
    space: Space, form: SpreadConstraint, lattice: LatticeSearch, x: Floats
) -> tuple[float, Floats]:
    """The same for a gap in standard deviations, on which a move's effect is only estimated."""
    size, slope = deviation(space, x)
    excess = (np.sign(form.row @ x) * form.row - form.limit * slope) / max(size, 1e-6)
    changes = lattice.sign * np.tile(lattice.run_totals(excess), 4)
    return max(float(excess @ x), 0), np.maximum(excess @ x + changes, 0)


def _near_cutoff(
    space: Space, x: Floats, lowest: float, count: int, rows: Selection
) -> tuple[Floats, Floats]:
    """By class, the weight of each variable's rows that reach each of `count` rising cutoffs.

    Only the base counts the rows beyond them all. The size of each class's weights follows.
    """

    def weights(own: Rows) -> tuple[Floats, Floats]:
        places = np.rint(own.scores(x) - lowest).astype(np.intp)
        near = np.flatnonzero((places >= 0) & (places < count))
        variables, line = own.variables(near), places[near] + count * (near >= own.first_bad)
        cells, each = variables + len(x) * line[:, None], own.weights[near]
        totals = np.bincount(cells.ravel(), each.repeat(cells.shape[1]), 2 * count * len(x))
        found = totals.reshape(2, count, -1).astype(float)
        found[:, -1, 0] += [own.weights[c] @ (places[c] >= count) for c in own.classes]
        return found, np.array([np.abs(own.weights[c]).sum() for c in own.classes])

    at_each, sizes = space.rows_of(rows).parts.total(weights)
    return at_each[:, ::-1].cumsum(axis=1)[:, ::-1], sizes
