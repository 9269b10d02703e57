"""Arguments that several commands take."""

import inspect
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lpscore.errors import DataError

DataFile = Annotated[
    Path,
    Argument(
        metavar="FILE",
        help="A CSV, Excel, Parquet, SAS, Stata or SPSS file, or a folder of Parquet.",
    ),
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="A Dask scheduler, whose workers then read the folder."),
]
Target = Annotated[str, Option(help="The outcome column.")]
Bad = Annotated[str | None, Option(help="The outcome that is bad, unless it is 1 or true.")]
Weight = Annotated[str | None, Option(help="A column of row weights.")]
Weights = Annotated[
    str | None,
    Option(metavar="MEANING", help="sampling (the default), or frequency if a weight counts rows."),
]
AllowUnseen = Annotated[
    bool, Option("--allow-unseen", help="Go on even if much of a column is unknown to the card.")
]
Numeric = Annotated[
    list[str] | None,
    Option(help="A column to read as numbers, through zeros and units. May be repeated."),
]
Valid = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=LOW,HIGH", help="A column's possible values. May be repeated."),
]
Drop = Annotated[list[str] | None, Option(help="A column to leave out. May be repeated.")]
Categorical = Annotated[
    list[str] | None, Option(help="A column whose numbers are codes. May be repeated.")
]
Special = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN=CODE,...",
        help="Codes with their own attributes; without COLUMN=, in all columns. NAME:CODE,... is "
        "a named group, and CODE@VALUE scores with VALUE's interval. May be repeated.",
    ),
]
# One --special: its column, its group's name, its codes and the value that they join.
_SPECIAL = re.compile(r"(?:(.+)=)?(?:([^=:]+):)?([^=:@]+)(?:@(-?\d+(?:\.\d+)?))?")
Quiet = Annotated[bool, Option("--quiet", help="Show no progress.")]
Config = Annotated[Path | None, Option(help="A TOML file of settings and rules.")]
# The keywords of `read_table`, which `with_reading_options` gathers from the command line.
Reading = dict[str, Any]
_READING_OPTIONS: dict[str, tuple[Any, Any, str]] = {
    "encoding": (str | None, None, "Unless it is Unicode: cp1252, cp1250 and so on."),
    "separator": (str | None, None, "The character between cells, or tab."),
    "decimal": (str | None, None, "The decimal mark: . or ,"),
    "percent": (str | None, None, "Read 12% as 0.12 (fraction) or 12 (number)."),
    "sheet": (str | None, None, "The sheet of a workbook."),
    "header": (str | None, None, "The header's line (3), its lines (3-4), or none."),
    "footer": (int | None, None, "How many lines under the table to leave out."),
    "multiline": (bool, False, "Allow quoted cells that look like several rows."),
}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `reading` parameter, if it has one, by an option for each keyword."""
    signature = inspect.signature(command)
    if "reading" not in signature.parameters:
        return command

    @wraps(command)
    def gathering(**given: Any) -> None:
        reading = {name: given.pop(name) for name in _READING_OPTIONS}
        reading["header"] = _header(reading["header"])
        if reading["separator"] in ("tab", "\\t"):
            reading["separator"] = "\t"
        command(**given, reading=reading)

    own = [parameter for name, parameter in signature.parameters.items() if name != "reading"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=default,
            annotation=Annotated[kind, Option(f"--{name}", help=text)],
        )
        for name, (kind, default, text) in _READING_OPTIONS.items()
    ]
    vars(gathering)["__signature__"] = signature.replace(parameters=[*own, *added])
    gathering.__annotations__ = {
        parameter.name: parameter.annotation for parameter in (*own, *added)
    }
    return gathering


def _header(given: str | None) -> Any:
    if given is None or given.lower() in ("none", "false"):
        return None if given is None else False
    if not (lines := re.fullmatch(r"(\d+)(?:[-,](\d+))?", given)):
        raise DataError(
            f"--header takes a line such as 3, lines such as 3-4, or none; got {given!r}."
        )
    return int(lines[1]), int(lines[2] or lines[1])


def with_unseen_option(command: Callable[..., None]) -> Callable[..., None]:
    """Run a command under its `allow_unseen`."""

    @wraps(command)
    def allowing(**given: Any) -> None:
        from lpscore.card.unseen import allow_unseen

        with allow_unseen(given["allow_unseen"]):
            command(**given)

    return allowing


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
    return str(table.to_string(float_format=_number_text, na_rep="", max_colwidth=70))


def _number_text(value: float) -> str:
    return f"{value:,.0f}" if abs(value) > 999 or value % 1 == 0 else f"{value:.3f}"


def check_output(out: Path, suffixes: Sequence[str], *inputs: Path | None) -> None:
    """Refuse, before any work, an output that cannot be written or that could replace an input."""
    if not out.resolve().parent.is_dir():
        raise DataError(f"Cannot write {out}: its folder does not exist.")
    for path in (own for own in inputs if own and own.exists()):
        if out.exists() and out.samefile(path):
            raise DataError(f"--out would overwrite the input {out}. Choose another name.")
        if path.is_dir() and out.resolve().is_relative_to(path.resolve()):
            raise DataError(f"--out {out} lies in the input folder {path}. Write it elsewhere.")
    if not any(out.name.lower().endswith(own) if own else not out.suffix for own in suffixes):
        raise DataError(f"{out} must end in {' or '.join(filter(None, suffixes))}.")
    if out.is_dir():
        raise DataError(f"Cannot write {out}: it exists, as a folder. Choose a new name.")


def model(config: Path | None, share: bool = False, **given: Any) -> Any:
    """The configured estimator, or the default one, with the options that were given."""
    import lpscore as lp

    chosen = lp.LPScorecard() if config is None else lp.load_config(config)
    if share and not isinstance(chosen, lp.ShareScorecard):
        if config is not None:
            raise DataError(f'For --share, {config} must say outcome = "share".')
        chosen = lp.ShareScorecard()
    if isinstance(chosen, lp.ShareScorecard) and given.get("bad_label") is not None:
        raise DataError("A share has no bad label, so leave out --bad.")
    chosen.set_params(**{name: value for name, value in given.items() if value is not None})
    chosen._check_settings()
    return chosen


def _with_codes(special: Any, entry: str) -> Any:
    """The setting `special`, with what one --special adds."""
    from lpscore.binning.special import entries_of

    if not (match := _SPECIAL.fullmatch(entry)):
        raise DataError(f"--special takes [COLUMN=][NAME:]CODE,CODE[@VALUE]; got {entry!r}.")
    column, name, listed, joins = match.groups()
    added: list[Any] = listed.split(",")
    if name or joins:
        added = [{"codes": added, "name": name or "", "with": joins and float(joins)}]
    if special and isinstance(special, dict) != bool(column):
        raise DataError(f"Give special codes by column or for all columns, not both: {entry!r}.")
    if not column:
        return [*entries_of(special or ()), *added]
    by_column = dict(special or {})
    return by_column | {column: [*entries_of(by_column.get(column, ())), *added]}


def binner(
    configured: Any,
    special: list[str] | None,
    categorical: list[str] | None,
    numeric: list[str] | None,
    valid: list[str] | None,
) -> Any:
    """The configured binner, or the default one, with what the options add."""
    from lpscore.binning.optimal import OptimalBinner
    from lpscore.checks import one_or_many

    if isinstance(configured, str):
        raise DataError(f"Options for columns cannot be used with binner = {configured!r}.")
    chosen = configured or OptimalBinner()
    codes, limits = chosen.special, dict(chosen.valid or {})
    for entry in special or ():
        codes = _with_codes(codes, entry)
    for entry in valid or ():
        name, _, listed = entry.rpartition("=")
        try:
            low, high = (float(end) if end.strip() else None for end in listed.split(","))
        except ValueError:
            raise DataError(f"--valid takes COLUMN=LOW,HIGH; got {entry!r}.") from None
        limits[name] = low, high
    return chosen.set_params(
        special=codes,
        valid=limits or None,
        categorical=[*one_or_many(chosen.categorical), *(categorical or ())] or None,
        numeric=[*one_or_many(chosen.numeric), *(numeric or ())] or None,
    )
