"""The commands that write a page."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import lpscore as lp
from lpscore.cli import options as opt
from lpscore.progress import reporting

# 1 is bad input and 2 is bad usage.
LIMIT_EXCEEDED = 3
_SUFFIXES = (".html", ".htm")
Page = Annotated[Path, Option(help="The HTML page to write.")]


@opt.with_unseen_option
def report(
    card: opt.CardFile,
    files: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="Samples with outcomes, the training one first."),
    ],
    target: opt.Target,
    out: Page,
    bad: opt.Bad = None,
    weight: opt.Weight = None,
    weights: opt.Weights = None,
    allow_unseen: opt.AllowUnseen = False,
    title: Annotated[str, Option(help="The page's heading.")] = "Scorecard report",
    quiet: opt.Quiet = False,
    *,
    reading: opt.Reading,
) -> None:
    """Write the validation report."""
    from lpscore.cli.training_file import read_for_cards

    opt.check_output(out, _SUFFIXES, card, *files)
    loaded = lp.Scorecard.load(card)
    is_unique = len({file.name for file in files}) == len(files)
    with reporting(not quiet) as progress:
        progress("Reading the samples")
        samples = {
            file.name if is_unique else str(file): read_for_cards(
                [loaded], file, target, weight, reading
            )
            for file in files
        }
        progress("Fitting the baseline and drawing the page")
        loaded = loaded if bad is None else replace(loaded, bad_label=bad)
        lp.report(loaded, out, samples, title=title, weights=weights)
    print(f"Wrote {out}")


@opt.on_scheduler
def monitor(
    card: opt.CardFile,
    reference: Annotated[Path, Argument(metavar="REFERENCE", help="The development sample.")],
    recent: Annotated[Path, Argument(metavar="RECENT", help="Recent applications.")],
    out: Page,
    period: Annotated[str | None, Option(help="A column of RECENT with dates or periods.")] = None,
    target: Annotated[
        str | None, Option(help="The outcome column of RECENT, blank where it is not in yet.")
    ] = None,
    bad: opt.Bad = None,
    weight: opt.Weight = None,
    weights: opt.Weights = None,
    limit: Annotated[
        float, Option(help="The PSI that raises an alert, if chance cannot explain it.")
    ] = 0.1,
    min_gini: Annotated[float | None, Option(help="Alert if Gini is clearly under this.")] = None,
    scheduler: opt.Scheduler = None,
    *,
    reading: opt.Reading,
) -> None:
    """Write a monitoring page. Exits with status 3 if the latest period exceeds a limit."""
    from lpscore.cli.training_file import read_for_cards
    from lpscore.reporting.reports import monitoring_page

    opt.check_output(out, _SUFFIXES, card, reference, recent)
    if min_gini is not None and target is None:
        raise lp.DataError("--min-gini needs --target.")
    if target is not None and recent.is_dir():
        raise lp.DataError(
            "--target needs RECENT to be a file. For a folder, use lpscore evaluate."
        )
    loaded = lp.Scorecard.load(card)
    before, _, before_weights = read_for_cards([loaded], reference, None, weight, reading)
    after, y, after_weights = read_for_cards(
        [loaded], recent, target, weight, reading, [period] if period else []
    )
    both = before_weights, after_weights
    indices = lp.stability(
        loaded, before, after, *both, period=period, limit=limit, weights=weights
    )
    latest = indices if period is None else indices.loc[indices.index[-1][0]]
    alerts = [
        f"{name} has a PSI of {value:.3f}" for name, value in latest.psi[latest.alert].items()
    ]
    performance, caveat = None, ""
    if y is not None:
        performance = lp.performance_by_period(
            loaded, after, y, period, after_weights, bad_label=bad, weights=weights
        )
    if performance is not None and min_gini is not None:
        known = performance.dropna(subset="gini")[-1:]
        too_low = known.gini[known.high < min_gini]
        alerts += [f"Gini is {gini:.3f} in {name}" for name, gini in too_low.items()]
        if known.empty:
            caveat = " Gini was not checked: no period has both goods and bads yet."
    verdict = f"Limits exceeded: {'; '.join(alerts)}." if alerts else "No limit was exceeded."
    verdict += caveat
    shifts = lp.attribute_shifts(loaded, before, after, *both, weights=weights)
    monitoring_page(out, verdict, indices, shifts, performance)
    print(f"{verdict}\nWrote {out}")
    raise Exit(LIMIT_EXCEEDED if alerts else 0)
