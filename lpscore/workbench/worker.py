"""One job at a time in the background, of which a newer replaces an older."""

import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

from lpscore.progress import SHOULD_STOP, heed_stop

_GATHERED: ContextVar[list[str] | None] = ContextVar("gathered", default=None)


class Worker:
    """A job looks up between its passes, to see whether it should wait or stop."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1, "lpscore workbench")
        self._stop, self._is_free, self._held_until = threading.Event(), threading.Event(), 0.0
        self._is_free.set()

    def start(self, job: Callable[[], None]) -> None:
        self.stop()
        self._stop = stop = threading.Event()

        def should_stop() -> bool:
            self._is_free.wait()
            held = self._held_until - time.monotonic()
            return stop.wait(held) if held > 0 else stop.is_set()

        def run() -> None:
            SHOULD_STOP.set(should_stop)
            with suppress(KeyboardInterrupt):
                job()

        self._pool.submit(run)

    def stop(self) -> None:
        self._stop.set()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Have any job wait, so that the caller has the cores to itself."""
        self._is_free.clear()
        try:
            yield
        finally:
            self._is_free.set()

    def hold(self, seconds: float) -> None:
        """Have any job wait this long."""
        self._held_until = time.monotonic() + seconds

    def pause(self, seconds: float) -> None:
        """Within a job, wait in a way that a newer job cuts short."""
        stop = self._stop
        heed_stop()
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
