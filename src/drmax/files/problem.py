"""Problem files: an objective, its constraints and the solver's options, in TOML."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from drmax.arrays import Floats, Names, as_names
from drmax.domains.base import Domain
from drmax.errors import InputError
from drmax.files.constraints import Constraints, Items
from drmax.files.objectives import OBSERVED_COLUMNS, read_form
from drmax.files.settings import Section, read_toml, validated
from drmax.files.sources import Sources
from drmax.files.text import located
from drmax.objectives.base import Objective


class SolverOptions(Section):
    time_limit: float | None = None
    seed: int | None = None
    method: str | None = None
    tolerance: float | None = None
    max_queries: int | None = None


class Document(Section):
    title: str | None = None
    decimal: Literal[".", ","] | None = None
    ignore: list[str] = Field(default_factory=list)
    objective: dict[str, Any] | None = None
    constraints: Constraints = Field(default_factory=Constraints)
    solver: SolverOptions = Field(default_factory=SolverOptions)


@dataclass(frozen=True)
class ProblemFile:
    """A problem as its file states it.

    Attributes:
        objective: `None` in a file for online use, which needs names and constraints only.
        domain: Its coordinates are named, and in the objective's order.
        current: The plan today, if a table gives one.
        options: Further arguments of `maximize`.
        observed: The least and the most of each item in the history that its curve was fitted to, or NaN.
        notes: What the readers left out or merged.
        inputs: Every file that was read.
    """

    path: Path
    title: str
    objective: Objective | None
    domain: Domain
    integer: bool
    current: Floats | None
    options: dict[str, Any]
    observed: tuple[Floats, Floats]
    notes: tuple[str, ...]
    inputs: tuple[Path, ...]

    @property
    def names(self) -> Names:
        return self.domain.names or ()


def load_problem(path: str | Path, *, needs_objective: bool = True) -> ProblemFile:
    """Read a problem file and the files that it names."""
    path = Path(path)
    document = validated(Document, read_toml(path), path)
    constraints = document.constraints
    sources = Sources(path, document.decimal, document.ignore)
    with located(path):
        if document.objective is None and needs_objective:
            raise InputError("the table [objective] is missing; `drmax init KIND` writes an example")
        form = None if document.objective is None else read_form(document.objective, sources)
        objective = form.build(sources) if form else None
        if constraints.table is not None:
            sources.item_table(constraints.table)
        items = Items(_names(objective, constraints, sources), sources.item_tables)
        items.require_ordered_bounds()
        domain = constraints.build(items, form.default_max if form else math.inf)
    current = items.column("current", math.nan)
    least, most = (items.column(title, math.nan) for title in OBSERVED_COLUMNS)
    return ProblemFile(
        path=path,
        title=document.title or path.name,
        objective=objective,
        domain=domain,
        integer=constraints.integer,
        current=None if np.isnan(current).all() else np.nan_to_num(current),
        options=document.solver.model_dump(exclude_none=True),
        observed=(least, most),
        notes=tuple(dict.fromkeys(note for notes in sources.notes for note in notes)),
        inputs=(path, *sources.paths),
    )


def _names(objective: Objective | None, constraints: Constraints, sources: Sources) -> Names:
    if objective is not None and objective.names is not None:
        if constraints.names is not None:
            raise InputError("the objective names the items, so [constraints] takes no 'names'")
        return objective.names
    if constraints.names:
        return as_names(constraints.names)
    if not sources.item_tables:
        raise InputError("without an objective, [constraints] needs 'names' or a 'table' of items")
    return sources.item_tables[0].names("name")
