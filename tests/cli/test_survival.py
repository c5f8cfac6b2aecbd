"""Whatever befalls the recorder, the program runs as it would have, and a loss is said once."""

import random
import re
import signal
import struct
import subprocess
import time

import pytest

IN_MEMORY = "; recording in memory, for a report in this log only"


@pytest.fixture(params=["full", "flight"])
def mode(request, stand_in):
    stand_in.environment["CULPRIT_MODE"] = request.param
    return request.param


def without_greeting(said, mode):
    assert said[0].startswith(
        {"full": "recording in full to ", "flight": "recording in flight mode to "}[mode]
    )
    return said[1:]


def from_to(first, last):
    return list(range(first, last + 1))


def of_thread(steps, thread, each):
    """One thread's launches, counted from 1."""
    return [step - thread * each for step in steps if (step - 1) // each == thread]


def kill_after(stand_in, seconds, each, threads, **variables):
    """Kills the program that long after its first launch, and gives each thread's count of returned ones."""
    progress = stand_in.folder / "progress"
    progress.write_bytes(bytes(8 * threads))
    with subprocess.Popen(
        [stand_in.scenario, "progress", str(each), str(threads)],
        cwd=stand_in.folder,
        env=stand_in.environment | variables | {"CUDA_INJECTION64_PATH": str(stand_in.shim)},
        stderr=subprocess.DEVNULL,
    ) as program:
        try:
            deadline = time.monotonic() + 60
            while not any(progress.read_bytes()):
                assert program.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.001)
            time.sleep(seconds)
        finally:
            program.kill()
    assert program.returncode == -signal.SIGKILL
    return struct.unpack(f"{threads}Q", progress.read_bytes())


@pytest.mark.parametrize(("threads", "runs"), [(1, 15), (4, 10)])
def test_a_killed_programs_trace_reaches_the_last_call_that_returned(stand_in, mode, threads, runs):
    each = 100_000_000
    moments = random.Random(threads)
    ring = {"CULPRIT_MAX_SIZE": "128K"} if mode == "flight" else {}
    wrapped = 0
    for _ in range(runs):
        counts = kill_after(stand_in, moments.uniform(0, 0.02), each, threads, **ring)
        (trace,) = stand_in.traces()
        steps = stand_in.steps(trace)
        assert steps
        wrapped += len(steps) < sum(counts)
        for thread, returned in enumerate(counts):
            kept = of_thread(steps, thread, each)
            if not kept:
                # The others may have filled the ring while this thread had no core.
                assert mode == "flight" or returned == 0
                continue
            # A call is written before the program can count it.
            assert kept[-1] in (returned, returned + 1)
            assert kept == from_to(kept[0] if mode == "flight" else 1, kept[-1])
        trace.unlink()
    assert (wrapped > 0) == (mode == "flight")


def disk_of(stand_in, size):
    return {"LD_PRELOAD": stand_in.parts / "libfull_disk.so", "STAND_IN_DISK_BYTES": size}


def test_a_disk_that_fills_ends_a_full_trace_with_a_gap(stand_in):
    said = stand_in.unchanged(stand_in.scenario, "launches", 20_000, 4, **disk_of(stand_in, 1 << 20))
    assert without_greeting(said, "full") == ["stopped recording: the disk is full"]
    (trace,) = stand_in.traces()
    assert 0 < len(stand_in.steps(trace)) < 80_000
    (gap,) = stand_in.gaps(trace)
    assert "disk" in gap


def test_a_ring_needs_no_more_disk_than_its_size(stand_in):
    ring = {"CULPRIT_MODE": "flight", "CULPRIT_MAX_SIZE": "256K"}
    said = stand_in.unchanged(stand_in.scenario, "launches", 50_000, **ring, **disk_of(stand_in, 256 << 10))
    assert without_greeting(said, "flight") == []
    (trace,) = stand_in.traces()
    assert trace.stat().st_size <= 256 << 10
    assert stand_in.steps(trace)[-1] == 50_000


@pytest.mark.parametrize(
    ("mode", "room"), [("full", 0), ("flight", 0), ("flight", 1 << 20)], indirect=["mode"]
)
def test_a_disk_that_is_full_at_the_start_leaves_no_broken_file(stand_in, mode, room):
    (line,) = stand_in.unchanged(stand_in.scenario, "launches", 1000, **disk_of(stand_in, room))
    assert re.fullmatch(f"cannot create .*: No space left on device{IN_MEMORY}", line)
    assert stand_in.files() == []


def test_a_limit_on_file_sizes_does_not_kill_the_program(stand_in, mode):
    limited = ("bash", "-c", 'ulimit -f 512; exec "$@"', "bash")
    said = stand_in.unchanged(*limited, stand_in.scenario, "launches", 50_000)
    assert len(set(without_greeting(said, mode))) == len(said) - 1 <= 1
    (trace,) = stand_in.traces()
    assert stand_in.steps(trace)[-1] == 50_000


def test_a_full_trace_at_its_limit_keeps_its_start_and_goes_on_as_a_ring(stand_in):
    said = stand_in.unchanged(stand_in.scenario, "launches", 100_000, CULPRIT_MAX_SIZE="1M")
    (line,) = without_greeting(said, "full")
    assert "flight" in line
    (trace,) = stand_in.traces()
    steps = stand_in.steps(trace)
    assert (steps[0], steps[-1]) == (1, 100_000)
    assert len(steps) < 100_000
    assert stand_in.gaps(trace)


# Permissions would not stop root, so these paths are ones that nobody can create.
@pytest.mark.parametrize("path", ["gone/app.culprit", "file/app.culprit"])
def test_an_unwritable_path_is_said_once(stand_in, mode, path):
    (stand_in.folder / "file").touch()
    (line,) = stand_in.unchanged(stand_in.scenario, "allocations", 100, 4, CULPRIT_OUTPUT=path)
    assert re.fullmatch(f"cannot create .*{path}: .+{IN_MEMORY}", line)
    assert stand_in.files() == ["file"]


def test_a_fault_reaches_the_log_with_no_file(stand_in, mode):
    said = stand_in.unchanged(stand_in.scenario, "fault", 100, exits=1, CULPRIT_OUTPUT="gone/app.culprit")
    assert said[0].endswith(IN_MEMORY)
    (headline,) = (line for line in said if line.startswith("fault: "))
    assert headline.startswith("fault: wild_store caused cudaErrorIllegalAddress")
    assert stand_in.files() == []


def test_a_forked_child_leaves_its_parents_trace_alone(stand_in, mode):
    said = stand_in.unchanged(stand_in.scenario, "fork", 1000)
    assert without_greeting(said, mode) == []
    (trace,) = stand_in.traces()
    assert stand_in.steps(trace) == from_to(1, 2000)
    assert stand_in.gaps(trace) == []


def test_an_executed_child_gets_a_trace_of_its_own(stand_in, mode):
    said = stand_in.unchanged(stand_in.scenario, "exec", 1000, CULPRIT_OUTPUT="app.culprit")
    assert without_greeting(without_greeting(said, mode), mode) == []
    parents = stand_in.folder / "app.culprit"
    (childs,) = set(stand_in.traces()) - {parents}
    assert stand_in.steps(parents) == from_to(1, 2000)
    assert stand_in.steps(childs) == from_to(1, 1000)


def test_64_threads_lose_nothing(stand_in, mode):
    said = stand_in.unchanged(stand_in.scenario, "launches", 1000, 64)
    assert without_greeting(said, mode) == []
    (trace,) = stand_in.traces()
    # The sort is stable, so this also checks each thread's order.
    assert sorted(stand_in.steps(trace), key=lambda step: (step - 1) // 1000) == from_to(1, 64_000)


def test_64_threads_share_a_small_ring(stand_in):
    ring = {"CULPRIT_MODE": "flight", "CULPRIT_MAX_SIZE": "64K"}
    said = stand_in.unchanged(stand_in.scenario, "fault", 2000, 64, exits=1, **ring)
    assert without_greeting(said, "flight")[0].startswith("fault: wild_store caused")
    (trace,) = stand_in.traces()
    assert "wild_store caused" in stand_in.culprit("explain", trace, exits=1).stdout


def test_threads_that_come_and_go_lose_nothing(stand_in, mode):
    said = stand_in.unchanged(stand_in.scenario, "churn", 2000, 5)
    assert without_greeting(said, mode) == []
    (trace,) = stand_in.traces()
    assert stand_in.steps(trace) == from_to(1, 10_000)


def test_threads_that_are_gone_do_not_clog_a_small_ring(stand_in):
    ring = {"CULPRIT_MODE": "flight", "CULPRIT_MAX_SIZE": "64K"}
    said = stand_in.unchanged(stand_in.scenario, "churn", 5000, 2, **ring)
    assert without_greeting(said, "flight") == []
    (trace,) = stand_in.traces()
    steps = stand_in.steps(trace)
    assert 1 < steps[0] < 10_000
    assert steps == from_to(steps[0], 10_000)


def test_exit_while_other_threads_are_in_calls(stand_in, mode):
    for _ in range(5):
        said = stand_in.unchanged(stand_in.scenario, "exit", 200, 4, exits=7)
        assert without_greeting(said, mode) == []
        (trace,) = stand_in.traces()
        assert len(stand_in.steps(trace)) >= 4 * 200
        trace.unlink()


@pytest.mark.parametrize(
    ("variables", "words"),
    [({"CULPRIT_CUPTI": "gone/libcupti.so.13"}, "libcupti"), ({"STAND_IN_CUPTI_HELD": 1}, "holds CUPTI")],
    ids=["missing", "held"],
)
def test_without_cupti_the_program_runs_unrecorded(stand_in, mode, variables, words):
    (line,) = stand_in.unchanged(stand_in.scenario, "count", 100, **variables)
    assert line.startswith("not recording: ")
    assert words in line
    assert stand_in.files() == []


def test_a_closed_standard_stream_does_not_become_the_trace(stand_in):
    script = 'exec "$0" launches 3 >&- 2>&-'
    stand_in.run("sh", "-c", script, stand_in.scenario, CUDA_INJECTION64_PATH=stand_in.shim)
    assert stand_in.steps(*stand_in.traces()) == [1, 2, 3]


def test_the_streams_of_threads_that_have_ended_are_not_kept_as_live(stand_in):
    stand_in.unchanged(stand_in.scenario, "churn", 3000, 1, CULPRIT_MODE="flight", CULPRIT_MAX_SIZE="256K")
    assert stand_in.gaps(*stand_in.traces()) == ["the ring has reclaimed earlier operations"]
