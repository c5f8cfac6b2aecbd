"""One hunt names the bug in a PyTorch program that passes, and another clears its twin."""

import importlib.util
import sys

import pytest

pytestmark = pytest.mark.skipif(importlib.util.find_spec("torch") is None, reason="PyTorch is not installed")

# A script, the kind of its bug, and the NVTX range of the operation in each role ("" for any or none).
BUGS = [
    ("torch_missing_wait_stream", "race", {"first": "produce", "second": "consume"}),
    (
        "torch_missing_record_stream",
        "race",
        {"first": "consume", "second": "reuse", "allocation": "produce", "free": "release", "reuse": "reuse"},
    ),
    ("torch_pinned_rewritten", "host-buffer-race", {"copy": "send"}),
    ("torch_graph_input_freed", "use-after-free", {"access": "", "allocation": "produce", "free": "release"}),
]


@pytest.mark.parametrize(("script", "kind", "ranges"), BUGS, ids=[script for script, _, _ in BUGS])
def test_the_bug_is_named_from_a_passing_run_and_then_seen_fixed(
    bench, record_property, script, kind, ranges
):
    def command(marker, *arguments):
        # The marker shows that the recorded run passed, which spares a plain run.
        return [
            "bash",
            "-c",
            '"$@" && touch "$0"',
            marker,
            sys.executable,
            bench.samples / f"{script}.py",
            *arguments,
        ]

    report = bench.hunt(command("passed"), exits=1)
    record_property("seconds", report["seconds"])
    assert (bench.folder / "passed").exists()
    assert bench.verify(report, command("twin passed", "--mended")) == ["fixed"]
    assert (bench.folder / "twin passed").exists()

    (finding,) = report["findings"]
    assert finding["kind"] == kind
    for role, text in ranges.items():
        (operation,) = (operation for operation in finding["operations"] if operation["role"] == role)
        assert text in (operation.get("range") or "")


def test_a_race_is_named_though_every_result_flows_from_atomics(bench, record_property):
    report = bench.hunt([sys.executable, bench.samples / "torch_prefetch.py"], exits=1)
    record_property("seconds", report["seconds"])
    finding = report["findings"][0]
    assert finding["kind"] == "race"
    assert any("prefetch torch_prefetch.py" in frame for frame in finding["operations"][1]["stack"])
    bench.run("bash", "-c", finding["command"], exits=1)


def test_its_twin_is_clean(bench):
    bench.hunt([sys.executable, bench.samples / "torch_prefetch.py", "--mended"])
