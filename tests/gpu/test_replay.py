"""Replays as recorded, one operation at a time, in seeded orders and with injected faults."""

import pytest


@pytest.mark.parametrize("sample", ["missing_wait", "missing_wait_static", "one_of_eight"])
def test_a_hidden_race_stays_hidden_as_recorded_and_in_the_control(bench, sample):
    assert bench.preload(sample).stdout == "PASS\n"
    bench.assert_clean("replay")
    bench.assert_clean("replay", "--sync")


@pytest.mark.parametrize("loading", ["LAZY", "EAGER"])
def test_every_operation_replays_with_the_same_readbacks(bench, loading):
    assert bench.record("every_operation", CUDA_MODULE_LOADING=loading).stdout == "PASS\n"
    for flags in ([], ["--sync"], ["--order", 1], ["--fill", 165]):
        report = bench.assert_clean("replay", *flags, CUDA_MODULE_LOADING=loading)
        # The sample reads back 22 times, and the two copies of a batch may count as one.
        assert report["readbacks"]["same"] >= 21


@pytest.mark.parametrize(
    "sample",
    ["ordered_by_host_function", "ordered_across_threads", "late_error --mended", "two_suspects --mended"],
)
def test_a_correct_program_replays_as_recorded(bench, sample):
    assert bench.record(sample).stdout == "PASS\n"
    bench.assert_clean("replay")


def test_a_seed_that_fails_once_fails_again(bench):
    bench.record("missing_wait")
    failing = (
        seed for seed in range(1, 21) if bench.report("replay", "--order", seed, exits=(0, 1))["findings"]
    )
    seed = next(failing, None)
    assert seed is not None
    for _ in range(2):
        assert (
            bench.report("replay", "--order", seed, exits=1)["findings"][0]["error"]
            == "cudaErrorIllegalAddress"
        )


def test_a_recorded_fault_is_reproduced(bench):
    bench.record("late_error", exits=1)
    for flags in ([], ["--sync"]):
        report = bench.report("replay", *flags, exits=1)
        fault = report["findings"][0]
        assert (fault["error"], fault["reproduced"]) == ("cudaErrorIllegalAddress", True)
        assert "reset_row" in report["text"]
        bench.assert_accesses(fault, [("write", "late_error.cu", "totals[row] = 0")])


def test_what_lies_before_a_gap_is_still_checked(bench):
    assert bench.record("uses_texture").stdout == "PASS\n"
    assert "cuTexObjectCreate" in [gap["name"] for gap in bench.operations("--kind", "gap")]
    report = bench.report("replay", exits=3)
    assert report["verdict"] == "inconclusive"
    assert "cuTexObjectCreate" in report["text"]
    assert (report["readbacks"]["same"], report["readbacks"]["differ"]) == (1, 0)


@pytest.mark.parametrize(
    ("action", "errors"),
    [
        ("illegal-address", {"cudaErrorIllegalAddress"}),
        # The error for a trap depends on the GPU and the driver.
        ("trap", {"cudaErrorLaunchFailure", "cudaErrorIllegalInstruction"}),
    ],
)
def test_an_injected_fault_fails_a_correct_program(bench, action, errors):
    bench.record("missing_wait --mended")
    report = bench.report("replay", "--inject", f"on=launch,kernel=gather*,do={action}", exits=1)
    assert report["findings"][0]["error"] in errors


def test_a_rule_that_matches_nothing_injects_nothing(bench):
    bench.record("missing_wait --mended")
    bench.assert_clean("replay", "--inject", "on=launch,kernel=scatter*,do=illegal-address")


def test_a_dropped_kernel_changes_the_readback(bench):
    bench.record("missing_wait --mended")
    report = bench.report("replay", "--inject", "on=launch,kernel=gather*,do=drop", exits=1)
    assert (report["readbacks"]["same"], report["readbacks"]["differ"]) == (0, 1)


def test_a_delay_holds_the_stream_and_breaks_nothing(bench):
    bench.record("missing_wait --mended")
    report = bench.assert_clean("replay", "--inject", "on=launch,kernel=build_index*,do=delay:300ms")
    # A lower bound, which a slow machine cannot break.
    assert report["replay_seconds"] >= 0.3


@pytest.mark.parametrize(
    ("how", "refusal"),
    [("unallocated", "was not recorded"), ("mapped", "recorded addresses"), ("overrun", "never allocated")],
)
def test_a_trace_cannot_reach_the_replayers_own_memory(bench, how, refusal):
    bench.record("missing_wait")
    # With no randomisation, this lies in the worker's own program.
    bench.sample(f"append_stray {bench.trace} odd.culprit {how} 0x555555560000")
    done = bench.run("setarch", "-R", "culprit", "replay", "odd.culprit", exits=3)
    assert refusal in " ".join(done.stdout.split())
