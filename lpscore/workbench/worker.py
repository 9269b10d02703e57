"""One job at a time in the background, of which a newer replaces an older."""

import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

from lpscore.progress import STOP, heed_stop

_GATHERED: ContextVar[list[str] | None] = ContextVar("gathered", default=None)


class Worker:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1, "lpscore workbench")
        self._stop = threading.Event()

    def start(self, job: Callable[[], None]) -> None:
        self.stop()
        self._stop = stop = threading.Event()

        def run() -> None:
            STOP.set(stop)
            with suppress(KeyboardInterrupt):
                job()

        self._pool.submit(run)

    def stop(self) -> None:
        self._stop.set()


def pause(seconds: float) -> None:
    """Within a job, wait in a way that a newer job cuts short."""
    if (stop := STOP.get()) is not None:
        stop.wait(seconds)
    heed_stop()


@contextmanager
def gathering_warnings() -> Iterator[list[str]]:
    """This thread's warnings, for the page.

    `catch_warnings` is shared by all threads, so it would take a notebook's own warnings too.
    """
    if getattr(warnings.showwarning, "func", None) is not _routed:
        warnings.showwarning = partial(_routed, warnings.showwarning)
    warnings.filterwarnings("always", category=UserWarning, module=r"(lpscore|concurrent)\.")
    with _GATHERED.set(gathered := list[str]()):
        yield gathered


def _routed(show: Callable[..., None], message: Warning | str, *rest: Any, **named: Any) -> None:
    if (gathered := _GATHERED.get()) is None:
        show(message, *rest, **named)
    else:
        gathered.append(str(message))
