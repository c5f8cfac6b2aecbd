"""Correct programs written to tempt a false report."""

import pytest
from catalogue import CORRECT

# Only the rules of evidence, and no wait, excuse what another order does to these.
ALSO_FUZZED = {"atomics_from_two_streams", "polled_flag"}


@pytest.mark.parametrize("sample", CORRECT)
def test_a_correct_program_is_not_accused(bench, record_property, sample):
    report = bench.hunt(sample)
    record_property("seconds", report["seconds"])
    assert (report["verdict"], report["findings"]) == ("clean", [])

    if sample == "pool_with_events":
        assert any("pool" in note for note in report["notes"])
    if sample in ALSO_FUZZED:
        (trace,) = report["folder"].glob("*.culprit")
        bench.assert_clean("fuzz", "--runs", 20, trace=trace)
