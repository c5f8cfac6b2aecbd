"""Runs culprit and the samples as a user would, each test in a folder of its own."""

import json
import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
from catalogue import ACCESSES, Launch, Node
from locations import PREFIX, SAMPLES

TIMEOUT_SECONDS = 330


def press_ctrl_c(process, marker):
    """Signals the whole group, as a terminal does, once the file `marker` exists."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not marker.exists() and process.poll() is None and time.monotonic() < deadline:
        time.sleep(0.05)
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGINT)


def unwrapped(report):
    """A text report with each row or note on one line."""
    return re.sub(r"\n {4,}", " ", report)


class Bench:
    """Each method checks the exit code: `exits` is the one expected, or a tuple of those allowed."""

    shim = PREFIX / "lib/libculprit.so"
    samples = SAMPLES

    def __init__(self, folder):
        self.folder = folder
        self.trace = folder / "app.culprit"

    def start(self, *command, **variables):
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("CULPRIT_", "PYTEST_"))
        }
        environment["PATH"] = f"{PREFIX / 'bin'}{os.pathsep}{os.environ['PATH']}"
        environment.update({name: str(value) for name, value in variables.items()})
        # In a process group of its own, so that a timeout also ends the workers that hold the GPU.
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            process_group=0,
        )

    def run(self, *command, exits=0, ctrl_c_after=None, **variables):
        command = [str(word) for word in command]
        with self.start(*command, **variables) as process:
            if ctrl_c_after:
                press_ctrl_c(process, ctrl_c_after)
            try:
                stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                stdout, stderr = process.communicate()
                print(f"$ {shlex.join(command)}\n{stdout}{stderr}")
                pytest.fail(f"{shlex.join(command)} took more than {TIMEOUT_SECONDS} s")
        # pytest shows this when the test fails.
        print(f"$ {shlex.join(command)}\n{stdout}{stderr}[exit {process.returncode}]")
        assert process.returncode in (exits if isinstance(exits, tuple) else (exits,)), shlex.join(command)
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def culprit(self, *arguments, **options):
        return self.run(PREFIX / "bin/culprit", *arguments, **options)

    def sample(self, line, **options):
        """Runs a sample, given as "missing_wait --mended", with no command around it."""
        name, *arguments = line.split()
        return self.run(SAMPLES / name, *arguments, **options)

    def record(self, line, *flags, **options):
        name, *arguments = line.split()
        return self.culprit("record", "-o", self.trace, *flags, "--", SAMPLES / name, *arguments, **options)

    def preload(self, line, **options):
        return self.sample(line, **{"LD_PRELOAD": self.shim, "CULPRIT_OUTPUT": self.trace, **options})

    def report(self, subcommand, *flags, trace=None, **options):
        """Returns a subcommand's JSON report on the trace, with what it printed under "text"."""
        path = self.folder / "report.json"
        path.unlink(missing_ok=True)
        done = self.culprit(subcommand, trace or self.trace, *flags, "--json", path, **options)
        return {**json.loads(path.read_text()), "text": unwrapped(done.stdout)}

    def campaign(self, subcommand, line, *flags, **options):
        """Returns the JSON report of a subcommand that runs a sample many times."""
        name, *arguments = line.split()
        path = self.folder / "campaign.json"
        flags = ["-o", self.folder / subcommand, "--json", path, *flags]
        self.culprit(subcommand, *flags, "--", SAMPLES / name, *arguments, **options)
        return json.loads(path.read_text())

    def hunt(self, command, *flags, into="hunt", **options):
        """Hunts in a sample, given as "missing_wait --mended", or in a command given as a list.

        Returns the JSON report that is left in the folder `into`, with "text", "folder" and "seconds" added.
        """
        if isinstance(command, str):
            name, *arguments = command.split()
            command = [SAMPLES / name, *arguments]
        folder = self.folder / into
        started = time.monotonic()
        self.culprit("hunt", "-o", folder, *flags, "--", *command, **options)
        return {
            **json.loads((folder / "report.json").read_text()),
            "text": unwrapped((folder / "report.txt").read_text()),
            "folder": folder,
            "seconds": round(time.monotonic() - started, 1),
        }

    def verify(self, earlier, command, into="verify", **options):
        """Returns what a hunt in `command` says of each finding of the hunt `earlier`."""
        report = self.hunt(command, "--verify", earlier["folder"] / "report.json", into=into, **options)
        assert [entry["id"] for entry in report["verified"]] == [entry["id"] for entry in earlier["findings"]]
        return [entry["status"] for entry in report["verified"]]

    def operations(self, *flags, trace=None):
        # A trace with a gap is still listed.
        return self.report("show", *flags, trace=trace, exits=(0, 3))["operations"]

    def kernels(self, trace=None):
        return [launch["name"].split("(")[0] for launch in self.operations("--kind", "launch", trace=trace)]

    def assert_clean(self, subcommand, *flags, **options):
        report = self.report(subcommand, *flags, **options)
        verdict = "no-fault" if subcommand == "explain" else "clean"
        assert (report["verdict"], report["findings"]) == (verdict, [])
        if subcommand == "replay":
            readbacks = report["readbacks"]
            assert readbacks["same"] > 0
            assert (readbacks["differ"], readbacks["unstable"]) == (0, 0)
        return report

    def assert_found(self, report, bug):
        """Checks that the report has one finding, the one in the catalogue, and returns it."""
        assert report["verdict"] == "found"
        assert len(report["findings"]) == 1
        return self.assert_found_first(report, bug)

    def assert_found_first(self, report, bug):
        """Checks that the report's first finding is the one in the catalogue, and returns it."""
        finding = report["findings"][0]
        assert finding["kind"] in bug.kinds
        for role, expected in bug.operations.items():
            operation = self.with_role(finding, role)
            if isinstance(expected, Launch):
                self.assert_launched_at(operation, expected.kernel, expected.function, f"{bug.name}.cu")
            elif isinstance(expected, Node):
                call = f"cudaGraphAddKernelNode(&{expected.kernel}_node"
                self.assert_launched_at(operation, expected.kernel, "main", f"{bug.name}.cu", call)
            else:
                assert operation["name"].startswith(expected.prefix)
                assert any(expected.function in frame for frame in operation["stack"])
        if bug.bystander:
            assert not any(bug.bystander in operation["name"] for operation in finding["operations"])
        if bug.says:
            assert bug.says in report["text"]
        if bug.note:
            assert any(note.startswith(bug.note) for note in report["notes"])
        return finding

    def assert_accesses(self, finding, accesses):
        """Checks that the finding's instructions are these: an access, a file and its line's text."""
        found = {
            (one["access"], f"{Path(one['file']).name}:{one['line']}") for one in finding["instructions"]
        }
        assert found == {(access, self.place_of(text, source)) for access, source, text in accesses}

    def assert_located(self, finding, bug):
        """Checks that each launch which touches the finding's bytes has an instruction with a line."""
        roles = [
            role
            for role in ("access", "first", "second")
            if isinstance(bug.operations.get(role), (Launch, Node))
        ]
        located = {one["operation"] for one in finding["instructions"] if one.get("line")}
        assert located >= {self.with_role(finding, role)["id"] for role in roles}
        if bug.name in ACCESSES:
            self.assert_accesses(finding, ACCESSES[bug.name])

    @staticmethod
    def assert_opens_with(report, *parts):
        """Checks that the first 15 lines of a hunt's text have each of these."""
        opening = "\n".join((report["folder"] / "report.txt").read_text().splitlines()[:15])
        assert [part for part in parts if part not in opening] == [], opening

    @staticmethod
    def with_role(finding, role):
        (operation,) = (operation for operation in finding["operations"] if operation["role"] == role)
        return operation

    @staticmethod
    def place_of(text, source):
        """Returns "FILE:LINE" for the last line of a sample's source that has `text`."""
        lines = (SAMPLES / source).read_text().splitlines()
        return f"{source}:{max(number for number, line in enumerate(lines, 1) if text in line)}"

    @staticmethod
    def assert_launched_at(operation, kernel, function, source, call=None):
        """Checks that the innermost frame is the last line of `source` with `call`, by default a launch."""
        assert operation["name"].startswith(f"{kernel}(")
        assert operation["stack"][0].startswith(function)
        assert operation["stack"][0].endswith(Bench.place_of(call or f"{kernel}<<<", source))


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def pytest_terminal_summary(terminalreporter):
    """Prints what tests measured with record_property. Timings are for reading, never for asserting."""
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        if report.user_properties:
            figures = ", ".join(f"{name} {value}" for name, value in report.user_properties)
            terminalreporter.write_line(f"{report.nodeid}: {figures}")
