"""What a card would lose without each of its characteristics, if others may take its place.

In this quadratic model a characteristic has one variable: a multiple of its points if it is on the
card, and of its WoE if it is not.
"""

from typing import NamedTuple

import numpy as np

from lpscore.arrays import Floats
from lpscore.model.forms import CardinalityConstraint
from lpscore.model.size import Size
from lpscore.model.space import TOLERANCE
from lpscore.search.merging import first_order_costs
from lpscore.search.pruning import Pruned, Pruner

# As a share of each curvature. It makes that of twin columns invertible.
_RIDGE = 1e-6


class Swaps(NamedTuple):
    """A line for each characteristic that might go, net of the prices of size.

    `costs` is what it costs to drop, and `gains` what each other one would then win back.
    `additions` is what each would gain with none dropped.
    """

    costs: Floats
    gains: Floats
    additions: Floats


def swaps(pruner: Pruner, size: Size, card: Pruned) -> Swaps:
    """Around a card that the pruner gave."""
    space, curves = pruner.space, pruner.curves
    x, gradient, on = card.x, card.gradient, card.layout.kept
    shapes = np.zeros((space.n_variables, 1 + len(on)))
    shapes[0, 0] = 1
    own = np.where(on[space.owner], x[1:], curves.unit * space.woe[1:])
    shapes[np.arange(1, space.n_variables), 1 + space.owner] = own
    curvature, live = shapes.T @ pruner.hessian @ shapes, np.append(True, on)
    curvature += np.diag(_RIDGE * curvature.diagonal() + TOLERANCE)
    covariance = np.linalg.inv(curvature[np.ix_(live, live)])
    # Each characteristic, regressed on those of the card.
    parts = covariance @ curvature[live, 1:]
    unexplained = curvature.diagonal()[1:] - (parts * curvature[live, 1:]).sum(axis=0)
    information, pull = np.maximum(unexplained, TOLERANCE), -(gradient @ shapes)[1:]
    variances, freed = covariance.diagonal()[1:, None], parts[1:]

    printed = np.maximum(space.printed_attributes(x[None].round(1))[0] * on, 2)
    prices = size.entry(space) + size.per_attribute * printed
    costs = (
        1 / (2 * variances[:, 0]) + (first_order_costs(pruner.problem, x, gradient) - prices)[on]
    )
    # Points may not go against the order of the bins' risk.
    gains = (pull + freed / variances).clip(0) ** 2 / (2 * (information + freed**2 / variances))
    # WoE flatters a column. One that had room and stayed off was worth no more than its price.
    has_room = np.ones(len(on), bool)
    for limit in pruner.problem.constraints.of(CardinalityConstraint):
        has_room &= limit.with_each(on) <= limit.allowance + TOLERANCE
    has_room &= on.sum() < size.limit(pruner.problem.constraints.of(CardinalityConstraint))
    alone = pull.clip(0) ** 2 / (2 * information)
    return Swaps(costs, gains - np.maximum(prices, has_room * alone), alone - prices)
