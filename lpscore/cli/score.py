"""The command that scores a file."""

from pathlib import Path
from typing import Annotated

from typer import Option

import lpscore as lp
from lpscore.cli import options as opt
from lpscore.progress import reporting


@opt.on_scheduler
@opt.with_unseen_option
def score(
    card: opt.CardFile,
    file: opt.DataFile,
    out: Annotated[
        Path,
        Option(help="A .csv, .csv.gz, .xlsx or .parquet file; from a folder, or a new folder."),
    ],
    points: Annotated[bool, Option("--points", help="Add each characteristic's points.")] = False,
    reasons: Annotated[int, Option(help="Add this many adverse reasons.")] = 0,
    allow_unseen: opt.AllowUnseen = False,
    verbatim: Annotated[
        bool, Option("--verbatim", help="In a CSV, do not put ' before text such as =1+1.")
    ] = False,
    scheduler: opt.Scheduler = None,
    quiet: opt.Quiet = False,
    *,
    reading: opt.Reading,
) -> None:
    """Copy a file's rows, adding each one's score, probability of bad and unseen values."""
    from lpscore.card.score_file import FileScorer
    from lpscore.data.file_options import FileOptions
    from lpscore.data.writing import TABLE_SUFFIXES

    opt.check_output(out, [*TABLE_SUFFIXES, *[""] * file.is_dir()], card, file)
    scorer = FileScorer(lp.Scorecard.load(card), points, reasons, verbatim)
    with reporting(not quiet) as progress:
        if file.is_dir():
            rows = scorer.score_folder(file, out, progress)
        else:
            rows = scorer.score_file(file, out, FileOptions(**reading), progress)
    print(f"Scored {rows:,} rows into {out}")
