"""Histories of spend and outcome, and the tables of curves that are fitted to them."""

import json
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from drmax.api.fit import fit_curves
from drmax.errors import InputError
from drmax.files.numerals import Mark
from drmax.files.objectives import OBSERVED_COLUMNS
from drmax.files.output import csv_text
from drmax.files.tables import Table, read_table
from drmax.files.text import located
from drmax.files.wording import aligned, listing

_HEADER = ("name", "curve", "scale", "half", "current", *OBSERVED_COLUMNS)


class FittedHistory:
    """Response curves fitted to a table. Columns are chosen by title, or by a pattern with * and ?."""

    def __init__(
        self,
        path: Path,
        outcome: str,
        spend: Sequence[str],
        controls: Sequence[str],
        curve: str,
        decimal: Mark | None,
    ) -> None:
        table = read_table(path, [outcome], decimal=decimal)
        channels, others = _matching(table, spend), _matching(table, controls)
        with located(path):
            for column in sorted({*channels} & {*others} | {table.position(outcome)} & {*channels, *others}):
                raise InputError(f"{table.titles[column]!r} can be only one of outcome, spend and control")
            self._names = tuple(table.titles[column] for column in channels)
            self._spend = np.column_stack(
                [table.numbers(column, least=0, dashes=True) for column in channels]
            )
            background = np.array([table.numbers(column, percentages=True) for column in others])
            background = background.reshape(len(others), len(table)).T
            self._fit = fit_curves(self._spend, table.numbers(outcome), background, self._names, curve)
        self._curve, self._outcome, self._notes = curve, outcome, table.notes

    def csv(self) -> str:
        return csv_text(_HEADER, self._rows())

    def to_dict(self) -> dict[str, Any]:
        fit = self._fit
        curves = [
            dict(zip(_HEADER, row, strict=True)) | {"return": brings, "standard_error": error}
            for row, brings, error in zip(
                self._rows(), fit.returns.tolist(), fit.errors.tolist(), strict=True
            )
        ]
        quality = {"r_squared": fit.r_squared, "held_out_r_squared": fit.held_out_r_squared}
        return {"curves": curves, "rows": len(self._spend), **quality, "notes": self.cautions()}

    def columns(self) -> dict[str, list[str]]:
        return {
            "name": list(self._names),
            "mean spend": aligned(self._spend.mean(axis=0)),
            "most spent": aligned(self._spend.max(axis=0)),
            "mean spend brings": aligned(self._fit.returns, 4),
            "give or take": aligned(2 * self._fit.errors, 4),
        }

    def quality(self) -> list[str]:
        fit = self._fit
        held_out = f"{fit.held_out_r_squared:.0%}" if fit.held_out_r_squared > 0 else "none of it"
        return [
            f"Over {len(self._spend):,} rows the model explains {fit.r_squared:.0%} of the variation in "
            f"{self._outcome}, and {held_out} on rows that it was not fitted to."
        ]

    def cautions(self) -> list[str]:
        fit, names = self._fit, np.array(self._names, dtype=object)
        doubts = {
            "No effect clearly above zero": names[fit.returns <= 2 * fit.errors],
            "No sign of saturation, so a plan may pile up there": names[fit.straight],
        }
        return [
            *(f"{doubt}: {listing(list(channels))}." for doubt, channels in doubts.items() if len(channels)),
            "A history shows what went together, not what caused what. Whatever moved both spend and outcome, "
            "such as the season, is credited to spend unless it is a control. Delayed effects are not modelled.",
            *self._notes,
        ]

    def problem_lines(self, table: Path) -> list[str]:
        # Rounded up, so that today's plan fits.
        budget = float(f"{self._spend.mean(axis=0).sum() * (1 + 5e-6):.6g}")
        name = json.dumps(table.name, ensure_ascii=False)
        return [
            "[objective]",
            'kind = "response-curves"',
            f"table = {name}",
            "[constraints]",
            f"budget = {budget:.15g}",
        ]

    def _rows(self) -> list[list[Any]]:
        curves, spend = self._fit.curves, self._spend
        numbers = np.column_stack(
            [curves.scale, curves.half, spend.mean(axis=0), spend.min(axis=0), spend.max(axis=0)]
        )
        return [[name, self._curve, *row] for name, row in zip(self._names, numbers.tolist(), strict=True)]


def _matching(table: Table, patterns: Sequence[str]) -> list[int]:
    positions: list[int] = []
    for pattern in patterns:
        found = [
            k for k, title in enumerate(table.titles) if fnmatchcase(title.casefold(), pattern.casefold())
        ]
        positions += found if found and not table.has(pattern) else [table.position(pattern)]
    return list(dict.fromkeys(positions))
