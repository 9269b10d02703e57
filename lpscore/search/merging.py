"""Meet caps on attributes by joining, one at a time, whatever costs least."""

from collections.abc import Sequence

import numpy as np

from lpscore.arrays import Flags, Floats, Ints
from lpscore.model.forms import AttributeConstraint
from lpscore.model.space import TOLERANCE, Space


def attributes_to_join(
    space: Space, caps: Sequence[AttributeConstraint], x: Floats, hessian: Floats, needed: Flags
) -> Ints:
    """The variables that should equal the one before, judged by a quadratic model around x."""
    size, zeros = space.n_variables, space.anchored.toarray()
    x = x[:size].copy()
    # Anchoring each characteristic's level makes the curvature invertible.
    covariance = np.linalg.inv(hessian + hessian[0, 0] * (zeros.T @ zeros + 1e-7 * np.eye(size)))
    joined = np.zeros(size, bool)

    def join(later: Ints) -> None:
        for variable in later[~joined[later]]:
            response = covariance[variable] - covariance[variable - 1]
            variance = max(response[variable] - response[variable - 1], 1e-300)
            x[:] -= response * (x[variable] - x[variable - 1]) / variance
            covariance[:] -= np.outer(response, response / variance)
            joined[variable] = True

    def cost(later: Ints) -> float:
        rows = covariance[later] - covariance[later - 1]
        differences = x[later] - x[later - 1]
        among = rows[:, later] - rows[:, later - 1]
        return float(differences @ np.linalg.solve(among, differences))

    later_variables = [np.arange(span.start + 1, span.stop) for span in space.spans]
    steps = space.joinable
    join(steps[np.abs(x[steps] - x[steps - 1]) < 1e3 * TOLERANCE])
    for at in np.flatnonzero(~space.used(x / 1e3)):
        join(later_variables[at])
    while True:
        # A card that differs wherever nothing is joined.
        stairs = np.cumsum(~joined).astype(float)
        printed = space.printed_attributes(stairs[None])[0] * space.used(stairs)
        over = np.zeros(len(later_variables), bool)
        for cap in caps:
            over |= cap.groups[cap.groups @ printed > cap.limit].any(axis=0)
        over &= printed > 0
        left = np.array([np.count_nonzero(~joined[own]) for own in later_variables])
        open_steps = steps[~joined[steps] & (over & (left > 1))[space.owner[steps - 1]]]
        each, before = covariance.diagonal(), open_steps - 1
        variances = each[open_steps] + each[before] - 2 * covariance[open_steps, before]
        costs = (x[open_steps] - x[open_steps - 1]) ** 2 / variances
        options = [(float(costs.min()), open_steps[[costs.argmin()]])] if len(costs) else []
        for at in np.flatnonzero(over & ~needed):
            later = later_variables[at][~joined[later_variables[at]]]
            options.append((cost(later) / printed[at], later))
        if not options:
            return np.flatnonzero(joined)
        join(min(options, key=lambda option: option[0])[1])
