"""The command that scores a file."""

from pathlib import Path
from typing import Annotated

from typer import Option

import lpscore as lp
from lpscore.cli import options as opt
from lpscore.progress import reporting


def score(
    card: opt.CardFile,
    file: opt.DataFile,
    out: Annotated[Path, Option(help="Where to write: .csv, .csv.gz, .xlsx or .parquet.")],
    points: Annotated[bool, Option("--points", help="Add each characteristic's points.")] = False,
    reasons: Annotated[int, Option(help="Add this many adverse reasons.")] = 0,
    quiet: opt.Quiet = False,
    *,
    reading: opt.Reading,
) -> None:
    """Copy a file's rows, adding each one's score and probability of bad."""
    from lpscore.card.score_file import score_file
    from lpscore.data.file_options import FileOptions

    opt.check_output(out, card, file)
    options = FileOptions(**reading)
    with reporting(not quiet) as progress:
        rows = score_file(lp.Scorecard.load(card), file, out, options, points, reasons, progress)
    print(f"Scored {rows:,} rows into {out}")
