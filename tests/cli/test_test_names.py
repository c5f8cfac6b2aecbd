"""The recorder names the running test, under real pytest, ctest and GoogleTest on the stand-in driver."""

import json
import os
import sys

from conftest import StandIn

CTEST = "ctest"
GTEST = StandIn.parts / "gtest_program"
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-c", os.devnull, "--rootdir", "."]

PRELUDE = f"""
import ctypes, os, subprocess, threading
from unittest import mock
import pytest

library = ctypes.CDLL({str(StandIn.parts / "libscenarios.so")!r})
PROGRAM = {str(StandIn.scenario)!r}

def step(argument, count=1):
    assert library.scenario_launch(ctypes.c_uint64(count), ctypes.c_uint64(argument), None) == 0
"""


def launches(shell):
    """For each trace, the test of each launch."""
    listings = [shell.json("show", trace, "--kind", "launch")["operations"] for trace in shell.traces()]
    return sorted([launch.get("test", "") for launch in listing] for listing in listings)


def record_pytest(shell, source):
    (shell.folder / "test_gpu.py").write_text(PRELUDE + source)
    shell.culprit("record", "--", *PYTEST, "test_gpu.py")


def test_pytest_names_fixtures_parameters_threads_and_children(stand_in):
    record_pytest(
        stand_in,
        """
import atexit
step(1)
atexit.register(step, 9)

@pytest.fixture
def table():
    step(2)
    yield
    step(3)

def test_with_fixture(table):
    pass

@pytest.mark.parametrize("text", ["a > b (c)", ">>"])
def test_parameter(text):
    step(4)

class TestGroup:
    def test_thread(self):
        thread = threading.Thread(target=step, args=[5])
        thread.start()
        thread.join()

def test_child():
    subprocess.run([PROGRAM, "launches"], check=True)

def test_empty_environment():
    with mock.patch.dict(os.environ, clear=True):
        step(6)
""",
    )
    names = ["test_with_fixture"] * 2 + ["test_parameter[a > b (c)]", "test_parameter[>>]"]
    names += ["TestGroup::test_thread", "test_empty_environment"]
    assert launches(stand_in) == [
        ["", *(f"test_gpu.py::{name}" for name in names), ""],
        ["test_gpu.py::test_child"],
    ]


def test_pytest_may_start_cuda_in_a_test_and_set_variables_during_launches(stand_in):
    record_pytest(
        stand_in,
        """
def test_first():
    step(1)

def test_second():
    thread = threading.Thread(target=step, args=[2, 2000])
    thread.start()
    for number in range(2000):
        os.environ[f"VARIABLE_{number}"] = "1"
    thread.join()
    del os.environ["VARIABLE_0"]
    assert subprocess.check_output("echo $VARIABLE_0-$VARIABLE_1", shell=True) == b"-1\\n"
""",
    )
    assert launches(stand_in) == [["test_gpu.py::test_first"] + ["test_gpu.py::test_second"] * 2000]


def test_a_test_that_runs_culprit_is_not_the_programs(stand_in):
    stand_in.culprit(
        "record", "--", stand_in.scenario, "launches", PYTEST_CURRENT_TEST="outer.py::test (call)"
    )
    assert launches(stand_in) == [[""]]


def test_gtest_names_fixtures_parameters_and_threads_and_survives_listeners_and_the_exit(stand_in):
    stand_in.culprit("record", "--", GTEST)
    names = ["Table.Sorts"] * 2 + ["Join.HasANameTooLongToLieInsideItsString"] + ["Listener.Launches"] * 2
    assert launches(stand_in) == [["", *names, "Small/Sizes.Fit/0", "Small/Sizes.Fit/1", ""]]


def test_cuda_may_start_after_gtest_is_gone(stand_in):
    stand_in.culprit("record", "--", GTEST, "--gtest_filter=None", START_CUDA_LATE=1)
    assert launches(stand_in) == [[""]]


def test_a_static_gtest_is_found_and_an_unknown_layout_gives_no_name(stand_in):
    stand_in.culprit("record", "--", stand_in.parts / "own_gtest_program")
    assert launches(stand_in) == [["Column.Copies", "", ""]]


def test_a_finding_has_its_tests_name(stand_in):
    stand_in.culprit("record", "--", GTEST, "--gtest_filter=*Faults", "--gtest_also_run_disabled_tests")
    (trace,) = stand_in.traces()
    assert stand_in.json("explain", trace, exits=1)["findings"][0]["tests"] == ["Join.DISABLED_Faults"]
    text = stand_in.culprit("explain", trace, "--html", "page.html", exits=1).stdout
    assert ["test", "Join.DISABLED_Faults"] in [line.split() for line in text.splitlines()]
    assert "Join.DISABLED_Faults" in (stand_in.folder / "page.html").read_text()


def test_ctest_names_each_process_however_it_is_started(stand_in):
    build = stand_in.folder / "build"
    (build / "elsewhere").mkdir(parents=True)
    (build / "script").write_text(f'#!/bin/sh\n"{stand_in.scenario}" launches 5\nexit\n')
    (build / "script").chmod(0o755)
    run = f'"{stand_in.scenario}" launches'
    (build / "CTestTestfile.cmake").write_text(f"""
add_test(plain {run} 1)
add_test(with_variable {run} 1)
set_tests_properties(with_variable PROPERTIES ENVIRONMENT "MODE=pool")
add_test(other_folder {run} 1)
set_tests_properties(other_folder PROPERTIES WORKING_DIRECTORY "{build}/elsewhere")
add_test(behind_env env MODE=a {run} 2)
add_test(behind_other_env env MODE=b {run} 2)
add_test(twin {run} 3)
add_test(other_twin {run} 3)
add_test([[script "quoted"]] "{build}/script")
add_test(TABLE_TEST "{GTEST}" --gtest_filter=Table.*)
add_test(unit.Listener.Launches "{GTEST}" --gtest_filter=Listener.Launches)
""")
    done = stand_in.culprit("hunt", "-o", "out", "--", CTEST, "-j3", "--test-dir", "build", exits=3)
    assert "100% tests passed" in done.stdout
    assert launches(stand_in) == [
        [""] * 3,
        [""] * 3,
        ["TABLE_TEST", "TABLE_TEST::Table.Sorts", "TABLE_TEST::Table.Sorts", "TABLE_TEST"],
        ["behind_env"] * 2,
        ["behind_other_env"] * 2,
        ["other_folder"],
        ["plain"],
        ['script "quoted"'] * 5,
        ["unit.Listener.Launches"] * 4,
        ["with_variable"],
    ]
    assert stand_in.files() == ["build", "out"]
    assert not any(
        "running" in note for note in json.loads((stand_in.folder / "out/report.json").read_text())["notes"]
    )
