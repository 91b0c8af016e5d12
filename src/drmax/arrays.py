"""Checks that turn users' numbers into the one array layout that the kernels are compiled for."""

import math
import numbers
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from drmax.errors import InputError, unknown

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Names: TypeAlias = tuple[str, ...]

MAX_DIMENSION = 100_000_000
MAX_DENSE_BYTES = 8 * 2**30

_FLOAT, _ARRAY = np.dtype(np.float64), np.ndarray


def is_ready(values: Any) -> TypeGuard[Floats]:
    """Whether the kernels can read this as it is. Converting an array costs more than a whole online round."""
    return type(values) is _ARRAY and values.dtype is _FLOAT and values.flags.carray


def as_any_floats(values: Any, what: str) -> Floats:
    """`as_floats` for a caller whose own pass over large data would notice NaN and infinities."""
    try:
        raw = np.asarray(values)
        if raw.dtype.kind in "cmM":
            raise TypeError(f"its type is {raw.dtype}")
        return raw if is_ready(raw) else np.array(raw, np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{what} must hold real numbers only ({error})") from None


def as_floats(values: Any, what: str, *, allow_infinite: bool = False) -> Floats:
    """A writable, contiguous float64 array without NaN. It may share memory with `values`: never write to it."""
    array = as_any_floats(values, what)
    if not np.isfinite(array).all():
        bad = np.isnan(array) if allow_infinite else ~np.isfinite(array)
        if bad.any():
            where = f" at position {', '.join(map(str, np.argwhere(bad)[0]))}" if array.ndim else ""
            found = array[bad][0]
            raise InputError(f"{what} is {'NaN' if np.isnan(found) else found}{where}; it must be finite")
    return array


def as_number(value: Any, what: str, *, least: float = -math.inf, most: float = math.inf) -> float:
    """One finite number within [least, most]."""
    if type(value) in (int, float) and abs(value) < 1e300 and least <= value <= most:
        return float(value)
    array = as_floats(value, what)
    if array.ndim:
        raise InputError(f"{what} must be one number, not an array of shape {array.shape}")
    require_within(array, what, least, most)
    return float(array)


def as_count(value: Any, what: str, *, least: int = 1, most: float = math.inf) -> int:
    """One whole number within [least, most]."""
    whole = isinstance(value, numbers.Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole:
        raise InputError(f"{what} must be a whole number, not {value!r}")
    count = int(value)
    if not least <= count <= most:
        limit = f"at least {least}" if count < least else f"at most {most:,}"
        raise InputError(f"{what} must be {limit}, not {count:,}")
    return count


def as_vector(
    values: Any,
    size: int,
    what: str,
    *,
    names: Sequence[str] | None = None,
    default: float | None = None,
    broadcast: bool = True,
    allow_infinite: bool = False,
) -> Floats:
    """`size` numbers, given in order, as one number for all, or by name (a mapping or a labelled series).

    Names that are left out take `default`, if there is one.
    """
    labels = labels_of(values)
    if labels is not None and (names is not None or isinstance(values, Mapping)):
        entries = list(values.values()) if isinstance(values, Mapping) else list(values)
        values = _by_name(dict(zip(as_names(labels, what), entries, strict=True)), names, what, default)
    array = as_floats(values, what, allow_infinite=allow_infinite)
    if array.ndim == 0 and (broadcast or size == 1):
        return np.full(size, array)
    if array.shape != (size,):
        raise InputError(f"{what} has shape {array.shape}, but {size} values are needed")
    return array


def _by_name(
    given: dict[str, Any], names: Sequence[str] | None, what: str, default: float | None
) -> list[Any]:
    if names is None:
        raise InputError(f"{what} is given by name, but the coordinates have no names")
    known = set(names)
    for name in given:
        if name not in known:
            raise unknown(f"name in {what}:", name, names)
    if default is None and len(given) < len(names):
        raise InputError(f"{what} has no value for {next(name for name in names if name not in given)!r}")
    return [given.get(name, default) for name in names]


def labels_of(values: Any) -> list[Any] | None:
    """The keys of a mapping or the index of a pandas series, unless that only counts 0, 1, 2, ..."""
    if isinstance(values, Mapping):
        return list(values)
    return _unless_counting(values.index) if hasattr(values, "iloc") and values.ndim == 1 else None


def column_names(table: Any) -> Names | None:
    """The column names of a pandas or polars frame, unless they only count 0, 1, 2, ..."""
    labels = _unless_counting(table.columns) if hasattr(table, "columns") else None
    return None if labels is None else as_names(labels, "the columns")


def row_names(table: Any) -> Names | None:
    """The index of a pandas frame or series, unless it only counts 0, 1, 2, ... or repeats itself."""
    labels = _unless_counting(table.index) if hasattr(table, "iloc") and table.index.is_unique else None
    return None if labels is None else as_names(labels, "the rows")


def _unless_counting(labels: Iterable[Any]) -> list[Any] | None:
    listed = list(labels)
    return None if listed == list(range(len(listed))) else listed


def as_names(names: Iterable[Any], what: str = "names", size: int | None = None) -> Names:
    """Distinct names, as text."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise InputError(f"{what} must be a list of names, not {names!r}")
    texts = tuple(map(str, names))
    if size is not None and len(texts) != size:
        raise InputError(f"{what} has {len(texts)} entries, but {size} are needed")
    if len(set(texts)) < len(texts):
        raise InputError(f"the name {Counter(texts).most_common(1)[0][0]!r} is repeated in {what}")
    return texts


def require_within(values: Floats, what: str, least: float = -math.inf, most: float = math.inf) -> None:
    """Refuse values outside [least, most], quoting the worst."""
    if values.size and least > -math.inf and values.min() < least:
        raise InputError(f"{what} must be at least {least:g}, but {values.min():.12g} was given")
    if values.size and most < math.inf and values.max() > most:
        raise InputError(f"{what} must be at most {most:g}, but {values.max():.12g} was given")


def require_dense_fits(rows: int, columns: int, what: str) -> None:
    """Refuse, before allocating it, a dense matrix past the stated limit."""
    needed = 8 * rows * columns
    if needed > MAX_DENSE_BYTES:
        raise InputError(
            f"{what} needs a dense {rows:,} × {columns:,} matrix ({needed / 2**30:,.1f} GiB), "
            f"and the limit is {MAX_DENSE_BYTES / 2**30:g} GiB"
        )
