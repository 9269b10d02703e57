"""The commands that fit a card."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import lpscore as lp
from lpscore.cli import options as opt
from lpscore.progress import Progress, reporting


def demo() -> None:
    """Fit a card to a synthetic loan book, beside logistic regression."""
    X, y = lp.datasets.make_loans(30_000, seed=0)
    train, test = slice(20_000), slice(20_000, None)
    binner = lp.OptimalBinner(special={"months_since_arrears": [-7, -8]})
    models = {
        "LP card": lp.LPScorecard(binner=binner),
        "Logistic regression": lp.LogisticScorecard(binner=binner),
    }
    cards = {name: model.fit(X[train], y[train]).card_ for name, model in models.items()}
    print(cards["LP card"])
    _print_left_out(models["LP card"].dropped_)
    print("\nFitted on 20,000 synthetic loans. On 10,000 others:")
    for name, card in cards.items():
        gini = lp.evaluate(card, X[test], y[test]).gini
        print(f"  {name:<20} hold-out Gini {gini:.3f}, {card.n_attributes} attributes")


@opt.on_scheduler
def fit(
    file: opt.DataFile,
    target: opt.Target,
    out: Annotated[Path, Option(help="Where to save the card.")],
    config: opt.Config = None,
    bins: Annotated[Path | None, Option(help="Saved bins, which are kept exactly.")] = None,
    bad: opt.Bad = None,
    weight: opt.Weight = None,
    weights: opt.Weights = None,
    drop: opt.Drop = None,
    categorical: opt.Categorical = None,
    special: opt.Special = None,
    numeric: opt.Numeric = None,
    valid: opt.Valid = None,
    size: Annotated[
        str | None,
        Option(help="compact (the default), or full for a longer card that ranks a little better."),
    ] = None,
    step: Annotated[
        float | None, Option(help="All points are multiples of this. [default: 1]")
    ] = None,
    time_limit: Annotated[
        float | None, Option(help="Seconds to improve and bound the card.")
    ] = None,
    interactions: Annotated[
        int | None, Option(help="The most lines of two conditions to find. [default: 0]")
    ] = None,
    ratios: Annotated[
        int | None, Option(help="The most ratios, differences and sums to find. [default: 0]")
    ] = None,
    share: Annotated[bool, Option("--share", help="The target is a share from 0 to 1.")] = False,
    start: Annotated[Path | None, Option(help="A saved card to search from as well.")] = None,
    scheduler: opt.Scheduler = None,
    quiet: opt.Quiet = False,
    *,
    reading: opt.Reading,
) -> None:
    """Fit a card to a file, print it and save it."""
    from lpscore.audit.findings import as_text
    from lpscore.cli.training_file import read_training_file
    from lpscore.estimators.config import reads_card_in

    opt.check_output(out, [".json"], file, config, bins, start)
    model = opt.model(
        config,
        share,
        bad_label=bad,
        interactions=interactions,
        ratios=ratios,
        size=size,
        step=step,
        time_limit=time_limit,
        start=start and lp.Scorecard.load(start),
        weights=weights,
    )
    if reads_card_in(model, out):
        raise lp.DataError(f"--out would overwrite {out}, which {config} reads.")
    if special or categorical or numeric or valid or bins:
        model.binner = opt.binner(model.binner, special, categorical, numeric, valid)
    if bins:
        model.binner.set_params(given=lp.load_bins(bins))
    with reporting(not quiet) as progress:
        progress(f"Reading {file}")
        X, y, given_weights = read_training_file(file, target, weight, drop, model.binner, reading)
        measured = _fitted(model, X, y, given_weights, progress)
    model.card_.save(out)
    print(model.card_)
    _print_left_out(model.dropped_)
    print(f"\n{model.result_}\n{measured}")
    if model.card_.outcome == "share":
        return
    if len(serious := lp.review(model.card_).query("severity == 'serious'")):
        print(f"\n{as_text(serious).rstrip()}")


def _fitted(model: Any, X: Any, y: Any, weights: Any, progress: Progress) -> str:
    """Fit the model, and say how it does on its own rows."""
    from lpscore.estimators.classifier import stop_if_interrupted
    from lpscore.evaluation.scores import quietly_unseen

    if is_share := isinstance(model, lp.ShareScorecard):
        model.fit(X, y, weights)
    else:
        model._fit_binned(model._bin(X, y, weights, progress), progress)
    stop_if_interrupted(model)
    rows = f"the {model.card_.history['data']['rows']:,} training rows"
    # Rows outside `valid` have been reported already.
    with quietly_unseen():
        if is_share:
            return f"On {rows}: {lp.evaluate_shares(model, X, y, weights)}"
        return f"Gini on {rows}: {lp.evaluate(model.card_, X, y, weights).gini:.3f}"


def _print_left_out(dropped: dict[str, str]) -> None:
    if dropped:
        print("\nLeft out:")
    for name, reason in dropped.items():
        print(f"  {name}: {reason}")
