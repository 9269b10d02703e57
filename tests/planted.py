"""Random problems whose rules are read off a card, so that one is known to obey them."""

import numpy as np
import pandas as pd

import lpscore as lp
from lpscore import rules
from lpscore.estimators.assemble import card_of
from tests.plain import approved_exactly


def _book(rng):
    rows = int(rng.choice([400, 1500, 4000]))
    group = rng.random(rows) < 0.4
    z = rng.normal(size=(rows, 6)) - np.outer(group, rng.uniform(0, 0.5, 6))
    y = (rng.logistic(size=rows) > 1.5 + z @ rng.uniform(0.2, 0.8, 6)).astype(int)
    X = pd.DataFrame((50 + 10 * z).round(), columns=list("abcdef"))
    X["f"] = np.array(list("pqrs"))[np.digitize(z[:, 5], [-1, 0, 1])]
    X.loc[rng.random(rows) < 0.06, "b"] = np.nan
    X["group"], X["spend"] = np.where(group, "v", "u"), np.exp(z[:, 0] + rng.normal(size=rows))
    return X, y


def _card(rng, model, X, y):
    """Some characteristics' WoE, each times its own factor: in order, but far from the best."""
    space = model._bin(X, y).space(model.step)
    factors = rng.uniform(10, 45, len(space.columns)) * (rng.random(len(space.columns)) < 0.75)
    factors[:2] = np.maximum(factors[:2], 25)
    x = np.rint(np.append(rng.normal(530, 8), factors[space.owner] * space.woe[1:]) / model.step)
    return card_of(space, space.centred(x, integer=True), lp.Scale(), "average", shows_fixed=False)


def rules_obeyed_by(card, rng, X, y, with_outcomes=True):
    """Each is at its limit on the card, or nearly."""
    scores, table, names = card.score(X).to_numpy(), card.table(), card.names
    points, is_u = table.groupby("characteristic").points, (X.group == "u").to_numpy()
    spans, name = points.max() - points.min(), rng.choice(names)
    share = rng.uniform(0.4, 0.85)
    score = np.sort(scores)[::-1][int(np.ceil(share * len(y))) - 1]
    approved, room = scores >= score, rng.choice([0.001, 0.005])
    is_relative = rng.random() < 0.3 and approved.mean() < (1 + share) / 2
    cutoff = rules.at_approval(share) if is_relative else score
    # The part of each row that is approved: at the cutoff, and at exactly the share.
    parts = [1.0 * approved, approved_exactly(scores, share)][: 1 + is_relative]
    ratio = min(np.divide(*sorted([own[is_u].mean(), own[~is_u].mean()])) for own in parts)
    gap = abs(scores[is_u].mean() - scores[~is_u].mean())
    one, other = X.dropna().sample(2, random_state=rng).to_dict("records")
    got = [card.points({k: [v] for k, v in row.items()})[name].item() for row in (one, other)]
    costs = dict(zip("abcdef", rng.integers(1, 9, 6).tolist(), strict=True))
    on_points = [
        rules.span(spans.max()),
        rules.points_range(table.points.min(), table.points.max()),
        rules.score_range(card.base + points.min().sum(), card.base + points.max().sum()),
        rules.max_share(min(spans.max() / spans.sum() + 1e-6, 1)),
        rules.max_characteristics(len(names)),
        rules.max_total_attributes(card.n_attributes),
        rules.max_attributes(int(points.size().max())),
        rules.require(*rng.choice(names, 2)),
        rules.at_least(len(names), list("abcdef")),
        rules.needs(rng.choice(list("abcdef")), name),
        rules.budget(costs, sum(costs[own] for own in names)),
        rules.points(name, one[name]) == got[0],
        rules.points(name, one[name]) - rules.points(name, other[name]) >= got[0] - got[1],
        rules.base() <= card.base,
        rules.mean_score_gap("group", "u", "v", gap + 0.1),
        rules.mean_score_gap("group", "u", "v", gap / scores.std() + 0.005, unit="sd"),
    ]
    if len(steps := np.abs(np.diff(card[name].points[: card[name].bins.regular]))):
        on_points.append(rules.min_gap(name, steps.min()))
    spend = min(np.average(X.spend, weights=own) for own in parts)
    on_outcomes = [
        rules.approve(approved.mean() - room, score),
        rules.accepted_bad_rate(max(np.average(y, weights=own) for own in parts) + room, cutoff),
        rules.catch_bads(max((~approved)[y == 1].mean() - room, 0), cutoff),
        rules.approved_mean("spend", cutoff, at_least=spend * (1 - room)),
    ]
    if not approved.all():
        on_outcomes.append(rules.approval_ratio("group", "u", "v", ratio - room, cutoff))
    return [own for own in on_points if rng.random() < 0.2] + [
        own for own in on_outcomes if with_outcomes and rng.random() < 0.4
    ]


def planted_problem(seed, with_outcomes=True):
    """A model with its rules, the rows, and a card that obeys the rules."""
    rng = np.random.default_rng(seed)
    X, y = _book(rng)
    model = lp.LPScorecard(
        size=rng.choice(["compact", "compact", "full"]), step=int(rng.choice([1, 2, 5, 10, 20]))
    )
    card = _card(rng, model, X[list("abcdef")], y)
    listed = [rules.forbid("group", "spend"), *rules_obeyed_by(card, rng, X, y, with_outcomes)]
    return model.set_params(rules=listed), X, y, card


def paired_book(rows, seed=0):
    """Risk follows debt over income, and jumps for heavy users who are new at their address."""
    rng = np.random.default_rng(seed)
    income = np.exp(rng.normal(10, 0.8, rows)).round()
    burden = np.exp(rng.normal(-1.2, 0.6, rows))
    X = pd.DataFrame({"debt": (income * burden).round(), "income": income})
    X["used"], X["years"] = rng.random(rows).round(2), rng.integers(10, size=rows)
    X["housing"] = rng.choice(["own", "rent", "other"], rows)
    risk = 1.5 * (burden > 0.4) + 1.5 * ((X.used >= 0.6) & (X.years < 4))
    risk += X.used - 0.05 * X.years + 0.5 * (X.housing == "rent") - 3
    X.loc[rng.random(rows) < 0.03, "income"] = np.nan
    return X, 1 * (rng.logistic(size=rows) < risk)


def book_with_block(seed, rows):
    """Those in arrears score far under the rest. They are mostly in one group, and gain more."""
    rng = np.random.default_rng(seed)
    arrears, (a, b, c, gain) = rng.random(rows) < 0.15, rng.normal(size=(4, rows))
    y = rng.logistic(size=rows) < 4 * arrears + 0.5 * a + 0.4 * b + 0.3 * c - 2.5
    group = np.where(rng.logistic(size=rows) < 3 * arrears - 1, "b", "a")
    columns = {"arrears": 1 * arrears, "a": a, "b": b, "c": c}
    return pd.DataFrame(columns).assign(group=group, gain=gain + 2 * arrears), 1 * y
