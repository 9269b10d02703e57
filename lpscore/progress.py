"""Tell the user what long work is doing, on standard error, and let them stop it."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Progress = Callable[[str], None]

# A log gets a line at most this often.
_SECONDS_BETWEEN_LINES = 1.0

# Ctrl-C reaches only the main thread, so work in another asks this whether to stop.
SHOULD_STOP: ContextVar[Callable[[], bool]] = ContextVar("SHOULD_STOP", default=lambda: False)


def heed_stop() -> None:
    """Raise what Ctrl-C would, if this thread's work has been told to stop."""
    if SHOULD_STOP.get()():
        raise KeyboardInterrupt


def silent(message: str) -> None:
    """Show nothing."""


@contextmanager
def reporting(wanted: bool) -> Iterator[Progress]:
    """A function that shows its message: on a status line in a terminal, else as a log."""
    if not wanted:
        yield silent
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("") as status:
            yield lambda message: status.update(Text(message))
    else:
        started, due = time.monotonic(), 0.0

        def log(message: str) -> None:
            nonlocal due
            if (elapsed := time.monotonic() - started) >= due:
                print(f"[{elapsed:.1f} s] {message}", file=sys.stderr, flush=True)
                due = elapsed + _SECONDS_BETWEEN_LINES

        yield log
