"""The live program under seeded delays, and with each of its allocations refused in turn."""

from collections import Counter

import pytest

# A sample, and the operation that must be late for it to fail: the start of its name, and its caller.
BUGS = [
    ("result_read_early", "cuMemcpyDtoHAsync", "fetch"),
    ("missing_wait", "build_index(", "Loader::stage"),
    ("pool_wrong_stream", "twice(", "main"),
]
SAMPLES = [sample for sample, _, _ in BUGS]


def assert_blames(report, name, caller):
    """Checks that a live search narrowed the delays to this one operation, and returns the finding."""
    assert report["verdict"] == "found"
    assert 1 <= report["runs"] <= 20
    (finding,) = report["findings"]
    assert finding["kind"] == "program-failed"
    (delayed,) = finding["operations"]
    assert delayed["role"] == "delayed"
    assert delayed["name"].startswith(name)
    assert delayed["stack"][0].startswith(caller)
    return finding


@pytest.mark.parametrize("sample", ["result_read_early", "pool_wrong_stream"])
def test_the_bug_stays_hidden_in_twenty_plain_runs(bench, sample):
    assert [bench.sample(sample).stdout for _ in range(20)] == ["PASS\n"] * 20


@pytest.mark.parametrize(("sample", "name", "caller"), BUGS, ids=SAMPLES)
def test_fuzz_fails_the_program_and_names_the_late_operation(bench, record_property, sample, name, caller):
    report = bench.campaign("fuzz", sample, "--runs", 20, exits=1)
    record_property("runs", report["runs"])
    finding = assert_blames(report, name, caller)
    assert "PASS" not in bench.run("bash", "-c", finding["command"], exits=1).stdout


def test_a_live_hunt_finds_what_no_replay_can_see(bench):
    sample, name, caller = BUGS[0]
    report = bench.hunt(sample, "--live", 20, exits=1)
    assert_blames(report["live"], name, caller)
    (finding,) = report["findings"]
    assert finding["kind"] == "program-failed"
    assert name in report["text"]


@pytest.mark.parametrize(("sample", "name", "caller"), BUGS[1:], ids=SAMPLES[1:])
def test_a_live_hunt_confirms_a_race_that_a_replay_found(bench, sample, name, caller):
    report = bench.hunt(sample, "--live", 20, exits=1)
    assert_blames(report["live"], name, caller)
    (race,) = report["findings"]
    assert race["kind"] == "race"
    assert "live" in [fact["label"] for fact in race["facts"]]


def test_a_live_hunt_turns_an_undecided_suspect_into_a_finding(bench):
    offline = bench.hunt("race_behind_a_count", into="offline", exits=3)
    assert offline["findings"] == []
    (suspect,) = offline["unproved"]

    report = bench.hunt("race_behind_a_count", "--live", 20, exits=1)
    (race,) = report["findings"]
    assert (race["kind"], race["id"], report["unproved"]) == ("race", suspect["id"], [])
    assert "live" in [fact["label"] for fact in race["facts"]]
    assert "FAIL" in bench.run("bash", "-c", race["command"], exits=1).stdout
    mended = bench.hunt("race_behind_a_count --mended", "--live", 5, into="mended")
    assert mended["findings"] == []


def test_a_live_hunt_leaves_the_note_of_a_correct_program_a_note(bench):
    report = bench.hunt("polled_flag", "--live", 3)
    assert (report["verdict"], report["findings"]) == ("clean", [])
    assert report["unproved"] != []


@pytest.mark.parametrize("sample", SAMPLES)
def test_the_twin_passes_fifty_runs(bench, sample):
    report = bench.campaign("fuzz", f"{sample} --mended", "--runs", 50)
    assert (report["verdict"], report["findings"], report["runs"]) == ("clean", [], 50)


def test_sweep_finds_the_unchecked_allocation_and_the_leak(bench):
    sites = bench.campaign("sweep", "twenty_allocations", "--on", "alloc", exits=1)["sites"]
    outcomes = Counter(site["outcome"] for site in sites)
    assert outcomes == {"clean error": 9, "recovered": 9, "crash": 1, "leak": 1}
    for outcome, call in (("crash", "cudaMalloc(&result"), ("leak", "cudaMalloc(&scratch")):
        (site,) = (site for site in sites if site["outcome"] == outcome)
        assert site["stack"][0].endswith(bench.place_of(call, "twenty_allocations.cu"))
