"""A pageable source that is freed under its batch copy. The program is tests/stand_in/freeing_program.cpp."""

import pytest
from conftest import unwrapped

# By the program's argument: the call that frees, and a function in its stack.
WAYS = {
    "free": ("free", "by_free"),
    "delete": ("free", "by_delete"),
    "realloc": ("realloc", "by_realloc"),
    "munmap": ("munmap", "by_munmap"),
    "thread": ("free", "on_another_thread"),
    "library": ("free", "in_a_later_library"),
}


def suspects(stand_in, *arguments, linking="bound"):
    """The stand-in replays nothing, so a suspect stays undecided."""
    program = stand_in.parts / f"freeing_{linking}"
    recorded = stand_in.culprit("record", "-o", "t.culprit", "--", program, *arguments)
    assert recorded.stdout == "sum 64\n"
    assert stand_in.gaps("t.culprit") == []
    del stand_in.environment["LD_LIBRARY_PATH"]
    return stand_in.json("check", "t.culprit", exits=3)["unproved"]


def assert_names_the_free(found, way):
    (suspect,) = found
    assert suspect["kind"] == "host-buffer-race"
    copy, free = suspect["operations"]
    assert (copy["role"], copy["name"]) == ("copy", "cuMemcpyBatchAsync")
    call, function = WAYS[way]
    assert (free["role"], free["name"]) == ("free", call)
    assert function in str(free["stack"])


@pytest.mark.parametrize("linking", ["bound", "lazy", "sanitized"])
@pytest.mark.parametrize("way", WAYS)
def test_the_free_is_seen_though_no_byte_changes(stand_in, way, linking):
    assert_names_the_free(suspects(stand_in, way, linking=linking), way)


@pytest.mark.parametrize("way", ["delete", "realloc", "munmap"])
def test_a_program_that_lends_its_slot_for_free(stand_in, way):
    assert_names_the_free(suspects(stand_in, way, linking="lending"), way)


@pytest.mark.parametrize("way", WAYS)
def test_a_free_after_the_wait_is_no_suspect(stand_in, way):
    assert suspects(stand_in, way, "mended") == []
    assert stand_in.json("show", "t.culprit", "--kind", "call")["operations"] == []


@pytest.mark.parametrize("linking", ["bound", "lazy", "lending", "sanitized"])
@pytest.mark.parametrize("way", ["read-early", "threads"])
def test_other_frees_are_left_alone(stand_in, way, linking):
    assert suspects(stand_in, way, linking=linking) == []


def test_the_report_gives_the_line_of_the_free(stand_in):
    suspects(stand_in, "free")
    report = unwrapped(stand_in.culprit("check", "t.culprit", exits=3).stdout)
    assert "the host freed the 64 bytes that cuMemcpyBatchAsync sends" in report
    assert "| std::free(block);" in report


@pytest.mark.parametrize("mode", ["full", "flight"])
def test_no_preloading_is_needed_and_flight_mode_hooks_nothing(stand_in, mode):
    stand_in.unchanged(stand_in.parts / "freeing_bound", "delete", CULPRIT_MODE=mode)
    calls = stand_in.json("show", *stand_in.traces(), "--kind", "call")["operations"]
    assert [call["name"] for call in calls] == (["free"] if mode == "full" else [])
