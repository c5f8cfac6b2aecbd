"""Capture windows, snapshots and rolling capture."""

import re
import sys
import time

import pytest

GB = 10**9
SNAPSHOT = re.compile(r"took a snapshot in ([\d.]+) s")


def pauses(log):
    return [float(seconds) for seconds in SNAPSHOT.findall(log)]


def late_race(bench, **variables):
    pytest.importorskip("torch")
    script = bench.samples / "torch_late_race.py"
    return bench.run(sys.executable, script, LD_PRELOAD=bench.shim, CULPRIT_OUTPUT=bench.trace, **variables)


def test_a_race_after_two_thousand_steps_is_found_in_what_rolling_leaves(bench, record_property):
    done = late_race(bench, CULPRIT_ROLLING=1, CULPRIT_MAX_SIZE=GB)
    record_property("snapshots", pauses(done.stderr))
    # The file never shrinks, so this is its peak.
    record_property("bytes", bench.trace.stat().st_size)
    assert bench.trace.stat().st_size <= GB
    assert len(pauses(done.stderr)) >= 2

    started = time.monotonic()
    report = bench.report("check", exits=1)
    record_property("check", (report["operations"], round(time.monotonic() - started, 1)))
    (race,) = report["findings"]
    assert race["kind"] == "race"
    assert [operation["range"] for operation in race["operations"][:2]] == ["produce", "consume"]


@pytest.mark.parametrize("allocator", ["backend:native", "expandable_segments:True"])
def test_a_window_in_mid_training_replays_alone(bench, record_property, allocator):
    window = {"CULPRIT_START_AT": "range:step 1000", "CULPRIT_STOP_AFTER": "range:step 1049"}
    assert len(pauses(late_race(bench, PYTORCH_CUDA_ALLOC_CONF=allocator, **window).stderr)) == 1
    report = bench.assert_clean("replay")
    record_property("readbacks", report["readbacks"])
    assert report["readbacks"]["same"] == 5


@pytest.mark.parametrize(
    ("start", "stop"),
    [("profiler", "profiler"), ("range:second*", "range:second*"), ("kernel:advance", "op:5")],
)
def test_each_trigger_opens_a_window_that_has_the_earlier_state(bench, start, stop):
    assert bench.record("three_phases", "--start-at", start, "--stop-after", stop).stdout == "PASS\n"
    (end,) = bench.operations("--kind", "gap")
    launches = bench.operations("--kind", "launch", "--to", end["id"])
    assert [launch["name"].split("(")[0] for launch in launches] == ["advance", "twice"]
    assert bench.assert_clean("replay")["readbacks"]["same"] == 1
    bench.assert_clean("check")


def test_a_window_that_never_opens_is_said_and_not_called_clean(bench):
    assert "never opened" in bench.record("three_phases", "--start-at", "time:1h").stderr
    bench.report("check", exits=3)


def test_untouched_pages_of_a_pool_cost_nothing(bench, record_property):
    done = bench.preload("large_state 40000 900 100 1", CULPRIT_START_AT="kernel:begin_rounds")
    record_property("pause", pauses(done.stderr))
    record_property("bytes", bench.trace.stat().st_size)
    assert GB < bench.trace.stat().st_size < 1.2 * GB
    bench.assert_clean("replay")
    bench.trace.unlink()


def test_later_snapshots_write_only_what_changed(bench, record_property):
    settings = {"START_AT": "kernel:begin_rounds", "SNAPSHOT_EVERY": "op:3", "MAX_SIZE": 14 * GB}
    done = bench.preload(
        "large_state 10000 8000 2000 5", **{f"CULPRIT_{name}": value for name, value in settings.items()}
    )
    record_property("pauses", pauses(done.stderr))
    written = [float(size) for size in re.findall(r"and ([\d.]+) GiB had to be written", done.stderr)]
    assert written[0] == pytest.approx(10 * GB / 2**30, abs=0.1)
    assert written[1:4] == pytest.approx([2 * GB / 2**30] * 3, abs=0.1)
    assert bench.trace.stat().st_size < 12.2 * GB
    bench.trace.unlink()


@pytest.mark.parametrize(
    ("flags", "reason"),
    [(["--max-size", "300M"], "--max-size leaves"), (["--max-pause", "1ms"], "longer than --max-pause")],
)
def test_a_snapshot_that_cannot_be_had_leaves_a_flight_recording(bench, flags, reason):
    done = bench.record("large_state 200 10 190 4", "--snapshot-every", "op:6", *flags)
    assert done.stdout.endswith("PASS\n")
    assert done.stderr.count("no snapshot was taken") == 1
    assert reason in done.stderr
    assert bench.operations()[-1]["name"] == "cuCtxSynchronize"


@pytest.mark.parametrize("delay", [0.02, 0.06, 0.1])
def test_a_kill_during_a_snapshot_leaves_the_one_before(bench, delay):
    settings = {"LD_PRELOAD": bench.shim, "CULPRIT_OUTPUT": bench.trace, "CULPRIT_SNAPSHOT_EVERY": "op:3"}
    with bench.start(bench.samples / "large_state", "1100", "100", "1000", "50", **settings) as process:
        taken = 0
        while taken < 4:
            line = process.stderr.readline()
            assert line
            taken += len(pauses(line))
        # A round takes a millisecond, so the next snapshot has begun by then.
        time.sleep(delay)
        process.kill()
        assert pauses(process.stderr.read()) == []
    bench.assert_clean("replay")
    bench.trace.unlink()


def test_a_texture_from_before_the_window_is_not_forgotten(bench):
    log = bench.record("uses_texture", "--start-at", "kernel:twice_from_texture").stderr
    assert "no snapshot was taken, because cu" in log
    bench.report("check", exits=3)


def test_a_snapshot_has_managed_memory(bench):
    bench.record("managed_table", "--start-at", "kernel:look_up")
    bench.assert_clean("replay")
