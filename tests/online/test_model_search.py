import numpy as np
import pytest

from drmax import InputError, domains, objectives
from drmax.online import ModelSearch, restore, state_of
from drmax.online.alarm import Alarm
from drmax.online.filters import FilterBank
from drmax.online.surrogate import Surrogate


class Logs:
    """Σ w·ln(1 + 4x) on a budget of d/4 without binding caps, whose optimum is found by water-filling."""

    def __init__(self, weights):
        self.weights = weights
        self.domain = domains.Budget(len(weights), len(weights) / 4)
        prices = np.geomspace(0.01, 100, 20_000)[:, None]
        plans = (weights / prices - 0.25).clip(0, 1)
        self.optimum = self(plans[np.argmax(plans.sum(axis=1) <= self.domain.total)])

    def __call__(self, x):
        return np.log1p(4 * x) @ self.weights


def shares(learner, objectives, noise, scale=1.0, offsets=None):
    rng, earned = np.random.default_rng(1), []
    for step, f in enumerate(objectives):
        action, queries, ticket = learner.ask()
        values = f(queries) + noise * f.optimum * rng.normal(size=len(queries))
        learner.tell(ticket, scale * values + (0 if offsets is None else offsets[step]))
        earned.append(f(action) / f.optimum)
    return np.array(earned)


RISING, FALLING = Logs(np.linspace(0.3, 2, 8)), Logs(np.linspace(2, 0.3, 8))


@pytest.mark.parametrize("feedback", ["bandit", "value", "exact-value"])
@pytest.mark.parametrize("monotone", [True, False])
def test_it_finds_the_optimum_again_after_a_switch(feedback, monotone):
    learner = ModelSearch(RISING.domain, feedback, monotone=monotone)
    earned = shares(learner, [RISING] * 500 + [FALLING] * 300, 0.01)
    assert FALLING(np.full(8, 0.25)) / FALLING.optimum < 0.93
    assert min(earned[400:500].mean(), earned[-100:].mean()) > 0.99


def test_many_coordinates_are_learnt_without_a_matrix(rng):
    f = Logs(rng.uniform(0.2, 2, 150))
    learner = ModelSearch(f.domain, monotone=True)
    earned = shares(learner, [f] * 2500, 0.005)
    assert earned[0] < 0.92 < 0.975 < earned[-200:].mean()
    assert max(np.size(part) for part in state_of(learner)["fit"].values()) < 10 * 150


@pytest.mark.parametrize("dim", [8, 120])
@pytest.mark.parametrize(("scale", "offset"), [(1e-8, 0), (1e8, 0), (1, -1e4), (1e-200, 0)])
def test_scale_and_offset_do_not_matter(dim, scale, offset):
    f = Logs(np.linspace(0.3, 2, dim))
    usual = shares(ModelSearch(f.domain, monotone=True), [f] * 150, 0.02)
    changed = shares(ModelSearch(f.domain, monotone=True), [f] * 150, 0.02, scale, [offset] * 150)
    assert changed == pytest.approx(usual, abs=1e-7)


def test_pairs_of_exact_values_cancel_what_a_round_adds_to_both(rng):
    learner = ModelSearch(RISING.domain, "exact-value", monotone=True)
    assert shares(learner, [RISING] * 200, 0, offsets=100 * rng.random(200))[-50:].mean() > 0.999


@pytest.mark.parametrize("dim", [8, 120])
def test_a_restored_run_is_identical_through_a_switch(dim):
    first, second = Logs(np.linspace(0.3, 2, dim)), Logs(np.linspace(1, 0.1, dim))
    original = ModelSearch(first.domain, monotone=True)
    original.start_at(np.linspace(0, 0.5, dim))
    for f in [first] * 4 + [second] * 3:
        copy = ModelSearch(first.domain, monotone=True)
        restore(copy, state_of(original))
        assert (shares(copy, [f] * 13, 0.01) == shares(original, [f] * 13, 0.01)).all()
    assert original.age < 40


@pytest.mark.parametrize("monotone", [True, False])
def test_it_starts_at_the_current_plan_and_explores_around_it(monotone):
    plan = np.array([0.7, 0.6, 0.3, 0.2, 0.1, 0.1, 0, 0])
    learner = ModelSearch(RISING.domain, monotone=monotone)
    learner.start_at(plan)
    actions = np.array([learner.ask()[0] for _ in range(300)])
    assert (actions[0] == plan).all()
    assert np.linalg.norm(actions.mean(axis=0) - plan) < np.linalg.norm(0.25 - plan) / 2


def test_the_first_plan_is_the_even_split():
    budget = domains.Budget(3, 60, costs=[1, 2, 4], upper=[10, 50, 50])
    assert budget.from_unit(ModelSearch(budget, monotone=True).recommend()) == pytest.approx(
        [10, 12.5, 6.25], 0.01
    )


def test_what_it_cannot_do_is_refused():
    with pytest.raises(InputError, match="more than one point"):
        ModelSearch(domains.Budget(2, 2, exact=True))
    with pytest.raises(InputError, match="'gradient'"):
        ModelSearch(RISING.domain, "gradient")


@pytest.mark.parametrize("monotone", [True, False])
def test_the_models_slopes_are_those_of_its_features(monotone, rng):
    model, x = Surrogate(RISING.domain.region, monotone), rng.uniform(0.1, 0.3, 8)
    weights = model.prior() + np.append(0.1 * rng.normal(size=8), [1, 0.5, 0.1])
    rises = [
        (model.features(x + step) - model.features(x - step))[:-1] @ weights for step in 1e-6 * np.eye(8)
    ]
    assert model.slopes(x, weights) == pytest.approx(np.array(rises) / 2e-6 * model.typical, 1e-6)


@pytest.mark.parametrize("tied", [31, 3])
def test_the_filters_recover_the_weights_and_the_noise_at_any_scale(tied, rng):
    weights, features = rng.normal(size=30), np.column_stack([rng.normal(size=(300, 30)), np.ones(300)])
    weights /= np.sqrt(np.mean(weights**2))
    fit = FilterBank(np.array([0.25, 4.0, 64.0]), np.zeros(3), tied, seed=0)
    fit.restart(np.zeros(30), np.ones(30))
    for row in features:
        fit.learn(np.array([row, 0 * row]), 7 * (row[:-1] @ weights + 2 * rng.normal()), 0.0, np.inf)
    fit.refresh()
    assert np.abs(fit.weights[:-1] - weights).mean() < 0.2
    assert fit.mix[:, 1].argmax() == 1
    assert np.std([fit.draw() for _ in range(100)]) == pytest.approx(2 / np.sqrt(300), 0.3)
    assert 0.8 < fit.doubt(30) / (4 / 300) < 2  # independent weights take each other's errors for noise


def test_a_filter_whose_origin_moves_has_the_posterior_of_plain_regression(rng):
    features, values, prior = rng.normal(size=(12, 4)), rng.normal(size=12), rng.normal(size=4)
    fit, origin = FilterBank(np.array([0.5]), np.zeros(1), 5, seed=0), np.zeros(4)
    fit.restart(prior, np.ones(4))
    for row, value, shift in zip(features, values, rng.normal(size=(12, 4)), strict=True):
        origin += shift
        fit.shift(np.append(shift, 0))
        fit.learn(np.array([np.append(row - origin, 1), np.zeros(5)]), value, 0.0, np.inf)
    fit.refresh()
    design, precision = np.column_stack([features, np.ones(12)]), np.diag([1, 1, 1, 1, 2])
    covariance = np.linalg.inv(precision + design.T @ design / 0.5)
    mean = covariance @ (np.append(prior, 0) + design.T @ values * fit.mix[0, 0] / 0.5)
    assert fit.weights[:4] == pytest.approx(mean[:4], abs=1e-3)
    draws = np.array([fit.draw() for _ in range(4)])  # orthogonal, so that four have the exact covariance
    assert draws.T @ draws / 4 == pytest.approx(covariance[:4, :4], abs=1e-3)


def test_it_leaves_the_saddle_of_a_cut(rng):
    edges = np.kron([[0, 1], [1, 0]], np.ones((5, 5)))  # bipartite, so that all 25 can be cut
    f, learner = objectives.Cut(edges), ModelSearch(domains.Box(10))
    assert f.value(learner.recommend()) == pytest.approx(12.5)
    for _ in range(150):
        action, _, ticket = learner.ask()
        learner.tell(ticket, np.array([f.value(action) + 0.5 * rng.normal()]))
    assert f.value(learner.recommend()) > 24


def test_the_curvature_and_the_noise_outlive_a_switch():
    learner = ModelSearch(RISING.domain, monotone=True)
    shares(learner, [RISING] * 300, 0.01)
    before = learner.curvature, learner.fit.noise()
    shares(learner, [FALLING] * 2, 0.01)
    assert learner.age == 1
    assert (learner.curvature, learner.fit.noise()) == pytest.approx(before, 0.4)


def test_a_long_run_of_equal_values_at_a_corner_stays_there():
    learner, gains = ModelSearch(domains.Budget(3, 1), monotone=True), np.array([1.0, 3.0, 2.0])
    earned = []
    for _ in range(20_000):
        action, _, ticket = learner.ask()
        earned.append(gains @ action)
        learner.tell(ticket, np.array(earned[-1:]))
    assert np.mean(earned[100:]) > 2.999


def test_the_alarm_rings_for_a_switch_but_not_for_noise_or_an_outlier(rng):
    alarm, errors = Alarm(), rng.normal(size=5000)
    errors[1000] = 1e3
    assert not any(alarm.rings(error, error) for error in errors)
    assert any(alarm.rings(error, error) for error in rng.normal(size=4) - 6)


@pytest.mark.parametrize("feedback", ["bandit", "exact-value"])
@pytest.mark.parametrize("scales", [(1, 1e-9), (1, 1e9), (1e-150, 1e90), (1, 0, 1), (0, 1)])
def test_it_recovers_when_the_size_of_the_rewards_jumps(scales, feedback):
    learner = ModelSearch(RISING.domain, feedback, monotone=True)
    for scale in scales[:-1]:
        shares(learner, [FALLING] * 150, 0.01, scale)
    assert shares(learner, [RISING] * 400, 0.01, scales[-1])[-50:].mean() > 0.985


@pytest.mark.parametrize("position", [0, 4, 12, 100])
@pytest.mark.parametrize("error", [-5, 1e3, 1e7])
def test_it_recovers_from_a_mistyped_value(position, error):
    offsets = error * (np.arange(700) == position)
    learner = ModelSearch(RISING.domain, monotone=True)
    assert shares(learner, [RISING] * 700, 0.01, offsets=offsets)[-50:].mean() > 0.985


def test_a_jump_that_is_part_of_the_reward_restarts_it_only_once(rng):
    learner = ModelSearch(domains.Box(1))
    for _ in range(60):
        action, _, ticket = learner.ask()
        learner.tell(ticket, (action != 0.5) + 1e-3 * rng.normal(size=1))
    assert 40 < learner.age < 60
