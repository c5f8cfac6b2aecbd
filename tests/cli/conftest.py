"""Runs the built culprit as a user would, each test in a folder of its own and with no GPU in sight."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CULPRIT_BUILD") or ROOT / "build").resolve()
FIXTURES = ROOT / "tests/fixtures"


def unwrapped(report):
    """A text report with each row or note on one line. Where it wraps may depend on a path."""
    return re.sub(r"\n {4,}", " ", report)


class Shell:
    """Each method checks the exit code against `exits`."""

    root = ROOT
    build = BUILD
    program = BUILD / "bin/culprit"
    shim = BUILD / "lib/libculprit.so"
    symbols = FIXTURES / "symbols"

    def __init__(self, folder):
        self.folder = folder
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("CULPRIT_", "CUDA_INJECTION", "NVTX_INJECTION", "LD_PRELOAD", "PYTEST_"))
        }
        self.environment.update(CUDA_VISIBLE_DEVICES="", TMPDIR=str(folder))

    @staticmethod
    def trace(name):
        return FIXTURES / f"{name}.culprit"

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())

    def run(self, *command, exits=0, stdin="", stderr=subprocess.PIPE, **variables):
        result = subprocess.run(
            [str(word) for word in command],
            cwd=self.folder,
            env=self.environment | {name: str(value) for name, value in variables.items()},
            input=stdin.encode(),
            stdout=subprocess.PIPE,
            stderr=stderr,
            timeout=120,
        )
        # Decoded here, because text mode would hide a carriage return.
        result.stdout, result.stderr = result.stdout.decode(), (result.stderr or b"").decode()
        assert result.returncode == exits, result.stdout + result.stderr
        return result

    def culprit(self, *arguments, **options):
        return self.run(self.program, *arguments, **options)

    def json(self, *arguments, exits=0):
        return json.loads(self.culprit(*arguments, "--json", "-", exits=exits).stdout)

    def refusal(self, *arguments, **options):
        """The one line with which culprit refuses bad input."""
        result = self.culprit(*arguments, exits=2, **options)
        assert result.stdout == ""
        assert result.stderr.startswith("culprit: ")
        assert result.stderr.count("\n") == 1
        return result.stderr


class StandIn(Shell):
    """A shell whose driver and CUPTI are those of tests/stand_in."""

    parts = BUILD / "tests/stand_in"
    scenario = parts / "stand_in_program"

    def __init__(self, folder):
        super().__init__(folder)
        self.environment.update(
            LD_LIBRARY_PATH=str(self.parts), CULPRIT_CUPTI=str(self.parts / "libcupti.so.13")
        )

    def traces(self):
        return sorted(self.folder.rglob("*.culprit"))

    def unchanged(self, *command, exits=0, **variables):
        """Checks that recording changes neither output nor exit code, and gives what the recorder said."""
        plain = self.run(*command, exits=exits)
        recorded = self.run(*command, exits=exits, CUDA_INJECTION64_PATH=self.shim, **variables)
        assert plain.stdout != ""
        assert (recorded.stdout, plain.stderr) == (plain.stdout, "")
        lines = recorded.stderr.splitlines()
        assert all(line.startswith("culprit:") for line in lines), recorded.stderr
        return [line.removeprefix("culprit: ") for line in lines]

    def steps(self, trace):
        """The arguments of the scenarios' `step` launches, in the trace's order."""
        listing = self.culprit("show", trace, "--kind", "launch").stdout
        return [int(argument, 0) for argument in re.findall(r" step<<<1,1>>>  (\w+)", listing)]

    def gaps(self, trace):
        return [gap["details"] for gap in self.json("show", trace, "--kind", "gap")["operations"]]


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


@pytest.fixture
def stand_in(tmp_path):
    return StandIn(tmp_path)
