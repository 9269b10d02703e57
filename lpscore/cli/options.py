"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lpscore.errors import DataError

DataFile = Annotated[
    Path, Argument(metavar="FILE", help="A CSV (gzipped too), Excel or Parquet file.")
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
Encoding = Annotated[str | None, Option(help="The file's encoding, such as cp1250.")]
Separator = Annotated[str | None, Option(help="The character between cells.")]
Decimal = Annotated[str | None, Option(help="The decimal mark: . or ,")]
Percent = Annotated[str | None, Option(help="Read 12% as 0.12 (fraction) or 12 (number).")]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook.")]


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
