"""What the user tells a learner, checked and mapped to the unit cube."""

from typing import Any

import numpy as np

from drmax.arrays import Floats, as_floats, column_names, is_ready, labels_of
from drmax.domains.base import Domain, fills_unit_cube
from drmax.errors import InputError
from drmax.kernels import kernel
from drmax.online.base import GRADIENTS

# Learners square and sum their answers, which must not overflow.
LARGEST_SQUARE = 1e200


class ValueReader:
    """Reads one value for each query."""

    def entries(self, observations: Any, count: int) -> Floats:
        """The values as a flat array for `scan`. It may be the caller's own."""
        if count == 1 and isinstance(observations, float):
            return np.array((observations,))
        values = observations if is_ready(observations) else as_floats(observations, "the observation")
        if values.shape != (count,) and (values.ndim or count != 1):
            raise InputError(f"this round needs {count} value(s), one a query, not the shape {values.shape}")
        return values.ravel()

    def answers(self, entries: Floats, count: int) -> Floats:
        return entries.copy()


class GradientReader:
    """Reads one gradient for each query, in order or by name."""

    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.flat, self.row = (domain.dim,), (1, domain.dim)
        self.to_unit = np.ndarray.copy if fills_unit_cube(domain) else domain.gradient_to_unit

    def entries(self, observations: Any, count: int) -> Floats:
        """The gradients as one flat array for `scan`. It may be the caller's own."""
        if is_ready(observations):
            if count == 1:
                shape = observations.shape
                if shape == self.flat:
                    return observations
                if shape == self.row:
                    return observations.ravel()
            gradients = observations
        else:
            gradients = as_floats(self._in_order(observations), "the observation", allow_infinite=True)
        dim = self.domain.dim
        if gradients.shape not in ((count, dim), (count * dim,) if count <= 1 else None):
            raise InputError(
                f"this round needs {count} gradient(s) of {dim} entries, one a query, "
                f"not the shape {gradients.shape}"
            )
        return gradients.ravel()

    def answers(self, entries: Floats, count: int) -> Floats:
        """The gradients in the unit cube, as the rows of a new array."""
        if count == 1:  # NumPy is much quicker when it need not broadcast
            return self.to_unit(entries)[None]
        return self.to_unit(entries.reshape(count, self.domain.dim))

    def _in_order(self, observations: Any) -> Any:
        """Put gradients that are given by name in the domain's order."""
        if labels_of(observations) is not None:
            return self.domain.vector(observations, "the gradient")
        if (columns := column_names(observations)) and self.domain.names:
            observations = [dict(zip(columns, row, strict=True)) for row in np.asarray(observations)]
        if isinstance(observations, list | tuple) and observations and labels_of(observations[0]) is not None:
            return [self.domain.vector(row, "the gradient") for row in observations]
        return observations


def reader_for(domain: Domain, feedback: str) -> ValueReader | GradientReader:
    return GradientReader(domain) if feedback in GRADIENTS else ValueReader()


@kernel
def scan(entries: Floats) -> tuple[int, float]:
    """A 64-bit fingerprint of the entries, and the sum of their squares. Saved files hold such fingerprints."""
    words = entries.view(np.uint64)
    fingerprint = salt = np.uint64(0)
    squares = 0.0
    for i in range(len(entries)):
        squares += entries[i] * entries[i]
        salt += np.uint64(0x9E3779B97F4A7C15)
        word = words[i] + salt
        word ^= word >> np.uint64(29)
        # The product of the two halves is the one wide multiplication that vector units have.
        fingerprint += word + (word & np.uint64(0xFFFFFFFF)) * (word >> np.uint64(32))
    return int(np.int64(fingerprint)), squares


def checked(entries: Floats) -> tuple[int, float]:
    """`scan`, for entries that a learner can take."""
    scanned = scan(entries)
    if not scanned[1] <= LARGEST_SQUARE:
        raise refusal(entries)
    return scanned


def refusal(entries: Floats) -> InputError:
    """The error for entries whose squares do not sum to at most `LARGEST_SQUARE`."""
    as_floats(entries, "the observation", allow_infinite=True)  # names a NaN
    if np.isinf(entries).any():
        return InputError(
            f"the observation is infinite at position {np.isinf(entries).argmax()}; it must be finite. "
            "Where a slope is infinite at 0, as a power curve's is, give the set a small `lower`"
        )
    return InputError(f"the observation is too large: the limit is {LARGEST_SQUARE**0.5:g}")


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
    reader = reader_for(domain, feedback)
    past = []
    for number, (plan, observation) in enumerate(pairs, 1):
        try:
            entries = reader.entries(observation, 1)
            checked(entries)
            past.append((_within_bounds(domain, plan), reader.answers(entries, 1)[0]))
        except InputError as error:
            raise InputError(f"history, pair {number}: {error}") from None
    return past


def _within_bounds(domain: Domain, plan: Any) -> Floats:
    x = domain.vector(plan, "the plan")
    nearest = np.clip(x, domain.lower, domain.upper)
    beyond = abs(x - nearest) > 1e-9 * np.maximum(abs(domain.lower), abs(domain.upper))
    if beyond.any():
        i = int(beyond.argmax())
        raise InputError(
            f"{domain.name_of(i)} is {x[i]:g}, outside its bounds {domain.lower[i]:g} to {domain.upper[i]:g}"
        )
    return domain.to_unit(nearest)
