"""Binning against optbinning and fastbinning."""

import numpy as np
import pandas as pd
from common import public_books, run, show, timed
from optbinning import BinningProcess, OptimalBinning

import lpscore as lp
from lpscore.binning.candidates import Distribution, candidate_edges
from lpscore.binning.partition import Cells, Limits, best_partition


def best_iv(x, y, edges, trend):
    """Our partition of the given candidates."""
    every, bads = (Distribution.of(values, None, ()).between(edges) for values in (x, x[y == 1]))
    cells = Cells(every - bads, bads, len(y) - y.sum(), y.sum())
    found = best_partition(
        cells, Limits(max_bins=8, min_rows=np.ceil(0.05 * len(y)), min_bads=1), trend
    )
    return found.iv if found else 0


def same_problem(arguments):
    rows = []
    for book in public_books(arguments.data, "ranking"):
        for name in book.X.columns.difference(book.text_columns):
            known = book.X[name].notna()
            x, y = book.X[name][known].to_numpy(float), book.y[known].to_numpy()
            edges = candidate_edges(Distribution.of(x, None, ()), 20)
            for trend, theirs in (
                (("rising", "ascending"), ("falling", "descending"), ("peak", "peak"))
                if len(edges)
                else ()
            ):
                peer = OptimalBinning(
                    user_splits=edges,
                    monotonic_trend=theirs,
                    max_n_bins=8,
                    min_bin_size=0.05,
                    min_bin_n_event=1,
                )
                peer_seconds, _ = timed(lambda p=peer, x=x, y=y: p.fit(x, y))
                seconds, iv = timed(lambda x=x, y=y, e=edges, t=trend: best_iv(x, y, e, t))
                peer.binning_table.build()
                rows.append((iv - peer.binning_table.iv, seconds, peer_seconds))
    lead, ours, theirs = np.array(rows).T
    show(
        "Every numeric column, three trends, 20 candidates",
        [
            {
                "problems": len(rows),
                "IV lower": int((lead < -1e-9).sum()),
                "IV higher": int((lead > 1e-9).sum()),
                "worst": lead.min(),
                "seconds": ours.sum(),
                "optbinning": theirs.sum(),
                "ratio": theirs.sum() / ours.sum(),
            }
        ],
    )


def large(arguments):
    import fastbinning

    rng = np.random.default_rng(0)
    x = rng.normal(size=1_000_000)
    y = (rng.logistic(size=len(x)) < x - 2).astype(np.int32)
    frame = pd.DataFrame({"x": x})
    seconds = {
        "lpscore": timed(lambda: lp.OptimalBinner().fit(frame, y), 5)[0],
        "optbinning": timed(lambda: OptimalBinning().fit(x, y), 2)[0],
        "fastbinning": timed(lambda: fastbinning.NumericalBinning(12, 0.01, 1.0).fit(x, y), 5)[0],
    }
    show("One column of 1M rows, seconds", [seconds])
    small = frame[:20_000], y[:20_000]
    show(
        "20,000 rows by candidates, seconds",
        [
            {
                n: timed(lambda n=n: lp.OptimalBinner(candidates=n).fit(*small), 5)[0]
                for n in (50, 200)
            }
        ],
    )
    y = y[:100_000]
    wide = pd.DataFrame(
        rng.normal(size=(100_000, 1000)) + np.outer(y, rng.random(1000) / 2)
    ).add_prefix("x")
    seconds = {
        "lpscore": timed(lambda: lp.OptimalBinner().fit(wide, y))[0],
        "optbinning, 2 jobs": timed(lambda: BinningProcess(list(wide), n_jobs=2).fit(wide, y))[0],
    }
    show("100,000 rows x 1,000 columns, seconds", [seconds])


if __name__ == "__main__":
    run(__doc__, same_problem, large)
