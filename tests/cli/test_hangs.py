"""Processes that hang or are killed, on the stand-in driver."""

import json
import re
import subprocess
import sys
import time

import pytest
from conftest import unwrapped

# Each argument is a step. The job prints a line before each.
JOB = """
import ctypes, os, sys, threading
library = ctypes.CDLL(sys.argv[1])
def launch(count):
    library.scenario_launch(ctypes.c_uint64(count), ctypes.c_uint64(1), None)
def train(kernel):
    library.scenario_spin(kernel.encode())
def chatter():
    sys.stdin.readline()
    launch(20000)
    print("chattered", flush=True)
launch(0)
for step in sys.argv[2:]:
    print(step, flush=True)
    if step.isdigit():
        launch(int(step))
    elif step == "idle":
        sys.stdin.readline()
    elif step == "chatter":
        threading.Thread(target=chatter).start()
    else:
        train(step)
"""
COLLECTIVE = "ncclDevKernel_AllReduce_spin"
FLIGHT = {"CULPRIT_MODE": "flight", "CULPRIT_MAX_SIZE": "1M"}
MODES = {
    "full": {},
    "flight": FLIGHT,
    "turned ring": {"CULPRIT_MODE": "flight", "CULPRIT_MAX_SIZE": "128K"},
    "full, then ring": {"CULPRIT_MAX_SIZE": "256K"},
    "before a window": {"CULPRIT_START_AT": "kernel:never", "CULPRIT_MAX_SIZE": "1M"},
}


def eventually(look):
    deadline = time.monotonic() + 100
    while not (seen := look()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return seen


class Jobs:
    def __init__(self, stand_in):
        self.shell = stand_in
        self.started = []
        (stand_in.folder / "job.py").write_text(JOB)

    def start(self, *steps, name="a", until=None, **variables):
        """Returns once the job has come to the step `until`, or else to its last."""
        variables = {
            "CUDA_INJECTION64_PATH": self.shell.shim,
            "CULPRIT_OUTPUT": f"{name}.culprit",
        } | variables
        with (self.shell.folder / f"{name}.log").open("w") as log:
            job = subprocess.Popen(
                [sys.executable, "job.py", self.shell.parts / "libscenarios.so", *steps],
                cwd=self.shell.folder,
                env=self.shell.environment | variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.started.append(job)
        assert f"{until or steps[-1]}\n" in job.stdout
        return job

    def log(self):
        return (self.shell.folder / "a.log").read_text()

    def explain(self, *arguments):
        """A ring that has turned has a gap, and so gives "cannot tell"."""
        script = '"$0" explain "$@"; case $? in 0 | 3) ;; *) exit 1 ;; esac'
        return self.shell.run("sh", "-c", script, self.shell.program, *arguments).stdout

    def process(self, name="a"):
        return json.loads(self.explain(f"{name}.culprit", "--json", "-"))["process"]

    def once_stalled(self, name="a"):
        def stalled():
            process = self.process(name)
            return any(stream["stalled"] for stream in process["streams"]) and process["threads"] and process

        return eventually(stalled)

    def release(self):
        (self.shell.folder / "release").touch()


@pytest.fixture
def jobs(stand_in):
    jobs = Jobs(stand_in)
    yield jobs
    for job in jobs.started:
        with job:
            job.kill()


@pytest.mark.parametrize("mode", MODES)
def test_a_kernel_is_named_while_it_spins_and_not_afterwards(jobs, mode):
    job = jobs.start("2000", "spin", "idle", until="spin", **MODES[mode])
    process = jobs.once_stalled()
    (stream,) = process["streams"]
    (thread,) = process["threads"]
    assert (process["state"], stream["name"], stream["queued_behind"]) == ("running", "spin", 2)
    assert stream["seconds"] >= 1
    assert (thread["name"], thread["thread"], thread["stream"]) == (
        "cuStreamSynchronize",
        job.pid,
        stream["stream"],
    )
    assert "train job.py:7" in stream["stack"]
    assert "train job.py:7" in thread["stack"]
    assert thread["stack"][0] != stream["stack"][0]
    text = jobs.explain("a.culprit", "--html", "a.html")
    assert text.startswith(f"running: process {job.pid} on ")
    assert re.search(rf"stream \d+ +[\d.]+ s +#{stream['id']} +spin<<<1,1>>>", text)
    assert re.search(rf"thread {job.pid} +[\d.]+ s +in +cuStreamSynchronize on stream \d+", text)
    assert f"running: process {job.pid}" in (jobs.shell.folder / "a.html").read_text()

    jobs.release()
    assert job.stdout.readline() == "idle\n"
    assert (jobs.process()["streams"], jobs.process()["threads"]) == ([], [])
    job.communicate("\n")
    assert jobs.process()["state"] == "exited"
    assert "process" not in jobs.explain("a.culprit")
    assert "hang" not in jobs.log().replace(str(jobs.shell.folder), "")


def test_a_hang_outlasts_the_turning_of_the_ring(jobs):
    job = jobs.start("1", "chatter", "spin", **MODES["turned ring"])
    jobs.once_stalled()
    print(file=job.stdin, flush=True)
    assert job.stdout.readline() == "chattered\n"
    process = jobs.once_stalled()
    assert [stream["name"] for stream in process["streams"] if stream["stalled"]] == ["earlier work"]
    assert process["threads"][0]["name"] == "cuStreamSynchronize"
    assert "train job.py:7" in process["threads"][0]["stack"]


@pytest.mark.parametrize("mode", MODES)
def test_a_trace_says_that_its_process_was_killed(jobs, mode):
    job = jobs.start("2000", "idle", **MODES[mode])
    job.kill()
    job.wait()
    text = unwrapped(jobs.explain("a.culprit"))
    assert re.match(rf"killed: process {job.pid} .* never ran its exit handlers\n", text)


def test_a_process_that_is_killed_in_a_hang_leaves_it_in_its_trace_and_in_a_pack(jobs):
    job = jobs.start("spin", **FLIGHT)
    jobs.once_stalled()
    job.kill()
    job.wait()
    jobs.shell.culprit("pack", "a.culprit", "-o", "b.culprit")
    for name in ("a", "b"):
        process = jobs.process(name)
        assert (process["state"], process["streams"][0]["name"]) == ("killed", "spin")


def test_a_recording_that_stopped_does_not_pass_for_a_killed_process(stand_in):
    full_disk = {"LD_PRELOAD": stand_in.parts / "libfull_disk.so", "STAND_IN_DISK_BYTES": 1 << 18}
    stand_in.unchanged(stand_in.scenario, "launches", 5000, **full_disk)
    assert "process" not in stand_in.json("explain", *stand_in.traces(), exits=3)


def test_a_trace_from_an_earlier_release_does_not_either(shell):
    assert "process" not in shell.json("explain", shell.trace("missing_wait"))


@pytest.mark.parametrize("variables", [{}, MODES["turned ring"], {"CULPRIT_OUTPUT": "gone/a"}])
def test_each_hang_is_written_to_the_log_and_not_repeated(jobs, variables):
    job = jobs.start("2000", "spin", "spin_again", until="spin", CULPRIT_HANG_AFTER="200ms", **variables)
    report = r"#(\d+) +spin<<<1,1>>>.*?thread \d+ .*? in +cuStreamSynchronize.*? train +job\.py:7"
    number = eventually(lambda: re.search(report, jobs.log(), re.DOTALL))[1]
    if "CULPRIT_OUTPUT" not in variables:
        assert jobs.once_stalled()["streams"][0]["id"] == int(number)
    # A slow machine may hold up any call for that long, so earlier reports do not count.
    reports = jobs.log().count("may be a hang")
    time.sleep(2)
    assert jobs.log().count("may be a hang") <= reports + 1
    jobs.release()
    eventually(lambda: "spin_again<<<1,1>>>" in jobs.log())
    jobs.release()
    assert job.wait() == 0
    assert all(line.startswith("culprit: ") for line in jobs.log().splitlines())


def test_a_wrong_time_is_refused_as_a_flag_and_ignored_as_a_variable(stand_in):
    assert "--hang-after" in stand_in.refusal("record", "--hang-after", "1ms", "--", stand_in.scenario)
    said = stand_in.unchanged(stand_in.scenario, "launches", CULPRIT_HANG_AFTER="soon")
    assert said[0].startswith("ignoring CULPRIT_HANG_AFTER")
    assert said[1].startswith("recording in full")


def test_a_folder_names_the_rank_that_fell_behind(jobs):
    assert jobs.start("3", name="earlier-run").wait() == 0
    for name in ("rank0", "rank2"):
        jobs.start(COLLECTIVE, name=name, **FLIGHT)
    straggler = jobs.start("3", "idle", name="rank1", **FLIGHT)
    jobs.once_stalled("rank0")
    jobs.once_stalled("rank2")
    waiting = f"2 of 3 processes are in {COLLECTIVE}; fell behind: ./rank1.culprit, which "
    assert waiting + "is outside CUDA" in jobs.explain(".")
    assert jobs.shell.json("explain", ".")["fell_behind"] == ["./rank1.culprit"]
    straggler.kill()
    straggler.wait()
    assert waiting + "stopped calling CUDA, and was killed" in jobs.explain(".")


def test_threads_whose_breadcrumbs_pass_each_other_in_one_stream_are_no_hang(stand_in):
    program = """
import ctypes, threading, time
cuda = ctypes.CDLL("libcuda.so.1")
cuda.cuInit(0)
memory = ctypes.c_uint64()
cuda.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(8))
for _ in range(2):
    threading.Thread(target=cuda.cuMemsetD8_v2, args=(memory, 0, ctypes.c_size_t(8))).start()
time.sleep(2)
"""
    record = ["record", "--hang-after", "0.4s", "-o", "t.culprit", "--", sys.executable, "-c", program]
    assert "cuMemsetD8" not in stand_in.culprit(*record, STAND_IN_SLOW_WRITE="1").stderr
    assert len(stand_in.json("show", "t.culprit", "--kind", "memset")["operations"]) == 2
