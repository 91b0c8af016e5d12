import numpy as np
import pytest

from drmax import InputError, Properties, domains
from drmax.objectives import Coverage
from drmax.online import (
    FOTZO,
    OGA,
    OMBQ,
    Guard,
    Setting,
    TrackingAscent,
    default_learner,
    restore,
    safe_learner,
    state_of,
)
from drmax.theory.linearizations import L2
from drmax.theory.wider_linearizations import L6

FEEDBACKS = ["gradient", "semi-bandit", "exact-value", "value", "bandit"]
MONOTONE = Properties(monotone=True, dr_submodular=True, floor=0)
BUDGET, EXACT = domains.Budget(2, 1), domains.Budget(2, 1, exact=True)
BEST, WORST = np.array([1.0, 0.0]), np.array([0.0, 1.0])


class Stubborn:
    """A user's plain class that always plays one point."""

    state_fields = ("asked", "closed")

    def __init__(self, domain, feedback, action):
        self.domain, self.feedback, self.action = domain, feedback, action
        self.asked, self.closed = 0, []

    def ask(self):
        self.asked += 1
        return self.action, [self.action], self.asked

    def tell(self, ticket, answers):
        self.closed.append(ticket)

    def drop(self, ticket):
        self.closed.append(ticket)


def guarded(domain, feedback, action=WORST, regret="static", **options):
    safe = safe_learner(domain.region, Setting(feedback, MONOTONE, regret))
    return Guard(Stubborn(domain, feedback, action), safe, **options)


def answers(learner, queries, slope):
    if learner.feedback in ("gradient", "semi-bandit"):
        return np.tile(slope, (len(queries), 1))
    return 100 + queries @ slope


def rewards(learner, slopes):
    """What each round earns of these linear rewards."""
    earned = []
    for slope in slopes:
        action, queries, ticket = learner.ask()
        if learner.feedback in ("semi-bandit", "bandit"):
            assert queries.shape == (1, 2) and (queries[0] == action).all()  # noqa: PT018
        learner.tell(ticket, answers(learner, queries, slope))
        earned.append(action @ slope)
    return np.array(earned)


@pytest.mark.parametrize("domain", [BUDGET, EXACT], ids=["L2", "L1"])
@pytest.mark.parametrize("feedback", FEEDBACKS)
def test_a_useless_heuristic_gives_way_to_the_safe_learner(domain, feedback):
    guard = guarded(domain, feedback, exploration=0.5)
    earned = rewards(guard, [BEST] * 12_000)
    safe_alone = np.mean([guard.safe.ask()[0] @ BEST for _ in range(100)])
    assert safe_alone > 0.85
    # Played lessons and comparisons still take 2% of the semi-bandit rounds, and 8% of the bandit ones.
    assert safe_alone - earned[-2000:].mean() < {"semi-bandit": 0.04, "bandit": 0.1}.get(feedback, 0.02)
    assert guard.recommend() @ BEST > 0.95


@pytest.mark.parametrize("feedback", FEEDBACKS)
def test_a_perfect_heuristic_keeps_nearly_all_its_reward(feedback):
    earned = rewards(guarded(BUDGET, feedback, BEST), [BEST] * 3000)
    assert earned.mean() > {"semi-bandit": 0.985, "bandit": 0.995}.get(feedback, 0.9999)


@pytest.mark.parametrize("regret", ["adaptive", "dynamic"])
@pytest.mark.parametrize("feedback", ["gradient", "semi-bandit"])
def test_trust_that_a_heuristic_has_earned_is_not_spent_later(feedback, regret):
    """It is perfect for long, and then useless: the loss must not wait for the earlier gains to be used up."""
    earned = rewards(guarded(BUDGET, feedback, WORST, regret), [WORST] * 6000 + [BEST] * 4000)
    assert earned[-1000:].mean() > 0.93


@pytest.mark.parametrize("feedback", FEEDBACKS)
def test_comparisons_are_unbiased(feedback):
    """f = 100 + 3x − x² in the first coordinate, so f(s) − f(h) = 2 at s = (1, 0) and h = (0, 1)."""
    guard = guarded(BUDGET, feedback, exploration=1)
    guard.level, estimates = 100.5, []
    guard._weigh = estimates.append
    for _ in range(3000):
        queries, contrast = guard._comparison(BEST, WORST)
        x = queries[:, :1]
        guard.tell(
            (2, contrast, 1.0), (3 - 2 * x) * BEST if guard._gradients else 100 + (3 * x - x * x)[:, 0]
        )
    assert np.mean(estimates) == pytest.approx(2, abs=0.06)


@pytest.mark.parametrize("feedback", FEEDBACKS)
def test_each_proposal_of_the_heuristic_is_closed_once(feedback, rng):
    guard = guarded(BUDGET, feedback, exploration=0.6)
    for _ in range(60):
        rounds = [guard.ask() for _ in range(4)]
        for index in rng.permutation(4):
            _, queries, ticket = rounds[index]
            if index == 3:
                guard.drop(ticket)
            else:
                guard.tell(ticket, answers(guard, queries, BEST))
    heuristic = guard.heuristic.own
    assert sorted(heuristic.closed) == list(range(1, heuristic.asked + (guard.held is None)))


@pytest.mark.parametrize("feedback", FEEDBACKS)
def test_a_restored_guard_goes_on_identically_while_it_changes_sides(feedback):
    original = guarded(BUDGET, feedback, exploration=0.8)
    for _ in range(12):
        copy = guarded(BUDGET, feedback, exploration=0.8)
        restore(copy, state_of(original))
        assert (rewards(copy, [BEST] * 17) == rewards(original, [BEST] * 17)).all()
    assert original.score > 0


def trap_share(learner, size=10, lure=200, rounds=1500):
    covers = np.eye(2 * size + 1)
    first = Coverage(covers[:size])
    covers[:size, -1] = covers[-1, :size] = 1
    later = Coverage(covers, np.repeat([1, 0.9, 1], [size, size, 1]))
    earned = []
    for f in [first] * lure + [later] * rounds:
        action, queries, ticket = learner.ask()
        learner.tell(ticket, f.evaluate(queries[0])[1][None])
        earned.append(f.evaluate_value(action))
    return np.mean(earned[lure:]) / (size + 1 + 0.9 * (size - 1))


@pytest.mark.parametrize(("feedback", "share"), [("gradient", 0.9), ("semi-bandit", 0.8)])
def test_the_default_leaves_the_trap(feedback, share):
    region = domains.Budget(21, 10).region
    assert trap_share(OGA(region)) < 0.6
    assert trap_share(default_learner(region, Setting(feedback, MONOTONE))) > share


@pytest.mark.parametrize(
    ("heuristic", "safe", "options", "cause"),
    [
        (OGA(BUDGET), TrackingAscent(BUDGET), {}, "no regret guarantee"),
        (OGA(EXACT), OMBQ(OGA(BUDGET), L2()), {}, "one domain"),
        (OGA(BUDGET), OMBQ(OGA(BUDGET), L6()), {}, "inside the set"),
        (OGA(BUDGET), OMBQ(OGA(BUDGET), L2()), {"feedback": "bandit"}, "heuristic with bandit"),
        (OGA(BUDGET), OMBQ(OGA(BUDGET), L2()), {"feedback": "gradeint"}, "did you mean"),
        (OGA(BUDGET), OMBQ(OGA(BUDGET), L2()), {"exploration": 0}, "exploration"),
        (Stubborn(BUDGET, "bandit", BEST), FOTZO(OMBQ(OGA(BUDGET), L2()), 100), {}, "without a horizon"),
        (object(), OGA(BUDGET), {}, "not a learner"),
    ],
)
def test_an_illegal_guard_is_refused(heuristic, safe, options, cause):
    with pytest.raises(InputError, match=cause):
        Guard(heuristic, safe, **options)
