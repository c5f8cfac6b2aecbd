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
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from catalogue import BUGS, NEEDLE, Bug
from locations import PREFIX, SAMPLES

PLAIN_RUNS = 3
RUN_SECONDS = 120
SANITIZER_SECONDS = 20

# memcheck looks for a free on the wrong stream only when asked to.
SANITIZER_OPTIONS = {"memcheck": ["--track-stream-ordered-races", "all"], "initcheck": [], "racecheck": []}
HEADINGS = [
    "Sample",
    "Class",
    "Plain runs that fail",
    "`CUDA_LAUNCH_BLOCKING=1`",
    *SANITIZER_OPTIONS,
    "culprit",
]


def run(command: list[str | Path], seconds: int = RUN_SECONDS, **variables: str) -> tuple[int, str] | None:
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


def passes(program: Path, **variables: str) -> bool:
    done = run([program], RUN_SECONDS, **variables)
    return done is not None and done[0] == 0


def under_sanitizer(sanitizer: str, tool: str, program: Path) -> str:
    done = run([sanitizer, "--tool", tool, *SANITIZER_OPTIONS[tool], program], SANITIZER_SECONDS)
    if done is None:
        return "timeout"
    _, output = done
    summary = re.search(r"(?:ERROR|RACECHECK) SUMMARY: (\d+)", output)
    # The tool counts its own failure to start as an error.
    if summary is None or re.search(r"not supported|terminated before first instrumented", output):
        return "did not run"
    return "reports" if int(summary[1]) else "silent"


def under_culprit(program: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        started = time.monotonic()
        if run([PREFIX / "bin/culprit", "hunt", "-o", folder, "--", program]) is None:
            return "timeout"
        seconds = time.monotonic() - started
        path = Path(folder) / "report.json"
        if not path.exists():
            return "did not run"
        report = json.loads(path.read_text())
    result = f"`{report['findings'][0]['kind']}`" if report["findings"] else report["verdict"]
    return f"{result}, {seconds:.1f} s"


def measure(sanitizer: str, bug: Bug) -> list[str]:
    program = SAMPLES / bug.name
    failures = sum(not passes(program) for _ in range(PLAIN_RUNS))
    return [
        f"`{bug.name}`",
        bug.shape,
        f"{failures} of {PLAIN_RUNS}",
        "passes" if passes(program, CUDA_LAUNCH_BLOCKING="1") else "fails",
        *(under_sanitizer(sanitizer, tool, program) for tool in SANITIZER_OPTIONS),
        under_culprit(program),
    ]


def describe_gpu() -> str:
    query = ["--query-gpu=name,driver_version", "--format=csv,noheader"]
    done = run(["nvidia-smi", *query]) if shutil.which("nvidia-smi") else None
    if done is None or done[0] != 0:
        sys.exit("compare.py needs a GPU, and nvidia-smi shows none")
    name, _, driver = done[1].splitlines()[0].rpartition(", ")
    return f"{name}, driver {driver}"


def find_sanitizer() -> str:
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    found = shutil.which("compute-sanitizer") or shutil.which(toolkit / "bin/compute-sanitizer")
    return str(found) if found else sys.exit("compare.py needs compute-sanitizer, on PATH or under CUDA_HOME")


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="samples to measure at once")
    jobs = parser.parse_args().jobs
    if jobs < 1:
        parser.error("--jobs must be at least 1")
    gpu, sanitizer = describe_gpu(), find_sanitizer()

    print(f"{gpu}; {jobs} at a time.\n")
    print_row(HEADINGS)
    print_row(["---"] * len(HEADINGS))
    with ThreadPoolExecutor(jobs) as pool:
        for cells in pool.map(partial(measure, sanitizer), [*BUGS, NEEDLE]):
            print_row(cells)


if __name__ == "__main__":
    main()
