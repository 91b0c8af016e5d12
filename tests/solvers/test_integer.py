import itertools
import signal
import threading

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse.csgraph import shortest_path

import drmax
from benchmarks import published
from drmax import InfeasibleError, InputError
from drmax.domains import Box, Budget, Groups, Oracle, Polytope
from drmax.objectives import (
    BudgetAllocation,
    Coverage,
    Cut,
    DOptimalDesign,
    FacilityLocation,
    Function,
    Linear,
    ResponseCurves,
)
from drmax.solvers.greedy import fill_greedily
from drmax.solvers.lattice import Lattice
from drmax.solvers.problem import Problem
from drmax.solvers.run import Run
from drmax.solvers.walk import Walk


def solve(f, K, **options):
    result = drmax.maximize(f, K, integer=True, **options)
    assert np.array_equal(result.x, np.rint(result.x))
    assert K.contains(result.x)
    assert result.value == pytest.approx(f.value(result.x))
    return result


def brute_force(f, K):
    ranges = [range(int(np.ceil(low)), int(high) + 1) for low, high in zip(K.lower, K.upper, strict=True)]
    return max(f.value(x) for x in itertools.product(*ranges) if K.contains(x))


def greedy(f, count):
    x = np.zeros(f.dim)
    for _ in range(count):
        x[np.where(x, -np.inf, f.gradient(x)).argmax()] = 1
    return f.value(x)


@pytest.fixture
def _no_enumeration(monkeypatch):
    monkeypatch.setattr(Lattice, "points", lambda self, most: None)


def chances(rng, targets, sources, density=0.3):
    return rng.random((targets, sources)) * (rng.random((targets, sources)) < density)


OBJECTIVES = {
    "sure coverage": lambda rng: Coverage(chances(rng, 30, 8) > 0, rng.random(30)),
    "coverage": lambda rng: Coverage(chances(rng, 30, 8)),
    "facilities": lambda rng: FacilityLocation(rng.random((20, 8)) ** 3),
    "facilities at a cost": lambda rng: FacilityLocation(rng.random((20, 8))) - Linear(2 * rng.random(8)),
    "cut": lambda rng: Cut(chances(rng, 8, 8, 0.6)),
    "design": lambda rng: DOptimalDesign(rng.normal(size=(8, 2))),
    "values only": lambda rng: Function(Coverage(chances(rng, 9, 8)).value, dim=8, dr_submodular=True),
    "nothing declared": lambda rng: Function(lambda x, c=rng.normal(size=8): -abs(x @ c - 1), dim=8),  # noqa: B008
}
COSTS = [3, 1, 4, 1, 5, 2, 2, 6]
DOMAINS = {
    "box": lambda: Box(8),
    "choose": lambda: Budget(8, 3),
    "exactly": lambda: Budget(8, 5, exact=True),
    "costs": lambda: Budget(8, 9.5, COSTS),
    "exact costs": lambda: Budget(8, 11, COSTS, exact=True),
    "fractional bounds": lambda: Budget(8, 3.7, lower=[0.2] + [0] * 7, upper=[1] * 7 + [0.9]),
    "groups": lambda: Groups([0, 0, 0, 1, 1, 1, 2, 2], [1, 2, 1], total=3),
    "polytope": lambda: Polytope([COSTS, [1, -1, 0, 0, 1, -1, 0, 0], [-1] * 4 + [0] * 4], [12, 0, -2]),
}


@pytest.mark.usefixtures("_no_enumeration")
@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("domain", DOMAINS)
def test_search_and_bound_bracket_the_optimum(rng, objective, domain):
    f, K = OBJECTIVES[objective](rng), DOMAINS[domain]()
    result, best = solve(f, K), brute_force(f, K)
    assert result.upper_bound >= best - 1e-9
    if objective != "nothing declared":
        assert result.value >= best - 0.1 * abs(best)


@pytest.mark.parametrize("domain", DOMAINS)
def test_small_problems_are_solved_exactly(rng, domain):
    f, K = OBJECTIVES["cut"](rng), DOMAINS[domain]()
    result = solve(f, K)
    assert result.status == "optimal"
    assert result.value == pytest.approx(brute_force(f, K)) == result.upper_bound


@pytest.mark.parametrize("size", [10, 400])
@pytest.mark.parametrize("entry", [0.0, 1.0])
def test_ties_still_give_exactly_eight_distinct_items(entry, size):
    S, K = np.full((size, size), entry), Budget(size, 8, exact=True)
    dense, listed = (solve(FacilityLocation(form), K) for form in (S, sparse.csr_array(S)))
    assert dense.x.sum() == 8
    assert np.array_equal(dense.x, listed.x)
    assert dense.value == listed.value == size * entry


@pytest.mark.parametrize("family", [Coverage, FacilityLocation])
@pytest.mark.parametrize("size", [60, 500])
def test_choosing_is_never_below_greedy_and_repeats(rng, family, size):
    f, K = family(chances(rng, 300, size, 0.05)), Budget(size, 12)
    result = solve(f, K)
    assert result.value >= greedy(f, 12) - 1e-9
    assert result.guarantee.ratio >= 1 - 1 / np.e
    assert np.array_equal(result.x, solve(f, K).x)


def test_the_bound_knows_that_a_remainder_cannot_be_spent(rng):
    slopes = rng.random(100)
    result = solve(Linear(slopes), Budget(100, 54, costs=5))
    assert result.upper_bound == pytest.approx(np.sort(slopes)[-10:].sum())


def test_a_long_greedy_run_skips_no_better_item(rng):
    f, K = Coverage(sparse.random_array((3000, 5000), density=0.002, rng=rng)), Budget(5000, 700)
    walk = Walk(Run(Problem(f, K), rng), Lattice(K), np.zeros(5000))
    fill_greedily(walk, by_price=False)
    assert walk.value == pytest.approx(greedy(f, 700))


def test_an_exact_budget_with_unequal_costs_is_spent_well(rng):
    costs = rng.integers(100, 1000, 60)
    worth = rng.random(60) * costs
    best = np.r_[0, np.full(5001, -np.inf)]  # for each amount spent
    for cost, gain in zip(costs, worth, strict=True):
        best[cost:] = np.maximum(best[cost:], best[:-cost] + gain)
    assert solve(Linear(worth), Budget(60, 50.01, costs / 100, exact=True)).value == pytest.approx(best[-1])


def test_a_large_budget_is_split_as_unit_by_unit(rng):
    scale, half = rng.uniform(1, 5, 6), rng.uniform(1e4, 9e4, 6)
    steps = np.diff(scale * np.log1p(np.arange(300_001)[:, None] / half), axis=0)
    result = solve(ResponseCurves("log", scale, half), Budget(6, 300_000, upper=None))
    assert result.value == pytest.approx(np.sort(steps, axis=None)[-300_000:].sum(), rel=1e-11)


@pytest.mark.parametrize("exact", [False, True])
def test_room_left_by_costly_units_is_used(rng, exact):
    f = BudgetAllocation(chances(rng, 40, 4, 0.8) * [0.1, 0.1, 1e-6, 3e-6])
    K = Budget(4, 765_432, costs=[70_001, 90_000, 1, 3], upper=None, exact=exact)
    result = solve(f, K)
    assert result.x @ K.costs >= K.total - 2
    assert result.value >= 0.99 * drmax.maximize(f, K).value


@pytest.mark.parametrize(
    "K",
    [
        Budget(40, 7, costs=2, exact=True),
        Budget(4, 2.5, exact=True),
        Budget(3, 100_001, costs=[2, 4, 6], upper=None, exact=True),
        Box(2, lower=[0, 0.2], upper=[1, 0.8]),
        Budget(40, 1, lower=[0.1] * 2 + [0] * 38),
    ],
)
def test_a_set_without_a_whole_point_is_refused(K):
    with pytest.raises(InfeasibleError, match="whole number"):
        drmax.maximize(Linear(np.ones(K.dim)), K, integer=True)


@pytest.mark.parametrize("exact", [False, True])
def test_no_time_still_gives_a_plan_and_keeps_the_current_one(rng, exact):
    f, K = Coverage(chances(rng, 200, 90)), Budget(90, 31, rng.integers(2, 9, 90), exact=exact)
    good = solve(f, K)
    assert solve(f, K, time_limit=0).upper_bound >= good.value
    assert solve(f, K, time_limit=0, current=good.x).value >= good.value


def test_an_interrupt_returns_the_choices_so_far(rng):
    f, calls = Coverage(chances(rng, 200, 50)), itertools.count()

    def value(x):
        if next(calls) >= 130:
            raise KeyboardInterrupt
        return f.value(x)

    result = drmax.maximize(Function(value, dim=50), Budget(50, 10), integer=True)
    assert result.status == "interrupted"
    assert result.value == pytest.approx(greedy(f, 2))


def test_a_real_interrupt_during_a_kernel_keeps_the_plan(rng, request):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    f, K = FacilityLocation(rng.random((500, 500))), Budget(500, 10)
    settled = solve(f, K)
    solve(f, K, time_limit=0.05)  # compiles the rest
    for delay in np.linspace(0.15, 0.2, 8):
        threading.Timer(delay, signal.raise_signal, [signal.SIGINT]).start()
        result = solve(f, K, time_limit=60)
        assert result.status == "interrupted"
        assert result.value <= settled.upper_bound


def test_time_buys_the_optimum(rng):
    P, costs = chances(rng, 80, 60, 0.07) > 0, rng.integers(1, 9, 60)
    rows = LinearConstraint(np.block([[P * -1.0, np.eye(80)], [costs, np.zeros(80)]]), ub=[0] * 80 + [30])
    best = -milp([0] * 60 + [-1] * 80, constraints=rows, integrality=1, bounds=Bounds(0, 1)).fun
    result = solve(Coverage(P), Budget(60, 30, costs), time_limit=1)
    assert result.value == pytest.approx(best)
    assert result.upper_bound >= best - 1e-9


@pytest.mark.parametrize(("count", "exact"), [(10, False), (40, True), (250, False)])
def test_p_median_by_similarities_is_certified_in_distance(rng, count, exact):
    lengths = rng.integers(1, 101, (400, 400)) * (rng.random((400, 400)) < 0.02) + 100 * np.eye(400, k=1)
    D = shortest_path(lengths, directed=False)
    result = solve(FacilityLocation(D.max() - D), Budget(400, count, exact=exact))
    distance = D[:, result.x == 1].min(axis=1).sum()
    assert result.gap <= 0.025 * distance


def test_a_set_cover_is_completed(rng):
    covers, costs = rng.random((200, 1000)) < 0.02, rng.integers(1, 101, 1000)
    least = milp(costs, constraints=LinearConstraint(covers, lb=1), integrality=1, bounds=Bounds(0, 1)).fun
    result = solve(Coverage(covers), Budget(1000, round(least), costs), time_limit=20)
    assert result.value == result.upper_bound == 200


def test_one_site_is_chosen_without_a_sort(rng, monkeypatch):
    monkeypatch.delattr("drmax.objectives.similarities.rank_dense")
    S = rng.random((400, 400))
    result = solve(FacilityLocation(S), Budget(400, 1))
    assert result.status == "optimal"
    assert result.x.argmax() == S.sum(axis=0).argmax()


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(("curve", "shape"), [("log", 1), ("hill", 2.5)])
@pytest.mark.parametrize("cents", [700, 5000])
def test_curves_with_unequal_costs_match_dynamic_programming(rng, curve, shape, cents, exact):
    costs, scale = rng.integers(3, 30, 9), rng.uniform(1, 5, 9)
    half = rng.uniform(0.05, 0.4, 9) * cents / costs
    best = np.r_[0, np.full(cents, -np.inf)]  # for each amount spent
    for cost, height, width in zip(costs, scale, half, strict=True):
        u, before = np.arange(cents // cost + 1) / width, best.copy()
        for units, gain in enumerate(height * (np.log1p(u) if curve == "log" else 1 - 1 / (1 + u**shape))):
            best[units * cost :] = np.maximum(best[units * cost :], before[: cents + 1 - units * cost] + gain)
    K = Budget(9, cents / 100, costs / 100, exact=exact, upper=None)
    result = solve(ResponseCurves(curve, scale, half, shape), K)
    optimum = best[-1] if exact else best.max()
    assert result.value == pytest.approx(optimum, rel=1e-9 if cents == 700 else 1e-4)
    assert result.upper_bound >= optimum - 1e-9


def test_the_search_for_a_first_plan_keeps_the_time_limit(rng):
    rows = rng.integers(100, size=(6, 50))  # a market split problem, which defeats branch and bound
    K = Polytope(np.ones((1, 50)), [50], A_eq=rows, b_eq=rows.sum(axis=1) // 2)
    with pytest.raises(InputError, match=r"found in 0\.5 s"):
        solve(Linear(np.ones(50)), K, time_limit=0.1)


def test_a_set_known_through_oracles(rng):
    f, known = Coverage(chances(rng, 30, 8)), Budget(8, 3)
    K = Oracle(8, project=known.project, maximize_linear=known.maximize_linear)
    assert solve(f, K).value == pytest.approx(brute_force(f, known))


@pytest.mark.usefixtures("_no_enumeration")
def test_san_francisco(data):
    distances, demand = published.read_san_francisco(data / "san-francisco" / "distances.csv")
    for integer in False, True:
        covered = drmax.maximize(Coverage(distances <= 5000, demand), Budget(16, 4), integer=integer)
        assert covered.value == pytest.approx(published.SAN_FRANCISCO_COVERED, rel=1e-3)
        assert covered.certified_ratio >= 0.95
        near = drmax.maximize(
            FacilityLocation.from_distances(distances, demand), Budget(16, 4), integer=integer
        )
        assert -near.value == pytest.approx(published.SAN_FRANCISCO_DISTANCE, rel=1e-6)
        assert -near.upper_bound == pytest.approx(published.SAN_FRANCISCO_DISTANCE, rel=0.02)
