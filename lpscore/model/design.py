"""The design matrix: a fit's binned rows, in memory or on Dask, seen through additive passes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
import pandas as pd

from lpscore.arrays import Floats, Ints
from lpscore.binning.binned import Binning
from lpscore.data.dask_sample import AnySample
from lpscore.data.sample import Sample
from lpscore.data.weights import ByClass
from lpscore.errors import DataError
from lpscore.limits import MOST_FETCHED_ROWS
from lpscore.memo import Remembers
from lpscore.model.curves import Curves
from lpscore.model.layout import Layout
from lpscore.model.packing import Packing
from lpscore.model.rows import Rows
from lpscore.parts import Parts

# Enough rows of each class for a curvature that ranks moves well.
_FIRST_ROWS = 6000


@dataclass(frozen=True)
class DesignMatrix(Remembers):
    """Rows are merged within a part, so one may be in several.

    The fits of an experiment share one design, and through it whatever they would work out alike.
    """

    parts: Parts[Rows]
    packing: Packing
    # The weight of each variable's rows, if it is known without a pass.
    known_counts: Floats | None = None

    @classmethod
    def of(
        cls,
        sample: AnySample,
        binning: Binning,
        chosen: Callable[[pd.DataFrame], Floats] | None = None,
    ) -> DesignMatrix:
        """A sample's rows under these bins. `chosen` gives a factor for each row's weight."""
        every_bins, known = [column.bins for column in binning.columns], binning.codes
        packing = Packing.of([bins.size for bins in every_bins], sample.total)

        def binned(part: Sample) -> Rows:
            codes: Sequence[Ints] = known or [bins.assign(part.frame) for bins in every_bins]
            weights, kept = part.weights, cast("Any", slice(None))
            if chosen is not None:
                weights = chosen(part.frame) * (1.0 if weights is None else weights)
                kept = np.flatnonzero(weights)
            packs = packing.packed(codes, part.rows)[kept]
            weights = None if weights is None else weights[kept]
            return Rows.of(packing, packs, part.bad[kept], weights)

        counts = np.concatenate([[sample.total], *(column.counts for column in binning.columns)])
        return cls(sample.parts.derived(binned), packing, counts if chosen is None else None)

    @property
    def n_variables(self) -> int:
        return self.packing.n_variables

    @cached_property
    def stored(self) -> int:
        """The rows that a pass visits."""
        return self.parts.total(len)

    @cached_property
    def first(self) -> Rows:
        """A few rows of each class, which are the same however the rows are divided."""
        return self.parts.merged(
            lambda rows: rows.first(_FIRST_ROWS), lambda own: Rows.joined(own).first(_FIRST_ROWS)
        )

    @cached_property
    def first_shares(self) -> ByClass:
        """About what share of each class's distinct rows those are."""
        hashes = self.first.hash_shares()
        goods, bads = (
            float(hashes[own][-1]) if len(hashes[own]) == _FIRST_ROWS else 1.0
            for own in self.first.classes
        )
        return goods, bads

    @cached_property
    def first_weighted(self) -> Rows:
        """The same rows, weighted to stand for all."""
        goods, bads = self.first_shares
        return replace(self.first, weights=self.first.weighted((1 / goods, 1 / bads)))

    @cached_property
    def small(self) -> DesignMatrix:
        """Those as a design of their own."""
        return DesignMatrix(Parts([self.first_weighted]), self.packing)

    def __len__(self) -> int:
        """The distinct rows. If they are many and in several parts, to within a few percent."""
        if not self.parts.is_remote:
            return self.stored
        pairs = zip(self.first.classes, self.first_shares, strict=True)
        return round(sum((own.stop - own.start) / share for own, share in pairs))

    @cached_property
    def fetched(self) -> Rows:
        """All the rows in this process, for a program that has a line for each."""
        if self.parts.is_remote and len(self) > MOST_FETCHED_ROWS:
            raise DataError(
                f"This needs every distinct row in one process, and there are {len(self):,}."
            )
        return self.parts.merged(lambda rows: rows, Rows.joined)

    @cached_property
    def counts(self) -> Floats:
        """The weight of each variable's rows."""
        if self.known_counts is not None:
            return self.known_counts
        return self.parts.total(lambda rows: rows.totals(rows.weights))

    @cached_property
    def class_weights(self) -> Floats:
        """The goods' weight and the bads'."""
        return self.parts.total(lambda r: np.array([r.weights[own].sum() for own in r.classes]))

    @cached_property
    def class_means(self) -> tuple[Floats, Floats]:
        """The share of the goods, and of the bads, that has each variable."""
        bads = self.totals((0, 1))
        return (self.counts - bads) / (self.counts[0] - bads[0]), bads / bads[0]

    def totals(self, amounts: ByClass) -> Floats:
        """For each variable, the total of its rows' amounts."""
        return self.parts.total(lambda rows: rows.totals(rows.weighted(amounts)))

    def moments(self, amounts: ByClass) -> Floats:
        """The same for each pair of variables."""
        return self.parts.total(lambda rows: rows.exact_gram(rows.weighted(amounts)))

    def loss(self, curves: Curves, x: Floats) -> float:
        """The total loss."""
        return self.parts.total(lambda rows: rows.loss(curves, x))

    def passing(self, x: Floats, cutoff: float, shifts: Floats) -> Floats:
        """The goods' and the bads' weight that reaches a cutoff, by rising shift of the base."""

        def by_shift(rows: Rows) -> Floats:
            first_to_pass = np.searchsorted(shifts, cutoff - rows.scores(x).round(9))
            size = len(shifts) + 1
            return np.array(
                [np.bincount(first_to_pass[c], rows.weights[c], size) for c in rows.classes]
            )

        return np.asarray(self.parts.total(by_shift)[:, :-1].cumsum(axis=1))

    def thinned(self, most: int) -> Rows:
        """About `most` rows that stand for all, half of them bads."""
        goods, bads = self.class_weights
        spacings = goods / (most // 2), bads / (most // 2)
        return self.parts.merged(lambda rows: rows.thinned(rows.weights, spacings), Rows.joined)

    def restricted(self, layout: Layout) -> DesignMatrix:
        """The rows in a layout's attributes, merged again."""
        key = layout.kept.tobytes(), layout.tied.tobytes()
        return self.remember_last("restricted", key, partial(self._restricted, layout))

    def _restricted(self, layout: Layout) -> DesignMatrix:
        renumbered = layout.renumbered
        packing = Packing.of([int(own[-1]) + 1 for own in renumbered.values()], self.counts[0])
        parts = self.parts.derived(lambda rows: rows.repacked(renumbered, packing))
        return DesignMatrix(parts, packing, self.counts @ layout.basis)
