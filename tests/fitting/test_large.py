"""The shortcuts for many rows and for many columns, against the way that small fits go."""

import numpy as np
import pandas as pd
import pytest

import lpscore as lp
from lpscore import rules
from lpscore.relaxation import sharpening
from lpscore.search import plan


@pytest.fixture(scope="module")
def wide():
    rng = np.random.default_rng(0)
    values = rng.integers(0, 6, (3000, 1)) // 3 + rng.integers(0, 6, (3000, 170))
    y = rng.logistic(size=3000) < values[:, :30].mean(axis=1) - 4
    return pd.DataFrame(values).add_prefix("c"), y, lp.EqualSizeBinner()


def test_folding_far_rows_keeps_the_optimum(monkeypatch):
    book, folded, calls = lp.datasets.make_loans(120_000), sharpening._folded, []
    monkeypatch.setattr(sharpening, "_folded", lambda *given: calls.append(1) or folded(*given))
    quick = lp.LPScorecard(step=None).fit(*book).result_
    monkeypatch.setattr(plan, "FOLDING_ROWS", np.inf)
    plain = lp.LPScorecard(step=None).fit(*book).result_
    assert len(calls) == 1
    assert quick.objective == pytest.approx(plain.objective, rel=1e-9)


@pytest.mark.slow
@pytest.mark.usefixtures("rules_untested")
@pytest.mark.parametrize("listed", [[], [rules.span(6)], [rules.max_characteristics(3)]], ids=str)
def test_a_wide_fit_is_as_good_without_the_exact_lp(wide, monkeypatch, listed):
    X, y, binner = wide
    model = lp.LPScorecard(size="full", binner=binner, rules=listed)
    quick = model.fit(X, y).result_
    assert lp.check_rules(model.card_, listed, X, y).holds.all()
    monkeypatch.setattr(plan, "WIDE", np.inf)
    exact = model.fit(X, y).result_
    assert quick.bound is None or quick.covers == "the chosen columns"
    assert quick.status == "work_limit"
    assert exact.bound > 0
    assert quick.objective == pytest.approx(exact.objective, rel=1e-3)
