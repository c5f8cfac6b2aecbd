"""One hunt names the bug in a PyTorch program that passes, and another clears its twin."""

import importlib.util
import sys

import pytest
from catalogue import SCRIPTS

pytestmark = pytest.mark.skipif(importlib.util.find_spec("torch") is None, reason="PyTorch is not installed")


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_the_bug_is_named_from_a_passing_run_and_then_seen_fixed(bench, record_property, script):
    def command(marker, *arguments):
        # The marker shows that the recorded run passed, which spares a plain run.
        return [
            "bash",
            "-c",
            '"$@" && touch "$0"',
            marker,
            sys.executable,
            bench.samples / f"{script.name}.py",
            *arguments,
        ]

    report = bench.hunt(command("passed"), exits=1)
    record_property("seconds", report["seconds"])
    assert (bench.folder / "passed").exists()
    assert bench.verify(report, command("twin passed", "--mended")) == ["fixed"]
    assert (bench.folder / "twin passed").exists()

    (finding,) = report["findings"]
    assert finding["kind"] == script.kind
    for role, text in script.ranges.items():
        assert text in (bench.with_role(finding, role).get("range") or "")


def test_a_race_is_named_though_every_result_flows_from_atomics(bench, record_property):
    report = bench.hunt([sys.executable, bench.samples / "torch_prefetch.py"], exits=1)
    record_property("seconds", report["seconds"])
    finding = report["findings"][0]
    assert finding["kind"] == "race"
    assert any("prefetch torch_prefetch.py" in frame for frame in finding["operations"][1]["stack"])
    lines = [bench.place_of(text, "torch_prefetch.py") for text in ("loss.backward()", "images.cuda(")]
    bench.assert_opens_with(report, "race: ", *lines, "call record_stream")
    bench.run("bash", "-c", finding["command"], exits=1)


def test_its_twin_is_clean(bench):
    bench.hunt([sys.executable, bench.samples / "torch_prefetch.py", "--mended"])
