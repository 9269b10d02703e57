"""Run NumPy work on every core. Results never depend on the number of cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

from lpscore.progress import SHOULD_STOP, heed_stop

# A block's temporaries stay in the processor's cache.
BLOCK_ROWS = 1 << 16
# Each thread holds a few copies of a column, so this also bounds memory.
MOST_THREADS = 8


def blocks(stop: int, start: int = 0, size: int = BLOCK_ROWS) -> list[slice]:
    """Consecutive slices of at most `size` rows."""
    return [slice(at, min(at + size, stop)) for at in range(start, stop, size)]


def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], rows: int
) -> list[Result]:
    """Map `work` over `items` in order, in threads where `rows` is enough to repay them."""
    if rows <= BLOCK_ROWS:
        return _gathered(map(work, items))
    # A new thread has a context of its own, so it is told of the caller's wish to wait or stop.
    should_stop = SHOULD_STOP.get()

    def heeding(item: Item) -> Result:
        if should_stop():
            raise KeyboardInterrupt
        return work(item)

    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS))
    try:
        return _gathered(pool.map(heeding, items))
    finally:
        pool.shutdown(cancel_futures=True)


def _gathered[Result](results: Iterable[Result]) -> list[Result]:
    listed = []
    for result in results:
        heed_stop()
        listed.append(result)
    return listed


@cache
def _native_threads() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_blas_thread() -> Any:
    """How BLAS splits its sums between threads would otherwise decide ties."""
    return _native_threads().limit(limits=1, user_api="blas")
