"""Flight mode, what it survives, and the report that a fault leaves in the log."""

import importlib.util
import json
import random
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from locations import PREFIX, SAMPLES

MIB = 1 << 20
EXECUTOR = [SAMPLES / "jre/bin/java", "-cp", SAMPLES / "executor.jar", "sample.Executor"]


def in_flight(bench, **variables):
    return {"LD_PRELOAD": bench.shim, "CULPRIT_MODE": "flight", "CULPRIT_OUTPUT": bench.trace, **variables}


def logged(log, label):
    """Each row of the report in the log that has this label, with the indented rows below it."""
    return re.findall(rf"^culprit: {{1,3}}{label} (.*(?:\nculprit: {{4,}}.*)*)", log, re.MULTILINE)


def test_a_flight_trace_is_listed_and_explained_but_not_replayed(bench):
    done = bench.sample("missing_wait", **in_flight(bench))
    assert done.stdout == "PASS\n"
    assert done.stderr == f"culprit: recording in flight mode to {bench.trace}, a ring of 64 MiB\n"
    assert bench.kernels() == ["build_index", "gather"]
    bench.assert_clean("explain")
    assert bench.report("replay", exits=3)["verdict"] == "inconclusive"


def test_ten_million_launches_take_no_more_room_than_one_million(bench, record_property):
    # A ring that the first million are sure to fill.
    done = bench.run(SAMPLES / "many_launches", bench.trace, **in_flight(bench, CULPRIT_MAX_SIZE="16M"))
    early_memory, early_file, late_memory, late_file = map(int, done.stdout.split())
    record_property("peak resident bytes", f"{early_memory} then {late_memory}")
    record_property("file bytes", f"{early_file} then {late_file}")
    assert late_file <= early_file <= 16 * MIB
    assert late_memory <= early_memory + MIB
    # The recorder did not get there by giving up.
    (greeting,) = done.stderr.splitlines()
    assert "recording in flight mode" in greeting


def kill_at_a_random_moment(bench, seed):
    """Returns the number of the last launch that had returned, and the operations in the trace."""
    progress = bench.folder / f"{seed}.progress"
    progress.write_bytes(bytes(8))
    trace = bench.folder / f"{seed}.culprit"

    def returned():
        return int.from_bytes(progress.read_bytes(), sys.byteorder)

    variables = in_flight(bench, CULPRIT_OUTPUT=trace, CULPRIT_MAX_SIZE="256K")
    with bench.start(SAMPLES / "numbered_launches", progress, **variables) as process:
        deadline = time.monotonic() + 60
        while returned() == 0 and process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.002)
        # Squared, so that some die before the ring first wraps.
        time.sleep(0.3 * random.Random(seed).random() ** 2)
        process.kill()
        _, log = process.communicate()
    assert process.returncode == -signal.SIGKILL, log

    # Not through the bench, which would print fifty listings.
    shown = subprocess.run([PREFIX / "bin/culprit", "show", trace, "--json", "-"], capture_output=True)
    assert shown.returncode in (0, 3), shown.stderr
    return returned(), json.loads(shown.stdout)["operations"]


def test_fifty_killed_runs_each_reach_the_last_call_that_returned(bench, record_property):
    with ThreadPoolExecutor(5) as pool:
        runs = list(pool.map(lambda seed: kill_at_a_random_moment(bench, seed), range(50)))
    wrapped = 0
    for seed, (returned, operations) in enumerate(runs):
        numbers = [int(operation["details"], 0) for operation in operations if operation["kind"] == "launch"]
        # The kill may fall between the recorder's commit and the program's count.
        assert numbers[-1] in (returned, returned + 1), f"run {seed}"
        assert numbers == list(range(numbers[0], numbers[-1] + 1)), f"run {seed}"
        if numbers[0] > 1:
            wrapped += 1
            assert operations[0]["kind"] == "gap", f"run {seed}"
    record_property("wrapped", wrapped)
    assert wrapped > 0


def assert_names_the_faulty_task(bench, row):
    assert "decode_page<<<" in row
    assert "sample.Executor.readDictionaryPage" in row
    assert bench.place_of("Gpu.decodePage", "Executor.java") in row
    # The library that holds this frame was deleted as soon as it was loaded.
    assert "Java_sample_Gpu_decodePage" in row


def assert_describes_the_gpu(bench, log):
    (gpu,) = logged(log, "gpu")
    assert any(uuid in gpu for uuid in re.findall(r"GPU-[0-9a-f-]+", bench.run("nvidia-smi", "-L").stdout))
    (health,) = logged(log, "health")
    health = re.sub(r"\nculprit: +", " ", health)
    # A card with no ECC has no counts, but NVML must have answered.
    assert re.search(r"ECC errors: \w+ corrected, \w+ uncorrected; retired pages: .*; .*Xid", health)


@pytest.mark.parametrize("variable", ["LD_PRELOAD", "CUDA_INJECTION64_PATH"])
def test_the_log_of_an_idle_jvm_names_the_guilty_kernel_and_method(bench, variable):
    variables = {variable: bench.shim, "CULPRIT_MODE": "flight", "CULPRIT_OUTPUT": bench.trace}
    log = bench.run(*EXECUTOR, "idle", exits=20, **variables).stderr
    headline = "culprit: fault: decode_page caused cudaErrorIllegalAddress"
    assert log.index(headline) < log.index("task 11: cudaErrorIllegalAddress")
    (guilty,) = logged(log, "guilty")
    assert logged(log, "candidate") == []
    assert_describes_the_gpu(bench, log)
    assert_names_the_faulty_task(bench, guilty)


def test_the_log_of_a_busy_jvm_has_them_among_the_candidates(bench):
    log = bench.run(*EXECUTOR, "busy", exits=20, **in_flight(bench)).stderr
    assert log.count("culprit: fault: ") == 1
    # No task sees the error until the report is whole.
    assert re.search(r"^task \d+: ", log, re.MULTILINE).start() > log.index(logged(log, "health")[-1])
    assert logged(log, "guilty") == []
    candidates = logged(log, "candidate")
    assert any("scan_page<<<" in row and "sample.Executor.scan" in row for row in candidates)
    (faulty,) = (row for row in candidates if "decode_page<<<" in row)
    assert_describes_the_gpu(bench, log)
    assert_names_the_faulty_task(bench, faulty)


def test_a_healthy_jvm_passes_with_a_stream_for_each_task(bench):
    done = bench.run(*EXECUTOR, "--mended", **in_flight(bench))
    assert done.stdout == "PASS\n"
    assert len(done.stderr.splitlines()) == 1
    assert len({launch["stream"] for launch in bench.operations("--kind", "launch")}) == 16


@pytest.mark.skipif(importlib.util.find_spec("torch") is None, reason="PyTorch is not installed")
def test_the_log_of_a_pytorch_fault_has_the_lines_of_the_script(bench):
    script = "torch_bad_index.py"
    done = bench.run(sys.executable, SAMPLES / script, exits=1, **in_flight(bench))
    assert done.stdout.endswith("FAIL\n")
    (guilty,) = logged(done.stderr, "guilty")
    for function, text in (("embed", "table[tokens]"), ("main", "= embed(")):
        assert re.search(rf"\b{function} +\S*{bench.place_of(text, script)}\b", guilty)


def test_the_command_on_a_fault_runs_once_and_can_save_the_trace(bench):
    saved, runs = bench.folder / "saved.culprit", bench.folder / "runs"
    command = f'cp "$1" {shlex.quote(str(saved))}; echo ran >> {shlex.quote(str(runs))}'
    assert (
        bench.sample("late_error", exits=1, **in_flight(bench, CULPRIT_ON_FAULT=command)).stdout == "FAIL\n"
    )
    assert runs.read_text() == "ran\n"
    guilty = bench.report("explain", trace=saved, exits=1)["findings"][0]["operations"][0]
    assert guilty["role"] == "guilty"
    bench.assert_launched_at(guilty, "reset_row", "main", "late_error.cu")


def test_explain_orders_a_folder_of_faults_by_time_and_groups_them(bench):
    folder = bench.folder / "executors"
    # The order of the names is not the order of the faults.
    for executor, sample, exits in (
        ("c", "late_error", 1),
        ("b", "missing_wait", 0),
        ("a", "index_overflow", 1),
    ):
        (folder / executor).mkdir(parents=True)
        bench.sample(
            sample, exits=exits, **in_flight(bench, CULPRIT_OUTPUT=folder / executor / "app.culprit")
        )

    report = bench.report("explain", trace=folder, exits=1)
    first, second = report["findings"]
    assert "reset_row" in first["summary"]
    assert "c/app.culprit" in str(first["trace"])
    assert "read_partition" in second["summary"]
    assert "a/app.culprit" in str(second["trace"])
    kernels = {group["name"].split("(")[0]: group["faults"] for group in report["by_kernel"]}
    assert kernels == {"reset_row": 1, "read_partition": 1}
    assert [group["faults"] for group in report["by_gpu"]] == [2]


def test_doctor_finds_nothing_to_mend_and_leaves_nothing_behind(bench):
    assert bench.culprit("doctor").stdout != ""
    assert list(bench.folder.iterdir()) == []


@pytest.mark.skipif(shutil.which("compute-sanitizer") is None, reason="compute-sanitizer is not installed")
def test_under_compute_sanitizer_the_program_is_unchanged(bench):
    done = bench.run("compute-sanitizer", SAMPLES / "missing_wait", "--mended", **in_flight(bench))
    assert "PASS" in done.stdout.splitlines()
    assert "ERROR SUMMARY: 0 errors" in done.stdout
    # Which tool gets the callbacks depends on their versions: culprit records, or says that it cannot.
    if "culprit: not recording: " not in done.stdout + done.stderr:
        assert bench.kernels() == ["build_index", "gather"]
