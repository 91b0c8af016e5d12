"""A learner in a file: versioned JSON with a checksum, replaced atomically under a lock.

Every later release must read what this one writes. docs/online.md describes the format.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeAlias

from filelock import FileLock

from drmax.api.front import OnlineLearner, require_domain
from drmax.api.plain import from_json, to_json
from drmax.api.planner import build
from drmax.domains.base import Domain
from drmax.domains.description import rebuild
from drmax.errors import InputError
from drmax.online.setting import Setting
from drmax.theory.properties import Properties

FORMAT = "drmax learner"
VERSION = 1
LOCK_SECONDS = 300

Location: TypeAlias = str | os.PathLike[str]


def load(path: Location, *, domain: Domain | None = None, composition: Any = None) -> OnlineLearner:
    """The learner that `save` wrote, ready to go on exactly as it would have.

    A file holds no code, so the caller supplies what is their own.

    Args:
        path: The state file.
        domain: The same set again, if it is an `Oracle` or the composition is given.
        composition: The same composition again, newly built on `domain`, if it was not the planner's.
    """
    file = _as_path(path)
    try:
        return _revive(_unwrap(file.read_bytes()), domain, composition)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{file}: its content is not that of a learner ({error!r})") from error


def save(learner: OnlineLearner, path: Location, *, overwrite: bool = True) -> None:
    with _locked(path) as file:
        if not overwrite and file.exists():
            raise InputError(f"{path} already exists; choose another file for a new run")
        _replace(file, _wrap(learner))


@contextmanager
def editing(path: Location) -> Iterator[OnlineLearner]:
    """Load a learner and, unless the block fails, save it again. Other writers wait meanwhile."""
    if not _as_path(path).is_file():
        raise InputError(f"cannot read {path}: there is no such file")
    with _locked(path) as file:
        learner = load(path)
        yield learner
        _replace(file, _wrap(learner))


def _wrap(learner: OnlineLearner) -> str:
    recipe = learner.recipe and {"method": learner.recipe[0], "setting": asdict(learner.recipe[1])}
    content = to_json(
        {
            "domain": learner.domain.describe(),
            "recipe": recipe,
            "composition": repr(learner.composition),
            "state": learner.state(),
        }
    )
    return _compact({"format": FORMAT, "version": VERSION, "sha256": _checksum(content), "content": content})


def _unwrap(text: bytes) -> Any:
    try:
        envelope = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError("it is truncated, damaged or not a saved learner") from None
    if not isinstance(envelope, dict) or envelope.get("format") != FORMAT:
        raise InputError("it is not a saved learner")
    if envelope.get("version") != VERSION:
        raise InputError(f"it has format {envelope.get('version')!r}, and this drmax reads format {VERSION}")
    if envelope.get("sha256") != _checksum(envelope.get("content")):
        raise InputError("it is damaged: the checksum does not match")
    return from_json(envelope["content"])


def _revive(content: dict[str, Any], domain: Domain | None, composition: Any) -> OnlineLearner:
    recipe = content["recipe"]
    if recipe is None and (domain is None or composition is None):
        raise InputError(
            f"it holds your own {content['composition']}: build that again, and pass domain= and composition="
        )
    if recipe is not None and composition is not None:
        raise InputError("drmax.learner built this learner, so load takes no composition")
    if domain is None:
        domain = rebuild(content["domain"])
    else:
        require_domain(domain)
        if to_json(domain.describe()) != to_json(content["domain"]):
            raise InputError("it was saved with another set than the one given")
    if recipe is None:
        learner = OnlineLearner(domain, composition)
    else:
        properties = Properties(**recipe["setting"].pop("properties"))
        learner = build(domain, recipe["method"], Setting(properties=properties, **recipe["setting"]))
    if repr(learner.composition) != content["composition"]:
        raise InputError(f"it holds {content['composition']}, not {learner.composition!r}")
    learner.resume(content["state"])
    return learner


def _compact(content: Any) -> str:
    return json.dumps(content, separators=(",", ":")) + "\n"


def _checksum(content: Any) -> str:
    return hashlib.sha256(_compact(content).encode()).hexdigest()


def _as_path(path: Location) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"the path must be text or a Path, not {path!r}")
    return Path(path)


@contextmanager
def _locked(path: Location) -> Iterator[Path]:
    """The file behind any links, with its lock held."""
    file = _as_path(path).resolve()
    if file.is_dir() or not file.parent.is_dir():
        raise InputError(f"cannot write {path}: {'it is a folder' if file.is_dir() else 'no such folder'}")
    try:
        with FileLock(file.with_name(f".{file.name}.lock"), timeout=LOCK_SECONDS):
            yield file
    except OSError as error:  # the lock's timeout is one too
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None


def _replace(file: Path, text: str) -> None:
    draft = file.with_name(f".{file.name}.new")  # one name is enough under the lock, and leaves no litter
    with draft.open("w", encoding="ascii", newline="\n") as stream:
        if file.exists():
            shutil.copymode(file, draft)
        stream.write(text)
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(file)
