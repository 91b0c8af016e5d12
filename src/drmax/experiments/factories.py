"""The user's own learners and problems, which an experiment names by import path."""

import importlib
import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

import joblib

from drmax.errors import InputError


class Factory:
    """A function or class of the user's, with its options.

    Args:
        named: The thing itself, or "package.module:name". Modules in `folder` come first. They are read afresh
            and travel to the workers whole.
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
        function, beside = _imported(named, folder.resolve()) if isinstance(named, str) else (named, [])
        self.function: Callable[..., Any] = function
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
        home = getattr(function, "__module__", None) or "__main__"
        homes = {home, home.partition(".")[0]} - {"__main__"}
        installed = [sys.modules[name] for name in homes if name in sys.modules]
        given = joblib.wrap_non_picklable_objects([named, options])
        self.fingerprint: str = joblib.hash((given, source_of(beside + installed)))

    def __call__(self, **supplied: Any) -> Any:
        return self.function(**{name: supplied[name] for name in self.wanted}, **self.options)


def source_of(modules: Iterable[ModuleType]) -> list[bytes]:
    """The text of these modules; for a package, that of all in it."""
    files: set[Path] = set()
    for module in modules:
        if file := getattr(module, "__file__", None):
            files.update(Path(file).parent.rglob("*.py") if hasattr(module, "__path__") else [Path(file)])
    return [file.read_bytes() for file in sorted(files)]


def _imported(named: str, folder: Path) -> tuple[Any, list[ModuleType]]:
    """The thing, and the modules of `folder` that it needed. Python then forgets those, so they pickle whole."""
    path, writes_no_bytecode, earlier = sys.path[:], sys.dont_write_bytecode, _forget(folder)
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True  # bytecode would hide an edit within the same second
    importlib.invalidate_caches()
    try:
        made = pkgutil.resolve_name(named.replace(".py:", ":"))
    except Exception as error:  # importing runs the user's code
        raise InputError(
            f"the factory {named!r} cannot be imported ({type(error).__name__}: {error})"
        ) from None
    finally:
        beside = _forget(folder)
        sys.modules.update(earlier)
        sys.path[:], sys.dont_write_bytecode = path, writes_no_bytecode
    return made, list(beside.values())


def _forget(folder: Path) -> dict[str, ModuleType]:
    """Take the modules and packages of this folder out of `sys.modules`."""

    def lies_there(module: ModuleType) -> bool:
        places = getattr(module, "__path__", None) or [getattr(module, "__file__", None) or "/"]
        return any(Path(place).parent == folder for place in places)

    loaded = dict(sys.modules)
    own = {name for name in loaded if "." not in name and lies_there(loaded[name])} - {"__main__", "drmax"}
    return {name: sys.modules.pop(name) for name in loaded if name.partition(".")[0] in own}
