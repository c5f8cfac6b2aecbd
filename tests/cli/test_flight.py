"""Flight mode, the report in the log, explain on many traces and doctor, on the stand-in driver."""

import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

FLIGHT = {"CULPRIT_MODE": "flight", "CULPRIT_MAX_SIZE": "256K"}


def fault(stand_in, *command, **variables):
    """Gives the log of a program that faults under the recorder."""
    command = command or (stand_in.scenario, "fault", 5000)
    return stand_in.run(*command, exits=1, CUDA_INJECTION64_PATH=stand_in.shim, **variables).stderr


def test_a_flight_trace_holds_no_data_and_cannot_be_replayed(stand_in):
    stand_in.culprit(
        "record", "--mode", "Flight", "-o", "a.culprit", "--", stand_in.scenario, "allocations", 1, 64
    )
    assert b"\x02" * 64 not in (stand_in.folder / "a.culprit").read_bytes()
    assert stand_in.json("explain", "a.culprit")["verdict"] == "no-fault"
    for command in ("replay", "check"):
        assert "flight mode saves no code" in stand_in.culprit(command, "a.culprit", exits=3).stdout


@pytest.mark.parametrize(
    "variables", [{}, FLIGHT, {"CULPRIT_MAX_SIZE": "256K"}, {"CULPRIT_OUTPUT": "gone/a"}]
)
def test_the_log_alone_names_the_kernel_its_line_and_its_freed_argument(stand_in, variables):
    log = fault(stand_in, **variables)
    assert all(line.startswith("culprit: ") for line in log.splitlines())
    assert log.count("fault: wild_store caused cudaErrorIllegalAddress") == 1
    assert re.search(r"guilty .* wild_store<<<1,1>>>", log)
    assert re.search(r"scenario_fault +scenarios\.cpp:\d+", log)
    assert re.search(r"its argument 0x\w+ points into allocation #\d+, which #\d+ had freed", log)
    assert re.search(r"gpu .*GPU-[-0-9a-f]{36}", log)
    assert re.search(r"health +\w", log)


def test_the_report_comes_before_the_program_sees_the_error(stand_in):
    script = '"$0" fault 2>&1'
    output = stand_in.run(
        "sh", "-c", script, stand_in.scenario, exits=1, CUDA_INJECTION64_PATH=stand_in.shim
    ).stdout
    assert output.index("guilty") < output.index("result 700")


def test_a_log_that_nobody_reads_does_not_kill_the_program(stand_in):
    with subprocess.Popen(
        ["sh", "-c", 'read -r _; exec "$0" launches', stand_in.scenario],
        cwd=stand_in.folder,
        env=stand_in.environment | {"CUDA_INJECTION64_PATH": str(stand_in.shim)},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as program:
        program.stderr.close()
        program.stdin.close()
    assert program.returncode == 0


@pytest.mark.parametrize("command", ['cp "$1" kept.culprit; echo ran', "./keep.sh"])
@pytest.mark.parametrize("output", ["a b.culprit", "gone/a.culprit"])
def test_the_command_at_a_fault_runs_once_with_a_trace_that_explains_it(stand_in, command, output):
    script = stand_in.folder / "keep.sh"
    script.write_text('#!/bin/sh\ncp "$1" kept.culprit; echo ran\n')
    script.chmod(0o700)
    log = fault(stand_in, CULPRIT_ON_FAULT=command, CULPRIT_OUTPUT=output, **FLIGHT)
    assert log.splitlines().count("ran") == 1
    assert "wild_store caused" in stand_in.culprit("explain", "kept.culprit", exits=1).stdout


def test_a_command_that_hangs_is_ended_with_its_children(stand_in):
    log = fault(stand_in, CULPRIT_ON_FAULT='sleep 600 & echo $! > child; wait; : "$1"')
    assert "CULPRIT_ON_FAULT was ended after 20 s" in log
    status = stand_in.run("sh", "-c", 'cat "/proc/$(cat child)/stat"; true').stdout
    assert status == "" or ") Z " in status


def test_configured_core_dumps_are_mentioned_at_the_start(stand_in):
    said = stand_in.unchanged(stand_in.scenario, "launches", CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1)
    assert "core dumps" in said[1]


PYTHON = """
import ctypes, sys, threading
library = ctypes.CDLL(sys.argv[1])
class Model:
    def vorwärts(self):
        return library.scenario_fault()
def train():
    global result
    result = Model().vorwärts()
thread = threading.Thread(target=train)
thread.start()
thread.join()
sys.exit(result != 0)
"""


def test_python_frames_follow_the_native_ones(stand_in):
    (stand_in.folder / "job.py").write_text(PYTHON)
    log = fault(stand_in, sys.executable, "job.py", stand_in.parts / "libscenarios.so", **FLIGHT)
    assert re.search(r"scenario_fault.*Model\.vorwärts +job\.py:6\n.* train +job\.py:9\n", log, re.DOTALL)


def test_a_findings_id_tells_python_callers_apart_but_not_their_lines(stand_in):
    def id_of(source):
        (stand_in.folder / "job.py").write_text(source)
        fault(stand_in, sys.executable, "job.py", stand_in.parts / "libscenarios.so", **FLIGHT)
        (trace,) = stand_in.traces()
        (finding,) = stand_in.json("explain", trace, exits=1)["findings"]
        trace.unlink()
        return finding["id"]

    assert id_of(PYTHON) == id_of("\n" + PYTHON) != id_of(PYTHON.replace("Model", "Vendor"))


def test_nvtx_ranges_keep_to_their_domains_and_started_ones_cross_threads(stand_in):
    stand_in.culprit("record", "--mode", "flight", "-o", "a.culprit", "--", stand_in.parts / "nvtx_program")
    launches = stand_in.json("show", "a.culprit", "--kind", "launch")["operations"]
    ranges = [launch.get("range") for launch in launches]
    assert ranges[:7] == [
        "query > join@tables > wide",
        "query > wide",
        "query",
        "join@tables > query",
        "first > second",
        "second > third",
        None,
    ]
    assert re.fullmatch(r"(x+ > )+outer", ranges[7])
    assert re.fullmatch(r"(x+ > )+outer( > x+)+", ranges[8])
    assert ranges[9] == "outer"
    assert (launches[10]["test"], ranges[10]) == ("sorts", "load > outer")


def test_java_frames_follow_those_of_a_library_that_was_deleted(stand_in):
    log = fault(stand_in, "java", "-Xcheck:jni", "-jar", stand_in.parts / "stand_in.jar", "fault", **FLIGHT)
    assert re.search(
        r"standin\.Job\.gatherFreedColumn +Job\.java:\d+.* via Java_standin_Job_\w+ ", log, re.DOTALL
    )
    (trace,) = stand_in.traces()
    stack = stand_in.json("explain", trace, exits=1)["findings"][0]["operations"][0]["stack"]
    assert any(frame.startswith("Java_standin_Job_") for frame in stack)
    assert stack[-1].startswith("standin.Job.main Job.java:")


def test_a_storm_of_calls_from_java_has_sampled_frames_that_say_so(stand_in):
    stand_in.unchanged("java", "-jar", stand_in.parts / "stand_in.jar", "count", 20000)
    stacks = [
        call["stack"] for call in stand_in.json("show", *stand_in.traces(), "--kind", "launch")["operations"]
    ]
    sampled = [any("from an earlier call" in frame for frame in stack) for stack in stacks]
    assert not any(sampled[:900])
    assert any(sampled)
    assert all(stack[-2].startswith("standin.Job.countRows") for stack in stacks)


def test_a_faults_source_lines_outlive_the_binaries(stand_in):
    shutil.copy(stand_in.parts / "libscenarios.so", stand_in.folder)
    (stand_in.folder / "job.py").write_text(PYTHON)
    fault(stand_in, sys.executable, "job.py", "./libscenarios.so", **FLIGHT)
    (stand_in.folder / "libscenarios.so").unlink()
    assert re.search(r"scenario_fault +scenarios\.cpp:\d+", stand_in.culprit("explain", ".", exits=1).stdout)


def test_a_ring_can_be_read_while_its_process_runs(stand_in):
    environment = (
        stand_in.environment
        | FLIGHT
        | {
            "CUDA_INJECTION64_PATH": str(stand_in.shim),
            "CULPRIT_OUTPUT": "a.culprit",
            "CULPRIT_MAX_SIZE": "1M",
        }
    )
    command = [stand_in.scenario, "progress", str(10**12)]
    with subprocess.Popen(command, cwd=stand_in.folder, env=environment, stderr=subprocess.PIPE) as program:
        try:
            program.stderr.readline()
            for _ in range(5):
                time.sleep(0.05)
                steps = stand_in.steps("a.culprit")
                assert steps == list(range(steps[0], steps[-1] + 1))
        finally:
            program.send_signal(signal.SIGKILL)


def test_a_folder_is_explained_in_order_of_time_and_grouped(stand_in):
    for name, card in (("z-first", "1"), ("a-second", "2")):
        (stand_in.folder / name).mkdir()
        fault(stand_in, CULPRIT_OUTPUT=name, STAND_IN_GPU_UUID=card * 16, **FLIGHT)
    stand_in.unchanged(stand_in.scenario, "launches")
    (stand_in.folder / "damaged.culprit").write_text("nothing")
    shutil.copy(next((stand_in.folder / "z-first").iterdir()), stand_in.folder / "zz-copy.culprit")

    report = stand_in.json("explain", ".", exits=1)
    assert [finding["trace"].split("/")[1] for finding in report["findings"]] == ["z-first", "a-second"]
    assert report["by_kernel"] == [{"name": "wild_store", "faults": 2}]
    assert [group["faults"] for group in report["by_gpu"]] == [1, 1]
    assert len(report["traces"]) == 3
    assert "damaged.culprit" in report["notes"][0]
    text = stand_in.culprit("explain", "a-second", "z-first", exits=1).stdout
    assert re.match(r"the first fault, at \S+Z, is in z-first/", text)
    assert "suspect the kernel: wild_store failed on 2 GPUs" in text


def test_doctor_says_what_is_missing(shell):
    assert re.search(r"FAILED +gpu .*\n +install NVIDIA's driver", shell.culprit("doctor", exits=3).stdout)
    assert shell.files() == []


def test_doctor_says_how_to_get_a_libcupti_and_names_a_wrong_setting(stand_in):
    text = stand_in.culprit(
        "doctor", exits=1, CULPRIT_CUPTI="/gone/libcupti.so.13", CULPRIT_INJECT="on=lunch"
    ).stdout
    assert re.search(r"FAILED +recording .*libcupti.*\n.*nvidia-cuda-cupti", text)
    assert "CULPRIT_INJECT" in text


def test_doctor_does_not_blame_a_libcupti_that_loaded(stand_in):
    # The stand-in cannot run doctor's kernel.
    text = stand_in.culprit("doctor", exits=1).stdout
    assert re.search(r"FAILED +recording .*\n +see that CUDA programs run here", text)
    assert "nvidia-cuda-cupti" not in text
