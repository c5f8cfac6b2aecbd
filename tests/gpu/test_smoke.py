"""The main job once, in a few seconds."""


def test_a_passing_run_is_recorded_replayed_and_made_to_fail(bench):
    assert bench.record("missing_wait_static").stdout == "PASS\n"
    assert bench.kernels() == ["build_index", "gather"]
    bench.assert_clean("explain")
    bench.assert_clean("replay")

    race = bench.report("fuzz", exits=1)["findings"][0]
    assert (race["kind"], race["error"]) == ("race", "cudaErrorIllegalAddress")
    first, second = race["operations"]
    bench.assert_launched_at(first, "build_index", "Loader::stage", "missing_wait.cu")
    bench.assert_launched_at(second, "gather", "Join::probe", "missing_wait.cu")
