#!/usr/bin/env python3
"""Prints a Markdown table of how long a whole hunt takes, beside a plain run and the three sanitizers.

Everything runs once and alone, so the GPU must be idle. The exit code is 1 if a plain run failed or a hunt
gave the wrong verdict; a missed target is only shown.
"""

import argparse
import fnmatch
import importlib.util
import os
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from catalogue import SCALE
from compare import SANITIZER_OPTIONS, Command, describe_gpu, find_sanitizer, print_row, run
from locations import CUDF, PREFIX, SAMPLES

VERDICTS = {0: "clean", 1: "found", 3: "cannot tell"}


@dataclass(frozen=True)
class Work:
    command: Command
    # The target for a hunt is so many times the plain run, plus so many seconds.
    times: float
    plus: float = 0
    verdict: str = "clean"
    needs: str = ""  # A Python package.

    def is_installed(self) -> bool:
        return Path(self.command[0]).exists() and not (
            self.needs and importlib.util.find_spec(self.needs) is None
        )


def script(name: str, *arguments: str) -> Command:
    return [sys.executable, SAMPLES / f"{name}.py", *arguments]


def along(axis: str, count: int) -> Work:
    command: Command = [SAMPLES / "scale", axis, str(count)]
    is_bound_by_calls = axis in ("launches", "graph", "threads", "readbacks")
    return Work(command, times=0, plus=8) if is_bound_by_calls else Work(command, times=3, plus=5)


WORK = {
    "cudf-parquet": Work([CUDF / "cudf_jobs", "parquet_snappy", "cuda", "default"], times=0, plus=3),
    "cudf-query": Work([CUDF / "cudf_jobs", "query", "async", "own", "threads=4"], times=0, plus=5),
    "prefetch": Work(script("torch_prefetch", "--mended"), times=1.5, needs="torch"),
    "generate": Work(script("transformers_generate"), times=1.5, needs="transformers"),
    "long": Work(script("torch_long_training", "--mended"), times=3, needs="torch"),
    "long-bug": Work(script("torch_long_training"), times=3, verdict="found", needs="torch"),
    **{f"{axis}-{scale}x": along(axis, scale * count) for axis, count in SCALE.items() for scale in (1, 10)},
}


def timed(command: Command, limit: int) -> tuple[float, int | None]:
    """The seconds, and the exit code unless the limit ended it."""
    started = time.monotonic()
    done = run(command, limit)
    return time.monotonic() - started, done[0] if done else None


def sanitizer_cell(tool: str, command: Command, limit: int) -> str:
    seconds, code = timed([find_sanitizer(), "--tool", tool, *SANITIZER_OPTIONS[tool], *command], limit)
    return f"over {limit} s" if code is None else f"{seconds:.1f} s" + (f", exit {code}" if code else "")


def measure(name: str, work: Work, tools: list[str], limit: int) -> bool:
    plain, code = timed(work.command, limit)
    if code != 0:
        print_row([name, "failed" if code else f"over {limit} s", "", "", *[""] * len(tools)])
        return False
    with tempfile.TemporaryDirectory() as folder:
        seconds, code = timed([PREFIX / "bin/culprit", "hunt", "-o", folder, "--", *work.command], limit)
    verdict = "unfinished" if code is None else VERDICTS.get(code, f"exit {code}")
    target = work.times * plain + work.plus
    is_right = verdict == work.verdict
    print_row(
        [
            name,
            f"{plain:.1f} s",
            f"{seconds:.1f} s, {verdict}",
            f"{target:.1f} s, {'met' if is_right and seconds <= target else 'missed'}",
            *(sanitizer_cell(tool, work.command, limit) for tool in tools),
        ]
    )
    return is_right or code is None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=["*"], metavar="GLOB", help=f"of {', '.join(WORK)}")
    parser.add_argument("--tools", nargs="*", choices=SANITIZER_OPTIONS, default=list(SANITIZER_OPTIONS))
    parser.add_argument("--limit", type=int, default=60, metavar="SECONDS", help="for each run")
    options = parser.parse_args()
    for glob in options.rows:
        if not fnmatch.filter(WORK, glob):
            parser.error(f"no row matches '{glob}'")
    chosen = [name for name in WORK if any(fnmatch.fnmatch(name, glob) for glob in options.rows)]
    gpu = describe_gpu()
    if options.tools:
        # Fails now, and not in the middle of the table.
        find_sanitizer()
    # KvikIO then reads files without cuFile, which few machines have.
    os.environ.setdefault("KVIKIO_COMPAT_MODE", "ON")

    print(f"{gpu}\n")
    print_row(["Work", "Plain", "`hunt`", "Target", *options.tools])
    print_row(["---"] * (4 + len(options.tools)))
    right = [
        measure(name, WORK[name], options.tools, options.limit)
        for name in chosen
        if WORK[name].is_installed()
    ]
    if missing := [name for name in chosen if not WORK[name].is_installed()]:
        print(f"\nNot installed: {', '.join(missing)}")
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
