import csv
import io
import json
import math
import os
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from drmax.cli.start import KINDS
from drmax.files.objectives import FORMS

LOGS = "name,curve,scale,half\na,log,3,1\nb,log,2,1\nc,log,1,1\n"
BEST = 3 * math.log(3) + 2 * math.log(2)
AWKWARD = ["<script>alert(1)</script>", "[bold]:smile:\x1b[31m", "=1+1", "Café"]


def test_every_kind_has_an_example():
    assert set(KINDS) == {*FORMS, "online"}


@pytest.mark.parametrize("kind", FORMS)
def test_each_example_is_solved_and_its_plan_scored(command, kind):
    assert "drmax solve" in command("init", kind, "new").out
    answer = command("solve", "new/problem.toml", "--json", "-o", "plan.csv").json
    assert answer["value"] <= answer["upper_bound"]
    scored = command("evaluate", "new/problem.toml", "plan.csv", "--json").json
    assert scored["value"] == approx(answer["value"], rel=0.05 if kind == "influence" else 1e-9)


def test_init_replaces_nothing(command):
    Path("channels.csv").write_text("mine")
    assert "channels.csv exists" in command("init", "response-curves").refusal
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]
    assert "did you mean 'coverage'" in command("init", "coverge").refusal


def test_demo_solves_and_then_learns(command):
    shown = command("demo").out
    assert "this one is optimal" in shown
    shares = [float(share) for share in re.findall(r"to [\d,]+ +([\d.]+)%", shown)]
    assert shares[0] < shares[-1] <= 100
    assert shares[-1] > 95


def test_outputs_replace_nothing_by_surprise(solve):
    Path("plan.csv").write_text("mine")
    assert "--force" in solve(LOGS, "budget = 3", "-o", "new.json", "-o", "plan.csv").refusal
    assert "input" in solve(LOGS, "budget = 3", "-o", "table.csv", "--force").refusal
    assert "folder" in solve(LOGS, "budget = 3", "-o", "nowhere/plan.csv").refusal
    assert ".html" in solve(LOGS, "budget = 3", "-o", "plan.pdf").refusal
    assert {path.name for path in Path().iterdir()} == {"plan.csv", "table.csv", "problem.toml"}
    assert (Path("plan.csv").read_text(), Path("table.csv").read_text()) == ("mine", LOGS)
    assert solve(LOGS, "budget = 3", "-o", "plan.csv", "-o", "new.json", "--force").status == 0
    assert Path("plan.csv").read_text().startswith("name,amount")
    assert json.loads(Path("new.json").read_text())["value"] == approx(BEST)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(dict(attributes))

    def handle_data(self, text):
        self.texts.append(text)


def test_names_stay_text_everywhere(solve, command):
    table = "name,curve,scale,half,max,current\n" + "".join(f"{name},log,1,1,1,0.5\n" for name in AWKWARD)
    shown = solve(table, "budget = 4", "-o", "report.html", "-o", "plan.csv").out
    assert "[bold]:smile:\\x1b[31m" in shown
    assert "\x1b" not in shown
    page = Page(Path("report.html").read_text(encoding="utf-8"))
    assert {name.replace("\x1b", "\\x1b") for name in AWKWARD} <= set(page.texts)
    assert "svg" in page.tags
    assert "script" not in page.tags
    assert page.attributes.isdisjoint({"src", "href"})
    assert "\n'=1+1," in Path("plan.csv").read_text(encoding="utf-8")
    assert command("evaluate", "problem.toml", "plan.csv", "--json").json["value"] == approx(4 * math.log(2))


@pytest.mark.parametrize(
    "limits", ["budget = 0", "max = 1", "budget = 3\nmin = 1", "budget = 3\nexact = true\nmax = 1.1"]
)
def test_reports_of_degenerate_problems(solve, limits):
    assert solve(LOGS, limits, "-o", "report.html").status == 0
    html = Path("report.html").read_text(encoding="utf-8")
    assert "this one is optimal" in html
    assert not re.search(r"\b(nan|inf|None)\b", html)


def test_a_report_skips_budgets_that_whole_numbers_cannot_meet(solve, command):
    table = "name,curve,scale,half,cost\na,log,3,1,2\nb,log,2,1,2\n"
    assert solve(table, "budget = 4\nexact = true\ninteger = true", "-o", "report.html").status == 0
    results = command("sweep", "problem.toml", "--json").json["results"]
    assert [result["budget"] for result in results] == [2, 4, 6, 8]


def test_a_narrow_terminal_folds_names_but_no_number(solve, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "30")
    table = f"name,curve,scale,half,current\n{'x' * 99},log,1,1,1000000\n"
    shown = solve(table, "budget = 3456789", "--seed", 0).out
    assert "+2,456,789" in shown
    assert "x" * 30 not in shown


def test_trouble_with_the_output_is_one_message(solve):
    assert "too long" in solve(LOGS, "budget = 3", "-o", "x" * 300 + ".csv").refusal


def in_a_process(*arguments, **options):
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    return subprocess.run([sys.executable, "-m", "drmax", *arguments], env=environment, **options)


def test_csv_keeps_its_names_in_any_locale(solve):
    solve(LOGS.replace("\na,", "\n电视,"), "budget = 3")
    assert "\n电视," in in_a_process("solve", "problem.toml", "--csv", capture_output=True).stdout.decode()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_one_message():
    with Path("/dev/full").open("w") as full:
        ended = in_a_process("--version", stdout=full, stderr=subprocess.PIPE, text=True)
    assert (ended.returncode, ended.stderr) == (2, "error: the output: No space left on device\n")


def test_evaluate(solve, command):
    solve(LOGS, "budget = 3")
    Path("even.csv").write_text("Name;Amount\nc;1\nb;0,5\n")
    scored = command("evaluate", "problem.toml", "even.csv", "--json").json
    assert scored["certified_ratio"] == approx((math.log(2) + 2 * math.log(1.5)) / BEST, rel=1e-4)
    assert "taken as 0: 1" in scored["best"]["notes"][0]
    assert "at least 32.12% of the best" in command("evaluate", "problem.toml", "even.csv").out
    Path("greedy.csv").write_text("name,amount\na,2\nb,2\n")
    assert "not comparable" in command("evaluate", "problem.toml", "greedy.csv").out
    Path("strange.csv").write_text("name,amount\na,2\nz,2\n")
    assert (
        "strange.csv, row 3: unknown name 'z'" in command("evaluate", "problem.toml", "strange.csv").refusal
    )


def test_sweep_and_target(solve, command):
    solve(LOGS, "")
    rows = list(csv.DictReader(io.StringIO(command("sweep", "problem.toml", 0.5, 3, "--csv").out)))
    assert [float(row["value"]) for row in rows] == approx([3 * math.log(1.5), BEST])
    assert float(rows[1]["a"]) == approx(2)
    solve(LOGS, "budget = 8\nmin = 1")
    results = command("sweep", "problem.toml", "--json").json["results"]
    assert [result["budget"] for result in results] == [4, 6, 8, 10, 12, 16]
    assert "certified" in command("sweep", "problem.toml").out
    solve(LOGS, "budget = 8")
    assert command("sweep", "problem.toml", "--target", BEST, "--json").json["budget"] == approx(3, rel=1e-4)


def write_history(rng, noise=0.0, weeks=120):
    tv, web, price = rng.uniform(0, 900, weeks), rng.uniform(20, 200, weeks), rng.normal(10, 1, weeks)
    sales = 5000 + 3000 * tv / (tv + 400) + 800 * web / (web + 50) - 200 * price + rng.normal(0, noise, weeks)
    columns = np.column_stack([sales, tv, web, rng.uniform(0, 50, weeks), price])
    np.savetxt("history.csv", columns, delimiter=",", header="Sales,tv_S,web_S,idle_S,price", comments="")


FIT = ("fit", "history.csv", "--outcome", "sales", "--spend", "*_s", "--control", "price")


def test_fit_recovers_known_curves(command, rng):
    write_history(rng)
    fitted = command(*FIT, "--json").json
    tv, web, idle = fitted["curves"]
    assert [tv["scale"], tv["half"], web["scale"], web["half"]] == approx([3000, 400, 800, 50], rel=1e-2)
    assert idle["return"] == approx(0, abs=1)
    assert fitted["held_out_r_squared"] == approx(1, abs=1e-4)


def test_fit_errors_match_the_spread_of_repeated_histories(command, rng):
    returns, errors = [], []
    for _ in range(12):
        write_history(rng, noise=40)
        tv = command(*FIT, "--json").json["curves"][0]
        returns.append(tv["return"] - 3000 * tv["current"] / (tv["current"] + 400))
        errors.append(tv["standard_error"])
    assert 0.5 < np.sqrt(np.mean(np.square(returns))) / np.mean(errors) < 2


def test_from_a_history_to_a_plan_that_admits_its_guesses(command, rng):
    write_history(rng, noise=40)
    shown = command(*FIT, "-o", "curves.csv").out
    assert "No effect clearly above zero: idle_S" in shown
    Path("problem.toml").write_text(shown[shown.index("[objective]") : shown.index("Wrote")])
    answer = command("solve", "problem.toml", "--json").json
    assert answer["value"] >= answer["current_value"]
    assert "was ever observed" in command("solve", "problem.toml", "--budget", 5000).out
    assert "note: tv_S gets" in command("solve", "problem.toml", "--budget", 5000, "--csv").err
    assert "beyond the history" in command("sweep", "problem.toml", 5000).out


def test_fit_refuses_what_it_cannot_learn(command, rng):
    write_history(rng, weeks=9)
    assert "history.csv: this model needs at least 16 rows" in command(*FIT).refusal
    assert "only one of" in command(*FIT, "--spend", "Sales").refusal
    assert "is 'tv_S' meant" in command(*FIT, "--spend", "tv_Z").refusal
    assert "input" in command(*FIT, "-o", "history.csv", "--force").refusal


@pytest.mark.parametrize(
    ("objective", "value"),
    [('kind = "coverage"\nradius = 5000', 875247), ('kind = "facility-location"', -2848268129.7145)],
)
def test_san_francisco_as_it_is(solve, data, objective, value):
    path = (data / "san-francisco" / "distances.csv").as_posix()
    columns = f'distances = "{path}"\nsource = "name"\ntarget = "DestinationName"\nweight = "demand"'
    answer = solve("", "budget = 4\ninteger = true", objective=f"{objective}\n{columns}").json
    assert answer["value"] == approx(value, rel=1e-9)


def test_the_marketing_history_as_it_is(command, data):
    history = data / "marketing" / "dt_simulated_weekly.csv"
    fitted = command(
        "fit", history, "--outcome", "revenue", "--spend", "*_S", "--control", "comp*", "--json"
    ).json
    assert [curve["name"] for curve in fitted["curves"]] == [
        "tv_S",
        "ooh_S",
        "print_S",
        "search_S",
        "facebook_S",
    ]
    assert fitted["rows"] == 208
    assert fitted["held_out_r_squared"] > 0.8
