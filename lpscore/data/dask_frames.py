"""Dask's partitions as parts. Dask itself is imported only once a user has passed its frame."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import Any

import pandas as pd

from lpscore.data.frames import Table, as_frame, beside, find_name, is_dask
from lpscore.errors import DataError
from lpscore.parts import Parts

# How many results one task merges. It is fixed, so that sums are the same on any cluster.
_FAN_IN = 8


class DaskParts[Part](Parts[Part]):
    """Delayed parts. Only results, and never the parts, come to this process."""

    is_remote = True

    def planned[Result](self, work: Callable[[Part], Result]) -> DaskParts[Result]:
        """Like `derived`, but made afresh in each pass and so taking no memory."""
        from dask.delayed import delayed

        task = delayed(work, pure=False, traverse=False)
        return DaskParts([task(part) for part in self.items])

    def each[Result](self, work: Callable[[Part], Result]) -> list[Result]:
        import dask

        return list(dask.compute(*self.planned(work).items))

    def merged[Result](
        self,
        work: Callable[[Part], Result],
        merge: Callable[[list[Result]], Result],
    ) -> Result:
        result: Result = self.gathered(work, merge).items[0].compute()
        return result

    def gathered[Result](
        self, work: Callable[[Part], Result], merge: Callable[[list[Result]], Result]
    ) -> Parts[Result]:
        from dask.delayed import delayed

        results, task = list(self.planned(work).items), delayed(merge, pure=False)
        while len(results) > 1:
            results = [task(results[at : at + _FAN_IN]) for at in range(0, len(results), _FAN_IN)]
        return DaskParts(results)

    def derived[Result](self, work: Callable[[Part], Result]) -> Parts[Result]:
        import dask

        return DaskParts(dask.persist(*self.planned(work).items))


def need_dask(reason: str) -> None:
    if not (find_spec("dask") and find_spec("distributed")):
        raise DataError(
            f"{reason} needs Dask. Install lpscore with its extra: pip install '.[dask]'"
        )


def empty_like(table: Any) -> pd.DataFrame:
    """A Dask frame's columns and types, without rows."""
    from dask.dataframe.utils import make_meta

    return as_frame(make_meta(table))


def only_columns(table: Any, names: Sequence[str]) -> Any:
    """A Dask frame of these columns, so that the others are never read."""
    spelt = empty_like(table).columns
    found = [spelt.get_loc(find_name(name, spelt, "The data has no column")) for name in names]
    return table[list(dict.fromkeys(table.columns[at] for at in found))]


def parts_of(X: Table, **others: Any) -> Parts[tuple[Any, ...]]:
    """A table's parts, each as a frame and then its piece of each of `others`.

    A `period` may be a column's name.
    """
    if not is_dask(X):
        return Parts([(as_frame(X), *others.values())])
    named = {"period": others["period"]} if isinstance(others.get("period"), str) else {}
    given = {name: own for name, own in others.items() if own is not None and name not in named}
    for name, own in given.items():
        if not is_dask(own) or own.npartitions != X.npartitions:
            raise DataError(
                f"X is a Dask frame, so {name} must be a Dask series with the same "
                f"{X.npartitions:,} partitions. Take both from one frame."
            )
    settled = dict.fromkeys(others) | named
    # One graph for them all, as Dask would merge partitions differently in each on its own.
    paired = X.map_partitions(
        partial(_paired, settled, list(given)),
        *given.values(),
        meta=(None, object),
        enforce_metadata=False,
    )
    return DaskParts["pd.Series[Any]"](paired.to_delayed()).planned(lambda held: held.iloc[0])


def _paired(settled: dict[str, Any], names: list[str], X: Any, *pieces: Any) -> pd.Series[Any]:
    own = {n: beside(X, len(X), piece, n) for n, piece in zip(names, pieces, strict=True)}
    return pd.Series([(as_frame(X), *(settled | own).values())], dtype=object)


def by_partition(work: Callable[[pd.DataFrame], Any], table: Any) -> Any:
    """The Dask frame or series of each partition's result, not yet computed."""
    return table.map_partitions(work, meta=work(empty_like(table)), enforce_metadata=False)


def warn_user(message: str, category: type[Warning], stacklevel: int) -> None:
    """Warn here or, from a worker, in the process that asked for the work."""
    warn: Callable[..., None] = warnings.warn
    if (distributed := sys.modules.get("distributed")) is not None:
        with suppress(ValueError):
            distributed.get_worker()
            warn = distributed.warn
    warn(message, category, stacklevel=stacklevel + 1)
