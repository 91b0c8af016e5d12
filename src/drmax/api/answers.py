"""Observations on their way in: checked, mapped to the unit cube and fingerprinted in one pass."""

from typing import Any

import numpy as np

from drmax.arrays import Floats, as_floats, column_names, labels_of
from drmax.domains.base import Domain
from drmax.errors import InputError
from drmax.kernels import kernel

# Learners square and sum their answers, which must not overflow.
LARGEST_ANSWER = 1e100

_FLOAT = np.dtype(np.float64)


class ValueReader:
    """Reads one value for each query."""

    _scale = np.ones(1)

    def __call__(self, observations: Any, count: int) -> tuple[Floats, int]:
        """The (count,) answers as a new array, and their fingerprint."""
        if count == 1 and isinstance(observations, float):
            values = np.array((observations,))
        else:
            values = as_floats(observations, "the observation")
            if values.shape != (count,) and (values.ndim or count != 1):
                raise InputError(f"this round needs {count} value(s), one a query, not shape {values.shape}")
        answers = np.empty((count, 1))
        fingerprint = _admit(values.ravel(), self._scale, answers)
        if not fingerprint:
            raise _refusal(values)
        return answers.ravel(), fingerprint


class GradientReader:
    """Reads one gradient for each query, in the user's units and in order or by name."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._shape = (domain.dim,)
        self._scale = domain.upper - domain.lower
        self._free = domain.free if len(domain.free) < domain.dim else None

    def __call__(self, observations: Any, count: int) -> tuple[Floats, int]:
        """The (count, free coordinates) answers as a new array, and their fingerprint."""
        ready = (
            count == 1
            and type(observations) is np.ndarray
            and observations.dtype is _FLOAT
            and observations.shape == self._shape
            and observations.flags.carray
        )
        entries = observations if ready else self._entries(observations, count)
        answers = np.empty((count, len(self._scale)))
        fingerprint = _admit(entries, self._scale, answers)
        if not fingerprint:
            raise _refusal(entries)
        return (answers if self._free is None else answers.take(self._free, axis=1)), fingerprint

    def _entries(self, observations: Any, count: int) -> Floats:
        dim = self._domain.dim
        gradients = as_floats(self._in_order(observations), "the observation")
        if (
            gradients.shape == (count, dim)
            or (count == 1 and gradients.shape == (dim,))
            or not count + gradients.size
        ):
            return gradients.ravel()
        raise InputError(
            f"this round needs {count} gradient(s) of {dim} entries, one a query, not shape {gradients.shape}"
        )

    def _in_order(self, observations: Any) -> Any:
        """Put gradients that are given by name in the domain's order."""
        if type(observations) is np.ndarray:
            return observations
        if labels_of(observations) is not None:
            return self._domain.vector(observations, "the gradient")
        if (columns := column_names(observations)) and self._domain.names:
            observations = [dict(zip(columns, row, strict=True)) for row in np.asarray(observations)]
        if isinstance(observations, list | tuple) and observations and labels_of(observations[0]) is not None:
            return [self._domain.vector(row, "the gradient") for row in observations]
        return observations


def reader_for(domain: Domain, feedback: str) -> ValueReader | GradientReader:
    return GradientReader(domain) if feedback in ("gradient", "semi-bandit") else ValueReader()


def starting_point(domain: Domain, current: Any) -> Floats:
    """The feasible point of the unit cube that is nearest to the user's plan."""
    plan = domain.vector(current, "current")
    if not domain.contains(plan):
        if not domain.region.can_project:
            raise InputError("current is not in the set, which has no projection to move it there")
        plan = domain.project(plan)
    return np.clip(domain.to_unit(plan), 0, 1)


def past_observations(domain: Domain, feedback: str, history: Any) -> list[tuple[Floats, Any]]:
    """`(plan, observation)` pairs, checked and in the unit cube."""
    try:
        pairs = [(plan, observation) for plan, observation in history]
    except (TypeError, ValueError):
        raise InputError("history must hold (plan, observation) pairs, such as zip(plans, values)") from None
    read = reader_for(domain, feedback)
    slack = 1e-9 * np.maximum(abs(domain.lower), abs(domain.upper))
    checked = []
    for number, (plan, observation) in enumerate(pairs, 1):
        try:
            x = domain.vector(plan, "the plan")
            if (beyond := np.flatnonzero((x < domain.lower - slack) | (x > domain.upper + slack))).size:
                i = beyond[0]
                name = repr(domain.names[i]) if domain.names else f"coordinate {i}"
                raise InputError(
                    f"{name} is {x[i]:g}, outside its bounds {domain.lower[i]:g} to {domain.upper[i]:g}"
                )
            checked.append((np.clip(domain.to_unit(x), 0, 1), read(observation, 1)[0][0]))
        except InputError as error:
            raise InputError(f"history, pair {number}: {error}") from None
    return checked


def _refusal(entries: Floats) -> InputError:
    as_floats(entries, "the observation")  # names a NaN or an infinity
    return InputError(
        f"the observation is too large: its effect on the reward must stay below {LARGEST_ANSWER:g}"
    )


@kernel
def _admit(entries: Floats, scale: Floats, answers: Floats) -> int:
    """Write the scaled entries to the rows of `answers`. Returns a hash of them, or 0 if any is unusable."""
    words = entries.view(np.uint64)
    rows, columns = answers.shape
    total = salt = np.uint64(0)
    usable = True
    for row in range(rows):
        start = np.uint64(row * columns)  # unsigned indices skip the check for negative ones, and vectorize
        for column in range(columns):
            position = start + np.uint64(column)
            answer = entries[position] * scale[column]
            answers[row, column] = answer
            usable &= abs(answer) <= LARGEST_ANSWER
            salt += np.uint64(0x9E3779B97F4A7C15)
            word = words[position] + salt
            word = (word ^ (word >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
            total += word ^ (word >> np.uint64(32))
    return np.int64(total >> np.uint64(12)) + 1 if usable else 0  # type: ignore[return-value]
