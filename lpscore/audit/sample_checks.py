"""Findings about how the card performs, above all on samples that it was not fitted to."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

import numpy as np
from scipy.special import ndtr

from lpscore.audit import limits
from lpscore.audit.card_checks import short
from lpscore.audit.evidence import Evidence, Finding, Severity
from lpscore.audit.scored import Scored
from lpscore.evaluation.metrics import Z_95
from lpscore.evaluation.scores import ScoreCounts


def _severity(size: float, sizes: tuple[float, float], p: float) -> Severity | None:
    """A finding must be both large and beyond chance."""
    if size >= sizes[1] and p < limits.SURE:
        return "serious"
    return "warning" if size >= sizes[0] and p < limits.LIKELY else None


def _factor(one: float, other: float) -> float:
    return max(one, other) / max(min(one, other), 1e-12)


def _chance_under_zero(value: float, variance: float) -> float:
    """One-sided: of so low an estimate, if the truth is 0."""
    return float(ndtr(value / max(np.sqrt(variance), 1e-12)))


def overfitting(evidence: Evidence) -> Iterator[Finding]:
    if not evidence.later:
        message = (
            "No later sample was given, so overfitting, reversals and drift are unchecked. Review "
            "the card on rows that it was not fitted to."
        )
        yield Finding("warning", "overfitting", "", message)
    for own in evidence.later:
        before, after = evidence.samples[0].evaluation, own.evaluation
        variance = before.counts.auc_variance + after.counts.auc_variance
        p = _chance_under_zero(after.auc - before.auc, variance)
        if severity := _severity(before.gini - after.gini, limits.GINI_FALL, p):
            message = (
                f"Gini falls from {before.gini:.3f} in {evidence.samples[0].name} to "
                f"{after.gini:.3f} in {own.name}. If a random hold-out falls too, shorten the card "
                "or raise the penalty. If not, the book has changed."
            )
            yield Finding(severity, "overfitting", "", message)


def miscalibration(evidence: Evidence) -> Iterator[Finding]:
    scale = evidence.card.scale
    for own in evidence.samples if scale else ():
        result, whole = own.evaluation, own.evaluation.bands(1).iloc[0]
        factor = _factor(whole.bad_rate, whole.predicted)
        remedy = "Correct the scale with recalibrate before using its probabilities."
        if severity := _severity(factor, limits.BAD_RATE_FACTOR, whole.p_value):
            message = (
                f"In {own.name} the card predicts a bad rate of {whole.predicted:.2%}, and it is "
                f"{whole.bad_rate:.2%}. {remedy}"
            )
            yield Finding(severity, "miscalibration", "", message)
        elif (
            scale
            and _factor(result.pdo, scale.pdo) >= limits.PDO_FACTOR
            and result.hosmer_lemeshow()[1] < limits.LIKELY
        ):
            message = (
                f"In {own.name} the odds double every {result.pdo:.3g} points, and the scale "
                f"says {scale.pdo:.3g}. {remedy}"
            )
            yield Finding("warning", "miscalibration", "", message)


def _by_points(scored: Scored, at: int) -> ScoreCounts:
    """As if this characteristic's points were the whole score."""
    counts, c = scored.tallies[at].counts, scored.card.characteristics[at]
    order, points = np.argsort(c.lookup, kind="stable"), c.lookup
    order = order[order != c.bins.idle]  # In a segmented card, only the segment's rows count.
    goods, bads = counts.class_variances
    in_order = ScoreCounts(points[order], counts.goods[order], counts.bads[order])
    in_order = replace(in_order, variances=(goods[order], bads[order]))
    return in_order.pooled(np.unique(in_order.scores, return_index=True)[1])


def _reversed_neighbours(scored: Scored, at: int) -> int | None:
    """The first of two intervals of which the one with more points is clearly the riskier."""
    c, counts = scored.card.characteristics[at], scored.tallies[at].counts
    if not c.bins.has_intervals or c.bins.regular < 2:
        return None
    rates = (counts.bads + 0.5) / (counts.rows + 1)
    variances = rates * (1 - rates) * counts.rate_effects(rates) / np.maximum(counts.rows, 1e-12)
    points, rates, variances = (own[: c.bins.regular] for own in (c.lookup, rates, variances))
    step_variances = variances[1:] + variances[:-1]
    z = np.diff(rates) * np.sign(np.diff(points)) / np.sqrt(step_variances)
    worst = int(np.nan_to_num(z).argmax())
    return worst if ndtr(-z[worst]) < limits.LIKELY / len(z) else None


def _attribute_at_odds(evidence: Evidence, scored: Scored, at: int) -> Finding | None:
    """The attribute whose bads are furthest from what its rows' scores say in this sample."""
    rows, name = evidence.attributes[scored].loc[at], evidence.card.names[at]
    code = int(np.nan_to_num(rows.own_p_value.to_numpy(), nan=1).argmin())
    row, expected = rows.iloc[code], scored.tallies[at].refitted[code]
    if row.own_p_value >= limits.LIKELY or _factor(row.bads, expected) < limits.ATTRIBUTE_FACTOR:
        return None
    before = evidence.attributes[evidence.samples[0]].loc[at].reindex([code]).iloc[0]
    message = (
        f"In {scored.name}, {short(row.attribute)} has {row.bads:,.0f} bads where its scores imply "
        f"{expected:,.0f}."
    )
    if before.woe * row.woe < 0:
        sides = ["safer", "riskier"][:: 1 if before.woe > 0 else -1]
        message += (
            f" It was {sides[0]} than average ({before.bad_rate:.1%} bad), and is now {sides[1]} "
            f"({row.bad_rate:.1%}). Join it to another attribute, or leave the column out."
        )
        return Finding("warning", "reversal", name, message)
    if row.own_p_value < limits.LIKELY / evidence.card.n_attributes:
        message += " Find out what changed for these applicants, and refit if it lasts."
        return Finding("warning", "miscalibration", name, message)
    return None


def _points_against_risk(evidence: Evidence, scored: Scored, at: int) -> Finding | None:
    before, after = _by_points(evidence.samples[0], at), _by_points(scored, at)
    if not min(before.all_goods, before.all_bads, after.all_goods, after.all_bads):
        return None
    p = _chance_under_zero(after.auc - 0.5, after.auc_variance)
    is_training = scored is evidence.samples[0]
    if p >= limits.LIKELY or not (is_training or before.auc > 0.5):
        return None
    message = (
        f"In {scored.name}, more points go with more bads: its own Gini is {2 * after.auc - 1:.3f}"
    )
    if is_training:
        message += ". Check the sign of its points, or record why they run this way."
    else:
        message += (
            f", and was {2 * before.auc - 1:.3f}. Check whether its coding changed, and if not "
            "leave it out."
        )
    severity: Severity = "serious" if p < limits.SURE else "warning"
    return Finding(severity, "reversal", evidence.card.names[at], message)


def reversals(evidence: Evidence) -> Iterator[Finding]:
    for own in evidence.samples:
        for at, c in enumerate(evidence.card.characteristics):
            if c.bins.is_correction:
                continue
            if finding := _points_against_risk(evidence, own, at):
                yield finding
            elif own is evidence.samples[0]:
                continue
            elif (first := _reversed_neighbours(own, at)) is not None:
                rows = evidence.attributes[own].loc[[at]][first : first + 2].to_dict("records")
                one, other = (
                    f"{r['attribute']} scores {r['points']:g} and is {r['bad_rate']:.1%} bad"
                    for r in rows
                )
                message = f"In {own.name}, {one}, but {other}. Join the two, or give it a trend."
                yield Finding("warning", "reversal", c.name, message)
            elif finding := _attribute_at_odds(evidence, own, at):
                yield finding


def adding_nothing(evidence: Evidence) -> Iterator[Finding]:
    for own in evidence.later:
        costs = evidence.characteristics[evidence.samples[0]].gini_cost
        for row, before in zip(
            evidence.characteristics[own].to_dict("records"), costs, strict=True
        ):
            cost, low, high = row["gini_cost"], row["low"], row["high"]
            if cost > 0:
                continue
            severity: Severity = "warning" if high < before / 2 else "note"
            p = _chance_under_zero(cost, ((high - cost) / Z_95) ** 2)
            if p < limits.SURE and -cost >= limits.GINI_HARM:
                severity = "serious"
            message = (
                f"It adds {before:.4f} to the Gini in {evidence.samples[0].name}, and {cost:.4f} "
                f"({low:.4f} to {high:.4f}) in {own.name}. See whether a card without it does as "
                "well."
            )
            yield Finding(severity, "adds nothing", row["characteristic"], message)


def drift(evidence: Evidence) -> Iterator[Finding]:
    remedy = "Check the data feed, and then whether the applicants have changed."
    for own in evidence.samples:
        # The first sample has no PSI, but it too can hold values that the card does not know.
        indices = evidence.stability[own].to_dict("records") if own in evidence.stability else []
        unseen = [0.0, *(tally.counts.rows[-1] / tally.counts.total for tally in own.tallies)]
        for name, share, row in zip_longest(["", *evidence.card.names], unseen, indices):
            if row and row["psi"] > max(limits.PSI[0], row["threshold"]):
                message = (
                    f"In {own.name} {'it' if name else 'the score'} has a PSI of {row['psi']:.3f}, "
                    f"most of all from {short(row['moved_most'])}, and its mean moved by "
                    f"{row['points']:+z.1f} points. {remedy}"
                )
                severity: Severity = "serious" if row["psi"] > limits.PSI[1] else "warning"
                yield Finding(severity, "drift", name, message)
            elif share >= limits.UNSEEN_SHARE:
                message = f"In {own.name}, {share:.1%} of its values are new to the card. {remedy}"
                yield Finding("warning", "drift", name, message)
