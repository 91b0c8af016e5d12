"""Small inputs on which neighbouring tools fail, through the command line."""

import math
import os
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy.optimize import linprog

from drmax.objectives.response_curves import ResponseCurves

BEST = 3 * math.log(3) + 2 * math.log(2)


def logs(spend=1, value=1, names="abc", **columns):
    """3 ln(1+a) + 2 ln(1+b) + ln(1+c), with further columns."""
    rows = [[name, "log", scale * value, spend] for name, scale in zip(names, (3, 2, 1), strict=True)]
    rows = [row + [cells[k] for cells in columns.values()] for k, row in enumerate(rows)]
    return table(["name", "curve", "scale", "half", *columns], rows)


def table(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [header, *rows])


def amounts(answer):
    return list(answer["x"].values())


@pytest.mark.parametrize(("spend", "value"), [(1, 1), (1e-6, 1), (1e6, 1), (1, 1e-8), (1, 1e8)])
def test_case_01_units_do_not_matter(solve, spend, value):
    answer = solve(logs(spend, value), f"budget = {3 * spend}").json
    assert amounts(answer) == approx([2 * spend, spend, 0], abs=1e-4 * spend)
    assert answer["value"] == approx(BEST * value, rel=1e-8, abs=0)
    assert answer["status"] == "optimal"


def test_case_02_never_worse_than_the_current_plan(solve):
    answer = solve(logs(current=(2, 1, 0)), "budget = 3", "--json", "--time-limit", 1e-9).json
    assert answer["value"] >= answer["current_value"] == approx(BEST)
    infeasible = solve(logs(current=(3, 3, 3)), "budget = 3").json
    assert infeasible["current_value"] is None
    assert "not comparable" in infeasible["notes"][0]


@pytest.mark.parametrize("slopes", [(3, 1, 2, 0.5), (1, 1, 1, 1), (0, 0, 0, 0), (-1, 2, -3, 0)])
def test_case_03_linear_problems_agree_with_an_independent_lp(solve, slopes):
    costs, groups = (1, 2, 3, 1), "nnss"
    items = table(["name", "linear", "cost", "group"], zip("abcd", slopes, costs, groups, strict=True))
    limits = "budget = 4\ngroups = { n = 2 }\n[[constraints.linear]]\nterms = { a = 1, c = 1 }\nmin = 0.5\nmax = 1.25"
    answer = solve(items, limits, objective='kind = "linear"\ntable = "table.csv"').json
    rows = [costs, (1, 2, 0, 0), (1, 0, 1, 0), (-1, 0, -1, 0)]
    best = -linprog(-np.array(slopes), rows, [4, 2, 1.25, -0.5], bounds=(0, 1)).fun
    assert answer["value"] == approx(best, abs=1e-6)
    assert answer["upper_bound"] >= best - 1e-12


def test_case_04_a_run_cut_short_is_honest(solve):
    curves = "name,curve,scale,half,shape\na,hill,1,1,3\nb,hill,1,1,3"
    answer = solve(curves, "budget = 1.8\n[solver]\ntime_limit = 0").json
    assert answer["status"] == "time limit"
    assert answer["value"] == approx(sum(x**3 / (1 + x**3) for x in amounts(answer)))
    assert answer["upper_bound"] is None or answer["upper_bound"] >= 1.8**3 / (1 + 1.8**3)


@pytest.mark.parametrize("others", ["budget = 3", "max = { c = 1 }"])
def test_case_05_clashing_constraints_are_named(solve, monkeypatch, others):
    monkeypatch.setattr(ResponseCurves, "terms", lambda *_: pytest.fail("f was called"))
    rule = '[[constraints.linear]]\nname = "{}"\nterms = {{ a = 1, b = 1 }}\n{}\n'
    rules = rule.format("ceiling", "max = 1") + rule.format("floor", "min = 1.5")
    message = solve(logs(), f"{others}\n{rules}", "-o", "plan.csv").refusal
    assert all(word in message for word in ("problem.toml", "ceiling", "floor"))
    assert not Path("plan.csv").exists()


def test_case_06_minimums_against_the_budget(solve):
    message = solve(logs(min=(2, 1, 1)), "budget = 3").refusal
    assert " 4" in message
    assert " 3" in message
    assert amounts(solve(logs(min=(0.1, 0.2, 0)), "budget = 0.3").json) == approx([0.1, 0.2, 0])


def test_case_07_caps_leave_budget_unspent(solve):
    answer = solve(logs(), "budget = 3\nmax = 0.5").json
    assert (amounts(answer), answer["unspent"]) == ([0.5] * 3, 1.5)
    assert answer["binding"] == ["maximum of a", "maximum of b", "maximum of c"]
    shown = solve(logs(), "budget = 3\nmax = 0.5", "--seed", 0).out
    assert "1.5 is unspent" in shown
    assert "maximum: a, b and c" in shown
    assert "1.5" in solve(logs(), "budget = 3\nmax = 0.5\nexact = true").refusal


def test_case_08_fixed_amounts(solve):
    assert amounts(solve(logs(min=("", "", 1), max=("", "", 1)), "budget = 3").json) == approx([1.4, 0.6, 1])
    assert amounts(solve(logs(min=(1, 0.5, 1), max=(1, 0.5, 1)), "budget = 3").json) == [1, 0.5, 1]
    assert amounts(solve(logs(), "budget = 0").json) == [0, 0, 0]


def test_case_09_names_not_positions(solve):
    header, *rows = logs(names=("tv", "fb_ads", "fb")).splitlines()
    for order in (rows, rows[::-1]):
        answer = solve("\n".join([header, *order]), "budget = 3\nmax = { tv = 0.5 }").json
        assert answer["x"] == approx({"tv": 0.5, "fb_ads": 2, "fb": 0.5})
    assert (
        "did you mean 'fb_ads'" in solve(logs(names=("tv", "fb_ads", "fb")), "max = { fb_adz = 1 }").refusal
    )
    assert (
        "table.csv, row 4: the name 'tv' is repeated"
        in solve(logs(names=("tv", "fb", "tv")), "budget = 3").refusal
    )
    assert list(solve(logs(names=("007", "7", "NA")), "budget = 3").json["x"]) == ["007", "7", "NA"]


def test_case_10_infinite_slope(solve):
    answer = solve("name,curve,scale,half,shape\na,power,2,1,0.5\nb,power,1,1,0.5", "budget = 1").json
    assert amounts(answer) == approx([0.8, 0.2], abs=1e-4)
    assert answer["value"] == approx(math.sqrt(5))


def test_case_11_s_shaped_curves(solve):
    answer = solve("name,curve,scale,half,shape\na,hill,1,1,3\nb,hill,1,1,3", "budget = 1").json
    assert sorted(amounts(answer)) == approx([0, 1])
    assert answer["upper_bound"] >= answer["value"] == approx(0.5)
    assert answer["guarantee"] is None


def test_case_13_a_tiny_kernel(solve):
    def diagonal(entries, limits):
        kernel = table(["row", "column", "value"], [(k, k, entry) for k, entry in enumerate(entries)])
        return solve(kernel, limits, objective='kind = "dpp"\nkernel = "table.csv"')

    assert diagonal([0.001] * 200, "min = 1").json["value"] == approx(-1381.551, abs=1e-3)
    assert diagonal([2, -1e-14], "budget = 1").json["value"] == approx(math.log(2))
    assert "-0.1" in diagonal([2, -0.1], "budget = 1").refusal


@pytest.mark.parametrize("similarity", [0, 1])
def test_case_14_ties_still_give_distinct_items(solve, similarity):
    names = "abcdefghij"
    wide = table(["target", *names], [[name] + [similarity] * 10 for name in names])
    long = table(["target", "source", "similarity"], product(names, names, [similarity]))
    objective = 'kind = "facility-location"\ntable = "table.csv"'
    answers = [
        solve(form, "budget = 8\nexact = true\ninteger = true", objective=objective).json
        for form in (wide, long)
    ]
    assert sorted(amounts(answers[0])) == [0] * 2 + [1] * 8
    assert answers[0]["value"] == 10 * similarity
    assert answers[0] == answers[1]


def python(*arguments, **environment):
    run = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, env=os.environ | environment
    )
    assert run.returncode == 0, run.stderr
    return run


@pytest.mark.parametrize("arguments", [["--help"], ["solve", "--help"], ["online", "--help"], ["--version"]])
def test_case_25_help_loads_no_numerical_code(arguments):
    run = python("-X", "importtime", "-m", "drmax", *arguments)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "drmax" in run.stdout
    assert "typer" in imported
    assert imported.isdisjoint({"numba", "numpy", "scipy"})


def test_case_25_a_second_process_compiles_nothing(solve):
    assert solve(logs(), "budget = 3").status == 0
    run = python("-m", "drmax", "solve", "problem.toml")
    assert "4.68213" in run.stdout
    assert run.stderr == ""


def test_case_25_runs_without_a_compiler_or_a_cache_folder(command):
    Path("table.csv").write_text("name,linear\na,2\nb,-1\n")
    Path("problem.toml").write_text('[objective]\nkind = "linear"\ntable = "table.csv"')
    # This locator serves only code in an IPython cell, so Numba finds no place for its cache.
    run = python(
        "-m", "drmax", "solve", "problem.toml", NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator", PATH=""
    )
    assert "worth 2." in run.stdout
    assert run.stderr.count("Compiling") == 1
