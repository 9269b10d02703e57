"""The commands that check a card against samples."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import lpscore as lp
from lpscore.cli import options as opt
from lpscore.cli.cards import CardOrPolicy, card_of, load_model, with_bad_label
from lpscore.progress import reporting

# 1 is bad input and 2 is bad usage.
LIMIT_EXCEEDED = 3
_SUFFIXES = (".html", ".htm", ".xlsx")
Page = Annotated[Path, Option(help="The HTML page or .xlsx workbook to write.")]
SampleFiles = Annotated[
    list[Path], Argument(metavar="FILE...", help="Samples with outcomes, the training one first.")
]


def _card_and_samples(
    card: Path,
    files: list[Path],
    target: str,
    bad: str | None,
    weight: str | None,
    reading: opt.Reading,
    also: Sequence[str] = (),
) -> tuple[lp.Scorecard, dict[str, Any]]:
    from lpscore.cli.training_file import read_for_cards

    loaded = card_of(load_model(card))
    is_unique = len({file.name for file in files}) == len(files)
    samples = {
        file.name if is_unique else str(file): read_for_cards(
            [loaded], file, target, weight, reading, also
        )
        for file in files
    }
    return with_bad_label(loaded, bad), samples


def review(
    card: CardOrPolicy,
    files: SampleFiles,
    target: opt.Target,
    bad: opt.Bad = None,
    weight: opt.Weight = None,
    weights: opt.Weights = None,
    *,
    reading: opt.Reading,
) -> None:
    """List what a validator would question. Exits with status 3 if a finding is serious."""
    from lpscore.audit.findings import as_text, tally_in_words

    found = lp.review(
        *_card_and_samples(card, files, target, bad, weight, reading), weights=weights
    )
    print(f"{as_text(found)}The review has {tally_in_words(found)}.")
    raise Exit(LIMIT_EXCEEDED if (found.severity == "serious").any() else 0)


@opt.with_unseen_option
def report(
    card: CardOrPolicy,
    files: SampleFiles,
    target: opt.Target,
    out: Page,
    bad: opt.Bad = None,
    weight: opt.Weight = None,
    weights: opt.Weights = None,
    allow_unseen: opt.AllowUnseen = False,
    title: Annotated[str, Option(help="The heading.")] = "Scorecard report",
    period: Annotated[str | None, Option(help="A column of dates or periods.")] = None,
    quiet: opt.Quiet = False,
    *,
    reading: opt.Reading,
) -> None:
    """Write the validation report."""
    opt.check_output(out, _SUFFIXES, card, *files)
    with reporting(not quiet) as progress:
        progress("Reading the samples")
        also = [period] if period else []
        loaded, samples = _card_and_samples(card, files, target, bad, weight, reading, also)
        progress("Reviewing the card and drawing the report")
        lp.report(loaded, out, samples, title=title, period=period, weights=weights)
    print(f"Wrote {out}")


@opt.on_scheduler
def monitor(
    card: CardOrPolicy,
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
    max_miss: Annotated[
        float,
        Option(min=1, help="Alert if the bad rate is clearly off the predicted by this factor."),
    ] = 1.25,
    scheduler: opt.Scheduler = None,
    *,
    reading: opt.Reading,
) -> None:
    """Write a monitoring page. Exits with status 3 if the latest period exceeds a limit."""
    from lpscore.cli.training_file import read_for_cards
    from lpscore.reporting.monitoring import Monitoring, with_outcomes

    opt.check_output(out, _SUFFIXES, card, reference, recent)
    if min_gini is not None and target is None:
        raise lp.DataError("--min-gini needs --target.")
    if target is not None and recent.is_dir():
        raise lp.DataError(
            "--target needs RECENT to be a file. For a folder, use lpscore evaluate."
        )
    loaded = card_of(load_model(card))
    before, _, before_weights = read_for_cards([loaded], reference, None, weight, reading)
    after, y, after_weights = read_for_cards(
        [loaded], recent, target, weight, reading, [period] if period else []
    )
    both = before_weights, after_weights
    indices = lp.stability(
        loaded, before, after, *both, period=period, limit=limit, weights=weights
    )
    shifts = lp.attribute_shifts(loaded, before, after, *both, weights=weights)
    performance = known = None
    if y is not None:
        loaded = with_bad_label(loaded, bad)
        rows = loaded, after, y
        performance = lp.performance_by_period(*rows, period, after_weights, weights=weights)
        known = with_outcomes(*rows, after_weights, weights)
    result = Monitoring(indices, shifts, limit, period, performance, min_gini, max_miss, known)
    result.write(out)
    print(f"{result.verdict}\nWrote {out}")
    raise Exit(LIMIT_EXCEEDED if result.alerts else 0)
