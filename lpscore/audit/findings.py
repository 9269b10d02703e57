"""The findings that a validator would raise about a card."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable
from typing import Any, get_args

import pandas as pd

from lpscore.audit import card_checks, names, sample_checks, value_checks
from lpscore.audit.evidence import Evidence, Finding, Severity
from lpscore.audit.scored import Samples
from lpscore.audit.unused_pairs import unused_pairs
from lpscore.card.display import counted
from lpscore.evaluation.scores import quietly_unseen
from lpscore.progress import heed_stop

# Within a severity, findings are listed in this order.
_CHECKS = (
    card_checks.leaks,
    names.later_events,
    names.protected_traits,
    value_checks.copied_rows,
    value_checks.odd_amounts,
    value_checks.found_codes,
    card_checks.swapped_outcome,
    sample_checks.overfitting,
    card_checks.too_few_events,
    sample_checks.miscalibration,
    sample_checks.reversals,
    sample_checks.drift,
    sample_checks.adding_nothing,
    card_checks.near_duplicates,
    card_checks.thin_attributes,
    card_checks.turns,
    unused_pairs,
)


def findings_of(evidence: Evidence, more: Iterable[Finding] = ()) -> pd.DataFrame:
    found = list[Finding]()
    for check in _CHECKS:
        heed_stop()
        found += check(evidence)
    found += more
    found.sort(key=lambda finding: get_args(Severity.__value__).index(finding.severity))
    return pd.DataFrame(found, columns=list(Finding._fields))


def tally_in_words(findings: pd.DataFrame) -> str:
    """Such as "no serious findings, 2 warnings and 1 note"."""
    counts = findings.severity.value_counts()
    serious, warnings, notes = (
        counted(int(counts.get(severity, 0)), noun)
        for severity, noun in zip(
            get_args(Severity.__value__), ("serious finding", "warning", "note"), strict=True
        )
    )
    return re.sub(r"\b0 ", "no ", f"{serious}, {warnings} and {notes}")


def as_text(findings: pd.DataFrame) -> str:
    """For a terminal, with an empty line after each."""
    lines = []
    for severity, kind, name, message in findings.itertuples(index=False):
        lines.append(f"{severity.capitalize()}: {kind}{name and ' in '}{name}")
        lines += [textwrap.indent(textwrap.fill(message, 96), "  "), ""]
    return "".join(f"{line}\n" for line in lines)


def review(
    card: Any, samples: Samples | None = None, *, weights: str | None = None
) -> pd.DataFrame:
    """List what a validator would question in a card.

    It looks for likely leaks, undeclared codes, protected traits, thin attributes, turns and
    near-duplicates. In each later sample it looks for overfitting, miscalibration, drift, trends
    that reverse and characteristics that add nothing.

    Parameters
    ----------
    card : Scorecard or estimator
        A card, or a fitted estimator that has one.
    samples : dict of {str: tuple}, optional
        The samples by name, each as `(X, y)` or `(X, y, sample_weight)`, the training one first.
        Without any, it checks what the card itself shows.
    weights : {"sampling", "frequency"}, optional
        What the weights mean; by default, what they mean to the estimator, or else "sampling".

    Returns
    -------
    pandas.DataFrame
        A row for each finding, the gravest first. `severity` is "serious" (settle it before the
        card is used), "warning" (answer it in the documentation) or "note". It has its `kind`, the
        `characteristic`, which is empty for the whole card, and a `message` with the numbers and
        what to do.

    Examples
    --------
    >>> import lpscore as lp
    >>> X, y = lp.datasets.make_loans(6000)
    >>> later = X[3000:].assign(utilisation=X.utilisation / 3)
    >>> samples = {"training": (X[:3000], y[:3000]), "later": (later, y[3000:])}
    >>> found = lp.review(lp.LPScorecard().fit(*samples["training"]), samples)
    >>> found.query("severity == 'serious' and kind == 'drift'").characteristic.tolist()
    ['utilisation']
    """
    # Values that the card does not know are a finding here, and no cause to stop.
    with quietly_unseen():
        return findings_of(Evidence.of(card, samples, weights))
