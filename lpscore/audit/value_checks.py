"""Findings about the numbers that the card reads, which its attributes can hide."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from lpscore.arrays import Floats, Ints
from lpscore.audit import limits
from lpscore.audit.evidence import Evidence, Finding
from lpscore.audit.scored import Scored
from lpscore.binning.candidates import comparable
from lpscore.binning.special import END_VALUES, undeclared_codes
from lpscore.card.column_bins import NumericBins
from lpscore.data.columns import as_numbers
from lpscore.data.frames import find_column
from lpscore.data.values import number_text
from lpscore.threads import in_threads

_FEW_ROWS = 10  # So few can pass the training range by chance.


class _Amounts(NamedTuple):
    """A column's distinct values that score as amounts, and the rows that have each."""

    values: Floats
    rows: Ints

    def share_of(self, value: float) -> float:
        rows = self.rows[np.isclose(self.values, value, 1e-6, 0)]
        return float(rows.sum()) / max(float(self.rows.sum()), 1)

    def codes(self) -> list[float]:
        """The values that stand apart as codes do."""
        places = np.arange(len(self.values))
        ends = np.union1d(places[:END_VALUES], places[-END_VALUES:])
        return list(undeclared_codes(self.values[ends], self.rows[ends] * 1.0))


def _numbers(scored: Scored, bins: NumericBins) -> Floats:
    return as_numbers(find_column(scored.sample.frame, bins.name), bins.notation, bins.words)


def _amounts(scored: Scored, bins: NumericBins) -> _Amounts:
    values, rows = np.unique(_numbers(scored, bins), return_counts=True)
    is_code = np.isin(values, comparable(bins.codes, values))
    is_amount = np.isfinite(values) & ~is_code & (bins.assign_numbers(values) < bins.regular)
    return _Amounts(values[is_amount], rows[is_amount])


def _numeric_parts(evidence: Evidence) -> list[NumericBins]:
    return [part for part in evidence.card.parts if isinstance(part, NumericBins)]


def _listed(codes: list[float]) -> str:
    return " or ".join(map(number_text, codes))


def found_codes(evidence: Evidence) -> Iterator[Finding]:
    for name, codes in evidence.card.history.get("data", {}).get("found_codes", {}).items():
        message = (
            f"Nobody declared {_listed(codes)}, which the fit took for a code and scored outside "
            "the trend. Confirm that with the data's owner, and list it in special=."
        )
        yield Finding("warning", "undeclared code", name, message)


def odd_amounts(evidence: Evidence) -> Iterator[Finding]:
    if evidence.samples:
        each = partial(_first_oddity, evidence.samples)
        found = in_threads(each, _numeric_parts(evidence), evidence.samples[0].sample.rows)
        yield from {own.characteristic: own for own in found if own}.values()


def _first_oddity(samples: list[Scored], bins: NumericBins) -> Finding | None:
    before = _amounts(samples[0], bins)
    for own in samples:
        amounts = before if own is samples[0] else _amounts(own, bins)
        # Fewer rows leave wider gaps, so a value that was as common in training is no news.
        codes = [
            code
            for code in amounts.codes()
            if amounts is before or amounts.share_of(code) > 2 * before.share_of(code)
        ]
        if codes:
            label = bins.labels()[bins.assign_one({bins.name: codes[0]})]
            message = (
                f"In {own.name}, {sum(map(amounts.share_of, codes)):.1%} of its numbers are "
                f"{_listed(codes)}, far from the others, and score as amounts in {label}. If that "
                "is a code, list it in special= and fit again."
            )
            return Finding("serious", "undeclared code", bins.name, message)
        if len(before.values) and len(amounts.values):
            low, high = before.values[[0, -1]]
            outside = amounts.rows[(amounts.values < low) | (amounts.values > high)].sum()
            if outside >= max(
                _FEW_ROWS,
                limits.UNSEEN_SHARE * amounts.rows.sum(),
                10 * amounts.rows.sum() / before.rows.sum(),
            ):
                message = (
                    f"In {own.name}, {outside / amounts.rows.sum():.1%} of its numbers are outside "
                    f"the training range of {low:g} to {high:g}, and go from {amounts.values[0]:g} "
                    f"to {amounts.values[-1]:g}. Check the unit, and how gaps are coded."
                )
                return Finding("warning", "drift", bins.name, message)
    return None


def copied_rows(evidence: Evidence) -> Iterator[Finding]:
    """Rows are alike if their score, outcome and numbers are. Some are so by chance."""
    parts = _numeric_parts(evidence)

    def prints(scored: Scored) -> pd.Series[int]:
        columns = [scored.scores, scored.sample.bad, *(_numbers(scored, own) for own in parts)]
        frame = pd.DataFrame(dict(enumerate(columns)), dtype=np.float32)
        return pd.util.hash_pandas_object(frame, index=False)

    if not evidence.later:
        return
    training = prints(evidence.samples[0])
    by_chance = training.duplicated(keep=False).mean()
    for own in evidence.later:
        share = prints(own).isin(training).mean()
        if share - by_chance >= limits.COPIED_SHARE and own.sample.rows >= 20 * _FEW_ROWS:
            message = (
                f"{share:.0%} of the rows of {own.name} are in {evidence.samples[0].name} too, so "
                "its figures flatter the card. Test on rows that it was not fitted to."
            )
            yield Finding("warning", "leak", "", message)
