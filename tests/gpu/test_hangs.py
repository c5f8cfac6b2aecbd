"""A kernel that spins is named while it spins."""

import re

import pytest
from locations import SAMPLES


@pytest.mark.parametrize("mode", ["full", "flight"])
def test_explain_and_the_log_name_a_kernel_while_it_spins(bench, mode):
    settings = {"CULPRIT_MODE": mode, "CULPRIT_OUTPUT": bench.trace, "CULPRIT_HANG_AFTER": "1s"}
    with bench.start(SAMPLES / "long_kernel", LD_PRELOAD=bench.shim, **settings) as program:
        log = ""
        for line in program.stderr:
            log += line
            if "for the rest, run" in line:
                break
        process = bench.report("explain")["process"]
        assert program.stdout.read() == "PASS\n"
    assert re.search(r"ponder<<<1,1>>> .*long_kernel\.cu:\d+", log)
    assert process["state"] == "running"
    spinning, held = process["streams"]
    bench.assert_launched_at(spinning, "ponder", "main", "long_kernel.cu")
    assert (spinning["stalled"], spinning["waits_for"], held["waits_for"]) == (True, None, spinning["id"])
    (thread,) = process["threads"]
    assert (thread["name"], thread["stream"]) == ("cuStreamSynchronize", held["stream"])
    assert bench.place_of("cudaStreamSynchronize", "long_kernel.cu") in thread["stack"][0]
    assert bench.report("explain")["process"]["state"] == "exited"


def test_a_trace_says_that_its_process_was_killed(bench):
    bench.preload("killed", CULPRIT_MODE="flight", exits=-9)
    assert bench.report("explain")["process"]["state"] == "killed"
