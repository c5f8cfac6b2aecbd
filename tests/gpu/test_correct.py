"""Correct programs written to tempt a false report."""

import pytest
from catalogue import CORRECT, SCALE

# Only the rules of evidence, and no wait, excuse what another order does to these.
ALSO_FUZZED = {"atomics_from_two_streams", "polled_flag", "progress_counter", "stale_shared_padding"}


@pytest.mark.parametrize("sample", CORRECT)
def test_a_correct_program_is_not_accused(bench, record_property, sample):
    report = bench.hunt(sample)
    record_property("seconds", report["seconds"])
    assert (report["verdict"], report["findings"]) == ("clean", [])

    if sample == "pool_with_events":
        assert any("pool" in note for note in report["notes"])
    if sample == "progress_counter":
        assert ["on purpose" in suspect["reason"] for suspect in report["unproved"]] == [True, True]
    if sample == "stale_shared_padding":
        assert report["readbacks"]["unstable"] == 1
    if sample in ("chained_layers", "table_cleared_in_kernel"):
        assert report["unproved"] == []
    if sample in ALSO_FUZZED:
        (trace,) = report["folder"].glob("*.culprit")
        bench.assert_clean("fuzz", "--runs", 20, trace=trace)


@pytest.mark.parametrize(("axis", "count"), SCALE.items())
def test_a_program_that_grows_along_one_axis_is_clean(bench, axis, count):
    assert bench.hunt([bench.samples / "scale", axis, count])["verdict"] == "clean"
