"""The textbook LP on 100 customers, at two pairs of margins, beside least squares."""

import numpy as np
import pandas as pd

import lpscore as lp
from lpscore import rules


def customers():
    """0/1 columns for birth band, children, job, home and telephone; 39 of the 100 are bad."""
    rng = np.random.default_rng(3)
    effects = {
        "born": {"1964 on": 0, "1918-32": -1, "1933-48": 0.5, "1949-63": 1.5},
        "children": {"3 or more": 0, "0": -1.5, "1": -1, "2": -2},
        "job": {"other": 0, "B or Y": -1.5, "Z": 1, "P, E or L": -0.5},
        "home": {"rented": 0, "owned": -2},
        "telephone": {"no": 0, "yes": -1},
    }
    answers = pd.DataFrame(
        {
            name: pd.Categorical(rng.choice(list(own), 100), list(own))
            for name, own in effects.items()
        }
    )
    risk = sum(
        answers[name].map(own).astype(float) for name, own in effects.items()
    ) + rng.logistic(size=100)
    return pd.get_dummies(answers, prefix_sep=" ", drop_first=True, dtype=int), risk.rank() > 61


def textbook(X, y, bad_below, good_above):
    """No base, no penalty, and no points for an answer that was not given."""
    fixed = [rules.base() == 0, *(rules.reference(name, 0) for name in X)]
    objective = lp.Margin(bad_below, good_above)
    return lp.LPScorecard(
        binner="passthrough", objective=objective, rules=fixed, step=None, penalty=0
    ).fit(X, y)


def problems():
    X, y = customers()
    main, other = X.filter(regex="born|children|job"), X.filter(regex="home|telephone")
    return {
        "80 and 100": (main, y, 80, 100),
        "60 and 120": (main, y, 60, 120),
        "home and telephone": (other, y, 80, 100),
    }


if __name__ == "__main__":
    cards = {}
    for title, (X, y, *margins) in problems().items():
        model = textbook(X, y, *margins)
        cards[title] = model.card_
        print(f"{title}: total error {model.result_.objective:.1f}, {lp.evaluate(model, X, y)}")
    X, y, *_ = problems()["80 and 100"]
    zeros = [rules.reference(name, 0) for name in X]
    squares = lp.LinearScorecard(binner="passthrough", rules=zeros, step=None)
    cards["least squares"] = squares.fit(X, y).card_
    print(f"least squares: {lp.evaluate(squares, X, y)}\n")
    points = {
        title: {"base": card.base} | {c.name: c.points[1] for c in card.characteristics}
        for title, card in cards.items()
    }
    print(pd.DataFrame(points).round(1).to_string(na_rep=""))
