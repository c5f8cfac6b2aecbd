"""The recorder harms neither an awkward program nor its files, and says nothing wrong of it."""

import fcntl
import re
import shutil
import signal
import subprocess
import sys

import pytest

TRUNCATED = "stopped recording: the trace's file was truncated, or the disk could not write it"
RESTARTED = "the trace's file was emptied; the ring has lost its earlier calls, and starts again"
GUILTY = "fault: wild_store caused cudaErrorIllegalAddress"


@pytest.fixture(params=["full", "flight"])
def mode(request, stand_in):
    stand_in.environment.update(CULPRIT_MODE=request.param, CULPRIT_OUTPUT="a.culprit")
    return request.param


def awkward(stand_in, *arguments, **options):
    return stand_in.unchanged(stand_in.parts / "awkward_program", *arguments, **options)


def about_truncation(said):
    return [line for line in said if "trace's file was" in line]


def notice_in(mode):
    return [RESTARTED if mode == "flight" else TRUNCATED]


@pytest.mark.parametrize("threads", [1, 16])
def test_emptying_a_live_trace_is_survived_and_said_once(stand_in, mode, threads):
    ring = {"CULPRIT_MAX_SIZE": "256K"} if mode == "flight" else {}
    for _ in range(3):
        said = awkward(stand_in, "cutting", "a.culprit", 0, threads, **ring)
        assert about_truncation(said) == notice_in(mode)
        if mode == "flight":
            assert any(line.startswith(GUILTY) for line in said)
            assert GUILTY in stand_in.culprit("explain", "a.culprit", exits=1).stdout
        (stand_in.folder / "a.culprit").unlink()


@pytest.mark.parametrize("size", [10, 5000])
def test_a_trace_that_is_cut_short_is_left_at_that_size(stand_in, mode, size):
    assert about_truncation(awkward(stand_in, "cutting", "a.culprit", size, 4)) == [TRUNCATED]
    assert (stand_in.folder / "a.culprit").stat().st_size == size


@pytest.mark.parametrize(
    ("handler", "exits"), [("never", -signal.SIGBUS), ("before", 9), ("after", 9), ("chaining", 9)]
)
def test_a_programs_handler_gets_its_own_bus_error_and_not_the_recorders(stand_in, mode, handler, exits):
    assert about_truncation(awkward(stand_in, "handling", "a.culprit", handler, exits=exits)) == notice_in(
        mode
    )


FAULTHANDLER = """
import ctypes, faulthandler, mmap, os, sys, time
launch = lambda: ctypes.CDLL(sys.argv[1]).scenario_launch(ctypes.c_uint64(10), ctypes.c_uint64(1), None)
launch()
faulthandler.enable()
time.sleep(0.001)
os.truncate("a.culprit", 0)
print(launch(), flush=True)
with open("own", "w+b") as file:
    file.truncate(1)
    mapped = mmap.mmap(file.fileno(), 1)
    file.truncate(0)
    mapped[0]
"""


def test_pythons_faulthandler_reports_only_the_programs_own_bus_error(stand_in, mode):
    command = (sys.executable, "-c", FAULTHANDLER, stand_in.parts / "libscenarios.so")
    result = stand_in.run(*command, exits=-signal.SIGBUS, CUDA_INJECTION64_PATH=stand_in.shim)
    assert result.stdout == "0\n"
    assert result.stderr.count("Fatal Python error: Bus error") == 1
    assert result.stderr.index(*notice_in(mode)) < result.stderr.index("Fatal Python error")


RESTORING = """
import ctypes, os, signal, sys, time
launch = lambda: ctypes.CDLL(sys.argv[1]).scenario_launch(ctypes.c_uint64(10), ctypes.c_uint64(1), None)
launch()
install = ctypes.CDLL(None).signal
install.restype, install.argtypes = ctypes.c_void_p, [ctypes.c_int, ctypes.c_void_p]
install(signal.SIGBUS, install(signal.SIGBUS, int(signal.SIG_IGN)))
time.sleep(0.001)
open("a.culprit", "w").close()
print(launch(), flush=True)
signal.raise_signal(signal.SIGBUS)
"""


def test_a_program_may_save_and_restore_the_handler_with_signal(stand_in, mode):
    command = (sys.executable, "-c", RESTORING, stand_in.parts / "libscenarios.so")
    result = stand_in.run(*command, exits=-signal.SIGBUS, CUDA_INJECTION64_PATH=stand_in.shim)
    assert result.stdout == "0\n"
    assert result.stderr.count(*notice_in(mode)) == 1


def test_a_jvm_survives_an_emptied_trace_and_still_catches_its_own_bus_error(stand_in, mode):
    command = ("java", "-jar", stand_in.parts / "stand_in.jar", "emptying", "a.culprit")
    result = stand_in.run(*command, CUDA_INJECTION64_PATH=stand_in.shim)
    assert result.stdout.startswith("counted 10\n")
    assert result.stdout.endswith("caught its own bus error\n")
    assert result.stderr.count(*notice_in(mode)) == 1


def test_a_program_that_closes_all_descriptors_keeps_its_files_and_its_trace(stand_in, mode):
    said = awkward(stand_in, "closing")
    assert said[1].startswith(GUILTY)
    assert any("closed NVML's descriptors" in line for line in said)
    assert stand_in.steps("a.culprit") == list(range(1, 5011))


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_standard_streams_cost_neither_the_trace_nor_its_copy(stand_in, mode, closed):
    stand_in.run(
        *("sh", "-c", f'exec "$0" fault 10 {closed}', stand_in.scenario),
        exits=1,
        CUDA_INJECTION64_PATH=stand_in.shim,
        CULPRIT_ON_FAULT='echo saving && echo saving >&2 && cp "$1" kept.culprit',
    )
    for trace in ("a.culprit", "kept.culprit"):
        assert GUILTY in stand_in.culprit("explain", trace, exits=1).stdout


REOPENING = """
import ctypes, os, sys
launch = lambda: ctypes.CDLL(sys.argv[1]).scenario_launch(ctypes.c_uint64(10), ctypes.c_uint64(1), None)
launch()
os.closerange(3, 256)
os.truncate("a.culprit", 0)
print(launch(), flush=True)
sys.stdin.read()
"""


def test_a_ring_that_starts_again_is_still_marked_as_being_written(stand_in):
    variables = {"CUDA_INJECTION64_PATH": str(stand_in.shim), "CULPRIT_MODE": "flight"}
    with subprocess.Popen(
        [sys.executable, "-c", REOPENING, stand_in.parts / "libscenarios.so"],
        cwd=stand_in.folder,
        env=stand_in.environment | variables | {"CULPRIT_OUTPUT": "a.culprit"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as program:
        assert program.stdout.readline() == b"0\n"
        with (stand_in.folder / "a.culprit").open() as trace, pytest.raises(BlockingIOError):
            fcntl.flock(trace, fcntl.LOCK_SH | fcntl.LOCK_NB)


def test_a_ring_in_memory_is_reported_and_saved_after_all_descriptors_are_closed(stand_in):
    said = awkward(stand_in, "closing", CULPRIT_OUTPUT="gone/a", CULPRIT_ON_FAULT='cp "$1" kept.culprit')
    assert said[1].startswith(GUILTY)
    assert GUILTY in stand_in.culprit("explain", "kept.culprit", exits=1).stdout


@pytest.mark.parametrize("place", ["small-thread", "small-fiber"])
def test_a_small_stack_is_enough_to_start_record_and_report(stand_in, mode, place):
    log = "\n".join(awkward(stand_in, place, CULPRIT_ON_FAULT='cp "$1" kept.culprit'))
    assert GUILTY in log
    assert re.search(r"scenario_fault +scenarios\.cpp:\d+\n.*work_in_little_room", log)
    assert stand_in.steps("kept.culprit") == list(range(1, 101))


def test_a_stack_names_the_library_that_is_loaded_now(stand_in, mode):
    sizes = [256, 512, 256]
    libraries = [stand_in.parts / f"libplugin_{size}.so" for size in sizes]
    command = (stand_in.parts / "awkward_program", "loading", *libraries)
    assert stand_in.run(*command, CUDA_INJECTION64_PATH=stand_in.shim).stdout == "one address\n"
    launches = stand_in.json("show", "a.culprit", "--kind", "launch")["operations"][1:]
    callers = [re.search(r"plugin_(\d+) .* main ", " ".join(launch["stack"])) for launch in launches]
    assert [int(caller[1]) for caller in callers] == [size for size in sizes for _ in range(100)]


def test_unused_bytes_of_a_launch_stay_out_of_a_ring(stand_in):
    awkward(stand_in, "padding", CULPRIT_MODE="flight", CULPRIT_MAX_SIZE="64K")
    contents = stand_in.traces()[0].read_bytes()
    assert b"\x07" + bytes(7) + b"\x09" * 8 + bytes(8) in contents
    assert b"\xa5" * 4 not in contents


def fault(stand_in, count=10, **variables):
    command = (stand_in.scenario, "fault", count)
    return stand_in.run(*command, exits=1, CUDA_INJECTION64_PATH=stand_in.shim, **variables).stderr


@pytest.mark.parametrize(
    "line",
    ["date | tee fault.log", "rm -f job.lock", "cp -t . /dev/null; rm -f x", "sh -c 'rm \"$0\"'", "tee"],
)
def test_a_command_that_does_not_ask_for_the_trace_does_not_get_it(stand_in, line):
    log = fault(stand_in, CULPRIT_ON_FAULT=line, CULPRIT_OUTPUT="a.culprit")
    assert 'is not given the trace; write "$1"' in log
    assert GUILTY in stand_in.culprit("explain", "a.culprit", exits=1).stdout


@pytest.mark.parametrize("line", ["cp -t 'my traces'", 'cp -p -t "$PWD/my traces" ', "sh save-trace.sh"])
def test_the_guides_commands_get_the_trace(stand_in, line):
    (stand_in.folder / "my traces").mkdir()
    (stand_in.folder / "save-trace.sh").write_text('exec cp "$1" "my traces"\n')
    assert "not given" not in fault(stand_in, CULPRIT_ON_FAULT=line, CULPRIT_OUTPUT="a.culprit")
    assert GUILTY in stand_in.culprit("explain", "my traces/a.culprit", exits=1).stdout


@pytest.mark.parametrize(
    "variables", [{"CULPRIT_MODE": "flight", "CULPRIT_MAX_SIZE": "256K"}, {"CULPRIT_MAX_SIZE": "256K"}]
)
def test_the_log_numbers_operations_as_explain_does(stand_in, variables):
    log = fault(stand_in, 5000, CULPRIT_OUTPUT="a.culprit", **variables)
    report = [line.removeprefix("culprit: ") for line in log.splitlines() if "#" in line]
    assert len(report) >= 3
    assert set(report) <= set(stand_in.culprit("explain", "a.culprit", exits=1).stdout.splitlines())


def test_a_call_that_returns_after_the_fault_keeps_its_place_in_the_numbers(stand_in):
    said = awkward(
        stand_in, "lingering", STAND_IN_SLOW_SYNC=1, CULPRIT_MODE="flight", CULPRIT_OUTPUT="a.culprit"
    )
    (surfaced,) = (line for line in said if line.startswith("  surfaced "))
    assert surfaced in stand_in.culprit("explain", "a.culprit", exits=1).stdout


def test_copies_of_rings_in_memory_are_private_and_keep_apart(stand_in):
    (stand_in.folder / "saved").mkdir()
    for _ in range(2):
        fault(stand_in, CULPRIT_OUTPUT="gone/a", CULPRIT_ON_FAULT="cp -t saved")
    assert [trace.stat().st_mode & 0o777 for trace in stand_in.traces()] == [0o600, 0o600]
    assert len(stand_in.json("explain", "saved", exits=1)["findings"]) == 2
    assert stand_in.files() == ["saved"]


MOVING = """
import ctypes, os, sys
library = ctypes.CDLL("./libscenarios.so")
os.environ["CULPRIT_OUTPUT"] = os.getcwd()
os.chdir("/")
sys.exit(library.scenario_fault() != 0)
"""


def test_a_library_is_found_after_the_program_changes_its_directory(stand_in):
    shutil.copy(stand_in.parts / "libscenarios.so", stand_in.folder)
    log = stand_in.run(sys.executable, "-c", MOVING, exits=1, CUDA_INJECTION64_PATH=stand_in.shim).stderr
    assert re.search(r"scenario_fault +scenarios\.cpp:\d+", log)
