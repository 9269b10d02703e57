"""A bound under rules that count, by branch and bound over characteristics and their edges.

A MIP's binary variables barely bind in its LP relaxation, whereas the relaxation without some
characteristics or edges is a true bound on every card that lacks them.
"""

from __future__ import annotations

import heapq
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from lpscore.arrays import Flags, Floats
from lpscore.model.layout import Layout
from lpscore.model.problem import Problem
from lpscore.relaxation.dual import Curvature, DualBound, MergedRows
from lpscore.relaxation.ties import Ties
from lpscore.search.choices import Choices
from lpscore.search.enumeration import enumerate_cards
from lpscore.search.feasibility import barred, is_feasible, needed
from lpscore.search.fitted_scale import FittedScaleProblem, offer_at_scales
from lpscore.search.rounding import roundings
from lpscore.search.sifting import sifted
from lpscore.search.state import HOPELESS, Node, State
from lpscore.solvers.piecewise import PiecewiseLinear

if TYPE_CHECKING:
    from lpscore.search.plan import Plan

# Once there are sets for the MIP to close, the rest of the time is left for it.
_SHARE_OF_TIME = 0.5
# As a share of the objective: how far a node's bound may stay under its relaxation's optimum.
_TOLERANCE = 2e-5
# Rows times characteristics. Dual bounds hold them all in this process.
_MOST_CELLS = 5_000_000


@dataclass(order=True)
class _Node:
    """The cards that make all the choices `taken`, and none but those `kept`. `x` suits them."""

    bound: float
    kept: Flags = field(compare=False)
    taken: Flags = field(compare=False)
    x: Floats = field(compare=False)
    # The root's curvature, for as long as it serves. Others would fill the memory if kept.
    near: Curvature | None = field(compare=False, default=None)


def branch(problem: Problem, state: State, plan: Plan) -> None:
    """Raise the bound, and list the sets of characteristics that could hold a better card."""
    if state.gap <= plan.wanted_gap or not problem.space.columns:
        return
    tree = _Tree(problem, state, plan)
    if not (tree.fits_scale or len(tree.choices.costs)):
        return
    deadline = state.seconds + _SHARE_OF_TIME * plan.seconds_left()
    heap, leaves, floor = tree.roots(deadline), list[Node](), np.inf
    state.raise_bound(min(state.objective, heap[0].bound if heap else np.inf))
    while heap and heap[0].bound < plan.enough(state) and not plan.should_stop(state):
        # Under a fitted scale no MIP follows, so the bound cannot pass a leaf that stayed open.
        if floor < plan.enough(state) and (tree.fits_scale or state.seconds > deadline):
            break
        node = heapq.heappop(heap)
        kept = node.kept[: len(problem.space.columns)]
        if not tree.fits_scale and any((leaf.kept >= kept).all() for leaf in leaves):
            # That leaf's MIP holds these cards too, whichever edges they have.
            continue
        if tree.choices.contested(node.kept).any():
            for child in tree.children(node):
                heapq.heappush(heap, child)
        else:
            leaves.append(Node(tree.settle(node), kept))
            floor = min(floor, leaves[-1].bound)
        state.raise_bound(min(state.objective, floor, heap[0].bound if heap else np.inf))
    state.nodes = leaves + [Node(own.bound, problem.space.named(None)) for own in heap[:1]]


class _Tree:
    """Makes the nodes and their bounds."""

    def __init__(self, problem: Problem, state: State, plan: Plan) -> None:
        self.problem, self.state, self.plan = problem, state, plan
        self.choices, space = Choices.of(problem), problem.space
        self.fits_scale = isinstance(problem, FittedScaleProblem)
        # A card that separates the classes is out where the loss has no curvature. This one is not.
        self.flat = space.flat(problem.loss.curves.centre)
        cells = len(space.design) * len(space.columns)
        self.has_duals = problem.loss.is_nearly_smooth and cells <= _MOST_CELLS
        self.terms, self.pinned = problem.penalty, np.zeros(space.n_variables, bool)
        if not self.fits_scale and any(form.is_convex for form in problem.constraints.forms):
            self.terms = PiecewiseLinear.join([problem.convex_constraints, self.terms])
        else:
            # The base makes up for any shift, and zeros at the commonest attributes save most work.
            self.pinned[[s.start + space.design.counts[s].argmax() for s in space.spans]] = True

    def roots(self, deadline: float) -> list[_Node]:
        """Nodes that between them hold every better card, least bound first."""
        root, state, sets = self._root(), self.state, None
        if self.has_duals and state.gap > HOPELESS and self.choices.contested(root.kept).any():
            sets = sifted(
                Ties(self.problem.space.design.fetched, self.problem.loss.curves),
                self.choices,
                root.kept,
                root.taken,
                state.objective,
                is_late=lambda: state.seconds > deadline,
            )
        if sets is None:
            return [replace(root, near=self._curvature(root))]
        nodes = []
        for bound, own in sets:
            node = _Node(
                max(bound, root.bound), self.choices.with_edges(own), root.taken, self.flat
            )
            near = None if self.plan.should_stop(state) else self._curvature(node)
            nodes += self._child(node, near, node.kept, node.taken)
        return sorted(nodes)

    def _root(self) -> _Node:
        problem, state, space = self.problem, self.state, self.problem.space
        x = state.root.x if state.root else problem.on_scale(state.best_in(problem))
        x = x[: space.n_variables]
        shifts = space.by_owner(x * self.pinned)
        x = x + np.append(shifts.sum(), -shifts[space.owner])
        taken = np.pad(needed(problem), (0, len(space.joinable)))
        return _Node(state.bound, self.choices.with_edges(~barred(problem)), taken, x)

    def _curvature(self, node: _Node) -> Curvature | None:
        if not self.has_duals:
            return None
        # A fitted scale puts whole points anywhere on the loss's.
        is_whole = self.problem.space.is_integer and not self.fits_scale
        rows = MergedRows(self.problem.loss, self.choices.layout(node.kept), self.pinned, is_whole)
        return Curvature(rows, node.x)

    def _dual(self, near: Curvature, layout: Layout, start: Floats) -> DualBound:
        tolerance = _TOLERANCE * max(abs(self.state.objective), 1)
        return DualBound(near, self.terms, layout, start, self.plan.enough(self.state), tolerance)

    def children(self, node: _Node) -> list[_Node]:
        """Without the strongest choice; with it but without the next; and so on."""
        choices, near, children = self.choices, node.near or self._curvature(node), list[_Node]()
        incumbent, taken = self.state.best_in(self.problem), node.taken
        while (kept := choices.affordable(node.kept, taken)) is not None:
            undecided = choices.contested(kept) & ~taken
            if (kept != node.kept).any() or not undecided.any():
                return children + self._child(node, near, kept, taken)
            strongest = np.arange(len(kept)) == choices.strongest(undecided, node.x, incumbent)
            children += self._child(node, near, kept & ~strongest, taken)
            taken = taken | strongest
        return children

    def _child(
        self, parent: _Node, near: Curvature | None, kept: Flags, taken: Flags
    ) -> list[_Node]:
        """The node, unless the rules leave it no card."""
        layout = self.choices.layout(kept)
        kept = kept & self.choices.with_edges(layout.kept)
        if not is_feasible(self.problem, layout):
            return []
        if self.plan.should_stop(self.state):
            return [_Node(parent.bound, kept, taken, parent.x)]
        if near is not None:
            dual = self._dual(near, layout, parent.x)
            near = parent.near if dual.near is parent.near else None
            return [_Node(max(dual.bound, parent.bound), kept, taken, dual.x, near)]
        found = self.plan.relax(self.problem.restricted(layout).at_any_scale())
        x = layout.basis @ found.x[: len(layout.variables)]
        return [_Node(max(found.bound, parent.bound), kept, taken, x)]

    def settle(self, node: _Node) -> float:
        """Look for a better card among choices that fit the budgets, and bound them all."""
        problem, state, layout = self.problem, self.state, self.choices.layout(node.kept)
        if not self.fits_scale:
            for card in roundings(problem.space, problem.space.centred(node.x, integer=False)):
                state.offer(problem, card)
            return node.bound
        dual = self._proving(node) or self._proving(replace(node, x=self.flat))
        bound = None if dual is None else enumerate_cards(problem, state, self.plan, dual)
        if bound is None:
            offer_at_scales([problem.with_only(layout.kept)], state, self.plan)
        return node.bound if bound is None else max(bound, node.bound)

    def _proving(self, node: _Node) -> DualBound | None:
        """The node's dual on its own rows, if that comes with a proof."""
        if (near := self._curvature(node)) is None:
            return None
        dual = self._dual(near, near.rows.layout, node.x)
        return None if dual.proof is None else dual
