"""The `[objective]` table of a problem file: one class for each kind, whose fields are its keys."""

import math
from typing import Any, Literal

import numpy as np

from drmax import objectives
from drmax.errors import unknown
from drmax.files.form import UNCAPPED, Form, feature_rows, read_features, read_symmetric
from drmax.files.graphs import read_graph
from drmax.files.matrices import Entries
from drmax.files.pairs import FacilityForm, ReachForm
from drmax.files.settings import validated
from drmax.files.sources import Sources
from drmax.files.text import FileError
from drmax.objectives.base import Objective
from drmax.objectives.graphs import Graph

OBSERVED_COLUMNS = ("observed_min", "observed_max")


class CurvesForm(Form):
    table: str

    def build(self, sources: Sources) -> Objective:
        from drmax.objectives.curve_kernels import CURVES

        table = sources.item_table(self.table, ["curve", "scale", "half"], ["shape", *OBSERVED_COLUMNS])
        curves = [curve.lower() for curve in table.labels("curve")]
        for index, curve in enumerate(curves):
            if curve not in CURVES:
                raise table.error(index, unknown("curve", curve, CURVES))
        half, shape = table.numbers("half"), table.numbers("shape", 1.0)
        is_shapeless = np.isin(curves, ["log", "exponential"])
        if (shape[is_shapeless] != 1).any():
            table.note("log and exponential curves have no shape, so theirs is not used")
        shape[is_shapeless] = 1
        for title, values in (("half", half), ("shape", shape)):
            if values.min() <= 0:
                raise table.error(values.argmin(), f"{title} is {values.min():g}, but it must be positive")
        scale = table.numbers("scale", least=0, dashes=True)
        return objectives.ResponseCurves(curves, scale, half, shape, names=table.names("name"))


class QuadraticForm(Form):
    hessian: str
    table: str | None = None
    constant: float = 0.0

    def build(self, sources: Sources) -> Objective:
        hessian, names = read_symmetric(sources, self.hessian)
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
            return objectives.DPP(*read_symmetric(sources, name))
        return objectives.DPP.from_features(*read_features(sources, name))


class DesignForm(Form):
    table: str
    prior: float | None = None

    def build(self, sources: Sources) -> Objective:
        features, names = read_features(sources, self.table)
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
        weights, names = feature_rows(table, sources, "utility")
        return objectives.MeanField.flid(utility, weights, names=names)


class SumForm(Form):
    terms: list[dict[str, Any]]
    factors: list[float] | None = None

    def build(self, sources: Sources) -> Objective:
        return objectives.Sum([read_form(term, sources).build(sources) for term in self.terms], self.factors)

    @property
    def default_max(self) -> float:
        kinds = {term["kind"] for term in self.terms} - {"linear"}
        return math.inf if kinds and kinds <= UNCAPPED else 1.0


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


def read_form(content: dict[str, Any], sources: Sources) -> Form:
    where = f"{sources.problem}, [objective]"
    if "kind" not in content:
        raise FileError(where, f"the key 'kind' is missing; choose from {', '.join(FORMS)}")
    if str(content["kind"]) not in FORMS:
        raise FileError(where, unknown("kind", content["kind"], FORMS))
    return validated(FORMS[content["kind"]], content, where)
