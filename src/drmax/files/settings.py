"""TOML files, checked against the keys that they may have."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from drmax.errors import unknown
from drmax.files.text import FileError, read_text

MAX_TOML_CHARACTERS = 10_000_000


class Section(BaseModel):
    """A table of a TOML file. Types are strict, and a misspelt key is refused with a suggestion."""

    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, content: Any) -> Any:
        for key in content if isinstance(content, dict) else ():
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        return content


Checked = TypeVar("Checked", bound=Section)


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    if len(text) > MAX_TOML_CHARACTERS:
        raise FileError(path, f"it has more than {MAX_TOML_CHARACTERS:,} characters; move the data to tables")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise FileError(
            path,
            f"this is not valid TOML: {error}. Text goes in straight quotes, paths use /, "
            "and numbers are written as 500000 or 0.5",
        ) from None


def validated(section: type[Checked], content: Any, where: object) -> Checked:
    """The content as that section, or an error that names the first faulty key."""
    try:
        return section.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
    # The path also names the members of unions, which are not in the file.
    path, inner = [], content
    for part in fault["loc"]:
        if fault["type"] == "missing" or (isinstance(inner, dict) and part in inner) or isinstance(part, int):
            path.append(f"[{part + 1}]" if isinstance(part, int) else f".{part}")
            inner = inner.get(part) if isinstance(inner, dict) else inner[part]
    key = "".join(path).lstrip(".")
    if fault["type"] == "missing":
        raise FileError(where, f"the key {key!r} is missing")
    if fault["type"] == "value_error":
        raise FileError(where, (f"in {key}: " if key else "") + str(fault["ctx"]["error"]))
    expected = "should be a table" if fault["type"] == "model_type" else fault["msg"].removeprefix("Input ")
    raise FileError(where, f"{key} {expected}, but is {repr(fault['input'])[:60]}".strip())
