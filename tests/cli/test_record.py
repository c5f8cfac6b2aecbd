"""record and the preload, on programs that never start CUDA and on the stand-in driver."""

import signal
import sys

import pytest


def test_record_passes_on_arguments_streams_and_the_exit_code(shell):
    script = 'cat; printf "[%s]" "$@"; echo complaint >&2; exit 42'
    result = shell.culprit("record", "--", "sh", "-c", script, "sh", "a b", "--force", stdin="in", exits=42)
    assert result.stdout == "in[a b][--force]"
    assert result.stderr.startswith("complaint\nculprit: no trace was written")
    assert shell.files() == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGINT])
def test_record_dies_of_the_programs_signal(shell, number):
    script = (
        f"import os, signal; signal.signal(signal.SIGINT, signal.SIG_DFL); os.kill(os.getpid(), {number})"
    )
    shell.culprit("record", "--", sys.executable, "-c", script, exits=-number)
    assert shell.files() == []


def test_a_signal_to_record_reaches_the_program(shell):
    script = "trap 'exit 7' TERM; kill -TERM $PPID; for _ in $(seq 600); do sleep 0.1; done"
    shell.culprit("record", "--", "bash", "-c", script, exits=7)


def test_an_existing_trace_needs_force(shell):
    trace = shell.folder / "app.culprit"
    precious = shell.trace("missing_wait").read_bytes()
    trace.write_bytes(precious)
    assert "use --force" in shell.refusal("record", "-o", trace, "--", "touch", "ran")
    assert (shell.files(), trace.read_bytes()) == (["app.culprit"], precious)


def test_force_keeps_the_old_trace_until_there_is_a_new_one(stand_in):
    force = ("record", "--force", "-o", "a.culprit", "--")
    stand_in.culprit(*force, stand_in.scenario, "count", 1)
    old = (stand_in.folder / "a.culprit").read_bytes()
    assert (
        "a.culprit is still the trace of an earlier run" in stand_in.culprit(*force, "false", exits=1).stderr
    )
    assert [path.read_bytes() for path in stand_in.folder.iterdir()] == [old]
    stand_in.culprit(*force, stand_in.scenario, "fault", exits=1)
    assert stand_in.files() == ["a.culprit"]
    stand_in.culprit("explain", "a.culprit", exits=1)


def test_a_kill_during_a_forced_recording_loses_no_trace(shell):
    old = shell.trace("missing_wait").read_bytes()
    (shell.folder / "a.culprit").write_bytes(old)
    shell.culprit("record", "--force", "-o", "a.culprit", "--", "sh", "-c", "kill -KILL $PPID", exits=-9)
    assert (shell.folder / "a.old-1.culprit").read_bytes() == old


def test_the_default_name_is_the_latest_runs_and_earlier_runs_are_kept(stand_in):
    for launches in (1, 2, 3):
        log = stand_in.culprit("record", "--", stand_in.scenario, "count", launches).stderr
    assert "stand_in_program.old-2.culprit" in log
    assert {
        trace.name: len(stand_in.json("show", trace, "--kind", "launch")["operations"])
        for trace in stand_in.traces()
    } == {
        "stand_in_program.old-1.culprit": 1,
        "stand_in_program.old-2.culprit": 2,
        "stand_in_program.culprit": 3,
    }


def test_a_trace_that_is_being_written_keeps_its_name(stand_in):
    stand_in.culprit("record", "--", stand_in.scenario, "count", 1)
    (trace,) = stand_in.traces()
    old = trace.read_bytes()
    held = ("flock", trace, stand_in.program, "record", "--", stand_in.scenario, "count", 2)
    assert "is taken, so this run's trace gets another name" in stand_in.run(*held).stderr
    assert (trace.read_bytes(), len(stand_in.traces())) == (old, 2)


# Lets the program write its trace, and then lowers culprit's own limit: it dies at the copy's first bytes.
DIES_IN_COMPRESSION = """
import os, resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
resource.prlimit(os.getppid(), resource.RLIMIT_CORE, (0, 0))
resource.prlimit(os.getppid(), resource.RLIMIT_FSIZE, (1, 1))
"""


def test_death_during_compression_leaves_no_copy_of_the_data(stand_in):
    command = (sys.executable, "-c", DIES_IN_COMPRESSION, stand_in.scenario, "count", 1)
    stand_in.culprit("record", "-o", "a.culprit", "--", *command, exits=-signal.SIGXFSZ)
    assert stand_in.files() == ["a.culprit"]
    stand_in.culprit("show", "a.culprit")


@pytest.mark.parametrize("name", ["sanitized_program", "sanitized_with_defaults"])
def test_a_program_with_address_sanitizer_is_recorded(stand_in, name):
    program = stand_in.build / "tests/cli" / name
    assert stand_in.culprit("record", "-o", "a.culprit", "--", program).stdout == "3 launches\n"
    assert len(stand_in.json("show", "a.culprit", "--kind", "launch")["operations"]) == 3
    overrun = stand_in.culprit("record", "--", program, "overrun", ASAN_OPTIONS="exitcode=55", exits=55)
    assert "heap-buffer-overflow" in overrun.stderr


def test_so_it_is_under_the_bare_preload(stand_in):
    program = stand_in.build / "tests/cli/sanitized_program"
    assert (
        stand_in.run(program, LD_PRELOAD=stand_in.shim, ASAN_OPTIONS="exitcode=55").stdout == "3 launches\n"
    )
    assert len(stand_in.traces()) == 1


def test_force_replaces_nothing_but_a_trace(shell):
    shell.run("cp", "/bin/true", "program")
    assert "it is not a trace" in shell.refusal("record", "--force", "-o", "program", "--", "./program")
    shell.run("./program")


@pytest.mark.parametrize(
    ("options", "variables", "words"),
    [
        ("-o gone/app.culprit", {}, "cannot write a trace in"),
        ("--max-size lots", {}, "--max-size: 'lots' is not a size"),
        ("", {"CULPRIT_MAX_SIZE": "1K"}, "under the smallest limit"),
        ("", {"CUDA_INJECTION64_PATH": "libother.so"}, "already names another tool"),
    ],
)
def test_a_bad_setting_is_refused_before_the_program_runs(shell, options, variables, words):
    assert words in shell.refusal("record", *options.split(), "--", "touch", "ran", **variables)
    assert shell.files() == []


def test_a_missing_program_is_named(shell):
    assert "cannot run ./gone" in shell.refusal("record", "--", "./gone")


def test_record_keeps_other_preloads(shell):
    result = shell.culprit("record", "--", "printenv", "LD_PRELOAD", LD_PRELOAD="libm.so.6")
    assert result.stdout == f"libm.so.6:{shell.shim}\n"


PYTHON = """
import os, subprocess, sys
own = ("LD_PRELOAD", "CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH")
print(sorted(item for item in os.environ.items() if item[0] not in own))
print(os.listdir("/proc/self/fd"), len(os.listdir("/proc/self/task")), subprocess.getoutput("echo child"))
sys.exit(5)
"""
BASH = "env | grep -Ev '^(LD_PRELOAD|(CUDA|NVTX)_INJECTION64_PATH)=' | sort; trap; (echo child >&2); exit 5"


@pytest.mark.parametrize(
    "command", [("bash", "-c", BASH), (sys.executable, "-c", PYTHON)], ids=["bash", "python"]
)
def test_the_preload_changes_nothing(shell, command):
    plain = shell.run(*command, exits=5)
    preloaded = shell.run(*command, exits=5, LD_PRELOAD=shell.shim)
    assert (preloaded.stdout, preloaded.stderr) == (plain.stdout, plain.stderr)
    assert shell.files() == []


def test_the_preload_only_asks_the_driver_to_load_the_recorder(shell):
    script = 'echo "$CUDA_INJECTION64_PATH"; cat /proc/$$/maps; true'
    injected, maps = shell.run("bash", "-c", script, LD_PRELOAD=shell.shim).stdout.split("\n", 1)
    assert injected == str(shell.shim)
    assert "libculprit.so" in maps
    assert "libculprit_recorder" not in maps


def test_the_preload_gives_way_to_another_tool(shell):
    variable = "CUDA_INJECTION64_PATH"
    result = shell.run("printenv", variable, LD_PRELOAD=shell.shim, **{variable: "libother.so"})
    assert result.stdout == "libother.so\n"
    assert "not recording" in result.stderr


def test_the_preload_asks_for_nvtx_ranges_unless_another_tool_has(shell):
    variable = "NVTX_INJECTION64_PATH"
    assert shell.run("printenv", variable, LD_PRELOAD=shell.shim).stdout == f"{shell.shim}\n"
    result = shell.run("printenv", variable, LD_PRELOAD=shell.shim, **{variable: "libother.so"})
    assert result.stdout == "libother.so\n"


TORCH = """
import ctypes, sys
library = ctypes.CDLL(sys.argv[1], ctypes.RTLD_LOCAL)
print(library.is_interposed(), flush=True)
library.report_a_block()
"""


def test_the_preload_passes_pytorchs_reports_on_to_a_private_libc10(shell):
    command = (sys.executable, "-c", TORCH, shell.build / "tests/cli/libc10.so")
    report = "0x1000 -512 3 4 1 2\n"
    assert shell.run(*command).stdout == "0\n" + report
    assert shell.run(*command, LD_PRELOAD=shell.shim).stdout == "1\n" + report
