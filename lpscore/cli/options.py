"""Arguments that several commands take."""

import inspect
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lpscore.errors import DataError

DataFile = Annotated[
    Path,
    Argument(
        metavar="FILE", help="A CSV (gzipped too), Excel or Parquet file, or a folder of Parquet."
    ),
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="A Dask scheduler, whose workers then read the folder."),
]
Target = Annotated[str, Option(help="The outcome column.")]
Bad = Annotated[str | None, Option(help="The outcome that is bad, unless it is 1 or true.")]
Weight = Annotated[str | None, Option(help="A column of row weights.")]
Drop = Annotated[list[str] | None, Option(help="A column to leave out. May be repeated.")]
Categorical = Annotated[
    list[str] | None, Option(help="A column whose numbers are codes. May be repeated.")
]
Special = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=CODE,...", help="Codes with their own attributes. May be repeated."),
]
Quiet = Annotated[bool, Option("--quiet", help="Show no progress.")]
Config = Annotated[Path | None, Option(help="A TOML file of settings and rules.")]
CardFile = Annotated[Path, Argument(metavar="CARD", help="A saved card.")]
# The keywords of `read_table`, which `with_reading_options` gathers from the command line.
Reading = dict[str, Any]
_READING_HELP = {
    "encoding": "The file's encoding, such as cp1250.",
    "separator": "The character between cells.",
    "decimal": "The decimal mark: . or ,",
    "percent": "Read 12% as 0.12 (fraction) or 12 (number).",
    "sheet": "The sheet of a workbook.",
}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `reading` parameter, if it has one, by an option for each keyword."""
    signature = inspect.signature(command)
    if "reading" not in signature.parameters:
        return command

    @wraps(command)
    def gathering(**given: Any) -> None:
        reading = {name: given.pop(name) for name in _READING_HELP}
        command(**given, reading=reading)

    own = [parameter for name, parameter in signature.parameters.items() if name != "reading"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[str | None, Option(help=text)],
        )
        for name, text in _READING_HELP.items()
    ]
    vars(gathering)["__signature__"] = signature.replace(parameters=[*own, *added])
    gathering.__annotations__ = {
        parameter.name: parameter.annotation for parameter in (*own, *added)
    }
    return gathering


def on_scheduler(command: Callable[..., None]) -> Callable[..., None]:
    """Run a command as a client of its `scheduler`, if one is given."""

    @wraps(command)
    def connecting(**given: Any) -> None:
        with _connected(given["scheduler"]):
            command(**given)

    return connecting


def _connected(scheduler: str | None) -> AbstractContextManager[Any]:
    if scheduler is None:
        return nullcontext()
    from lpscore.data.dask_frames import need_dask

    need_dask("--scheduler")
    from distributed import Client

    client: Any = Client(scheduler, timeout=10)
    if not client.nthreads():
        print(f"Waiting for a worker to join {scheduler}", file=sys.stderr)
    return closing(client)


def as_text(table: Any) -> str:
    """A frame for the terminal."""
    return str(
        table.to_string(
            float_format=lambda v: f"{v:,.0f}" if v % 1 == 0 or abs(v) > 999 else f"{v:.3f}",
            na_rep="",
            max_colwidth=70,
        )
    )


def check_output(out: Path, *inputs: Path | None) -> None:
    """Refuse, before any work, an output that cannot be written or that is also an input."""
    if not out.resolve().parent.is_dir():
        raise DataError(f"Cannot write {out}: its folder does not exist.")
    if out.exists() and any(path and path.exists() and out.samefile(path) for path in inputs):
        raise DataError(f"--out would overwrite the input {out}. Choose another name.")


def binner(configured: Any, special: list[str] | None, categorical: list[str] | None) -> Any:
    """The configured binner, or the default one, with what --special and --categorical add."""
    from lpscore.binning.optimal import OptimalBinner

    if isinstance(configured, str):
        raise DataError(f"--special and --categorical cannot be used with binner = {configured!r}.")
    chosen = configured or OptimalBinner()
    codes = dict(chosen.special or {})
    for entry in special or ():
        name, _, listed = entry.rpartition("=")
        if not name or not listed:
            raise DataError(f"--special takes COLUMN=CODE,CODE; got {entry!r}.")
        codes[name] = [*codes.get(name, ()), *listed.split(",")]
    return chosen.set_params(
        special=codes, categorical=[*(chosen.categorical or ()), *(categorical or ())]
    )
