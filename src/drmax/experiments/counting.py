"""Count a learner's calls of its set's oracles."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from drmax.api.front import OnlineLearner
from drmax.domains.region import Region

SET_ORACLES = ("projection", "separation", "linear")


@contextmanager
def counting_calls(learner: OnlineLearner) -> Iterator[dict[str, int]]:
    """Meanwhile the learner's parts hold a counting copy of the set. Others who use the set are not affected."""
    calls = dict.fromkeys(SET_ORACLES, 0)
    domain, counted = learner.domain, copy.copy(learner.domain)
    counted.region = _counted(domain.region, calls)
    _exchange(learner.composition, {id(domain): counted, id(domain.region): counted.region})
    try:
        yield calls
    finally:
        _exchange(learner.composition, {id(counted): domain, id(counted.region): domain.region})


def _counted(region: Region, calls: dict[str, int]) -> Region:
    """The copy hands each call to the original, so an oracle that uses another counts once."""

    def counting(kind: str, oracle: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            calls[kind] += 1
            return oracle(*arguments, **options)

        return call

    def step_each(points: Any, *arguments: Any) -> None:
        calls["projection"] += len(points)
        region.step_each(points, *arguments)

    counted = copy.copy(region)
    vars(counted).update(
        project=counting("projection", region.project),
        step=counting("projection", region.step),
        step_each=step_each,
        separate=counting("separation", region.separate),
        maximize_linear=counting("linear", region.maximize_linear),
        support=counting("linear", region.support),
    )
    return counted


def _exchange(part: Any, replacements: dict[int, Any]) -> None:
    """Replace these objects among the attributes of a part that holds any, and in the parts that it holds."""
    attributes = {} if isinstance(part, type | ModuleType) else getattr(part, "__dict__", {})
    held = [name for name, value in attributes.items() if id(value) in replacements]
    others = [value for name, value in attributes.items() if name not in held] if held else []
    for name in held:
        attributes[name] = replacements[id(attributes[name])]
    for value in others:
        for inner in value if isinstance(value, list | tuple) else [value]:
            _exchange(inner, replacements)
