"""The commands that look at a saved card."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lpscore as lp
from lpscore.cli import options as opt
from lpscore.errors import DataError

CardOrPolicy = Annotated[Path, Argument(metavar="CARD", help="A saved card or policy.")]


def load_model(path: Path, reasons: int | None = None) -> lp.Scorecard | lp.Policy:
    """A saved card or policy. --reasons replaces a policy's own number."""
    from lpscore.card.policy_format import load_card_or_policy

    loaded = load_card_or_policy(path)
    if isinstance(loaded, lp.Policy) and reasons is not None:
        return replace(loaded, reasons=reasons)
    return loaded


def with_bad_label(card: lp.Scorecard, bad: str | None) -> lp.Scorecard:
    """As --bad says, if it is given."""
    return card if bad is None else replace(card, bad_label=bad)


def card_of(model: lp.Scorecard | lp.Policy) -> lp.Scorecard:
    return model.card if isinstance(model, lp.Policy) else model


def show(
    card: CardOrPolicy,
    history: Annotated[bool, Option("--history", help="Also say how it was made.")] = False,
) -> None:
    """Print a card or a policy."""
    import json

    loaded = load_model(card)
    print(loaded)
    if history:
        print(json.dumps(card_of(loaded).history, indent=2, ensure_ascii=False))


def export(
    card: CardOrPolicy,
    out: Annotated[
        Path, Option(help="A .sql, .pmml, .xlsx or .py file, or .csv or .parquet for test rows.")
    ],
    table: Annotated[str, Option(help="For SQL: the table to score.")] = "applicants",
    dialect: Annotated[
        str, Option(help="For SQL: postgres, sqlite, duckdb, spark or tsql.")
    ] = "postgres",
    prefix: Annotated[str, Option(help="For SQL: put this before each output's name.")] = "",
    reasons: Annotated[
        int | None,
        Option(
            help="How many reasons to give. By default a policy's own number, 4 in a card's "
            "PMML or workbook, and otherwise none."
        ),
    ] = None,
    sends_numbers: Annotated[
        bool, Option("--sends-numbers", help="For PMML: the engine gets numbers, never raw text.")
    ] = False,
) -> None:
    """Write a card or a policy for another system, in the format that --out names."""
    from lpscore.export.files import write_export

    opt.check_output(out, [".sql", ".pmml", ".xml", ".xlsx", ".py", ".csv", ".parquet"], card)
    options: dict[str, Any] = {"table": table, "dialect": dialect, "prefix": prefix}
    write_export(
        load_model(card, reasons), out, **options, reasons=reasons, sends_numbers=sends_numbers
    )
    print(f"Wrote {out}")


@opt.on_scheduler
@opt.with_unseen_option
def evaluate(
    card: CardOrPolicy,
    file: opt.DataFile,
    target: opt.Target,
    bad: opt.Bad = None,
    weight: opt.Weight = None,
    weights: opt.Weights = None,
    allow_unseen: opt.AllowUnseen = False,
    cutoff: Annotated[float | None, Option(help="Also show what this cutoff gives.")] = None,
    scheduler: opt.Scheduler = None,
    *,
    reading: opt.Reading,
) -> None:
    """Measure a card on a file with outcomes."""
    from lpscore.cli.training_file import read_for_cards

    loaded = card_of(load_model(card))
    rows = read_for_cards([loaded], file, target, weight, reading)
    result: Any
    if loaded.outcome == "bad":
        result = lp.evaluate(loaded, *rows, bad_label=bad, weights=weights)
    elif bad is None and cutoff is None:
        result = lp.evaluate_shares(loaded, *rows, weights=weights)
    else:
        raise DataError("A card for a share takes neither --bad nor --cutoff.")
    print(f"{opt.as_text(result.summary())}\n\n{opt.as_text(result.bands())}")
    if cutoff is not None:
        print(f"\n{opt.as_text(result.at(cutoff).to_frame(f'at {cutoff:g}'))}")


@opt.with_unseen_option
def diff(
    old: Annotated[Path, Argument(metavar="OLD", help="A saved card.")],
    new: Annotated[Path, Argument(metavar="NEW", help="Another.")],
    data: Annotated[
        Path | None, Option(help="A file with outcomes, for the change in Gini.")
    ] = None,
    target: Annotated[str | None, Option(help="Its outcome column.")] = None,
    bad: opt.Bad = None,
    weight: opt.Weight = None,
    weights: opt.Weights = None,
    allow_unseen: opt.AllowUnseen = False,
    config: Annotated[
        Path | None, Option(help="A TOML file whose rules the new card is checked against.")
    ] = None,
    *,
    reading: opt.Reading,
) -> None:
    """Show how two cards differ."""
    from lpscore.cli.training_file import read_for_cards

    if (data is None) != (target is None):
        raise DataError("--data and --target go together.")
    cards = [with_bad_label(lp.Scorecard.load(path), bad) for path in (old, new)]
    # Rules may read any column.
    also = None if config else ()
    rows = read_for_cards(cards, data, target, weight, reading, also) if data else ()
    rules = None if config is None else lp.load_config(config).rules
    print(lp.diff(cards[0], cards[1], *rows, rules=rules, weights=weights))
