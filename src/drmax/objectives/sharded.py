"""A sum whose terms stay on the workers of a Dask cluster."""

import math
from collections.abc import Callable, Iterable
from itertools import cycle
from typing import Any

import numpy as np

from drmax.arrays import Floats
from drmax.errors import InputError
from drmax.objectives.algebra import Sum
from drmax.objectives.base import Assessment, Objective
from drmax.objectives.cluster import Held, Placed, connected
from drmax.objectives.majorant import Majorant
from drmax.objectives.summed import summed_properties, weighted_sum
from drmax.theory.cuts import Plane
from drmax.theory.properties import Properties


class Sharded(Objective):
    """f(x) = Σ shards_k(x), for data beyond one machine: only x, values and gradients travel.

    Args:
        shards: Objectives over the same coordinates, such as `Coverage` for a share of the targets each. Or
            functions without arguments that build one: each runs on a worker, and again if that worker is lost.
        cluster: A Dask client, or a scheduler's address.
    """

    def __init__(self, shards: Iterable[Objective | Callable[[], Objective]], cluster: Any) -> None:
        listed = list(shards) if isinstance(shards, Iterable) else []
        if not listed or not all(isinstance(shard, Objective) or callable(shard) for shard in listed):
            raise InputError("shards must be a list of objectives, or of functions that build one")
        client = connected(cluster)
        workers = sorted(client.nthreads())
        if not workers:
            raise InputError("the cluster has no workers yet; see Client.wait_for_workers")
        futures = [
            _place(client, shard, worker) for shard, worker in zip(listed, cycle(workers), strict=False)
        ]
        self._shards = Placed(client, futures)
        dims, names, ranges, costs = zip(
            *self._shards.ask(lambda f: (f.dim, f.names, f.defined_on, f.cost)), strict=True
        )
        if len(set(dims)) > 1 or len(set(names)) > 1:
            raise InputError(
                "all shards must have the same coordinates, with the same names in the same order"
            )
        self.dim, self.names = dims[0], names[0]
        self.defined_on = (max(least for least, _ in ranges), min(most for _, most in ranges))
        self.cost = sum(costs) if all(costs) else 0.0

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        return _total(self._shards.ask(lambda f, x: f.evaluate(x), x))

    def evaluate_value(self, x: Floats) -> float:
        return float(sum(self._shards.ask(lambda f, x: f.evaluate_value(x), x)))

    def properties(self, lower: Floats, upper: Floats) -> Properties:
        facts = self._shards.ask(lambda f, *box: f.properties(*box), lower, upper)
        return summed_properties([(1.0, known) for known in facts])

    def majorant(self, lower: Floats, upper: Floats) -> Majorant | None:
        parts = self._shards.derive(lambda f, *box: Sum([f]).majorant(*box), lower, upper)
        return _ShardedMajorant(parts) if all(parts.ask(bool)) else None

    def assess(self, x: Floats, value: float, upper_bound: float) -> Assessment:
        """The shards' notes. A bound on sampled shards speaks of their samples alone, so it is not given."""
        own = self._shards.ask(lambda f, x: f.assess(x, value := f.evaluate_value(x), value), x)
        notes = tuple(dict.fromkeys(note for report in own for note in report.notes))
        if any(report.confidence < 1 or report.upper_bound > report.value for report in own):
            return Assessment(
                value, math.inf, notes=(*notes, "Shards that approximate their data give no bound.")
            )
        return Assessment(value, upper_bound, notes=notes)

    def __repr__(self) -> str:
        return f"Sharded({len(self._shards.futures):,} shards, dim={self.dim})"


class _ShardedMajorant(Majorant):
    """The sum of the shards' majorants, each of which stays beside its shard."""

    def __init__(self, parts: Placed) -> None:
        self._parts = parts

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        return _total(self._parts.ask(lambda f, x: f.evaluate(x), x))

    def plane(self, x: Floats) -> Plane:
        planes = self._parts.ask(lambda m, x: m.plane(x), x)
        finite = all(math.isfinite(plane.offset) for plane in planes)
        return Plane(*_total(planes)) if finite else Plane(math.inf, np.zeros(len(x)))

    def sharpened(self, x: Floats) -> Majorant | None:
        tried = self._parts.derive(lambda m, x: (m.sharpened(x), m), x)
        if not any(tried.ask(lambda pair: pair[0] is not None)):
            return None
        return _ShardedMajorant(tried.derive(lambda pair: pair[0] or pair[1]))


def _place(client: Any, shard: Objective | Callable[[], Objective], worker: str) -> Any:
    if isinstance(shard, Objective):
        return client.scatter(_held(shard), workers=[worker], hash=False)
    return client.submit(lambda: _held(shard()), workers=[worker], allow_other_workers=True, pure=False)


def _held(shard: object) -> Held:
    if not isinstance(shard, Objective) or shard.feedback != "exact":
        raise InputError(f"a shard must be an objective with exact gradients, not {shard!r:.80}")
    return Held(shard)


def _total(terms: list[tuple[float, Floats]]) -> tuple[float, Floats]:
    return weighted_sum((1.0, term) for term in terms)
