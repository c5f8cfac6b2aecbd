"""Bugs that no readback shows are not called clean, and a verdict says what it covers."""

import pytest
from catalogue import HIDDEN

NO_SANITIZER = {"CULPRIT_SANITIZER_LIBRARY": "/nonexistent"}


@pytest.mark.parametrize("bug", HIDDEN, ids=lambda bug: bug.name)
def test_the_bug_is_found_shown_again_and_then_seen_fixed(bench, record_property, bug):
    report = bench.hunt(bug.name, exits=1)
    record_property("seconds", report["seconds"])
    finding = bench.assert_found(report, bug)
    bench.assert_located(finding, bug)
    for _ in range(3):
        bench.run("bash", "-c", finding["command"], exits=1)
    assert bench.verify(report, f"{bug.name} --mended") == ["fixed"]


def test_a_small_copy_to_pinned_memory_does_not_clear_a_race(bench):
    (suspect,) = bench.hunt("race_behind_a_count", exits=3)["unproved"]
    assert (suspect["kind"], suspect["resolution"]) == ("race", "undecided")
    assert "polling" in suspect["reason"]
    bench.hunt("race_behind_a_count --mended", into="mended")


@pytest.mark.parametrize(
    ("sample", "observation"),
    [
        ("same_value_twice", "the bytes are the same"),
        ("half_of_a_struct", "leaves its output the same"),
        ("overwritten_unread", "overwritten unread"),
    ],
)
def test_a_harmless_race_is_refuted_unless_the_check_is_strict(bench, sample, observation):
    bench.record(sample)
    (suspect,) = bench.assert_clean("check")["unproved"]
    assert suspect["resolution"] == "refuted"
    assert observation in suspect["reason"]
    (finding,) = bench.report("check", "--strict", exits=1)["findings"]
    assert finding["id"] == suspect["id"]


def test_without_the_sanitizer_api_nothing_is_clean_or_fixed_that_needs_it(bench):
    earlier = bench.hunt("over_read", exits=1)
    assert bench.verify(earlier, "over_read", exits=3, **NO_SANITIZER) == ["not exercised"]

    bench.record("block_reduction")
    classes = bench.report("check", exits=3, **NO_SANITIZER)["coverage"]["classes"]
    assert (classes["races"], classes["bounds"]) == ("checked", "could-not-run")
    assert "(left out)" in bench.assert_clean("check", "--checks", "races", **NO_SANITIZER)["text"]


def test_a_decision_on_ids_from_atomics_replays_only_with_a_checkpoint(bench):
    bench.record("ids_from_atomics")
    assert "not faithful" in bench.report("check", exits=3)["text"]
    trace = bench.folder / "checkpoints.culprit"
    bench.culprit("record", "--checkpoints", "-o", trace, "--", bench.samples / "ids_from_atomics")
    bench.assert_clean("check", trace=trace)
    bench.culprit("replay", trace)
