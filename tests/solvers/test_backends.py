"""Every route faces the same problems."""

import cvxpy as cp
import highspy
import numpy as np
import pulp
import pytest
from sklearn.base import clone

import lpscore as lp
from lpscore import rules
from tests.plain import points_of, random_book

X, y, _ = random_book(7, rows=120)
PULP_SOLVERS = [pulp.HiGHS(msg=False, gapRel=0), pulp.COIN_CMD(msg=False)]
MODELS = [
    lp.LPScorecard(binner="passthrough", gap=0, **settings)
    for settings in (
        {"objective": lp.Margin(), "step": None},
        {"objective": lp.Ladder(spacing=0.5), "step": None, "rules": [rules.span(30)]},
        {
            "objective": lp.Ladder(spacing=0.5),
            "step": 10,
            "rules": [rules.max_characteristics(2)],
            "penalty": 0,
        },
        {"objective": lp.Misclassification(), "step": 10, "rules": [rules.span(40)]},
    )
]


@pytest.fixture(params=MODELS, ids=["margin", "ladder", "selection", "count"])
def model(request):
    fitted = clone(request.param).fit(X, y)
    assert fitted.result_.status == "optimal"
    return fitted


@pytest.mark.parametrize("solver", ["SCIPY", "HIGHS", *PULP_SOLVERS])
def test_other_solvers_prove_the_same_optimum(model, solver):
    result = clone(model).set_params(solver=solver).fit(X, y).result_
    assert result.objective == pytest.approx(model.result_.objective, rel=1e-6)
    assert result.gap < 1e-6


def test_pulp_handover(model):
    handed = model.to_pulp(X, y)
    with pytest.raises(ValueError, match="no solution"):
        handed.card()
    handed.problem.solve(PULP_SOLVERS[0])
    assert pulp.value(handed.problem.objective) == pytest.approx(model.result_.objective, rel=1e-6)
    handed.problem += handed.points("c0", 1) - handed.points("c0", 2) == 10
    handed.problem.solve(PULP_SOLVERS[0])
    assert np.diff(points_of(handed.card(), "c0", [2, 1])) == pytest.approx(10)


def test_cvxpy_handover(model):
    handed = model.to_cvxpy(X, y)
    assert handed.problem.solve(solver="HIGHS", mip_rel_gap=0) == pytest.approx(
        model.result_.objective, rel=1e-6
    )
    own_term = 1000 * cp.abs(handed.points("c0", 1) - 10)
    handed.problem = cp.Problem(
        cp.Minimize(handed.problem.objective.expr + own_term), handed.problem.constraints
    )
    handed.problem.solve(solver="HIGHS")
    assert points_of(handed.card(), "c0", [1]) == pytest.approx(10)


@pytest.mark.parametrize("name", ["card.lp", "card.mps"])
def test_written_programs(model, tmp_path, name):
    model.write_program(tmp_path / name, X, y)
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("mip_rel_gap", 0.0)
    highs.readModel(str(tmp_path / name))
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(model.result_.objective, rel=1e-6)


@pytest.mark.parametrize("solver", PULP_SOLVERS)
def test_a_pulp_problem_without_a_solution_gives_no_card(solver):
    handed = MODELS[0].to_pulp(X, y)
    handed.problem.solve(solver)
    handed.problem += handed.base >= handed.card().base + 50
    with pytest.raises(ValueError, match="no solution"):
        handed.card()
    handed.problem += handed.base <= 0
    handed.problem.solve(solver)
    with pytest.raises(ValueError, match="no solution"):
        handed.card()


def test_a_cvxpy_problem_without_a_solution_gives_no_card():
    handed = MODELS[0].to_cvxpy(X, y)
    handed.problem.solve(solver="HIGHS")
    conflict = [*handed.problem.constraints, handed.base >= 1, handed.base <= 0]
    handed.problem = cp.Problem(handed.problem.objective, conflict)
    with pytest.raises(ValueError, match="no solution"):
        handed.card()
    handed.problem.solve(solver="HIGHS")
    with pytest.raises(ValueError, match="no solution"):
        handed.card()


class KnownByItsLog(pulp.LpSolver):
    """Stands for any program, such as Gurobi's, of which PuLP reads only the log."""

    def __init__(self, **settings):
        super().__init__()
        self.program = pulp.COIN_CMD(**settings)

    def available(self):
        return True

    def actualSolve(self, problem, **options):
        return problem.solve(self.program)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [*map(type, PULP_SOLVERS), KnownByItsLog])
@pytest.mark.parametrize("early", [{"gapAbs": 20}, {"gapRel": 0.9}])
def test_a_solver_that_stops_early_claims_only_what_it_proved(kind, early):
    X, y, _ = random_book(1, 120, (4, 4, 4))
    model = lp.LPScorecard(
        binner="passthrough", objective=lp.Misclassification(), step=10, rules=[rules.span(40)]
    )
    result = model.set_params(solver=kind(msg=False, **early)).fit(X, y).result_
    assert result.status != "optimal"
    best = model.set_params(solver="highs", gap=0).fit(X, y).result_.objective
    assert result.bound is None or result.bound <= best
