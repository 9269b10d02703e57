"""One job at a time in the background, of which a newer replaces an older."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from lpscore.progress import STOP, heed_stop


class Worker:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1, "lpscore workbench")
        self._stop = threading.Event()
        self._last: Future[None] | None = None

    def start(self, job: Callable[[], None]) -> None:
        self.stop()
        self._stop = stop = threading.Event()

        def run() -> None:
            STOP.set(stop)
            with suppress(KeyboardInterrupt):
                heed_stop()
                job()

        self._last = self._pool.submit(run)

    def stop(self) -> None:
        self._stop.set()

    def wait(self) -> None:
        """Until no job is left."""
        last = None
        while last is not self._last and (last := self._last):
            last.result()


def pause(seconds: float) -> None:
    """Within a job, wait in a way that a newer job cuts short."""
    if (stop := STOP.get()) is not None:
        stop.wait(seconds)
    heed_stop()
