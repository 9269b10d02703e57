"""The `lpscore` command. Each command imports what it needs, so that --help starts quickly."""

import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from typing import Annotated

import typer

from lpscore import __version__
from lpscore.cli import cards, fit, pages, project, score, tuning
from lpscore.cli.bin import bin_file
from lpscore.cli.grades import grades
from lpscore.cli.options import with_reading_options
from lpscore.cli.recourse import recourse
from lpscore.cli.workbench import workbench

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": fit.demo,
    "init": project.init,
    "run": project.run,
    "bin": bin_file,
    "fit": fit.fit,
    "workbench": workbench,
    "near-best": tuning.near_best,
    "score": score.score,
    "show": cards.show,
    "evaluate": cards.evaluate,
    "diff": cards.diff,
    "export": cards.export,
    "grades": grades,
    "recourse": recourse,
    "review": pages.review,
    "report": pages.report,
    "monitor": pages.monitor,
}
for name, command in _COMMANDS.items():
    app.command(name)(with_reading_options(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"lpscore {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Build and use scorecards whose points are found by optimisation."""


def main() -> None:
    """Run a command. Bad input ends it with a message and status 1."""
    warnings.showwarning = lambda message, *_, **__: print(f"Warning: {message}", file=sys.stderr)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Unwind as for Ctrl-C, so that no scratch file is left.
    for name in ("SIGTERM", "SIGHUP"):
        if signal.getsignal(number := getattr(signal, name, signal.SIGTERM)) == signal.SIG_DFL:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="lpscore")
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
    except SystemExit as stop:
        # A solver that was told to stop may be deep in an LP, and all output is written by now.
        if any(thread.name == "HiGHS" and thread.is_alive() for thread in threading.enumerate()):
            sys.stdout.flush()
            os._exit(int(stop.code or 0))
        raise
