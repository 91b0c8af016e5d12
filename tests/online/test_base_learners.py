"""Each base learner's regret bound, with its constant, on sequences chosen to hurt it."""

import itertools

import numpy as np
import pytest

from drmax import InputError, domains
from drmax.objectives import Coverage
from drmax.online import OGA, OMBQ, SO_OGA, Ader, Limits
from drmax.theory.linearizations import L1, L2, L3
from tests.online.rewards import play, submodular_quadratic

ROUNDS = 600
SETS = [domains.Box(1), domains.Budget(3, total=1.5), domains.Budget(3, total=1, exact=True)]


def against_the_action(t, x, region, rng):
    away = region.ball.center - x + 1e-9 * rng.standard_normal(len(x))
    return away / np.linalg.norm(away)


def turning_once(t, x, region, rng):
    return np.eye(len(x))[0] * (1 if t < ROUNDS // 3 else -1)


def switching(t, x, region, rng):
    return np.eye(len(x))[t // 50 % len(x)] * (-1) ** (t // 50)


def growing(t, x, region, rng):
    return switching(t, x, region, rng) * 1.02 ** (t - ROUNDS)


def coin_flips(t, x, region, rng):
    return rng.choice([-1.0, 1.0], len(x)) / np.sqrt(len(x))


ADVERSARIES = [against_the_action, turning_once, switching, growing, coin_flips]


def duel(learner, adversary, rng):
    """The gradients, all of length at most 1, and what each earned."""
    gradients, earned = [], []
    for t in range(ROUNDS):
        x, _, ticket = learner.ask()
        assert learner.region.contains(x)
        gradients.append(adversary(t, x, learner.region, rng))
        earned.append(gradients[-1] @ x)
        learner.tell(ticket, gradients[-1][None])
    return np.array(gradients), np.array(earned)


@pytest.mark.parametrize("adversary", ADVERSARIES)
@pytest.mark.parametrize("domain", SETS, ids=repr)
@pytest.mark.parametrize(
    "make", [OGA, SO_OGA, lambda K: SO_OGA(K, ROUNDS), lambda K: SO_OGA(K, ROUNDS, gradient_bound=1)]
)
def test_regret_on_every_interval_is_within_the_bound(make, domain, adversary, rng):
    learner = make(domain)
    gradients, earned = duel(learner, adversary, rng)
    worst = max(
        domain.region.support(gradients[first:last].sum(axis=0)) - earned[first:last].sum()
        for first, last in itertools.combinations(range(0, ROUNDS + 1, 50), 2)
    )
    assert worst <= learner.regret_bound(ROUNDS, Limits(1.0)) < ROUNDS * domain.region.diameter


@pytest.mark.parametrize("adversary", ADVERSARIES)
@pytest.mark.parametrize("domain", SETS, ids=repr)
@pytest.mark.parametrize("gradient_bound", [None, 1])
def test_ader_follows_any_sequence_within_its_bound(gradient_bound, domain, adversary, rng):
    learner = Ader(domain, ROUNDS, gradient_bound=gradient_bound)
    gradients, earned = duel(learner, adversary, rng)
    for pieces in (1, 3, 12, ROUNDS):
        sums = gradients.reshape(pieces, -1, domain.dim).sum(axis=1)
        rivals = np.array([domain.region.maximize_linear(total) for total in sums])
        path_length = np.linalg.norm(np.diff(rivals, axis=0), axis=1).sum()
        regret = (sums * rivals).sum() - earned.sum()
        assert regret <= learner.regret_bound(ROUNDS, Limits(1.0, path_length=path_length))


def test_ader_is_the_published_recurrence(rng):
    T, D = 200, np.sqrt(2)
    learner = Ader(domains.Box(2), T, gradient_bound=1)
    count = int(np.ceil(np.log2(1 + 4 * T / 7) / 2)) + 1
    ranks = np.arange(1, count + 1)
    weights = np.append(1 / (ranks * (ranks + 1))[:-1], 1 / count)
    copies = np.zeros((count, 2))
    for t in range(T):
        x = weights @ copies / weights.sum()
        np.testing.assert_allclose(learner.ask()[0], x, atol=1e-12)
        g = switching(t, x, None, rng) * 0.7 + rng.uniform(-0.2, 0.2, 2)
        learner.tell(None, g[None])
        weights *= np.exp(np.sqrt(2 / (T * D**2)) * (copies - x) @ g)
        copies = (copies + np.outer(2.0 ** (ranks - 1) * D * np.sqrt(7 / (2 * T)), g)).clip(0, 1)


def test_ader_without_a_horizon_beats_oga_when_the_best_point_moves(rng):
    box = domains.Box(1)
    assert duel(Ader(box), switching, rng)[1].sum() > duel(OGA(box), switching, rng)[1].sum() + 50


def test_strong_concavity_gives_logarithmic_regret(rng):
    learner, rounds = OGA(domains.Box(1), mu=2), 5000
    targets, losses = [], []
    for _ in range(rounds):
        x = learner.ask()[0][0]
        targets.append(float(x < 0.5))
        losses.append((x - targets[-1]) ** 2)
        learner.tell(None, np.array([[2 * (targets[-1] - x)]]))
    assert 1 < sum(losses) - rounds * np.var(targets) <= learner.regret_bound(rounds, Limits(2.0)) < 10


@pytest.mark.parametrize("base", [OGA, SO_OGA, Ader])
def test_a_past_gradient_moves_the_start_uphill_from_the_past_plan(base):
    learner = base(domains.Box(2))
    learner.observe(np.array([0.3, 0.4]), np.array([5.0, 0.0]))
    action = learner.ask()[0]
    assert action[0] > 0.3
    assert action[1] == pytest.approx(0.4)


def test_so_oga_keeps_to_its_count_of_oracle_calls(rng):
    domain = domains.Budget(30, total=3)
    learner = SO_OGA(domain, ROUNDS)
    play(learner, submodular_quadratic(rng, 30), ROUNDS)
    region = domain.region
    assert ROUNDS < learner.oracle_calls <= ROUNDS * (1 + region.diameter + region.ball.radius**2 / 4)


@pytest.mark.parametrize("linearization", [L1(), L2(), L3(np.zeros(3))], ids=lambda each: each.name)
def test_alpha_regret_is_at_most_beta_times_the_inner_regret(linearization, rng):
    """Theorem 1, with the exact field in place of its estimate, which is exact for a quadratic's mean query."""
    domain = domains.Budget(3, total=1.5)
    inner = OGA(domain)
    learner = OMBQ(inner, linearization)
    rivals = np.array([domain.region.project(y) for y in rng.uniform(-0.5, 1.5, (200, 3))])
    choices = [submodular_quadratic(rng, 3, monotone=linearization.name != "L3") for _ in range(6)]
    alpha_regret = inner_regret = np.zeros(len(rivals))
    for _ in range(150):
        x = inner.x
        action, _, ticket = learner.ask()
        reward = min(choices, key=lambda f: f.value(action) / f.value(rivals).max())
        mean_query = np.mean([linearization.queries(x, u)[0] for u in (np.arange(100) + 0.5) / 100], axis=0)
        learner.tell(ticket, reward.gradient(mean_query))
        alpha_regret = alpha_regret + linearization.ratio * reward.value(rivals) - reward.value(action)
        inner_regret = inner_regret + (rivals - x) @ reward.gradient(mean_query)[0]
        assert (alpha_regret <= linearization.factor * inner_regret + 1e-6).all()


def test_l2_leaves_the_trap_and_plain_ascent_does_not():
    k = 5
    own = np.eye(k)
    lure = np.block([[own, np.zeros((k, k + 1))]])
    trap = np.block(
        [
            [own, np.zeros((k, k)), np.ones((k, 1))],
            [np.ones((1, k)), np.zeros((1, k)), np.ones((1, 1))],
            [np.zeros((k, k)), own, np.zeros((k, 1))],
        ]
    )
    lure, trap = Coverage(lure), Coverage(trap, weights=[1] * (k + 1) + [0.9] * k)
    domain = domains.Budget(2 * k + 1, total=k)

    def final_value(linearization):
        learner = OMBQ(OGA(domain), linearization)
        for t in range(600):
            action, queries, ticket = learner.ask()
            learner.tell(ticket, (lure if t < 100 else trap).gradient(queries[0])[None])
        return trap.value(action)

    assert final_value(L1()) == pytest.approx(k + 1)
    assert final_value(L2()) > 0.95 * (k + 1 + 0.9 * (k - 1))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda K: OGA(K, regret="dynamic"), "OGA has no guarantee for 'dynamic'"),
        (lambda K: OGA(K, regret="adaptive", mu=1), "it offers static"),
        (lambda K: OGA(K, mu=1, step=0.1), "only one"),
        (lambda K: SO_OGA(K, 0), "horizon"),
        (lambda K: Ader(np.eye(2)), "needs a domain"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make(domains.Box(2))
