#!/usr/bin/env python3
"""Prints a Markdown table of what recording, and the usual tools, cost against a plain run.

A row starts one process for each column. Each waits for a number of iterations on its standard input and
answers with the seconds that they took. They take turns, so that a drift in the machine's speed falls on all
alike, and a cell is the median of the turns, with the range of their middle half.
The exit code is 1 if a cell failed.
"""

import argparse
import contextlib
import importlib.util
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# Installed, this file is PREFIX/share/culprit/benchmark/overhead.py. The variables name a build folder.
HERE = Path(__file__).resolve().parent
PREFIX = Path(os.environ.get("CULPRIT_PREFIX") or HERE / "../../..").resolve()
SAMPLES = Path(os.environ.get("CULPRIT_SAMPLES") or PREFIX / "share/culprit/samples").resolve()
PROGRAMS = Path(os.environ.get("CULPRIT_BENCHMARK") or HERE).resolve()

ANSWER_SECONDS = 60


@dataclass(frozen=True)
class Workload:
    title: str
    command: list[str | Path]


WORKLOADS = {
    "launches": Workload("Empty launches, 1 thread", [PROGRAMS / "workloads", "launches"]),
    "threads": Workload("Empty launches, 8 threads", [PROGRAMS / "workloads", "threads"]),
    "graph": Workload("A 500-node graph, relaunched", [PROGRAMS / "workloads", "graph"]),
    "copies": Workload("16 threads copying 1 MiB pinned blocks", [PROGRAMS / "workloads", "copies"]),
    "jvm": Workload(
        "Empty launches from a JVM",
        [SAMPLES / "jre/bin/java", "-cp", f"{PROGRAMS}/launches.jar:{SAMPLES}/executor.jar", "Launches"],
    ),
    "training": Workload("A small convolutional net in training", [sys.executable, HERE / "training.py"]),
}


@dataclass(frozen=True)
class Mode:
    title: str
    variables: dict[str, str]
    proof: str = ""  # What the log says if the mode took effect.


def recorder(mode: str, greeting: str) -> Mode:
    variables = {"LD_PRELOAD": f"{PREFIX}/lib/libculprit.so", "CULPRIT_MODE": mode}
    return Mode(mode, variables, f"culprit: recording in {greeting} to")


MODES = {
    "plain": Mode("plain", {}),
    "floor": Mode(
        "floor", {"CUDA_INJECTION64_PATH": f"{PROGRAMS}/libfloor.so"}, "floor: leaving breadcrumbs"
    ),
    "flight": recorder("flight", "flight mode"),
    "full": recorder("full", "full"),
    "blocking": Mode("`CUDA_LAUNCH_BLOCKING=1`", {"CUDA_LAUNCH_BLOCKING": "1"}),
    "memcheck": Mode("memcheck", {}, "ERROR SUMMARY: 0 errors"),
}


class Failure(Exception):
    pass


def find_sanitizer() -> str | None:
    folders = [os.environ["PATH"], f"{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/bin"]
    return shutil.which("compute-sanitizer", path=os.pathsep.join(folders))


class Cell:
    """One workload's process under one mode."""

    def __init__(self, workload: Workload, mode: str, folder: Path) -> None:
        self.mode = MODES[mode]
        self.log = folder / f"{mode}.log"
        self.trace = folder / f"{mode}.culprit"
        self.iterations = 1
        self.times: list[float] = []
        self.failed = False

        command = workload.command
        if mode == "memcheck":
            command = [str(find_sanitizer()), "--launch-timeout", str(ANSWER_SECONDS), *command]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command,
                env={**os.environ, **self.mode.variables, "CULPRIT_OUTPUT": str(self.trace)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                process_group=0,
            )

    def kill(self) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)

    def add_to_log(self, output: bytes) -> None:
        with self.log.open("ab") as log:
            log.write(output)

    def seconds(self) -> float:
        assert self.process.stdin
        assert self.process.stdout
        watchdog = threading.Timer(ANSWER_SECONDS, self.kill)
        watchdog.start()
        try:
            with contextlib.suppress(BrokenPipeError):
                self.process.stdin.write(b"%d\n" % self.iterations)
            for line in self.process.stdout:
                # compute-sanitizer and the JVM write here too.
                with contextlib.suppress(ValueError):
                    return float(line)
                self.add_to_log(line)
        finally:
            watchdog.cancel()
        raise Failure(f"it ended, or gave no answer in {ANSWER_SECONDS} s")

    def calibrate(self, wanted: float) -> None:
        """Warms up, and finds how many iterations fill a turn: a slow tool gets fewer."""
        # Twice, because a pause that never comes again can make a short turn look long.
        long_turns = 0
        while long_turns < 2:
            seconds = self.seconds()
            long_turns += seconds >= wanted / 4
            self.iterations = max(1, round(self.iterations * min(4, wanted / seconds)))

    def take_turn(self) -> None:
        self.times.append(self.seconds() / self.iterations)

    def finish(self) -> None:
        """Ends the process, and checks that its mode did what the column says."""
        try:
            self.add_to_log(self.process.communicate(timeout=ANSWER_SECONDS)[0])
        except subprocess.TimeoutExpired:
            raise Failure("it did not end") from None
        log = self.log.read_text(errors="replace")
        if self.process.returncode != 0:
            raise Failure(f"it exited with {self.process.returncode}")
        if self.mode.proof not in log:
            raise Failure(f'it never said "{self.mode.proof}"')
        if "CULPRIT_MODE" in self.mode.variables:
            # After its greeting the recorder speaks only of what it lost.
            if log.count("culprit: ") > 1:
                raise Failure("the recorder lost something")
            if (operations := self.recorded_operations()) < self.iterations:
                raise Failure(f"its trace has {operations} operations, less than its last turn")

    def recorded_operations(self) -> int:
        report = self.trace.with_suffix(".json")
        command: list[str | Path] = [PREFIX / "bin/culprit", "explain", self.trace, "--json", report]
        done = subprocess.run(command, capture_output=True, text=True)
        if not report.exists():
            raise Failure(f"its trace does not open: {done.stderr}")
        return int(json.loads(report.read_text())["operations"])

    def attempt(self, step: Callable[["Cell"], object]) -> None:
        """A failure spoils this cell alone."""
        try:
            if not self.failed:
                step(self)
        except Failure as failure:
            self.failed = True
            self.kill()
            log = self.log.read_text(errors="replace")[-2000:]
            print(f"FAILED: {self.mode.title}: {failure}\n{log}", file=sys.stderr, flush=True)


def all_at_once(cells: Iterable[Cell], step: Callable[[Cell], object]) -> None:
    with ThreadPoolExecutor(len(MODES)) as pool:
        list(pool.map(lambda cell: cell.attempt(step), cells))


def measure(workload: Workload, modes: list[str], turns: int, seconds: float) -> dict[str, list[float]]:
    """Returns the seconds of one iteration, in each turn of each mode that worked."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as running:
        cells = {}
        for mode in modes:
            cells[mode] = Cell(workload, mode, Path(folder))
            running.callback(cells[mode].kill)
        # The first iteration loads the libraries and kernels.
        all_at_once(cells.values(), Cell.seconds)
        for cell in cells.values():
            cell.attempt(lambda cell: cell.calibrate(seconds))
        for _ in range(turns):
            for cell in cells.values():
                cell.attempt(Cell.take_turn)
        all_at_once(cells.values(), Cell.finish)
        return {mode: cell.times for mode, cell in cells.items() if not cell.failed}


def ratio(times: dict[str, list[float]], mode: str, base: str) -> str:
    if mode not in times or base not in times:
        return "FAILED"
    turns = [one / other for one, other in zip(times[mode], times[base], strict=True)]
    low, _, high = statistics.quantiles(turns, method="inclusive") if len(turns) > 1 else turns * 3
    return f"{statistics.median(times[mode]) / statistics.median(times[base]):.2f}× ({low:.2f} to {high:.2f})"


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def card_name() -> str:
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    name, driver = subprocess.check_output(query, text=True).splitlines()[0].rsplit(", ", 1)
    return f"{name}, driver {driver}"


def parse_options() -> argparse.Namespace:
    """By default, everything that this machine can run."""
    workloads = [name for name in WORKLOADS if name != "training" or importlib.util.find_spec("torch")]
    modes = [name for name in MODES if name != "memcheck" or find_sanitizer()]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=workloads, default=workloads)
    parser.add_argument("--columns", nargs="+", choices=modes, default=modes, help="plain always runs")
    # Turns of training scatter by a tenth, which is as much as the columns differ.
    parser.add_argument("--turns", type=int, default=41, help="how many timings make a median")
    parser.add_argument("--seconds", type=float, default=0.1, help="how long each timing lasts")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    columns = [mode for mode in MODES if mode in options.columns and mode != "plain"]
    ratios = {MODES[mode].title: (mode, "plain") for mode in columns}
    if "flight" in columns and "floor" in columns:
        ratios["flight / floor"] = ("flight", "floor")

    print(f"{card_name()}; median of {options.turns}\n")
    print_row(["Work", "plain, per iteration", *ratios])
    print_row(["---", *["---:"] * (len(ratios) + 1)])
    complete = True
    for name in options.workloads:
        workload = WORKLOADS[name]
        times = measure(workload, ["plain", *columns], options.turns, options.seconds)
        plain = f"{statistics.median(times['plain']) * 1e6:,.1f} µs" if "plain" in times else "FAILED"
        print_row([workload.title, plain, *(ratio(times, *pair) for pair in ratios.values())])
        complete &= len(times) == len(columns) + 1
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
