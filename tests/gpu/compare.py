#!/usr/bin/env python3
"""Prints a Markdown table of what plain runs, the usual tools and culprit make of each buggy sample."""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from catalogue import (
    BUGS,
    IN_LIVE_MEMORY,
    NEEDLE,
    OFFSET_WRAPS,
    PREFETCH,
    SCRIPTS,
    SCRIPTS_IN_POOLS,
    Bug,
    Script,
)
from locations import PREFIX, SAMPLES

PLAIN_RUNS = 3
RUN_SECONDS = 120
SANITIZER_SECONDS = 20

# memcheck looks for a free on the wrong stream only when asked to.
SANITIZER_OPTIONS = {"memcheck": ["--track-stream-ordered-races", "all"], "initcheck": [], "racecheck": []}

SAMPLES_BY_LANGUAGE: dict[str, list[Bug | Script]] = {
    "cuda": [*BUGS, *IN_LIVE_MEMORY, OFFSET_WRAPS, NEEDLE],
    # The slowest comes first, so that a parallel run ends sooner.
    "python": [PREFETCH, *SCRIPTS, *SCRIPTS_IN_POOLS],
}

Command = list[str | Path]


def run(command: Command, seconds: int = RUN_SECONDS, **variables: str) -> tuple[int, str] | None:
    """Returns the exit code and the output, or None at the time limit."""
    # In a process group of its own, so that a timeout also ends the children that hold the GPU.
    with subprocess.Popen(
        command,
        env={**os.environ, **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        process_group=0,
    ) as process:
        try:
            output, _ = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return None
    return process.returncode, output


def passes(command: Command, **variables: str) -> bool:
    done = run(command, RUN_SECONDS, **variables)
    return done is not None and done[0] == 0


def plainly(command: Command) -> str:
    return f"{sum(not passes(command) for _ in range(PLAIN_RUNS))} of {PLAIN_RUNS}"


def with_blocking_launches(command: Command) -> str:
    return "passes" if passes(command, CUDA_LAUNCH_BLOCKING="1") else "fails"


def under_sanitizer(tool: str, command: Command) -> str:
    done = run([find_sanitizer(), "--tool", tool, *SANITIZER_OPTIONS[tool], *command], SANITIZER_SECONDS)
    if done is None:
        return "timeout"
    _, output = done
    summary = re.search(r"(?:ERROR|RACECHECK) SUMMARY: (\d+)", output)
    # The tool counts its own failure to start as an error.
    if summary is None or re.search(r"not supported|terminated before first instrumented", output):
        return "did not run"
    return "reports" if int(summary[1]) else "silent"


def torch_sanitizer_says(command: Command) -> str:
    done = run(command, TORCH_CUDA_SANITIZER="1")
    if done is None:
        return "timeout"
    status, output = done
    if "CSAN detected" in output:
        return "reports"
    return "silent" if status == 0 else "did not run"


def under_torch_sanitizer(command: Command) -> str:
    """A report counts only if the mended twin gets none."""
    if not Path(command[-1]).name.startswith("torch_"):
        return "not PyTorch"
    if (result := torch_sanitizer_says(command)) != "reports":
        return result
    twin = torch_sanitizer_says([*command, "--mended"])
    return "reports" if twin == "silent" else f"does not pass the twin ({twin})"


def under_culprit(command: Command) -> str:
    with tempfile.TemporaryDirectory() as folder:
        started = time.monotonic()
        if run([PREFIX / "bin/culprit", "hunt", "-o", folder, "--", *command]) is None:
            return "timeout"
        seconds = time.monotonic() - started
        path = Path(folder) / "report.json"
        if not path.exists():
            return "did not run"
        report = json.loads(path.read_text())
    result = f"`{report['findings'][0]['kind']}`" if report["findings"] else report["verdict"]
    return f"{result}, {seconds:.1f} s"


# By the name that --tools takes: the column's heading, and what fills it.
TOOLS: dict[str, tuple[str, Callable[[Command], str]]] = {
    "plain": ("Plain runs that fail", plainly),
    "blocking": ("`CUDA_LAUNCH_BLOCKING=1`", with_blocking_launches),
    **{tool: (tool, partial(under_sanitizer, tool)) for tool in SANITIZER_OPTIONS},
    "torch": ("`TORCH_CUDA_SANITIZER=1`", under_torch_sanitizer),
    "culprit": ("culprit", under_culprit),
}


def command_of(sample: Bug | Script) -> Command:
    if isinstance(sample, Script):
        return [sys.executable, SAMPLES / f"{sample.name}.py"]
    return [SAMPLES / sample.name]


def describe_gpu() -> str:
    query = ["--query-gpu=name,driver_version", "--format=csv,noheader"]
    done = run(["nvidia-smi", *query]) if shutil.which("nvidia-smi") else None
    if done is None or done[0] != 0:
        sys.exit("this needs a GPU, and nvidia-smi shows none")
    name, _, driver = done[1].splitlines()[0].rpartition(", ")
    return f"{name}, driver {driver}"


def find_sanitizer() -> str:
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    found = shutil.which("compute-sanitizer") or shutil.which(toolkit / "bin/compute-sanitizer")
    return str(found) if found else sys.exit("this needs compute-sanitizer, on PATH or under CUDA_HOME")


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="cells to measure at once")
    parser.add_argument("--samples", choices=SAMPLES_BY_LANGUAGE, help="only those in this language")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS), help="only these columns")
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    languages = [options.samples] if options.samples else list(SAMPLES_BY_LANGUAGE)
    samples = [sample for language in languages for sample in SAMPLES_BY_LANGUAGE[language]]
    headings, columns = zip(*(TOOLS[tool] for tool in options.tools), strict=True)
    gpu = describe_gpu()
    if SANITIZER_OPTIONS.keys() & options.tools:
        # Fails now, and not in the middle of the table.
        find_sanitizer()

    print(f"{gpu}; {options.jobs} at a time.\n")
    print_row(["Sample", "Class", *headings])
    print_row(["---"] * (2 + len(headings)))
    with ThreadPoolExecutor(options.jobs) as pool:
        rows = [[pool.submit(column, command_of(sample)) for column in columns] for sample in samples]
        try:
            for sample, cells in zip(samples, rows, strict=True):
                print_row([f"`{sample.name}`", sample.shape, *(cell.result() for cell in cells)])
        finally:
            pool.shutdown(cancel_futures=True)


if __name__ == "__main__":
    main()
