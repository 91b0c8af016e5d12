"""Plain data as strict JSON, and back without loss. What JSON lacks is an object with one key, its tag."""

import base64
import math
from typing import Any

import numpy as np

from drmax.errors import InputError

_NUMERIC_KINDS = "biuf"


def to_json(data: Any) -> Any:
    """None, numbers, text, numeric arrays, and tuples, lists and dicts of them, in JSON's own types."""
    if isinstance(data, np.generic):
        data = data.item()
    kind = type(data)
    if data is None or kind in (bool, int, str):
        return data
    if kind is float:
        return data if math.isfinite(data) else {"$float": repr(data)}
    if kind is list:
        return [to_json(item) for item in data]
    if kind is tuple:
        return {"$tuple": [to_json(item) for item in data]}
    if kind is dict:
        if all(type(key) is str and not key.startswith("$") for key in data):
            return {key: to_json(item) for key, item in data.items()}
        return {"$pairs": [[to_json(key), to_json(item)] for key, item in data.items()]}
    if kind is np.ndarray and data.dtype.kind in _NUMERIC_KINDS:
        return {"$array": [data.dtype.str, list(data.shape), base64.b64encode(data.tobytes()).decode()]}
    raise InputError(
        f"a {kind.__name__} cannot be saved: state holds only None, numbers, text, numeric arrays, "
        "and tuples, lists and dicts of them"
    )


def from_json(content: Any) -> Any:
    """The inverse of `to_json`. Anything else raises a `ValueError` or a `TypeError`."""
    match content:
        case list():
            return [from_json(item) for item in content]
        case {"$float": text}:
            return float(text)
        case {"$tuple": items}:
            return tuple(from_json(items))
        case {"$pairs": pairs}:
            return dict(from_json(pairs))
        case {"$array": [dtype, shape, text]}:
            stored = np.frombuffer(base64.b64decode(text), dtype).reshape(shape)
            return stored.astype(stored.dtype.newbyteorder("="))
        case dict():
            return {key: from_json(item) for key, item in content.items()}
    return content
