"""The quadratic step, against Clarabel."""

import numpy as np
import pytest
from scipy import sparse

from lpscore.solvers.interior import QuadraticSolver
from lpscore.solvers.piecewise import PiecewiseLinear


@pytest.mark.parametrize("seed", range(5))
def test_a_step_from_the_last_active_set_is_the_optimum(seed):
    rng, size = np.random.default_rng(seed), 12
    rows = rng.normal(size=(60, size))
    hessian, gradient = rows.T @ rows, rng.normal(0, 40, size)
    # Differences that cost a slope, of which every third may not be negative.
    differences = sparse.csr_array(np.diff(np.eye(size), axis=0))
    left = np.where(np.arange(size - 1) % 3, -10, -np.inf)
    terms = PiecewiseLinear(differences, np.zeros(size - 1), left, np.full(size - 1, 10.0))
    solver, x, radius = QuadraticSolver(terms), np.zeros(size), np.full(size, 50.0)
    assert solver.active_set_step(hessian, gradient, x, radius, 1e-4) is None
    solver.step(hessian, gradient, x, radius, 1e-4)
    gradient = gradient + rng.normal(0, 2, size)
    step, slopes = solver.active_set_step(hessian, gradient, x, radius, 1e-4)
    assert step == pytest.approx(solver.general_step(hessian, gradient, x, radius), abs=1e-4)
    assert hessian @ step + gradient + slopes @ differences == pytest.approx(0, abs=1e-2)
