"""Fit folders of Parquet files on two workers of 2 GB. It needs Linux and 5 GB of disk."""

import resource
import tempfile
from pathlib import Path

import dask.dataframe as dd
import psutil
from common import generated_book, run, show, timed
from distributed import Client, LocalCluster

import lpscore as lp
from lpscore.data.dask_frames import DaskParts

PARTITION_ROWS, MILLIONS = 500_000, (5, 15, 50)


def moved():
    """Bytes sent between this machine's processes, Dask's own messages included."""
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def measured(work):
    """Seconds, rounds of tasks, megabytes moved, and the result."""
    planned, rounds = DaskParts.planned, []
    DaskParts.planned = lambda *given: rounds.append(1) or planned(*given)
    before = moved()
    seconds, result = timed(work)
    DaskParts.planned = planned
    return seconds, len(rounds), (moved() - before) / 1e6, result


def one_size(files, model):
    settings = {"memory_limit": "2GB", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as own, Client(own) as client:
        first = dd.read_parquet(files[:2])
        model.fit(first.drop(columns="bad"), first.bad)
        workers, table = set(client.nthreads()), dd.read_parquet(files)
        X, y = table.drop(columns="bad"), table.bad
        seconds, rounds, megabytes, _ = measured(lambda: model.fit(X, y))
        peaks = client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
        spilled = client.run(lambda dask_worker: dask_worker.data.cumulative_metrics.copy())
        assert set(client.nthreads()) == workers, "a worker was killed"
        return {
            "million rows": len(files) * PARTITION_ROWS / 1e6,
            "fit": seconds,
            "rounds of tasks": rounds,
            "MB moved": megabytes,
            "worker's peak MB": max(peaks.values()),
            "MB spilled": sum(m.get(("disk-write", "bytes"), 0) for m in spilled.values()) / 1e6,
            "gap": f"{model.result_.gap:.3%}",
            "score": timed(lambda: model.card_.score(X).mean().compute())[0],
            "evaluate": timed(lambda: lp.evaluate(model.card_, X, y))[0],
            "stability": timed(lambda: lp.stability(model.card_, first, X))[0],
        }


def sizes(arguments):
    with tempfile.TemporaryDirectory() as folder:
        count = max(MILLIONS) * 10**6 // PARTITION_ROWS
        files = [str(Path(folder) / f"{seed}.parquet") for seed in range(count)]
        for seed, file in enumerate(files):
            book = generated_book(PARTITION_ROWS, seed=seed)
            book.X.assign(bad=book.y).to_parquet(file)
        show(
            "Seconds",
            [one_size(files[: m * 10**6 // PARTITION_ROWS], book.model()) for m in MILLIONS],
        )


if __name__ == "__main__":
    run(__doc__, sizes)
