import numpy as np
import pytest

from examples import classroom
from tests.plain import hinge_lp, margin_hinges


@pytest.mark.parametrize("title", ["80 and 100", "60 and 120", "home and telephone"])
def test_the_classroom_lps_equal_the_plain_ones(title):
    X, y, *margins = classroom.problems()[title]
    assert (len(y), y.sum()) == (100, 39)
    best = hinge_lp(X.to_numpy(float), margin_hinges(y, np.ones(100), *margins))
    model = classroom.textbook(X, y, *margins)
    assert model.result_.objective == pytest.approx(best, rel=1e-7)
    assert model.card_.base == 0
