import numpy as np
import pandas as pd
import pytest

import lpscore as lp
from tests.flawed import FLAWS, flawed_book, is_found

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_planted_flaw_is_found(flaw):
    assert is_found(1, flaw)


@pytest.mark.parametrize("seed", range(3))
def test_a_clean_book_has_nothing_serious(seed):
    model, samples, _ = flawed_book(seed)
    found = lp.review(model, samples)
    assert list(found) == ["severity", "kind", "characteristic", "message"]
    assert "serious" not in set(found.severity)


def test_a_group_without_bads_that_turns_out_risky_is_named():
    rng = np.random.default_rng(0)

    def sample(rate):
        X = pd.DataFrame({"area": rng.choice(["a", "b"], 4000, p=[0.95, 0.05])})
        X["z"] = rng.normal(size=4000)
        return X, (rng.random(4000) < np.where(X.area == "b", rate, 0.1 + 0.1 * (X.z > 0))) * 1

    samples = {"training": sample(0), "later": sample(0.25)}
    found = lp.review(lp.LPScorecard().fit(*samples["training"]), samples)
    assert "reversal" in set(found.kind[found.characteristic == "area"])


def test_a_changed_coding_is_a_finding_and_no_error(card, loans):
    X, y = loans
    found = lp.review(card, {"then": loans, "now": (X.assign(housing=X.housing.str[0]), y)})
    assert ("serious", "drift", "housing") in set(found.iloc[:, :3].itertuples(index=False))


@pytest.mark.parametrize(
    ("name", "severity"),
    [
        ("applicantSex", "serious"),
        ("country_of_birth", "serious"),
        ("age", "warning"),
        ("zip_code", "warning"),
        *((name, None) for name in ("essex", "mortgage", "account_age", "trace", "usage")),
    ],
)
def test_names_are_read_by_the_word(name, severity):
    card = lp.Scorecard(500, [lp.Characteristic.numeric(name, [1], [0, 10])])
    found = lp.review(card).query("kind == 'protected trait'")
    assert found.severity.tolist() == [severity] * bool(severity)


def test_the_size_of_sampling_weights_changes_no_finding():
    model, samples, _ = flawed_book(0, "miscalibration")
    heavy = {name: (X, y, np.full(len(y), 1000.0)) for name, (X, y) in samples.items()}
    plain, weighted = (lp.review(model, own).iloc[:, :3] for own in (samples, heavy))
    pd.testing.assert_frame_equal(plain, weighted)


def test_the_letter_case_of_column_names_changes_no_finding(card, loans):
    X, y = loans
    found = (lp.review(card, {"all": (own, y)}) for own in (X, X.rename(columns=str.upper)))
    pd.testing.assert_frame_equal(*found)


def test_bad_samples_are_named(card, loans):
    X, y = loans
    with pytest.raises(ValueError, match=r"must be \(X, y\)"):
        lp.review(card, loans)
    with pytest.raises(lp.DataError, match=r"In the sample 'later'.*utilisation"):
        lp.review(card, {"training": loans, "later": (X.drop(columns="utilisation"), y)})


def test_the_commands_print_serious_findings(run, loans):
    X, y = loans
    X.assign(bad=y, collections=y * (X.age % 2)).to_csv("book.csv", index=False)
    assert "Serious: leak in collections" in run("fit book.csv --target bad --out card.json")[1]
    status, printed = run("review card.json book.csv --target bad")
    assert (status, "1 serious finding," in printed) == (3, True)
    assert "Serious" not in run("fit book.csv --target bad --drop collections --out card.json")[1]
    assert run("review card.json book.csv book.csv --target bad")[0] == 0


def kinds(card, **samples):
    found = lp.review(card, samples)
    return set(zip(found.kind, found.characteristic, strict=True))


def test_a_flag_on_a_tenth_of_the_bads_and_no_goods_is_a_leak():
    X, y = lp.datasets.make_loans(10_000)
    X = X[["utilisation"]].assign(flag=y * (X.index % 10 == 0))
    found = lp.review(lp.LPScorecard().fit(X, y))
    assert found.iloc[0, :3].tolist() == ["serious", "leak", "flag"]


def test_copied_rows_another_unit_and_backward_points_are_found(card, loans):
    (X, y), (other, z) = loans, lp.datasets.make_loans(2000, seed=5)
    assert ("leak", "") in kinds(card, training=loans, test=(X[:900], y[:900]))
    assert ("leak", "") not in kinds(card, training=loans, test=(other, z))
    other["utilisation"] *= np.where(other.index % 20, 1, 100)
    assert ("drift", "utilisation") in kinds(card, training=loans, test=(other, z))
    backward = lp.Scorecard(0, [lp.Characteristic.numeric("utilisation", [0.5], [0, 10])])
    assert ("reversal", "utilisation") in kinds(backward, training=loans)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_values_new_to_the_card_are_found_in_a_lone_sample():
    X, y = lp.datasets.make_loans(3000)
    card = lp.LPScorecard().fit(X[["housing", "utilisation"]], y).card_
    found = lp.review(card, {"feed": (X.assign(housing=None), y)}).query("kind == 'drift'")
    assert found.characteristic.tolist() == ["housing"]
    assert "100.0% of its values are new to the card" in found.message.item()
