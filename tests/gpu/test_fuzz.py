"""Finds the missing waits, and accuses no correct program."""

import time

import pytest


@pytest.mark.parametrize(
    ("sample", "producer"), [("missing_wait", "Loader::stage"), ("one_of_eight", "Partition::stage")]
)
def test_a_missing_wait_is_found_and_then_fails_on_demand(bench, record_property, sample, producer):
    assert bench.preload(sample).stdout == "PASS\n"
    started = time.monotonic()
    report = bench.report("fuzz", exits=1)
    record_property("seconds", round(time.monotonic() - started, 1))
    record_property("runs", report["runs"])
    assert 1 <= report["runs"] <= 100

    (race,) = report["findings"]
    assert (race["kind"], race["error"], race["reproduced"]) == ("race", "cudaErrorIllegalAddress", True)
    first, second = race["operations"]
    assert (first["role"], second["role"]) == ("first", "second")
    bench.assert_launched_at(first, "build_index", producer, f"{sample}.cu")
    bench.assert_launched_at(second, "gather", "Join::probe", f"{sample}.cu")
    # In both samples it is the last index that nothing waits for.
    assert first["id"] == bench.operations("--name", "build_index*")[-1]["id"]
    assert second["id"] == bench.operations("--name", "gather*")[-1]["id"]
    assert "wait" in race["fix"]
    assert race["command"] in report["text"]

    for _ in range(10):
        assert race["error"] in bench.run("bash", "-c", race["command"], exits=1).stdout

    fault = bench.report("replay", "--plan", race["plan"], exits=1)["findings"][0]
    assert (fault["error"], fault["reproduced"]) == (race["error"], True)


@pytest.mark.parametrize(
    "sample",
    [
        "missing_wait --mended",
        "missing_wait_static --mended",
        "one_of_eight --mended",
        "ordered_across_threads",
        "ordered_by_host_function",
        "ordered_by_legacy_stream",
        "ordered_by_polling",
        "ordered_by_waiting_calls",
    ],
)
def test_a_correct_program_is_clean_over_200_orders(bench, sample):
    assert bench.record(sample).stdout == "PASS\n"
    assert bench.assert_clean("fuzz", "--runs", 200)["runs"] == 200


# The sample counts in a module global, so this also fails if one order's state leaks into the next.
@pytest.mark.parametrize("loading", ["LAZY", "EAGER"])
def test_every_operation_is_clean_over_20_orders(bench, loading):
    assert bench.record("every_operation", CUDA_MODULE_LOADING=loading).stdout == "PASS\n"
    report = bench.assert_clean("fuzz", "--runs", 20, CUDA_MODULE_LOADING=loading)
    assert report["runs"] == 20
    assert (report["readbacks"]["differ"], report["readbacks"]["unstable"]) == (0, 0)
