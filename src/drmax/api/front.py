"""The checked side of a learner: rounds with ids, in the user's names and units."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from threading import Lock
from typing import Any, get_args

import numpy as np

from drmax.api.answers import (
    checked,
    past_observations,
    reader_for,
    scan,
    starting_point,
)
from drmax.api.shortcut import Shortcut, shortcut_for
from drmax.arrays import Floats, as_count
from drmax.domains.base import Domain
from drmax.errors import InputError, unknown
from drmax.online.base import Feedback, Learner, Proposal
from drmax.online.converter import as_learner
from drmax.online.linearized import Linearized
from drmax.online.setting import Setting
from drmax.online.state import restore, state_of
from drmax.theory.guarantee import Guarantee
from drmax.theory.linearizations import PlainGradient

REMEMBERED_ROUNDS = 1024
MAX_OPEN_ROUNDS = 10_000
MAX_OPEN_ENTRIES = 10**8  # open rounds × coordinates

_DROPPED = -1  # in place of a closed round's number of queries
_THE_ACTION = np.empty((1, 0))  # in place of queries that are the action alone


class Round:
    """One decision. Its arrays are the caller's own: changing them does not affect the learner.

    Attributes:
        id: What `tell` and `drop` take. Rounds count from 1.
        action: The (d,) plan to play.
        queries: The (q, d) points to observe. Under semi-bandit and bandit feedback, the action alone.
    """

    __slots__ = ("_convert", "_domain", "_queries", "action", "id")

    # The learner fills these in: calling a constructor would add a twentieth to the cheapest round.
    id: int
    action: Floats
    _queries: Floats
    _convert: Callable[[Floats], Floats] | None  # is still to be done to the queries, which few callers read
    _domain: Domain

    @property
    def queries(self) -> Floats:
        if self._convert:
            self._queries, self._convert = self._convert(self._queries), None
        return self._queries

    @property
    def plan(self) -> dict[str, float]:
        """The action by name; coordinates without names are "0", "1", ..."""
        names = self._domain.names or map(str, range(len(self.action)))
        return dict(zip(names, self.action.tolist(), strict=True))

    def __repr__(self) -> str:
        return f"Round(id={self.id}, action={self.action!r}, {len(self.queries)} queries)"


class OnlineLearner:
    """`ask` for a plan, play it, and `tell` what was observed. Safe to use from several threads.

    `drmax.learner` builds one. To run a composition of your own, build it on the domain and wrap it here.

    Args:
        domain: The set to choose from.
        composition: A `drmax.online.Learner` that has not played yet, for this object's use alone.
        current: The plan to start from, as far as the guarantee allows. It is first moved into the set.
    """

    def __init__(self, domain: Domain, composition: Any, *, current: Any = None) -> None:
        require_domain(domain)
        composition = as_learner(composition)
        if composition.feedback not in get_args(Feedback):
            raise unknown("feedback", composition.feedback, get_args(Feedback))
        if composition.region is not domain.region:
            raise InputError("the composition was built on another domain")
        self.domain = domain
        self.composition = composition
        self.feedback = composition.feedback
        self.guarantee: Guarantee | None = composition.guarantee
        self.recipe: tuple[str, Setting] | None = None  # the planner's method and setting, if it built this
        self._reader = reader_for(domain, self.feedback)
        self._player = _unwrapped(composition)
        self._take(shortcut_for(self._player, domain))
        self._most_open = max(16, min(MAX_OPEN_ROUNDS, MAX_OPEN_ENTRIES // domain.dim))
        self._lock = Lock()
        self._asked = 0
        self._open: dict[int, Proposal] = {}
        # For each: the id, the number of queries, and the fingerprint of the observations.
        self._closed: deque[tuple[int, int, int]] = deque(maxlen=REMEMBERED_ROUNDS)
        if current is not None:
            composition.start_at(starting_point(domain, current))

    def observe(self, history: Iterable[tuple[Any, Any]]) -> int:
        """Before the first round, learn from past `(plan, observation)` pairs. Returns their number."""
        past = past_observations(self.domain, self.feedback, history)
        with self._lock:
            if self._asked:
                raise InputError("past observations must come before the first round")
            for z, answer in past:
                self.composition.observe(z, answer)
        return len(past)

    def ask(self) -> Round:
        """Open a round. Earlier rounds may still be open."""
        self._lock.acquire()  # `with` costs twice as much
        try:
            if len(self._open) >= self._most_open:
                raise InputError(
                    f"{len(self._open):,} rounds are open, which is the limit; "
                    f"tell or drop some first (the oldest is {next(iter(self._open))})"
                )
            ascent = self._ascent
            proposal: Proposal = self._player.ask() if ascent is None else (ascent.x, _THE_ACTION, None)
            id = self._asked = self._asked + 1
            self._open[id] = proposal
        finally:
            self._lock.release()
        if proposal[2] is not None or not self._shows_as_is:
            return self._converted(id, proposal)
        round = Round()
        round._queries = action = proposal[0]
        round.id, round.action, round._domain = id, action.copy(), self.domain
        round._convert = _as_row
        return round

    def tell(self, id: int, observations: Any) -> None:
        """Close a round with (q,) values or (q, d) gradients, one a query; q = 1 may omit the axis.

        Repeating a `tell` changes nothing. After an `InputError` the learner is as it was.
        """
        if type(id) is not int:
            id = as_count(id, "the round's id")
        self._lock.acquire()
        try:
            proposal = self._open.get(id)
            if proposal is None:
                self._require_repeat(id, observations)
                return
            if proposal[2] is None and self._shortcut is not None:
                count, fingerprint = 1, self._shortcut.hear(observations)
            else:
                count = len(proposal[1])
                entries = self._reader.entries(observations, count)
                fingerprint, _ = checked(entries)
                self._player.tell(proposal[2], self._reader.answers(entries, count))
            del self._open[id]
            self._closed.append((id, count, fingerprint))
        finally:
            self._lock.release()

    def drop(self, id: int) -> None:
        """Close a round whose observations will never come. Repeating a `drop` changes nothing."""
        id = as_count(id, "the round's id")
        with self._lock:
            if id in self._open:
                self._player.drop(self._open[id][2])
                del self._open[id]
                self._closed.append((id, _DROPPED, 0))
            elif self._outcome(id)[0] != _DROPPED:
                raise InputError(f"round {id} was already told, so it cannot be dropped")

    def recommend(self) -> Floats:
        """The best plan so far, without exploration. It opens no round."""
        with self._lock:
            return self.domain.from_unit(self.composition.recommend())

    @property
    def rounds(self) -> int:
        """How many rounds have been opened."""
        return self._asked

    @property
    def open_rounds(self) -> list[Round]:
        """The rounds that wait for `tell` or `drop`, oldest first."""
        with self._lock:
            return [self._converted(id, proposal) for id, proposal in self._open.items()]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything that `drmax.load` needs to go on identically. The file is replaced atomically."""
        from drmax.api.saved import save

        save(self, path)

    def state(self) -> dict[str, Any]:
        """All that has changed since this learner was built, as plain data."""
        with self._lock:
            return {
                "asked": self._asked,
                "open": [
                    [id, action, action[None] if self._ascent else queries, ticket]
                    for id, (action, queries, ticket) in self._open.items()
                ],
                "closed": np.array(self._closed, np.int64),
                "composition": state_of(self.composition),
            }

    def resume(self, state: dict[str, Any]) -> None:
        """Take the `state()` of a learner that was built in the same way."""
        with self._lock:
            restore(self.composition, state["composition"])
            self._take(shortcut_for(self._player, self.domain))
            self._asked = state["asked"]
            self._open = {id: (action, queries, ticket) for id, action, queries, ticket in state["open"]}
            self._closed = deque(map(tuple, state["closed"].tolist()), maxlen=REMEMBERED_ROUNDS)

    def __repr__(self) -> str:
        return f"OnlineLearner({self.composition!r}, feedback={self.feedback!r}, dim={self.domain.dim})"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_lock": None, "_shortcut": None}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes, _lock=Lock())
        self._take(shortcut_for(self._player, self.domain))

    def _take(self, shortcut: Shortcut | None) -> None:
        self._shortcut = shortcut
        self._shows_as_is = shortcut is not None and shortcut.shows_as_is
        # A base learner that plays alone need not be asked: its point is the action and the one query.
        self._ascent = shortcut.ascent if shortcut and shortcut.ascent is self._player else None

    def _converted(self, id: int, proposal: Proposal) -> Round:
        """A round in the user's units."""
        (action, queries, ticket), domain, round = proposal, self.domain, Round()
        round.id, round.action, round._domain = id, domain.from_unit(action), domain
        if ticket is None and self._shortcut is not None:  # the action is the one query
            round._queries, round._convert = _as_row(round.action), None
        else:
            round._queries, round._convert = queries, domain.from_unit
        return round

    def _outcome(self, id: int) -> tuple[int, int]:
        """The number of queries and the fingerprint with which a round was closed."""
        for closed, count, fingerprint in reversed(self._closed):
            if closed == id:
                return count, fingerprint
        if 1 <= id <= self._asked:
            raise InputError(f"round {id} is closed, and only the last {REMEMBERED_ROUNDS:,} are remembered")
        raise InputError(f"unknown round {id}; {self._asked:,} have been asked for")

    def _require_repeat(self, id: int, observations: Any) -> None:
        count, fingerprint = self._outcome(id)
        if count == _DROPPED:
            raise InputError(f"round {id} was dropped, so it cannot be told")
        if scan(self._reader.entries(observations, count))[0] != fingerprint:
            raise InputError(f"round {id} was already told, with other observations")


def _as_row(point: Floats) -> Floats:
    return point[None].copy()


def _unwrapped(composition: Learner) -> Learner:
    """The same learner without OMBQ[L1], which passes everything through unchanged."""
    if type(composition) is Linearized and type(composition.linearization) is PlainGradient:
        return composition.inner
    return composition


def require_domain(domain: object) -> None:
    if not isinstance(domain, Domain):
        raise InputError(f"the set must be one of drmax.domains, such as Budget(5, total=1), not {domain!r}")
