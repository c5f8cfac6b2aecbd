"""Bugs that stay inside a pool or another live allocation are named, and look-alikes are clean."""

import importlib.util
import sys

import pytest
from catalogue import IN_LIVE_MEMORY, OFFSET_WRAPS, SCRIPTS_IN_POOLS, UNMASKED_STORE

EXPANDABLE_SEGMENTS = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}

# A bug and its twin are tests of their own, so that one run says how both fare.
each_script = pytest.mark.parametrize(
    ("script", "variables"),
    [
        *(pytest.param(script, {}, id=script.name) for script in SCRIPTS_IN_POOLS),
        pytest.param(UNMASKED_STORE, EXPANDABLE_SEGMENTS, id="expandable_segments"),
    ],
)

CORRECT = [
    "torch_views_and_odd_sizes.py",
    "torch_offset_between_tensors.py",
    "torch_table_of_pointers.py",
    "constant_pointers",
    "offset_between_buffers",
    "table_of_pointers",
]


def hunt(bench, record_property, line, **options):
    """Hunts in a sample, given as "torch_empty_read.py --mended", whose own result must be right."""
    name, *arguments = line.split()
    command = [bench.samples / name, *arguments]
    if name.endswith(".py"):
        framework = name.partition("_")[0]
        if importlib.util.find_spec(framework) is None:
            pytest.skip(f"{framework} is not installed")
        command.insert(0, sys.executable)
    # The marker shows that the recorded run passed, which spares a plain run.
    marker = bench.folder / f"{line} passed"
    report = bench.hunt(["bash", "-c", '"$@" && touch "$0"', marker, *command], **options)
    record_property("seconds", report["seconds"])
    assert marker.exists()
    return report


def assert_clean(report):
    assert (report["verdict"], report["findings"]) == ("clean", [])


@each_script
def test_a_scripts_bug_is_named_first(bench, record_property, script, variables):
    source = f"{script.name}.py"
    finding = hunt(bench, record_property, source, exits=1, **variables)["findings"][0]
    assert finding["kind"] == script.kind
    for role, text in script.lines.items():
        place = bench.place_of(text, source)
        assert any(frame.endswith(place) for frame in bench.with_role(finding, role)["stack"]), (role, place)
    if script.kernel:
        assert script.kernel in bench.with_role(finding, "access")["name"]
    bench.run("bash", "-c", finding["command"], exits=1)


@each_script
def test_a_scripts_twin_is_clean(bench, record_property, script, variables):
    assert_clean(hunt(bench, record_property, f"{script.name}.py --mended", **variables))


@pytest.mark.parametrize("sample", CORRECT)
def test_a_correct_program_is_not_accused(bench, record_property, sample):
    assert_clean(hunt(bench, record_property, sample))


@pytest.mark.parametrize("bug", IN_LIVE_MEMORY, ids=lambda bug: bug.name)
def test_a_programs_bug_is_named_first_and_then_seen_fixed(bench, record_property, bug):
    report = hunt(bench, record_property, bug.name, exits=1)
    finding = bench.assert_found_first(report, bug)
    bench.assert_located(finding, bug)
    bench.run("bash", "-c", finding["command"], exits=1)
    assert set(bench.verify(report, f"{bug.name} --mended")) == {"fixed"}


def test_a_jump_into_another_allocation_is_named_first(bench, record_property):
    report = hunt(bench, record_property, OFFSET_WRAPS.name, exits=1)
    finding = bench.assert_found_first(report, OFFSET_WRAPS)
    access = bench.with_role(finding, "access")
    kernel = access["name"].partition("(")[0]
    assert kernel in ("store_page", "load_page")
    bench.assert_launched_at(access, kernel, "main", f"{OFFSET_WRAPS.name}.cu")
    bench.run("bash", "-c", finding["command"], exits=1)


@pytest.mark.parametrize("bug", [*IN_LIVE_MEMORY, OFFSET_WRAPS], ids=lambda bug: bug.name)
def test_a_programs_twin_is_clean(bench, record_property, bug):
    assert_clean(hunt(bench, record_property, f"{bug.name} --mended"))


def test_slices_of_one_buffer_are_not_taken_for_a_pool(bench, record_property):
    report = hunt(bench, record_property, "slices_of_one_buffer")
    assert_clean(report)
    # A path may have any word in it.
    assert not [word for word in report["text"].split() if "pool" in word and "/" not in word]
