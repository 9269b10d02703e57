"""Binning as a mixed-integer program, for limits that tie all the bins together.

There is a binary variable for each allowed bin in each state, a state being the turns taken so far
and the way the bad rate is going. The chosen bins must tile the cells, and each after the first
needs a chosen predecessor that it may follow. The objective is their total IV.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from lpscore.binning.partition import (
    DOWN,
    TRENDS,
    UP,
    BinGraph,
    Cells,
    Limits,
    Partition,
    trend_options,
)
from lpscore.solvers.highs_backend import solve_with_highs
from lpscore.solvers.program import ProgramBuilder


def partition_by_mip(
    cells: Cells, limits: Limits, trend: str, max_spread: float = np.inf
) -> Partition | None:
    """The partition of most IV whose bins differ by at most `max_spread` in weight, or None."""
    graph = BinGraph(cells, limits)
    prices = trend_options("one_turn" if trend == "auto" else trend, cells)
    found = [p for name in prices if (p := _solve(graph, name, max_spread)) is not None]
    return max(found, key=lambda p: p.iv - prices[p.trend], default=None)


def _solve(graph: BinGraph, trend: str, max_spread: float) -> Partition | None:
    total, limits = graph.weight[0, -1], graph.limits
    start, end = np.nonzero(graph.allowed)
    size = graph.weight[start, end]
    # A bin is of use only if what lies either side of it can be cut into bins of about its size.
    usable = np.ones(len(size), bool)
    for rest in (graph.weight[0, start], graph.weight[end, -1]) if max_spread < total else ():
        usable &= np.ceil(rest / (size + max_spread) - 1e-9) * (size - max_spread) <= rest + 1e-9
    start, end, size = start[usable], end[usable], size[usable]
    if not len(size):
        return None
    states = _states(trend)
    model = ProgramBuilder()
    iv = graph.iv[start, end]
    binaries = {state: model.add_binaries("bin", len(size), cost=-iv) for state in states}

    def over_states(matrix: sparse.csr_array) -> sparse.csr_array:
        return sparse.csr_array(sparse.hstack([matrix] * len(states)))

    def at_boundary(boundary: np.ndarray, values: np.ndarray) -> sparse.csr_array:
        cells = (boundary, np.arange(len(size)))
        return over_states(sparse.csr_array((values, cells), (graph.end + 1, len(size))))

    ones = np.ones(len(size))
    leaving, supply = at_boundary(start, ones), np.eye(graph.end + 1)[0] - np.eye(graph.end + 1)[-1]
    model.add_constraints("tiling", leaving - at_boundary(end, ones), lower=supply, upper=supply)
    count = model.row(1, np.arange(model.n_variables))
    model.add_constraints("bins", count, lower=limits.min_bins, upper=limits.max_bins or np.inf)
    later, earlier = np.nonzero(start[:, None] == end)
    for (turns, way), own in binaries.items():
        fits = graph.follows(way, start[earlier], start[later], end[later])
        turned = (turns - (trend != "free"), 1 - way)
        before = [binaries[state] for state in ((turns, way), turned) if state in binaries]
        rows = np.tile(later[fits], len(before))
        columns = np.concatenate([variables[earlier[fits]] for variables in before])
        shape = len(size), model.n_variables
        predecessors = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)
        model.add_constraints("trend", (predecessors - model.rows((1, own)))[start > 0], lower=0)
    if max_spread < total:
        sizes = at_boundary(start, size / total)
        smallest_size = model.add_variables("smallest", 1, 0, 1)
        smallest = model.rows((-1, np.repeat(smallest_size, graph.end + 1)))
        model.add_constraints("largest", sizes, smallest, upper=max_spread / total + 1e-12)
        model.add_constraints("smallest", sizes, -leaving, smallest, lower=-1)
    solution = solve_with_highs(model.build())
    if solution.x is None:
        return None
    chosen = sum(solution.x[own] for own in binaries.values()) > 0.5
    cuts = tuple(sorted(start[chosen].tolist())[1:])
    return Partition(cuts, float(iv[chosen].sum()), trend)


def _states(trend: str) -> list[tuple[int, int]]:
    """The trend's last states, and those that lead to them."""
    states = set(TRENDS[trend])
    for _ in (UP, DOWN):
        states |= {(turns - 1, 1 - way) for turns, way in states if turns}
    return sorted(states)


def share_out(options: Sequence[Sequence[tuple[int, float]]], budget: float) -> list[int] | None:
    """One (bins, IV) option for each column, of most IV within a budget of bins."""
    model = ProgramBuilder()
    picks = [model.add_binaries("option", len(own), cost=[-iv for _, iv in own]) for own in options]
    for own in picks:
        model.add_constraints("one option", model.row(1, own), lower=1, upper=1)
    sizes = [bins for own in options for bins, _ in own]
    model.add_constraints("budget", model.row(sizes, np.arange(model.n_variables)), upper=budget)
    x = solve_with_highs(model.build()).x
    return None if x is None else [int(x[own].argmax()) for own in picks]
