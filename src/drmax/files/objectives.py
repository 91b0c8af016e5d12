"""The `[objective]` table of a problem file: one class for each kind, whose fields are its keys."""

import math
from abc import abstractmethod
from typing import Any, Literal

import numpy as np

from drmax import objectives
from drmax.arrays import Floats, Names
from drmax.errors import InputError, unknown
from drmax.files.graphs import counting_names, read_graph
from drmax.files.matrices import (
    Entries,
    Layout,
    as_symmetric,
    is_market_file,
    market_entries,
    split_wide,
    table_entries,
)
from drmax.files.settings import Section, validated
from drmax.files.sources import ITEM_COLUMNS, Sources
from drmax.files.tables import Table
from drmax.files.text import FileError
from drmax.matrices import Rows
from drmax.objectives.base import Objective
from drmax.objectives.graphs import Graph

OBSERVED_COLUMNS = ("observed_min", "observed_max")


class Form(Section):
    kind: str

    @abstractmethod
    def build(self, sources: Sources) -> Objective:
        """The objective, with names for its coordinates."""

    @property
    def default_max(self) -> float:
        """The cap of an item that is given none."""
        return math.inf if self.kind in _UNCAPPED else 1.0

    def _one_of(self, *keys: str) -> tuple[str, Any]:
        given = [key for key in keys if getattr(self, key) is not None]
        if len(given) != 1:
            raise InputError(f"{self.kind} needs exactly one of the keys {', '.join(map(repr, keys))}")
        return given[0], getattr(self, given[0])

    def _refuse(self, reason: str, *keys: str) -> None:
        for key in sorted(self.model_fields_set.intersection(keys)):
            raise InputError(f"the key {key!r} has no meaning {reason}")


class CurvesForm(Form):
    table: str

    def build(self, sources: Sources) -> Objective:
        from drmax.objectives.response_curves import CURVES

        table = sources.item_table(self.table, ["curve", "scale", "half"], ["shape", *OBSERVED_COLUMNS])
        curves = [curve.lower() for curve in table.labels("curve")]
        for index, curve in enumerate(curves):
            if curve not in CURVES:
                raise table.error(index, unknown("curve", curve, CURVES))
        half, shape = table.numbers("half"), table.numbers("shape", 1.0)
        for title, values in (("half", half), ("shape", shape)):
            if values.min() <= 0:
                raise table.error(values.argmin(), f"{title} is {values.min():g}, but it must be positive")
        scale = table.numbers("scale", least=0)
        return objectives.ResponseCurves(curves, scale, half, shape, names=table.names("name"))


class PairsForm(Form):
    """What the sources of the plan give to each target, as a long or a wide table."""

    table: str | None = None
    distances: str | None = None
    layout: Literal["long", "wide"] | None = None
    source: str = "source"
    target: str = "target"
    value: str | None = None
    weight: str = "weight"
    weights: str | None = None

    def _entries(self, sources: Sources, name: str, value: str, most: float = math.inf) -> Entries:
        if is_market_file(sources.path(name)):
            self._refuse("for a Matrix Market file", "layout", "source", "target", "value")
            entries = market_entries(sources.path(name))
        else:
            named = [key for key in ("source", "target", "value", "weight") if key in self.model_fields_set]
            required = [getattr(self, key) for key in named if key != "weight" or not self.weights]
            table = sources.table(name, required, likely=[self.source, self.target])
            sure = 1.0 if value == "probability" and self.kind == "coverage" else None
            titles = self.target, self.source, self.value or value, self.weight
            entries = table_entries(table, Layout(*titles, 0, most, sure, sources.ignore, self.layout))
        return entries._replace(weights=self._weights(sources, entries.row_names, entries.weights))

    def _weights(self, sources: Sources, targets: Names, listed: Floats | None = None) -> Floats | None:
        if self.weights is None:
            return listed
        if listed is not None:
            raise InputError(
                f"the weights are given twice: in a column {self.weight!r}, and in {self.weights}"
            )
        table = sources.table(self.weights, [self.target, self.weight])
        given = dict(zip(table.names(self.target), table.numbers(self.weight, least=0), strict=True))
        for target in targets:
            if target not in given:
                raise FileError(table.path, f"there is no {self.weight} for {target!r}")
        if len(given) > len(targets):
            table.notes.append(
                f"{table.path.name}: targets that no source reaches: {len(given) - len(targets):,}."
            )
        return np.array([given[target] for target in targets])


class ReachForm(PairsForm):
    radius: float | None = None

    def build(self, sources: Sources) -> Objective:
        key, name = self._one_of("table", "distances")
        if (key == "distances") != (self.radius is not None):
            raise InputError(
                "the keys 'distances' and 'radius' go together: a source covers what lies within it"
            )
        if self.radius is None:
            entries = self._entries(sources, name, "probability", most=1)
        else:
            entries = self._entries(sources, name, "distance")
            entries = entries._replace(values=(entries.values <= self.radius).astype(np.float64))
        matrix = entries.matrix()
        matrix.eliminate_zeros()
        family = objectives.Coverage if self.kind == "coverage" else objectives.BudgetAllocation
        return family(matrix, entries.weights, names=entries.column_names)


class FacilityForm(PairsForm):
    features: str | None = None
    metric: Literal["euclidean", "cosine"] = "euclidean"
    neighbours: int | None = None
    reach: float | None = None

    def build(self, sources: Sources) -> Objective:
        key, name = self._one_of("table", "distances", "features")
        family = objectives.FacilityLocation
        if key == "features":
            self._refuse("with 'features'", "layout", "source", "value", "reach")
            features, names = _features(sources, name)
            weights = self._weights(sources, names)
            return family.from_features(
                features, weights, names, metric=self.metric, neighbours=self.neighbours
            )
        self._refuse(f"with {key!r}", "metric", "neighbours")
        if key == "table":
            self._refuse("with 'table'", "reach")
            entries = self._entries(sources, name, "similarity")
            return family(entries.matrix(), entries.weights, entries.column_names)
        entries = self._entries(sources, name, "distance")
        listed = np.bincount(entries.rows, minlength=len(entries.row_names))
        if self.reach is None and listed.min() < len(entries.column_names):
            raise InputError(
                f"{name} lacks a distance to {entries.row_names[listed.argmin()]!r}; "
                "list every pair, or set 'reach', the distance that counts for a missing one"
            )
        return family.from_distances(
            entries.matrix(), entries.weights, entries.column_names, reach=self.reach
        )


class QuadraticForm(Form):
    hessian: str
    table: str | None = None
    constant: float = 0.0

    def build(self, sources: Sources) -> Objective:
        hessian, names = _symmetric(sources, self.hessian)
        if self.table is None:
            return objectives.Quadratic(hessian, np.zeros(len(names)), self.constant, names=names)
        table = sources.item_table(self.table, ["linear"])
        items = table.names("name")
        position = {name: index for index, name in enumerate(items)}
        for name in names:
            if name not in position:
                raise FileError(table.path, f"there is no row for {name!r}, which {self.hessian} has")
        at, listed = np.array([position[name] for name in names]), hessian.tocoo()
        hessian = Entries(at[listed.row], at[listed.col], listed.data, items, items).matrix()
        return objectives.Quadratic(hessian, table.numbers("linear"), self.constant, names=items)


class LinearForm(Form):
    table: str
    constant: float = 0.0

    def build(self, sources: Sources) -> Objective:
        table = sources.item_table(self.table, ["linear"])
        return objectives.Linear(table.numbers("linear"), self.constant, names=table.names("name"))


class GraphForm(Form):
    graph: str
    directed: bool | None = None
    weighted: bool = True
    repeated: Literal["once", "sum", "last"] | None = None
    header: bool | None = None

    def _graph(self, sources: Sources) -> Graph:
        options = {key: getattr(self, key) for key in ("directed", "weighted", "repeated", "header")}
        graph = read_graph(sources.path(self.graph), **options, decimal=sources.decimal)
        sources.notes.append(list(graph.notes))
        return graph._replace(notes=())


class CutForm(GraphForm):
    directed: bool = False

    def build(self, sources: Sources) -> Objective:
        return objectives.Cut(self._graph(sources))


class RevenueForm(GraphForm):
    q: float

    def build(self, sources: Sources) -> Objective:
        return objectives.Revenue(self._graph(sources), self.q)


class InfluenceForm(GraphForm):
    probability: float | Literal["weights", "degree"] | None = None
    samples: int | None = None
    confidence: float = 0.99

    def build(self, sources: Sources) -> Objective:
        graph = self._graph(sources)
        return objectives.Influence(graph, self.probability, samples=self.samples, confidence=self.confidence)


class DPPForm(Form):
    kernel: str | None = None
    features: str | None = None

    def build(self, sources: Sources) -> Objective:
        key, name = self._one_of("kernel", "features")
        if key == "kernel":
            return objectives.DPP(*_symmetric(sources, name))
        return objectives.DPP.from_features(*_features(sources, name))


class DesignForm(Form):
    table: str
    prior: float | None = None

    def build(self, sources: Sources) -> Objective:
        features, names = _features(sources, self.table)
        family = objectives.DOptimalDesign if self.kind == "d-optimal-design" else objectives.AOptimalDesign
        return family(features, self.prior, names=names)


class MeanFieldForm(Form):
    table: str | None = None
    model: dict[str, Any] | None = None

    def build(self, sources: Sources) -> Objective:
        key, content = self._one_of("table", "model")
        if key == "model":
            return objectives.MeanField(read_form(content, sources).build(sources))
        table = sources.table(content, ["utility"])
        utility = table.numbers("utility")
        weights, names = _feature_rows(table, sources, "utility")
        return objectives.MeanField.flid(utility, weights, names=names)


class SumForm(Form):
    terms: list[dict[str, Any]]
    factors: list[float] | None = None

    def build(self, sources: Sources) -> Objective:
        return objectives.Sum([read_form(term, sources).build(sources) for term in self.terms], self.factors)

    @property
    def default_max(self) -> float:
        kinds = {term["kind"] for term in self.terms} - {"linear"}
        return math.inf if kinds and kinds <= _UNCAPPED else 1.0


FORMS: dict[str, type[Form]] = {
    "response-curves": CurvesForm,
    "budget-allocation": ReachForm,
    "coverage": ReachForm,
    "facility-location": FacilityForm,
    "quadratic": QuadraticForm,
    "linear": LinearForm,
    "cut": CutForm,
    "revenue": RevenueForm,
    "influence": InfluenceForm,
    "dpp": DPPForm,
    "d-optimal-design": DesignForm,
    "a-optimal-design": DesignForm,
    "mean-field": MeanFieldForm,
    "sum": SumForm,
}
_UNCAPPED = {"response-curves", "budget-allocation", "revenue", "d-optimal-design", "a-optimal-design"}


def read_form(content: dict[str, Any], sources: Sources) -> Form:
    where = f"{sources.problem}, [objective]"
    if "kind" not in content:
        raise FileError(where, f"the key 'kind' is missing; choose from {', '.join(FORMS)}")
    if str(content["kind"]) not in FORMS:
        raise FileError(where, unknown("kind", content["kind"], FORMS))
    return validated(FORMS[content["kind"]], content, where)


def _symmetric(sources: Sources, name: str) -> tuple[Rows, Names]:
    path = sources.path(name)
    if is_market_file(path):
        return as_symmetric(path, market_entries(path))
    layout = Layout("row", "column", "value", ignore=sources.ignore)
    return as_symmetric(path, table_entries(sources.table(name, likely=["row", "column"]), layout))


def _features(sources: Sources, name: str) -> tuple[Floats, Names]:
    """A table with a row of numbers for each item, beside the columns that give its limits."""
    return _feature_rows(sources.table(name, likely=["name"]), sources)


def _feature_rows(table: Table, sources: Sources, *others: str) -> tuple[Floats, Names]:
    has_limits = table.has("name")
    names, columns = split_wide(table, "name", [*sources.ignore, *others, *ITEM_COLUMNS[1:] * has_limits])
    if has_limits:
        sources.item_tables.append(table)
    return np.column_stack([table.numbers(column) for column in columns]), names or counting_names(len(table))
