"""Processes that record to one disk leave half of it free.

A recorder counts every live trace on its disk, so no other test may record meanwhile.
"""

import os
import subprocess
import sys

import pytest

# Starts CUDA, and then waits for the others.
RANK = """
import ctypes, sys
launch = ctypes.CDLL(sys.argv[1]).scenario_launch
print(launch(ctypes.c_uint64(1), ctypes.c_uint64(1), None), flush=True)
input()
print(launch(ctypes.c_uint64(30000), ctypes.c_uint64(2), None), flush=True)
input()
"""


def start_rank(stand_in, free, **variables):
    small_disk = {
        "CUDA_INJECTION64_PATH": str(stand_in.shim),
        "LD_PRELOAD": str(stand_in.parts / "libfull_disk.so"),
        "STAND_IN_FREE_BYTES": str(free),
    }
    return subprocess.Popen(
        [sys.executable, "-c", RANK, stand_in.parts / "libscenarios.so"],
        cwd=stand_in.folder,
        env=stand_in.environment | small_disk | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        bufsize=0,
    )


def test_a_process_that_is_slow_to_start_takes_no_half_of_what_the_others_left(stand_in):
    free = 16 << 20
    pipe = stand_in.folder / "hold"
    os.mkfifo(pipe)
    ranks = [start_rank(stand_in, free, CULPRIT_MODE="flight", CULPRIT_OUTPUT=".", STAND_IN_HOLD=str(pipe))]
    try:
        with pipe.open("w"):
            pipe.unlink()
            ranks.append(start_rank(stand_in, free, CULPRIT_MODE="flight", CULPRIT_OUTPUT="."))
            assert ranks[1].stdout.readline() == b"0\n"
        assert ranks[0].stdout.readline() == b"0\n"
        sizes = [trace.stat().st_size for trace in stand_in.traces()]
    finally:
        for rank in ranks:
            rank.communicate()
    assert len(sizes) == 2
    assert free // 4 < sum(sizes) <= free // 2 + (3 << 19)


@pytest.mark.parametrize("mode", ["full", "flight"])
@pytest.mark.parametrize("folders", [["."], [f"rank{rank}" for rank in range(8)]], ids=["one", "many"])
def test_eight_processes_take_half_the_free_disk_between_them(stand_in, mode, folders):
    free = 48 << 20
    for folder in folders:
        (stand_in.folder / folder).mkdir(exist_ok=True)
    ranks = [
        start_rank(stand_in, free, CULPRIT_MODE=mode, CULPRIT_OUTPUT=folders[rank % len(folders)])
        for rank in range(8)
    ]
    try:
        for _ in range(2):
            assert [rank.stdout.readline() for rank in ranks] == [b"0\n"] * 8
            for rank in ranks:
                rank.stdin.write(b"\n")
    finally:
        for rank in ranks:
            rank.communicate()
    # Each may take a MiB more, for its ring.
    assert sum(trace.stat().st_size for trace in stand_in.traces()) <= free // 2 + (10 << 20)
    assert len(stand_in.traces()) == 8
    smallest = min(stand_in.traces(), key=lambda trace: trace.stat().st_size)
    assert stand_in.steps(smallest)[-1] == 30_001
