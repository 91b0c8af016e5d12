import itertools
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import optimize

import drmax
from drmax import InfeasibleError, InputError
from drmax.domains import Box, Budget, Groups, Polytope
from drmax.objectives import BudgetAllocation, Coverage, Cut, Function, MeanField, Quadratic, ResponseCurves
from drmax.solvers.guaranteed import best_linearization, prove_ratio
from drmax.solvers.problem import Problem
from drmax.solvers.run import Run


@pytest.fixture(autouse=True)
def always_climb(monkeypatch):
    """These instances are small enough for brute force, which the solver would otherwise use as well."""
    monkeypatch.setattr("drmax.objectives.corners._MOST_WORK", 0)


def hidden(f, **declared):
    """f without its model, so that only what is declared can be used."""
    return Function(f.evaluate, True, dim=f.dim, **declared)


def best_set(f, size):
    return max(
        f.value(np.isin(range(f.dim), chosen)) for chosen in itertools.combinations(range(f.dim), size)
    )


def trap(k):
    """Choosing the first k sets is a strict local maximum, worth k + 1 against k + 1 + 0.9(k − 1)."""
    P = np.zeros((2 * k + 1, 2 * k + 1))
    P[np.arange(2 * k), np.arange(2 * k)] = P[-1, :k] = P[:k, -1] = P[-1, -1] = 1
    return Coverage(P, [1] * k + [0.9] * k + [1])


def classes(rng):
    """(f, K, the ratio of its class)"""
    cover, W = Coverage(rng.random((30, 9)) < 0.25), np.triu(rng.random((9, 9)), 1)
    monotone, other = {"monotone": True, "nonnegative": True}, {"nonnegative": True}
    cut, curves = Cut(W + W.T), ResponseCurves("log", rng.uniform(1, 2, 9), 2)
    yield hidden(cover, up_concave=True, **monotone), Budget(9, 3), 1 - 1 / np.e
    yield hidden(cover, dr_submodular=True, gamma=0.5, **monotone), Budget(9, 3), 1 - np.exp(-0.5)
    yield hidden(cover, dr_submodular=True, **monotone), Budget(9, 3, exact=True), 1 / 2
    yield hidden(curves, dr_submodular=True, curvature=1 / 3, **monotone), Budget(9, 3), 1 - 1 / 3 / np.e
    yield hidden(cut, up_concave=True, **other), Budget(9, 3), 1 / np.e
    yield hidden(cut, up_concave=True, **other), Budget(9, 3, exact=True), (1 - 1 / 3) / 4
    yield hidden(cut, dr_submodular=True, **other), Box(9), 1 / 2
    yield hidden(cut, dr_submodular=True, **other), Budget(9, 1), 4 * (8 / 9) / (25 / 9) ** 2


@pytest.mark.parametrize("seed", range(3))
def test_the_certificate_proves_the_ratio_of_each_class(seed):
    for f, K, ratio in classes(np.random.default_rng(seed)):
        result = drmax.maximize(f, K)
        assert ratio - 0.001 <= result.guarantee.ratio <= min(ratio + 1e-9, result.certified_ratio)


def test_the_guaranteed_method_alone_proves_the_ratio_from_a_bad_point(rng):
    for f, K, ratio in classes(rng):
        run = Run(Problem(f, K), rng)
        start = K.maximize_linear(-f.gradient(np.zeros(9)))
        run.offer(start, f.value(start))
        assert best_linearization(run.problem).ratio == pytest.approx(ratio)
        prove_ratio(run, [], lambda z, run=run: run.offer(z, run.problem.value(z)))
        assert run.value >= (ratio - 0.001) * run.upper_bound
        assert run.upper_bound >= drmax.maximize(f, K).value


def test_the_trap_is_left():
    f, stuck = trap(12), np.arange(25) < 12
    for objective in (f, hidden(f, monotone=True, dr_submodular=True)):
        assert drmax.maximize(objective, Budget(25, 12), current=stuck).value == pytest.approx(13 + 0.9 * 11)


@pytest.mark.parametrize("seed", range(8))
def test_coverage_against_brute_force(seed):
    rng = np.random.default_rng(seed)
    f = Coverage((rng.random((25, 10)) < 0.25) * rng.choice([1, rng.random()], (25, 10)), rng.random(25))
    best = best_set(f, 3)
    for objective in (f, hidden(f, monotone=True, dr_submodular=True)):
        result = drmax.maximize(objective, Budget(10, 3))
        assert 0.98 * best <= result.value <= best + 1e-9 <= result.upper_bound + 2e-9


def test_with_time_the_bound_of_sure_coverage_is_its_lp(rng):
    P = rng.random((60, 20)) < 0.15
    rows = np.block([[-1.0 * P, np.eye(60)], [np.ones((1, 20)), np.zeros((1, 60))]])
    lp = -optimize.linprog(-np.repeat([0, 1], [20, 60]), rows, np.append(np.zeros(60), 4), bounds=(0, 1)).fun
    drmax.maximize(Coverage(P), Budget(20, 4))  # compiles
    assert lp - 1e-9 <= drmax.maximize(Coverage(P), Budget(20, 4), time_limit=1).upper_bound <= 1.003 * lp


@pytest.mark.parametrize("seed", range(10))
def test_s_shaped_curves_against_a_grid(seed):
    rng = np.random.default_rng(seed)
    f = ResponseCurves(rng.choice(["hill", "hill", "power", "log"], 4), *rng.uniform(0.5, 3, (3, 4)))
    steps = np.indices([31] * 4).reshape(4, -1).T
    grid = steps / 10
    values = np.array([f.terms(np.full(4, step / 10))[0] for step in range(31)])[steps, np.arange(4)].sum(
        axis=1
    )
    for K in (
        Budget(4, 3, upper=None),
        Budget(4, 4, [1, 2, 1, 0.5], exact=True, lower=[0, 0.5, 0, 0], upper=3),
        Groups([0, 0, 1, 1], [1.5, 2.5], total=3, upper=None),
    ):
        rows = K.constraints
        feasible = (grid @ rows.matrix.T <= rows.upper + 1e-9).all(axis=1) & (grid >= K.lower).all(axis=1)
        result = drmax.maximize(f, K)
        assert K.contains(result.x)
        assert result.status == "optimal"
        assert result.upper_bound >= values[feasible].max() - 1e-9
        assert result.value >= (1 - 2e-4) * values[feasible].max()


@pytest.mark.parametrize("dim", [5, 40, 300])
@pytest.mark.parametrize("steepest", [0.9, 3])
def test_prices_and_newton_steps_agree_on_badly_scaled_curves(dim, steepest, rng):
    kinds = rng.choice(["log", "power", "hill", "exponential"] if steepest < 1 else ["hill"], dim)
    f = ResponseCurves(kinds, *rng.lognormal(0, 1.5, (2, dim)), rng.uniform(0.2, steepest, dim))
    by_prices = drmax.maximize(f, Budget(dim, dim, upper=None))
    by_ascent = drmax.maximize(f, Polytope(np.ones((1, dim)), [dim], upper=None))
    assert by_ascent.value == pytest.approx(by_prices.value, rel=1e-7 if steepest < 1 else 3e-3)
    assert by_ascent.upper_bound >= by_prices.value
    assert by_ascent.status == "optimal" if steepest < 1 else by_ascent.certified_ratio > 0.9


def test_a_concave_function_with_kinks(rng):
    A = rng.random((8, 5))
    f = Function(lambda x: (A @ x).min(), lambda x: A[(A @ x).argmin()], dim=5, concave=True)
    rows = np.block([[-A, np.ones((8, 1))], [np.ones((1, 5)), 0]])
    best = -optimize.linprog([0] * 5 + [-1], rows, [0] * 8 + [1], bounds=(0, 1)).fun
    result = drmax.maximize(f, Budget(5, 1))
    assert 0.995 * best <= result.value <= best + 1e-9
    assert best - 1e-9 <= result.upper_bound <= 1.01 * best


def test_a_sure_source_needs_only_a_trace_of_budget():
    result = drmax.maximize(BudgetAllocation([[1, 0], [0, 0.5]]), Budget(2, 1))
    assert 1.499 <= result.value <= 1.5 <= result.upper_bound


def test_nothing_declared_promises_nothing():
    result = drmax.maximize(Function(lambda x: np.sin(3 * x).sum(), dim=3), Box(3))
    assert result.value == pytest.approx(3)
    assert (result.upper_bound, result.guarantee, result.certified_ratio) == (np.inf, None, None)
    assert result.to_dict()["upper_bound"] is None


def test_a_false_declaration_that_shows_is_refused():
    f = Function(lambda x: (x - 0.5) @ (x - 0.5), lambda x: 2 * x - 1, dim=2, concave=True)
    with pytest.raises(InputError, match="declared"):
        drmax.maximize(f, Box(2))


def test_threads_give_the_serial_answers(rng):
    f = Coverage(rng.random((4000, 500)) * (rng.random((4000, 500)) < 0.1) / 5)
    K = Polytope(rng.random((3, 500)), [5, 6, 7])
    serial = [drmax.maximize(f, K, seed=seed).x for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(
            list(pool.map(lambda seed: drmax.maximize(f, K, seed=seed).x, range(4))), serial
        )


def test_sweep_and_cheapest_budget_follow_the_closed_form():
    """With all three in use, 1 + x is proportional to (3, 2, 1)."""
    f, K, scale = ResponseCurves("log", [3, 2, 1], 1), Budget(3, 1, upper=None), np.array([3, 2, 1])

    def worth(budget):
        return scale @ np.log(scale * (budget + 3) / 6)

    results = drmax.sweep(f, K, [9, 3, 20])
    assert [(r.budget, r.value) for r in results] == [(b, pytest.approx(worth(b))) for b in (9, 3, 20)]
    assert drmax.cheapest_budget(f, K, worth(5000)).budget == pytest.approx(5000, rel=1e-5)
    assert drmax.cheapest_budget(f, K, 0).budget == 0
    assert drmax.cheapest_budget(f, K, worth(3) - 1e-9, integer=True).x.tolist() == [2, 1, 0]
    with pytest.raises(InfeasibleError, match="no budget"):
        drmax.cheapest_budget(ResponseCurves("hill", [3, 2, 1], 1), K, 7)


def test_evaluate_scores_a_plan():
    f, K = ResponseCurves("log", [3, 2, 1], 1), Budget(3, 3, upper=None)
    assert drmax.evaluate(f, K, [1, 1, 1]).certified_ratio == pytest.approx(6 * np.log(2) / 4.682131)
    assert "budget" in drmax.evaluate(f, K, [2, 2, 2]).violations[0]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Coverage([[0.5, 1.5]]), "at most 1.*1.5"),
        (lambda: Coverage([[0.5, np.nan]]), "NaN"),
        (lambda: Coverage([0.5, 0.5]), "matrix"),
        (lambda: Coverage([[0.5]], [1, 2]), "weights"),
        (lambda: BudgetAllocation([[0.5]], [-1]), "weight"),
        (lambda: ResponseCurves("lgo", 1, 1), "did you mean 'log'"),
        (lambda: ResponseCurves("log", [1, 2], [1, 2, 3]), "scale"),
        (lambda: ResponseCurves("log", 1, 0), "half"),
        (lambda: drmax.maximize(Coverage([[0.5]]), Box(1, upper=2)), "0 to 1"),
        (lambda: drmax.maximize(Coverage([[0.5]]), Box(2)), "coordinates"),
        (lambda: drmax.maximize(sum, Box(2)), "Function"),
        (lambda: drmax.maximize(Quadratic([[1]], 1), Box(1), method="atuo"), "did you mean"),
        (lambda: drmax.maximize(Quadratic([[1]], 1), Box(1), time_limit=-1), "time_limit"),
        (lambda: drmax.maximize(Function(lambda x: np.nan, dim=1), Box(1)), "NaN"),
        (lambda: drmax.maximize(Function(lambda x: x, dim=2), Box(2)), "one number"),
        (lambda: drmax.maximize(Function(sum, lambda x: [1], dim=2), Box(2)), "gradient"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


@pytest.mark.parametrize("exact", [False, True])
def test_a_budget_that_just_covers_the_caps(exact):
    caps = [1000, 0.01, 5, 3]
    f = ResponseCurves("log", [3, 2, 1, 1], np.divide(caps, 2))
    result = drmax.maximize(f, Budget(4, sum(caps), upper=caps, exact=exact))
    assert result.upper_bound == pytest.approx(7 * np.log(3))


def test_an_infinite_slope_on_a_fixed_coordinate_keeps_the_bound():
    f = ResponseCurves(["power", "hill", "hill"], 1, 1, [0.5, 3, 3])
    assert drmax.maximize(f, Polytope([[1, 1, 1]], [1], upper=[0, 1, 1])).upper_bound == pytest.approx(
        0.5, rel=1e-3
    )


def test_an_infinite_marginal_value_prints():
    assert "budget is worth 0" in str(
        drmax.maximize(MeanField(Cut(np.ones((3, 3)))), Budget(3, 0.5), integer=True)
    )


def test_a_cut_over_a_box_is_a_partition():
    assert set(drmax.maximize(Cut(np.ones((3, 3))), Box(3)).x) == {0, 1}


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_solves_with_threads_of_its_own(rng):
    f = BudgetAllocation(rng.random((4000, 500)) * (rng.random((4000, 500)) < 0.1) / 5)
    K, context = Polytope(rng.random((3, 500)), [5, 6, 7]), multiprocessing.get_context("fork")
    expected, answer = drmax.maximize(f, K).value, context.Value("d")
    child = context.Process(target=lambda: setattr(answer, "value", drmax.maximize(f, K).value), daemon=True)
    child.start()
    child.join(60)
    assert answer.value == expected


def test_a_minimum_that_is_negative_by_rounding_counts_as_zero_beside_a_sure_source():
    f = BudgetAllocation([[1, 0.5], [0.2, 0], [0, 0.9]])
    result = drmax.maximize(f, Budget(2, total=1, lower=0.3 - 0.1 - 0.2))
    # A trace goes to the first source, and the rest to the second.
    assert result.value == pytest.approx(1.9, rel=1e-4)
    assert result.upper_bound >= 1.9 - 1e-9
    assert f.evaluate(np.array([-3e-17, 1]))[0] == pytest.approx(1.4)


def test_the_tangent_at_zero_bounds_a_function_without_a_known_floor():
    f = Function(
        lambda x: -x.sum() - x.sum() ** 2 / 2, lambda x: np.full(3, -1 - x.sum()), dim=3, dr_submodular=True
    )
    result = drmax.maximize(f, Box(3))
    assert (result.value, result.upper_bound, result.status) == (0, 0, "optimal")


def test_an_objective_may_give_its_value_as_an_array_of_no_axes():
    class Logs(drmax.objectives.Objective):
        dim = 3

        def evaluate(self, x):
            return np.array(np.log1p(x).sum()), 1 / (1 + x)

        def properties(self, lower, upper):
            return drmax.Properties(concave=True)

    assert drmax.maximize(Logs(), Budget(3, 1)).value == pytest.approx(3 * np.log(4 / 3))
