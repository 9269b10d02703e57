import numpy as np
import pandas as pd
import pytest
from sklearn.svm import LinearSVC

import lpscore as lp
from lpscore.evaluation.folds import Rowset, split

TIMES = np.arange(1000)
Y = TIMES % 4 == 0
X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=1000) - Y})


def test_out_of_time_keeps_a_tested_group_out_of_training():
    groups = TIMES % 900
    ((train, test),) = split(Rowset.of(X, Y, None, None), "out_of_time", times=TIMES, groups=groups)
    assert test.tolist() == list(range(700, 1000))
    assert train.tolist() == list(range(100, 700))
    result = lp.validate(lp.LPScorecard(), X, Y, cv="out_of_time", times=TIMES, groups=groups)
    assert result.folds.train_rows.tolist() == [600]


@pytest.mark.parametrize("groups", [TIMES % 10, np.where(Y, -1, TIMES)], ids=["no rows", "no bads"])
def test_out_of_time_says_when_the_groups_leave_nothing_to_train_on(groups):
    with pytest.raises(lp.DataError, match="no rows in the test period"):
        lp.validate(lp.LPScorecard(), X, Y, cv="out_of_time", times=TIMES, groups=groups)


def test_a_classifier_without_probabilities_has_no_log_loss():
    result = lp.validate(LinearSVC(), X, Y, cv=2)
    assert result.gini > 0.4
    assert result.folds.log_loss.isna().all()
