"""The errors that users can cause, and helpers that word them."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class InputError(ValueError):
    """The input cannot be used. The message names the cause."""


class InfeasibleError(InputError):
    """No point meets all the constraints."""


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one as a suggestion."""
    choices = list(known)
    nearest = difflib.get_close_matches(str(name), choices, n=1)
    if nearest:
        return InputError(f"unknown {what} {name!r}; did you mean {nearest[0]!r}?")
    listed = ", ".join(map(repr, choices[:12])) + (", ..." if len(choices) > 12 else "")
    return InputError(f"unknown {what} {name!r}; choose from {listed}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(f"this needs {module}; install it with: pip install 'drmax[{extra}]'") from error
