"""One hunt finds and proves each sample's bug, and another confirms the fix."""

import re

import pytest
from catalogue import BUGS


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.name)
def test_the_bug_is_found_proved_and_then_seen_fixed(bench, record_property, bug):
    # The marker shows how the recorded run ended, which spares a plain run.
    command = ["bash", "-c", '"$0" && touch passed', bench.samples / bug.name]
    report = bench.hunt(command, exits=1)
    record_property("seconds", report["seconds"])
    assert (bench.folder / "passed").exists() == bug.passes

    finding = bench.assert_found(report, bug)
    bench.assert_located(finding, bug)
    if bug.name == "over_read":
        # Only the last of the 251 words reaches past the text.
        assert re.search(r"read at over_read\.cu:\d+, block \(0,0,0\) thread \(250,0,0\)", report["text"])
    if finding["kind"] == "race":
        assert bug.fix in finding["fix"]
    if finding["kind"] == "kernel-race":
        lines = " ".join(fact["text"] for fact in finding["facts"] if fact["label"] in ("line", "racecheck"))
        assert re.search(rf"{bug.name}\.cu:\d+", lines)

    assert finding["command"] in report["text"]
    bench.run("bash", "-c", finding["command"], exits=1)

    assert bench.verify(report, f"{bug.name} --mended") == ["fixed"]
