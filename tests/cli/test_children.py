"""No process of a command goes unchecked under a clean verdict, on the stand-in driver."""

import json
import os
import signal
import sys

import pytest
from conftest import unwrapped

# `work` uses the GPU. The parent always does, so that only its child stands between it and a clean verdict.
PROGRAM = """
import ctypes, os, socket, subprocess, sys, time
library = ctypes.CDLL(sys.argv[1])
def work():
    library.scenario_round_trip(ctypes.c_uint64(64), ctypes.byref(ctypes.c_uint64()))
child = os.fork()
if child == 0:
    {child}
    os._exit(0)
work()
{parent}
"""


def program(stand_in, child, parent="os.wait()"):
    text = PROGRAM.format(child=child, parent=parent)
    return ("--", sys.executable, "-c", text, stand_in.parts / "libscenarios.so")


def report(stand_in, command, *words, exits):
    return json.loads(stand_in.culprit(*command.split(), "--json", "-", *words, exits=exits).stdout)


def hunt(stand_in, *words):
    """With no GPU to replay on, it never says "clean". Its traces and its notes are what count."""
    found = report(stand_in, "hunt", *words, exits=3)
    return len(found["traces"]), [note for note in found["notes"] if "process" in note]


@pytest.mark.parametrize(
    "child",
    [
        "os.setsid(); time.sleep(1); work()",
        "time.sleep(0.3); os.fork() and os._exit(0); time.sleep(0.3); work()",
    ],
)
def test_a_child_that_starts_after_the_command_has_ended_is_checked(stand_in, child):
    assert hunt(stand_in, *program(stand_in, child, parent="")) == (2, [])


@pytest.mark.parametrize("command", ["hunt", "fuzz", "sweep --on alloc"])
def test_one_that_outlasts_the_wait_is_a_doubt(stand_in, command):
    child = "os.closerange(0, 3); open('pid', 'w').write(str(os.getpid())); time.sleep(60)"
    try:
        notes = report(stand_in, command, *program(stand_in, child, parent=""), exits=3)["notes"]
    finally:
        pid = int((stand_in.folder / "pid").read_text())
        os.kill(pid, signal.SIGKILL)
    assert [note for note in notes if note.startswith(f"process {pid} ") and "was left running" in note]


def test_a_helper_that_ends_soon_after_its_parent_is_no_doubt(stand_in):
    tracker = "from multiprocessing import resource_tracker; resource_tracker.ensure_running()"
    report(stand_in, "fuzz --runs 1", *program(stand_in, "time.sleep(0.7)", parent=tracker), exits=0)


@pytest.mark.parametrize("line", ['fuzz --runs 1 -- "$1" count 1', "hunt --for 0.5 -- sleep 60"])
def test_a_child_that_the_shell_gave_culprit_is_neither_a_doubt_nor_ended(stand_in, line):
    script = f'exec "$0" {line} > >(cat)'
    exits = 3 if "hunt" in line else 0
    done = stand_in.run("bash", "-c", script, stand_in.program, stand_in.scenario, exits=exits)
    assert done.stdout.startswith("cannot tell: no GPU work" if exits else "clean")


LOADS_THE_DRIVER = (
    "subprocess.run([sys.executable, '-c', "
    "f'import ctypes, time; ctypes.CDLL({sys.argv[1]!r}); time.sleep(2)'], "
)
LOSES_THE_LIST = "time.sleep(0.5); os.remove(os.environ['CULPRIT_TRACE_LIST']); "


def test_a_child_that_cannot_write_to_the_list_is_checked(stand_in):
    assert hunt(stand_in, *program(stand_in, LOSES_THE_LIST + "work()")) == (2, [])


@pytest.mark.parametrize(
    ("child", "words"),
    [
        (LOSES_THE_LIST + "os.environ['CULPRIT_OUTPUT'] = '/nowhere/trace'; work()", "was not recorded"),
        (LOSES_THE_LIST + "os.environ['CULPRIT_OUTPUT'] = 'elsewhere.culprit'; work()", "could not list"),
        ("subprocess.run('true', env=os.environ | {'CUDA_INJECTION64_PATH': 'other.so'})", "another tool"),
        (LOADS_THE_DRIVER + "env={})", "loaded the driver without"),
        (LOADS_THE_DRIVER + "env={'LD_PRELOAD': os.environ['LD_PRELOAD']})", "loaded the driver without"),
        pytest.param(
            "os.setuid(65534); work()",
            "was not recorded",
            marks=pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user"),
        ),
    ],
    ids=["no trace", "no entry", "another tool", "no variables", "only the preload", "another user"],
)
def test_a_child_that_is_not_checked_is_a_doubt(stand_in, child, words):
    assert words in " ".join(report(stand_in, "fuzz --runs 1", *program(stand_in, child), exits=3)["notes"])


def test_a_child_that_writes_over_its_environment_to_set_its_title_is_no_doubt(stand_in):
    # As setproctitle does: libc gets a copy, and the original, whose bounds /proc has, is wiped.
    child = (
        "[os.putenv(*item) for item in os.environ.items()]; "
        "start, end = map(int, open('/proc/self/stat').read().split()[49:51]); "
        "ctypes.memset(start, 0, end - start); work(); time.sleep(0.5)"
    )
    assert hunt(stand_in, *program(stand_in, child)) == (2, [])


def test_a_message_without_the_password_is_ignored(stand_in):
    child = (
        "address = ('\\0' + os.environ['CULPRIT_TRACE_SOCKET'][:32]).ljust(108, '\\0'); "
        "socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b'0' * 32 + b'a process', address); "
        "open('sent', 'w')"
    )
    assert hunt(stand_in, *program(stand_in, child)) == (1, [])
    assert "sent" in stand_in.files()


def test_a_sweep_doubts_a_child_that_only_the_injected_failure_starts(stand_in):
    retry = (
        "os.wait(); library.scenario_round_trip(ctypes.c_uint64(64), ctypes.byref(ctypes.c_uint64())) and "
        "subprocess.run('true', env=os.environ | {'CUDA_INJECTION64_PATH': 'other.so'})"
    )
    notes = report(stand_in, "sweep --on alloc", *program(stand_in, "pass", parent=retry), exits=3)["notes"]
    assert "another tool" in " ".join(notes)


@pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")
def test_a_child_of_a_user_whom_culprit_cannot_watch_is_a_doubt(stand_in):
    # Without these capabilities, root sees as little of another user's process as anyone does.
    unprivileged = ("setpriv", "--bounding-set", "-sys_ptrace,-sys_admin,-perfmon", stand_in.program)
    done = stand_in.run(*unprivileged, "fuzz", *program(stand_in, "os.setuid(65534); time.sleep(2)"), exits=3)
    assert "it runs as another user" in unwrapped(done.stdout)
