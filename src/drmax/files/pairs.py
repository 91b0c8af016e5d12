"""The kinds of `[objective]` in which sources serve targets."""

import math
from typing import Literal

import numpy as np

from drmax import objectives
from drmax.arrays import Floats, Names
from drmax.errors import InputError
from drmax.files.form import Form, read_features
from drmax.files.matrices import Entries, Layout, is_market_file, market_entries, table_entries
from drmax.files.sources import Sources
from drmax.files.text import FileError
from drmax.objectives.base import Objective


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
            table.note(f"targets that no source reaches: {len(given) - len(targets):,}")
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
            features, names = read_features(sources, name)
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
