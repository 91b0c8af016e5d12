import numpy as np
import pytest

from drmax import Guarantee, InputError, domains
from drmax.online import FOTZO, FOTZO_2P, OGA, OMBQ, OTB, SFTT, SO_OGA, STB, Ader, Limits, state_of
from drmax.theory.linearizations import L1, L2, L3
from drmax.theory.wider_linearizations import L6
from tests.online.rewards import Quadratic, Recorder, play, submodular_quadratic

BUDGET = domains.Budget(3, total=1.5)
EXACT = domains.Budget(3, total=1.5, exact=True)
POINT = np.array([0.9, 0.6, 0.0])
OTHER = np.array([0.2, 0.3, 1.0])


@pytest.mark.parametrize("domain", [BUDGET, EXACT], ids=repr)
@pytest.mark.parametrize(
    "convert",
    [
        lambda inner: FOTZO(inner, 16),
        lambda inner: FOTZO(inner, 16, baseline=True),
        lambda inner: STB(inner, 16, baseline=True),
        lambda inner: FOTZO_2P(inner, 16),
    ],
)
def test_estimates_from_values_are_unbiased(convert, domain, rng):
    """A smoothed quadratic differs from x ↦ f(s(x)) by a constant, so its gradient has a closed form."""
    reward, rounds, share = submodular_quadratic(rng, 3), 12_000, 0.25
    inner = Recorder(domain, POINT)
    learner = convert(inner)
    learner._share = lambda _: share
    play(learner, reward, rounds)
    shrunk = POINT + share * (domain.region.ball.center - POINT)
    exact = (1 - share) * domain.region.along_hull(reward.gradient(shrunk))
    mean, error = inner.mean_and_error()
    assert (abs(mean[0] - exact) <= 4 * error[0]).all()


def test_each_query_gets_its_own_estimate(rng):
    reward = submodular_quadratic(rng, 3)
    inner = Recorder(BUDGET, POINT, [POINT, OTHER], "gradient")
    play(FOTZO_2P(inner, 10**6), reward, 4000)
    mean, error = inner.mean_and_error()
    assert (abs(mean - reward.gradient(np.array([POINT, OTHER]))) <= 4 * error).all()


def test_the_baseline_follows_values_along_the_query_ray(rng):
    reward, errors = submodular_quadratic(rng, 3), []
    for baseline in (False, True):
        inner = Recorder(BUDGET, POINT)
        play(FOTZO(OMBQ(inner, L2()), 10**8, baseline=baseline), reward, 3000)
        errors.append(inner.mean_and_error()[1].max())
    assert errors[1] < errors[0] / 20


def test_blocks_give_unbiased_gradients_of_their_mean_reward():
    length, blocks = 5, 2000
    inner = Recorder(BUDGET, POINT, [POINT / 2, OTHER], "gradient")
    rewards = [Quadratic(-np.eye(3), np.full(3, float(t**2))) for t in range(length)]
    actions = play(SFTT(inner, length=length), rewards * blocks, length * blocks)
    mean, error = inner.mean_and_error()
    assert (abs(mean - (6 - np.array(inner.queries))) <= 4 * error).all()
    for point, count in ((POINT, 3), (POINT / 2, 1), (OTHER, 1)):
        assert ((actions == point).all(axis=1).reshape(blocks, length).sum(axis=1) == count).all()


def test_late_and_dropped_rounds_of_a_block_pair_up():
    inner = Recorder(BUDGET, POINT, [POINT / 2, OTHER], "gradient")
    learner = SFTT(inner, length=4)
    rounds = [learner.ask() for _ in range(12)]
    lost = next(t for t in range(4, 8) if (rounds[t][0] == OTHER).all())
    for t, (action, _, ticket) in reversed(list(enumerate(rounds))):
        if t == lost:
            learner.drop(ticket)
        else:
            learner.tell(ticket, action[None] + t // 4)
    assert inner.dropped == [2]
    assert sorted(inner.told) == [1, 3]
    np.testing.assert_array_equal(inner.told[3], np.array(inner.queries) + 2)
    assert not learner.waiting


def test_online_to_batch_draws_each_round_equally_often():
    class Counter(Recorder):
        def ask(self):
            self.action = np.array([self.asked / 4, 0, 0])
            self.queries = [self.action]
            return super().ask()

    drawn = [OTB(Counter(BUDGET, POINT), seed=seed).solve(np.sqrt, 4)[0] for seed in range(1200)]
    counts = np.unique(drawn, return_counts=True)[1]
    assert len(counts) == 4
    assert (abs(counts - 300) < 60).all()


def anytime_compositions(domain):
    def boosted():
        return OMBQ(OGA(domain), L2() if domain.region.contains_origin else L3(domain.region.anchor))

    return [
        SFTT(boosted()),
        FOTZO_2P(OMBQ(Ader(domain), L1())),
        FOTZO(boosted(), baseline=True),
        STB(OMBQ(SO_OGA(domain), L1()), baseline=True),
        SFTT(FOTZO(boosted(), baseline=True)),
        OTB(boosted()),
    ]


@pytest.mark.parametrize("domain", [BUDGET, EXACT], ids=repr)
@pytest.mark.parametrize(("scale", "offset"), [(1e-8, 0), (1e8, 0), (1, 100)])
def test_scale_and_offset_of_the_rewards_do_not_matter(domain, scale, offset, rng):
    reward = submodular_quadratic(rng, 3)
    for plain, scaled in zip(anytime_compositions(domain), anytime_compositions(domain), strict=True):
        shift = 0 if plain.feedback in ("gradient", "semi-bandit") else offset
        np.testing.assert_allclose(
            play(scaled, reward, 100, scale, shift), play(plain, reward, 100), atol=1e-6, err_msg=repr(plain)
        )


def test_compositions_without_a_horizon_learn_in_flat_memory():
    reward = Quadratic(np.zeros((3, 3)), [1, 0.2, 0.6])
    for learner in anytime_compositions(BUDGET)[:4]:
        play(learner, reward, 1000)
        size = len(repr(state_of(learner)))
        play(learner, reward, 4000)
        assert reward.value(learner.recommend()) > 0.9 * 1.3, learner
        assert len(repr(state_of(learner))) < size + 5000


@pytest.mark.parametrize(
    "domain",
    [
        domains.Box(2, lower=0.5, upper=0.5),
        domains.Budget(2, total=2, exact=True),
        domains.Budget(2, total=0),
    ],
    ids=repr,
)
def test_a_set_of_one_point_is_played(domain):
    dim = domain.region.dim
    for learner in anytime_compositions(domain):
        actions = play(learner, Quadratic(-np.eye(dim), np.ones(dim)), 10)
        assert all(domain.region.contains(action) for action in actions)


def test_a_start_is_the_first_recommendation():
    for learner in anytime_compositions(BUDGET):
        learner.start_at(POINT)
        np.testing.assert_allclose(learner.recommend(), POINT)
    halving = OMBQ(OGA(BUDGET), L3(np.zeros(3)))
    halving.start_at(POINT / 3)
    np.testing.assert_allclose(halving.ask()[0], POINT / 3)


def test_a_plain_class_with_a_guarantee_composes():
    own = Recorder(BUDGET, POINT)
    own.guarantee = Guarantee(1.0, 2 / 3, "static", ("my own",))
    learner = SFTT(FOTZO(OMBQ(own, L2()), 100), 1000)
    assert repr(learner) == "SFTT(FOTZO(OMBQ[L2](Recorder)))"
    assert learner.guarantee.ratio == pytest.approx(1 - 1 / np.e)
    assert learner.guarantee.exponent == pytest.approx(12 / 13)
    assert "my own" in learner.guarantee.assumptions
    assert learner.regret_bound(1000, Limits(1, 1)) == np.inf
    assert SFTT(OMBQ(Recorder(BUDGET, POINT), L2())).guarantee is None
    with pytest.raises(InputError, match="Recorder cannot be saved: it lacks state_fields"):
        state_of(learner)
    with pytest.raises(InputError, match="SFTT needs a horizon"):
        SFTT(OMBQ(own, L2()))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: STB(OMBQ(OGA(BUDGET), L2())), r"STB needs .* semi-bandit feedback, but OMBQ\[L2\]\(OGA\)"),
        (lambda: FOTZO(FOTZO(OGA(BUDGET))), "FOTZO needs .* has value feedback"),
        (lambda: SFTT(FOTZO_2P(OGA(BUDGET))), "SFTT needs .* has exact-value feedback"),
        (lambda: SFTT(OMBQ(Ader(BUDGET), L2()), 100), "SFTT needs .* is dynamic"),
        (lambda: SFTT(OMBQ(OGA(BUDGET), L6()), 100), "SFTT needs .* leave the set"),
        (lambda: OMBQ(OGA(EXACT), L2()), r"OMBQ\[L2\] needs a set that contains its lower corner"),
        (lambda: OMBQ(OGA(EXACT), L3(np.zeros(3))), "contains its anchor"),
        (lambda: OMBQ(OGA(BUDGET, mu=1), L2()), "only L1"),
        (lambda: OMBQ(OMBQ(OGA(BUDGET), L1()), L2()), "linear rewards"),
        (lambda: OMBQ(OGA(BUDGET), "L2"), "needs a Linearization"),
        (lambda: FOTZO(OTB(OGA(BUDGET))), "offline method"),
        (lambda: FOTZO(object()), "lacks ask, tell, feedback, region"),
    ],
)
def test_an_illegal_composition_names_the_part_and_what_it_lacks(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_two_point_gradients_keep_the_ratio_on_a_tiny_set():
    total = 1e-6
    learner = FOTZO_2P(OMBQ(OGA(domains.Budget(2, total)), L1(curvature=0)))
    for _ in range(2000):
        action, queries, ticket = learner.ask()
        learner.tell(ticket, 1 + queries[:, 0])
    assert action[0] > 0.99 * total
