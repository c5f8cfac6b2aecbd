"""Graphs, kinds of memory and of launch, and what cannot be replayed."""

import pytest


# The counts are the samples' readbacks. Before Hopper, every_launch_kind makes only one.
@pytest.mark.parametrize(
    ("sample", "readbacks"),
    [
        ("uses_graph", 2),
        ("every_graph_feature", 14),
        ("every_memory_kind", 15),
        ("every_launch_kind", 1),
        ("two_contexts", 2),
        ("launch_in_other_context", 1),
    ],
)
def test_it_records_with_no_gap_and_replays_the_same(bench, sample, readbacks):
    assert bench.record(sample).stdout == "PASS\n"
    assert bench.operations("--kind", "gap") == []
    for flags in ([], ["--order", 1]):
        assert bench.assert_clean("replay", *flags)["readbacks"]["same"] >= readbacks


def test_explain_blames_a_graph_and_a_replay_names_the_kernel_in_it(bench):
    def guilty(report):
        fault = report["findings"][0]
        assert (fault["kind"], fault["error"]) == ("fault", "cudaErrorIllegalAddress")
        (operation,) = (operation for operation in fault["operations"] if operation["role"] == "guilty")
        return operation

    bench.record("graph_fault", exits=1)
    explained = bench.report("explain", exits=1)
    replayed = bench.report("replay", "--sync", exits=1)
    assert guilty(explained)["name"] == "cuGraphLaunch"
    bench.assert_launched_at(guilty(replayed), "reset_row", "main", "graph_fault.cu")


def test_a_launch_from_the_device_is_warned_of_and_what_precedes_it_is_checked(bench):
    done = bench.record("launches_from_device")
    assert done.stdout == "PASS\n"
    assert "launches kernels" in done.stderr
    report = bench.report("replay", exits=3)
    assert "launches kernels" in report["text"]
    assert (report["readbacks"]["same"], report["readbacks"]["differ"]) == (1, 0)


def test_kernels_that_wait_for_each_other_end_at_the_time_limit(bench):
    assert bench.record("waits_for_other_kernel").stdout == "PASS\n"
    # Left to run, the first kernel would give up and change the readback, which is exit code 1.
    report = bench.report("replay", "--sync", "--timeout", 0.5, exits=3)
    assert (report["verdict"], report["findings"]) == ("inconclusive", [])


def test_unmapping_does_not_wait(bench):
    report = bench.hunt("unmapped_early", exits=1)
    (finding,) = report["findings"]
    assert finding["summary"].startswith("twice reads 16 KiB that cuMemUnmap frees")
    assert bench.verify(report, "unmapped_early --mended") == ["fixed"]
