"""The `lpscore` command. Each command imports what it needs, so that --help starts quickly."""

import sys
import warnings
from typing import Annotated

import typer

from lpscore import __version__
from lpscore.cli import fit, score

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (fit.demo, fit.fit, score.score):
    app.command()(command)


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
    try:
        app(prog_name="lpscore")
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
