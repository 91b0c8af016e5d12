"""What the kinds of `[objective]` share."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from drmax.arrays import Floats, Names
from drmax.errors import InputError
from drmax.files.graphs import counting_names
from drmax.files.matrices import (
    Layout,
    as_symmetric,
    is_market_file,
    market_entries,
    split_wide,
    table_entries,
)
from drmax.files.settings import Section
from drmax.files.sources import ITEM_COLUMNS, Sources
from drmax.files.tables import Table
from drmax.matrices import Rows
from drmax.objectives.base import Objective

UNCAPPED = {"response-curves", "budget-allocation", "revenue", "d-optimal-design", "a-optimal-design"}


class Form(Section):
    kind: str

    @abstractmethod
    def build(self, sources: Sources) -> Objective:
        """The objective, with names for its coordinates."""

    @property
    def default_max(self) -> float:
        """The cap of an item that is given none."""
        return math.inf if self.kind in UNCAPPED else 1.0

    def _one_of(self, *keys: str) -> tuple[str, Any]:
        given = [key for key in keys if getattr(self, key) is not None]
        if len(given) != 1:
            raise InputError(f"{self.kind} needs exactly one of the keys {', '.join(map(repr, keys))}")
        return given[0], getattr(self, given[0])

    def _refuse(self, reason: str, *keys: str) -> None:
        for key in sorted(self.model_fields_set.intersection(keys)):
            raise InputError(f"the key {key!r} has no meaning {reason}")


def read_symmetric(sources: Sources, name: str) -> tuple[Rows, Names]:
    path = sources.path(name)
    if is_market_file(path):
        return as_symmetric(path, market_entries(path))
    layout = Layout("row", "column", "value", ignore=sources.ignore)
    return as_symmetric(path, table_entries(sources.table(name, likely=["row", "column"]), layout))


def read_features(sources: Sources, name: str) -> tuple[Floats, Names]:
    """A table with a row of numbers for each item, beside the columns that give its limits."""
    return feature_rows(sources.table(name, likely=["name"]), sources)


def feature_rows(table: Table, sources: Sources, *others: str) -> tuple[Floats, Names]:
    has_limits = table.has("name")
    names, columns = split_wide(table, "name", [*sources.ignore, *others, *ITEM_COLUMNS[1:] * has_limits])
    if has_limits:
        sources.item_tables.append(table)
    return np.column_stack([table.numbers(column) for column in columns]), names or counting_names(len(table))
