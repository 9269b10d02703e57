"""Cards and intervals from samples that keep 5% of the goods, weighted back to the population.

Also what it costs to weigh loans by their amounts.
"""

import numpy as np
import pandas as pd
from books import random_book
from common import Book, gini, public_books, run, show

import lpscore as lp

SHARES = {0: 0.05, 1: 1}
# With fewer goods left than this, there is no card to speak of with or without weights.
FEWEST_GOODS = 100
AMOUNTS = {"german": "credit_amount", "hmeq": "LOAN", "taiwan": "LIMIT_BAL"}


def trial(train, test, seed):
    """Hold-out Gini with and without the weights, and the predicted bad rate over the true one."""
    X, weights = lp.draw_sample(train.X, SHARES, strata=train.y, seed=seed)
    y = train.y[X.index]
    weighted, plain = (train.model().fit(X, y, own).card_ for own in (weights, None))
    return {
        "goods": (y == 0).sum(),
        "Gini": gini(test.y, weighted.score(test.X)),
        "unweighted": gini(test.y, plain.score(test.X)),
        "predicted / true": weighted.probability(test.X).mean() / test.y.mean(),
    }


def coverage(book, draws):
    """Of intervals from undersamples of a resampled book, around the book's own Gini."""
    card, rng, covered = book.model().fit(book.X, book.y).card_, np.random.default_rng(0), []
    scores, y = card.score(book.X).to_numpy(), book.y.to_numpy()
    truth = gini(y, scores) / 100
    for _ in range(draws):
        classes = [np.flatnonzero(y == label) for label in SHARES]
        rows = np.concatenate(
            [rng.choice(own, round(SHARES[y[own[0]]] * len(own))) for own in classes]
        )
        weights = np.where(y[rows], 1, 1 / SHARES[0])
        low, high = lp.evaluate("s", {"s": scores[rows]}, y[rows], weights).gini_interval
        covered.append(low <= truth <= high)
    return np.mean(covered)


def public(arguments):
    rows = []
    for book in public_books(arguments.data, "ranking"):
        if 0.8 * SHARES[0] * (book.y == 0).sum() >= FEWEST_GOODS:
            trials = [trial(*fold, seed) for fold in book.folds() for seed in range(4)]
            means = pd.DataFrame(trials).mean().to_dict()
            rows.append({"set": book.name, **means, "covered": coverage(book, 4000)})
    show("Five folds, four samples of each", rows)


def amounts(arguments):
    rows = []
    for book in public_books(arguments.data, names=AMOUNTS):
        amount, folds = AMOUNTS[book.name], []
        for train, test in book.folds():
            folds.append({})
            for fitted, weights in (("weighted fit", train.X[amount]), ("plain fit", None)):
                scores = train.model().fit(train.X, train.y, weights).card_.score(test.X)
                folds[-1][f"{fitted}, by amount"] = gini(test.y, scores, test.X[amount])
                folds[-1][f"{fitted}, by loan"] = gini(test.y, scores)
        rows.append({"set": book.name, **pd.DataFrame(folds).mean()})
    show("Amounts as weights, over five folds", rows)


def generated(arguments):
    rows = []
    for size in (5000, 20_000, 80_000):
        trials, covered = [], []
        for seed in range(20):
            X, y = random_book(900 + seed, size + 30_000)
            rng = np.random.default_rng(seed)
            X = X.assign(
                noise=rng.normal(size=len(y)), area=[f"A{n}" for n in rng.integers(0, 300, len(y))]
            )
            book = Book("generated", X, y, {}, [])
            trials.append(trial(book.part(slice(size)), book.part(slice(size, None)), seed))
            covered.append(coverage(book.part(slice(size)), 200))
        table = pd.DataFrame(trials)
        ratio = table["predicted / true"]
        worst = {
            "worst loss": (table.unweighted - table.Gini).max(),
            "lowest": ratio.min(),
            "highest": ratio.max(),
        }
        rows.append({"rows": size, **table.mean().to_dict(), **worst, "covered": np.mean(covered)})
    show("Twenty generated books of each size, with columns of noise", rows)


if __name__ == "__main__":
    run(__doc__, public, generated, amounts)
