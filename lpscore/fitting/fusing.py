"""Meet caps on attributes by joining, one at a time, whatever costs least."""

from collections.abc import Sequence

import numpy as np

from lpscore.arrays import Flags, Floats, Ints
from lpscore.fitting.rules.selection import AttributeCap, printed_attributes
from lpscore.fitting.rules.space import TOLERANCE, Space


def attributes_to_join(
    space: Space, caps: Sequence[AttributeCap], x: Floats, hessian: Floats, needed: Flags
) -> Ints:
    """The variables that should equal the one before, judged by a quadratic model around x."""
    layout, width = space.layout, space.layout.width
    x, hessian = x[:width].copy(), hessian[:width, :width]
    zeros = layout.zeros.toarray()
    # Anchoring each characteristic's level makes the curvature invertible.
    spread = np.linalg.inv(hessian + hessian[0, 0] * (zeros.T @ zeros + 1e-7 * np.eye(width)))
    joined = np.zeros(width, bool)

    def join(later: Ints) -> None:
        for variable in later[~joined[later]]:
            response = spread[variable] - spread[variable - 1]
            variance = max(response[variable] - response[variable - 1], 1e-300)
            x[:] -= response * (x[variable] - x[variable - 1]) / variance
            spread[:] -= np.outer(response, response / variance)
            joined[variable] = True

    def price(later: Ints) -> float:
        rows = spread[later] - spread[later - 1]
        differences = x[later] - x[later - 1]
        return float(
            differences @ np.linalg.solve(rows[:, later] - rows[:, later - 1], differences)
        )

    wholes = [np.arange(span.start + 1, span.stop) for span in layout.spans]
    steps = space.joinable
    join(steps[np.abs(x[steps] - x[steps - 1]) < 1e3 * TOLERANCE])
    for at in np.flatnonzero(~space.used(x[None] / 1e3)[0]):
        join(wholes[at])
    while True:
        printed = printed_attributes(space, np.cumsum(~joined)[None].astype(float))[0]
        over = np.zeros(len(wholes), bool)
        for cap in caps:
            groups = cap.groups(space)
            over |= groups[groups @ printed > cap.limit].any(axis=0)
        over &= printed > 0
        left = np.array([np.count_nonzero(~joined[whole]) for whole in wholes])
        open_steps = steps[~joined[steps] & (over & (left > 1))[layout.owner[steps - 1]]]
        variances = (
            spread[open_steps, open_steps]
            + spread[open_steps - 1, open_steps - 1]
            - 2 * spread[open_steps, open_steps - 1]
        )
        prices = (x[open_steps] - x[open_steps - 1]) ** 2 / variances
        options = [(float(prices.min()), open_steps[[prices.argmin()]])] if len(prices) else []
        for at in np.flatnonzero(over & ~needed):
            later = wholes[at][~joined[wholes[at]]]
            options.append((price(later) / printed[at], later))
        if not options:
            return np.flatnonzero(joined)
        join(min(options, key=lambda option: option[0])[1])
