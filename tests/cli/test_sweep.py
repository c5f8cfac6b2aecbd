"""Sweeps, on the stand-in driver."""

import json
import sys

import pytest

PROLOGUE = """
import ctypes, os, sys, time
library = ctypes.CDLL(sys.argv[1])
def failed():
    return library.scenario_round_trip(ctypes.c_uint64(64), ctypes.byref(ctypes.c_uint64())) != 0
"""
EVERY_OUTCOME = """\
if failed(): failed()
if failed(): sys.exit(3)
if failed(): os.abort()
if failed(): time.sleep(600)
print(failed())
"""


def sweep(stand_in, *flags, exits, program=EVERY_OUTCOME, wrapper=()):
    command = (*wrapper, sys.executable, "-c", PROLOGUE + program, stand_in.parts / "libscenarios.so")
    return json.loads(
        stand_in.culprit(
            "sweep", "--on", "alloc", "--timeout", 3, "--json", "-", *flags, "--", *command, exits=exits
        ).stdout
    )


def test_sweep_tabulates_what_the_program_did_at_each_site(stand_in):
    report = sweep(stand_in, exits=1)
    assert [site["outcome"] for site in report["sites"]] == [
        "recovered",
        "clean error",
        "crash",
        "hang",
        "other output",
    ]
    assert [site["stack"][-1] for site in report["sites"]] == [
        f"<module> <string>:{line}" for line in range(6, 11)
    ]
    assert len(report["findings"]) == 3


def test_a_sweep_spreads_over_jobs_by_its_seed(stand_in):
    shares = [
        sweep(stand_in, "--do", "delay:1ms", "--seed", seed, "--runs", 2, exits=0)["sites"]
        for seed in (0, 2, 4, 6)
    ]
    assert [len(share) for share in shares] == [2, 2, 1, 0]
    assert len({site["site"] for share in shares for site in share}) == 5


RETRIES_ALOUD = "if failed(): print('retrying'); failed()\nprint('ok')"
# Its first two runs print the same, as those of a program that prints the time may.
PRINTS_A_CLOCK = "failed() and failed()\nopen('runs', 'a').write('.')\nprint(os.path.getsize('runs') > 2)"
CRASHES_ONCE = "if failed() and not os.path.exists('once'): open('once', 'w'); os.abort()"


@pytest.mark.parametrize(
    ("program", "flags", "outcome", "exits"),
    [
        (RETRIES_ALOUD, (), "other output", 1),
        (RETRIES_ALOUD, ("--check", "tail -1 | grep -qx ok"), "recovered", 0),
        (PRINTS_A_CLOCK, (), "unclear", 3),
        ("failed(); print(os.getpid())", (), "unclear", 3),
        (CRASHES_ONCE, (), "unclear", 3),
    ],
)
def test_only_what_the_failure_itself_causes_is_a_bug(stand_in, program, flags, outcome, exits):
    assert [site["outcome"] for site in sweep(stand_in, *flags, exits=exits, program=program)["sites"]] == [
        outcome
    ]


def test_a_crash_behind_a_wrapper_is_a_crash(stand_in):
    wrapper = ("sh", "-c", '"$@"; exit $?', "sh")
    (site,) = sweep(stand_in, exits=1, program="if failed(): os.abort()", wrapper=wrapper)["sites"]
    assert (site["outcome"], site["detail"]) == ("crash", "exited with 134 (Aborted)")


def test_a_program_that_fails_anyway_is_no_control(stand_in):
    (note,) = sweep(stand_in, exits=3, program="failed(); sys.exit(1)")["notes"]
    assert note.startswith("with nothing injected, the program fails too")


def test_a_sweep_of_nothing_cannot_tell(stand_in):
    done = stand_in.culprit(
        "sweep", "--on", "launch", "--seed", 1, "--", stand_in.scenario, "allocations", 1, 1, exits=3
    )
    assert "the program made no call of the kind launch" in done.stdout


def test_a_filter_is_refused_rather_than_dropped(shell):
    assert "no further keys" in shell.refusal("sweep", "--on", "alloc,min-bytes=1M", "--", "true")


def test_the_echoes_of_a_sticky_error_do_not_make_a_clean_error_unclear(stand_in):
    flags = ("--on", "alloc", "--do", "sticky:2", "--json", "-")
    done = stand_in.culprit("sweep", *flags, "--", stand_in.scenario, "allocations", 2, 4)
    assert {site["outcome"] for site in json.loads(done.stdout)["sites"]} == {"clean error"}
