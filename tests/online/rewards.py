"""Small sets and rewards for the learners' tests, and a loop that plays one against the other."""

import numpy as np

from drmax import domains


class Quadratic:
    """½xᵀHx + hᵀx + constant. The methods take one point or a stack."""

    def __init__(self, H, h, constant=0.0):
        self.H, self.h, self.constant = np.asarray(H, float), np.asarray(h, float), constant

    def value(self, x):
        return ((x @ self.H) * x).sum(axis=-1) / 2 + x @ self.h + self.constant

    def gradient(self, x):
        return x @ self.H + self.h


def submodular_quadratic(rng, dim, monotone=True):
    """DR-submodular, and non-negative on the unit cube."""
    H = -rng.random((dim, dim))
    H = (H + H.T) / 2
    return Quadratic(H, -H.sum(axis=1) * (1 + rng.random(dim) if monotone else 0.5))


def answers_of(reward, feedback, queries):
    return reward.gradient(queries) if feedback in ("gradient", "semi-bandit") else reward.value(queries)


def play(learner, reward, rounds, scale=1.0, offset=0.0):
    """The actions of a learner whose rounds are answered at once; `reward` may be a list, one a round."""
    actions = np.empty((rounds, learner.region.dim))
    for t in range(rounds):
        actions[t], queries, ticket = learner.ask()
        current = reward[t] if isinstance(reward, list) else reward
        learner.tell(ticket, scale * answers_of(current, learner.feedback, queries) + offset)
    return actions


class Recorder:
    """A plain Python learner that always proposes the same points, and keeps what it is told."""

    def __init__(self, domain, action, queries=None, feedback="semi-bandit"):
        self.domain, self.feedback = domain, feedback
        self.action = np.array(action, float)
        self.queries = [self.action] if queries is None else queries
        self.query_count = len(self.queries)
        self.asked, self.told, self.dropped = 0, {}, []

    def ask(self):
        self.asked += 1
        return self.action, self.queries, self.asked

    def tell(self, ticket, answers):
        assert ticket not in self.told
        self.told[ticket] = answers.copy()

    def drop(self, ticket):
        self.dropped.append(ticket)

    def mean_and_error(self):
        told = np.array(list(self.told.values()))
        return told.mean(axis=0), told.std(axis=0) / np.sqrt(len(told))


def sets_with_origin():
    return [
        domains.Budget(4, total=2, costs=[1, 2, 1, 0.5], upper=[1, 1, 3, 2]),
        domains.Budget(3, total=1.5, lower=[0, 0.5, 0], upper=[1, 0.5, 1]),  # a fixed coordinate
        domains.Polytope([[1, 1, 1]], [2], A_eq=[[1, -1, 0]], b_eq=[0]),  # no interior
    ]


def sets_without_origin():
    return [
        domains.Polytope([[-1, -1, -1], [1, 2, 0]], [-1, 2]),
        domains.Budget(4, total=2, exact=True),  # no interior
    ]
