import json
from pathlib import Path
from typing import NamedTuple

import pytest

from drmax.cli.main import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=lambda constant: pytest.fail(f"{constant} is not JSON"))

    @property
    def refusal(self):
        """The one message of a command that refused its input."""
        assert (self.status, self.out) == (2, "")
        (message,) = (line for line in self.err.splitlines() if not line.startswith("Compiling"))
        return message


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `drmax ARGUMENTS` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def solve(command):
    """Writes table.csv and a problem file that names it, and solves that."""

    def run(table, constraints, *arguments, objective='kind = "response-curves"\ntable = "table.csv"'):
        Path("table.csv").write_text(table, encoding="utf-8")
        Path("problem.toml").write_text(
            f"[objective]\n{objective}\n[constraints]\n{constraints}\n", encoding="utf-8"
        )
        return command("solve", "problem.toml", *(arguments or ["--json"]))

    return run
