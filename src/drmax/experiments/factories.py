"""The user's own learners and problems, which an experiment names by import path."""

import inspect
import pkgutil
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib

from drmax.errors import InputError


class Factory:
    """A function or class of the user's, with its options.

    Args:
        named: The thing itself, "package.module:name", or "file:name" for file.py in `folder`. Such a file is
            read afresh and travels to the workers whole.
        options: Its keyword arguments.
        folder: Where the experiment file is.
        supplied: The arguments that each run can supply; it gets those that it names.
    """

    def __init__(
        self,
        named: str | Callable[..., Any],
        options: dict[str, Any],
        folder: Path,
        supplied: tuple[str, ...],
    ) -> None:
        self.function = _imported(named, folder) if isinstance(named, str) else named
        self.options = options
        try:
            signature = inspect.signature(self.function)
            self.wanted = [name for name in supplied if name in signature.parameters and name not in options]
            signature.bind(**dict.fromkeys(self.wanted), **options)
        except (TypeError, ValueError) as error:
            offered = ", ".join(supplied)
            raise InputError(
                f"the factory cannot be called ({error}); it gets {offered} and options"
            ) from None
        code = _source_of(named, self.function, folder)
        self.fingerprint: str = joblib.hash((code, joblib.wrap_non_picklable_objects([options])))

    def __call__(self, **supplied: Any) -> Any:
        return self.function(**{name: supplied[name] for name in self.wanted}, **self.options)


def _beside(named: str, folder: Path) -> Path | None:
    file = folder / (named.rpartition(":")[0].removesuffix(".py") + ".py")
    return file if file.is_file() else None


def _imported(named: str, folder: Path) -> Any:
    module, _, name = named.rpartition(":")
    if not module:
        raise InputError(f"a factory is written as 'module:name', not {named!r}")
    file = _beside(named, folder)
    try:
        return runpy.run_path(str(file))[name] if file else pkgutil.resolve_name(named)
    except Exception as error:  # importing runs the user's code
        raise InputError(
            f"the factory {named!r} cannot be imported ({type(error).__name__}: {error})"
        ) from None


def _source_of(named: Any, function: Any, folder: Path) -> tuple[Any, bytes | None]:
    """What changes when the factory does: its name or its pickle, and the text of its module."""
    module = inspect.getmodule(function)
    file = getattr(module, "__file__", None) if module and module.__name__ != "__main__" else None
    if isinstance(named, str):
        file = _beside(named, folder) or file
    else:
        named = joblib.wrap_non_picklable_objects([function])
    return named, Path(file).read_bytes() if file else None
