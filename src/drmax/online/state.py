"""A learner's state as plain data, and back."""

import copy
from typing import Any

import numpy as np

from drmax.errors import InputError


def state_of(part: Any) -> Any:
    """A copy of all that changes as a learner runs: None, numbers, text, arrays, tuples, lists and dicts."""
    if isinstance(part, np.random.Generator):
        return part.bit_generator.state
    if hasattr(part, "state_fields"):
        return {name: state_of(getattr(part, name)) for name in part.state_fields}
    if _holds_parts(part):
        return [state_of(item) for item in part]
    return copy.deepcopy(part)


def restore(part: Any, state: Any) -> None:
    """Put `state_of(other)` into a learner that was built in the same way as `other`."""
    if isinstance(part, np.random.Generator):
        part.bit_generator.state = state
    elif hasattr(part, "state_fields"):
        if not isinstance(state, dict) or set(state) != set(part.state_fields):
            raise InputError(f"the saved state is not that of {part!r}")
        for name, saved in state.items():
            current = getattr(part, name)
            if _is_part(current) or _holds_parts(current):
                restore(current, saved)
            else:
                setattr(part, name, copy.deepcopy(saved))
    else:
        for item, saved in zip(part, state, strict=True):
            restore(item, saved)


def _is_part(value: Any) -> bool:
    return isinstance(value, np.random.Generator) or hasattr(value, "state_fields")


def _holds_parts(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) > 0 and _is_part(value[0])
