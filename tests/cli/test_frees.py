"""A pageable source that is freed under its batch copy, by tests/stand_in/freeing_program.cpp."""

import pytest

# By the program's argument: the call that frees, and a function in its stack.
WAYS = {
    "free": ("free", "by_free"),
    "delete": ("free", "by_delete"),
    "realloc": ("realloc", "by_realloc"),
    "munmap": ("munmap", "by_munmap"),
    "thread": ("free", "on_another_thread"),
    "library": ("free", "in_a_later_library"),
}


def frees_in(stand_in, trace):
    return stand_in.json("show", trace, "--kind", "call")["operations"]


def record(stand_in, *arguments, linking="bound"):
    program = stand_in.parts / f"freeing_{linking}"
    assert stand_in.culprit("record", "-o", "t.culprit", "--", program, *arguments).stdout == "sum 64\n"
    assert stand_in.gaps("t.culprit") == []
    return frees_in(stand_in, "t.culprit")


def assert_is_seen(stand_in, way, linking):
    (free,) = record(stand_in, way, linking=linking)
    call, function = WAYS[way]
    assert free["name"] == call
    assert function in str(free["stack"])
    *_, batch, _readback = stand_in.json("show", "t.culprit", "--kind", "copy")["operations"]
    assert free["details"] == f"the pending source of #{batch['id']}"


@pytest.mark.parametrize("linking", ["bound", "lazy", "lending"])
@pytest.mark.parametrize("way", WAYS)
def test_the_free_is_seen_with_its_stack(stand_in, way, linking):
    assert_is_seen(stand_in, way, linking)


@pytest.mark.parametrize("way", ["free", "realloc", "munmap", "thread", "library"])
def test_a_program_whose_allocator_is_addresssanitizers(stand_in, way):
    assert_is_seen(stand_in, way, "sanitized")


@pytest.mark.parametrize("way", WAYS)
def test_a_free_after_the_wait_is_not_recorded(stand_in, way):
    assert record(stand_in, way, "mended") == []


@pytest.mark.parametrize("linking", ["bound", "lazy", "lending", "sanitized"])
@pytest.mark.parametrize("way", ["read-early", "threads", "loading", "pointer"])
def test_a_correct_program_runs_as_it_did_and_has_no_such_free(stand_in, way, linking):
    assert record(stand_in, way, linking=linking) == []


@pytest.mark.parametrize(("mode", "seen"), [("full", ["free"]), ("flight", [])])
def test_no_preloading_is_needed_and_flight_mode_sees_none(stand_in, mode, seen):
    stand_in.unchanged(stand_in.parts / "freeing_bound", "delete", CULPRIT_MODE=mode)
    assert [free["name"] for free in frees_in(stand_in, *stand_in.traces())] == seen
