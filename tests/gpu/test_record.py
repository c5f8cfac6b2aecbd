"""The recorder, and what show and explain make of its traces."""

import signal
import stat
import sys

import pytest

OUT_OF_MEMORY = 2
ILLEGAL_ADDRESS = 700


def with_role(finding, role):
    return [operation for operation in finding["operations"] if operation["role"] == role]


@pytest.mark.parametrize("sample", ["missing_wait", "one_of_eight"])
def test_the_bug_stays_hidden_in_twenty_plain_runs(bench, sample):
    assert [bench.sample(sample).stdout for _ in range(20)] == ["PASS\n"] * 20


@pytest.mark.parametrize("sample", ["missing_wait", "missing_wait_static"])
@pytest.mark.parametrize("variable", ["LD_PRELOAD", "CUDA_INJECTION64_PATH"])
def test_one_variable_records_either_runtime(bench, variable, sample):
    done = bench.sample(sample, CULPRIT_OUTPUT=bench.trace, **{variable: bench.shim})
    assert done.stdout == "PASS\n"
    (announcement,) = done.stderr.splitlines()
    assert announcement.startswith("culprit:")
    assert bench.trace.name in announcement

    first, second = bench.operations("--kind", "launch", "--stacks")
    bench.assert_launched_at(first, "build_index", "Loader::stage", "missing_wait.cu")
    bench.assert_launched_at(second, "gather", "Join::probe", "missing_wait.cu")
    assert first["stream"] != second["stream"]


@pytest.mark.parametrize(
    "command",
    [
        ["bash", "-c", "echo out | cat; echo err >&2; exit 7"],
        [sys.executable, "-c", "import sys; print('out'); print('err', file=sys.stderr); sys.exit(7)"],
    ],
    ids=["bash", "python3"],
)
def test_the_preload_does_nothing_in_a_program_without_cuda(bench, command):
    for output in ({}, {"CULPRIT_OUTPUT": bench.trace}):
        done = bench.run(*command, exits=7, LD_PRELOAD=bench.shim, **output)
        assert (done.stdout, done.stderr) == ("out\n", "err\n")
        assert list(bench.folder.iterdir()) == []


def test_every_operation_is_recorded_with_no_gap(bench):
    assert bench.record("every_operation").stdout == "PASS\n"
    operations = bench.operations()
    assert [operation for operation in operations if operation["kind"] == "gap"] == []
    kinds = {operation["kind"] for operation in operations}
    assert kinds >= {"alloc", "free", "copy", "memset", "launch", "stream", "sync", "global", "context"}
    failed = [operation["name"] for operation in operations if operation["result"] == OUT_OF_MEMORY]
    assert failed == ["cuMemAlloc"]
    bench.assert_clean("explain")


def test_each_thread_has_its_own_default_stream(bench):
    bench.record("ordered_across_threads")
    gathers = bench.operations("--kind", "launch", "--name", "gather*")
    assert len(gathers) == 8
    assert len({launch["thread"] for launch in gathers}) == 8
    assert len({launch["stream"] for launch in gathers}) == 8


def test_only_its_owner_can_read_a_trace(bench):
    bench.record("missing_wait")
    assert stat.S_IMODE(bench.trace.stat().st_mode) == 0o600


def test_a_trace_is_overwritten_only_with_force(bench):
    bench.record("missing_wait")
    original = bench.trace.read_bytes()

    bench.record("one_of_eight", exits=(0, 2))
    assert bench.trace.read_bytes() == original
    assert bench.preload("one_of_eight").stdout == "PASS\n"
    assert bench.trace.read_bytes() == original

    bench.record("one_of_eight", "--force")
    assert bench.kernels().count("gather") == 8


def test_two_processes_give_two_traces(bench):
    samples = [bench.samples / "missing_wait", bench.samples / "one_of_eight"]
    bench.culprit("record", "-o", bench.trace, "--", "bash", "-c", '"$0" && "$1"', *samples)
    (later,) = bench.folder.glob("app.*.culprit")
    assert bench.kernels().count("gather") == 1
    assert bench.kernels(trace=later).count("gather") == 8


def test_record_exits_as_the_program_did(bench):
    command = ["bash", "-c", '"$0"; exit 42', bench.samples / "missing_wait"]
    assert bench.culprit("record", "-o", bench.trace, "--", *command, exits=42).stdout == "PASS\n"


def test_the_size_limit_is_a_gap_and_the_program_goes_on(bench):
    assert bench.preload("every_operation", CULPRIT_MAX_SIZE="64K").stdout == "PASS\n"
    assert bench.trace.stat().st_size <= 64 << 10
    assert bench.operations("--kind", "gap") != []
    for subcommand in ("explain", "replay"):
        assert bench.report(subcommand, exits=3)["verdict"] == "inconclusive"


def test_an_unwritable_output_changes_nothing_in_the_program(bench):
    # Permissions would not stop root, but nobody can write below a plain file.
    plain_file = bench.folder / "file"
    plain_file.touch()
    done = bench.preload("every_operation", CULPRIT_OUTPUT=plain_file / "app.culprit")
    assert done.stdout == "PASS\n"
    (complaint,) = done.stderr.splitlines()
    assert complaint.startswith("culprit:")
    assert list(bench.folder.iterdir()) == [plain_file]


def test_a_killed_program_leaves_a_whole_trace(bench):
    assert bench.record("killed", exits=(-signal.SIGKILL, 128 + signal.SIGKILL)).stdout == "PASS\n"
    assert bench.kernels() == ["stall", "build_index", "gather"]
    assert bench.operations()[-1]["name"] == "cuStreamSynchronize"
    bench.assert_clean("replay")


def test_explain_blames_the_kernel_and_not_the_copy_that_saw_the_error(bench):
    bench.record("late_error", exits=1)
    report = bench.report("explain", exits=1)
    fault = report["findings"][0]
    assert (fault["kind"], fault["error"]) == ("fault", "cudaErrorIllegalAddress")
    assert fault["error"] in fault["summary"]
    for expected in (fault["error"], "reset_row", "late_error.cu:"):
        assert expected in report["text"]

    (guilty,) = with_role(fault, "guilty")
    bench.assert_launched_at(guilty, "reset_row", "main", "late_error.cu")
    assert with_role(fault, "candidate") == []

    (surfaced,) = with_role(fault, "surfaced")
    assert surfaced["name"] == "cuMemcpyDtoH"
    between = [
        operation for operation in bench.operations() if guilty["id"] < operation["id"] <= surfaced["id"]
    ]
    assert sum(operation["kind"] == "launch" for operation in between) == 50
    assert between[-1]["result"] == ILLEGAL_ADDRESS

    echoes = with_role(fault, "echo")
    assert echoes != []
    assert all(echo["id"] > surfaced["id"] for echo in echoes)


def test_explain_ranks_the_kernel_with_a_freed_argument_first(bench):
    bench.record("two_suspects", exits=1)
    fault = bench.report("explain", exits=1)["findings"][0]
    assert with_role(fault, "guilty") == []
    likely, innocent = with_role(fault, "candidate")
    bench.assert_launched_at(likely, "update_cache", "main", "two_suspects.cu")
    bench.assert_launched_at(innocent, "count_batch", "main", "two_suspects.cu")
