"""minimize, export and pack."""

import subprocess
import sys
import time

import pytest
from unpacked import unpacked

SECRET = b"ACCOUNT-4417"


def minimize(bench, record_property):
    """Checks the small trace against the original's finding, and returns its path."""
    before = bench.trace.read_bytes()
    small = bench.folder / "small.culprit"
    started = time.monotonic()
    report = bench.report("minimize", "-o", small, exits=1)
    record_property("seconds", round(time.monotonic() - started, 1))
    record_property("operations", report["operations"])
    record_property("bytes", small.stat().st_size)
    assert report["operations"] <= 25
    assert small.stat().st_size <= 5_000_000
    assert bench.trace.read_bytes() == before

    (finding,) = report["findings"]
    assert [again["id"] for again in bench.report("check", trace=small, exits=1)["findings"]] == [
        finding["id"]
    ]
    bench.run("bash", "-c", finding["command"], exits=1)
    return small, finding


def build_export(bench, trace):
    folder = bench.folder / "exported"
    (finding,) = bench.report("export", "-o", folder, trace=trace)["findings"]
    bench.run("bash", "-c", finding["command"], exits=1)
    return folder


def exit_codes(runs, *command):
    return [subprocess.run(command, timeout=60, check=False).returncode for _ in range(runs)]


def assert_fails_until_fixed(folder, runs=10):
    assert exit_codes(runs, folder / "repro") == [1] * runs
    assert exit_codes(3, folder / "repro", "--fixed") == [0] * 3


def test_a_race_among_a_hundred_thousand_launches(bench, record_property):
    bench.record("needle")
    small, finding = minimize(bench, record_property)
    assert finding["kind"] == "race"
    for operation, kernel in zip(finding["operations"], ["fill", "twice"], strict=True):
        bench.assert_launched_at(operation, kernel, "main", "needle.cu")
    assert_fails_until_fixed(build_export(bench, small))


def test_a_missing_record_stream_in_pytorch(bench, record_property):
    pytest.importorskip("torch")
    script = bench.samples / "torch_missing_record_stream.py"
    bench.culprit("record", "-o", bench.trace, "--", sys.executable, script)
    small, finding = minimize(bench, record_property)
    assert finding["id"] == bench.report("check", exits=1)["findings"][0]["id"]
    assert_fails_until_fixed(build_export(bench, small))


@pytest.mark.parametrize(
    ("sample", "kind"),
    [
        ("missing_wait", "race"),
        ("staging_reused", "host-buffer-race"),
        ("free_on_wrong_stream", "use-after-free"),
        ("graph_missing_edge", "race"),
    ],
)
def test_other_shapes_of_bug(bench, record_property, sample, kind):
    bench.record(sample)
    small, finding = minimize(bench, record_property)
    assert finding["kind"] == kind
    assert_fails_until_fixed(build_export(bench, small), runs=2)


def test_private_text_that_the_failure_does_not_need_stays_at_home(bench, record_property):
    bench.record("private_rows")
    assert unpacked(bench.trace).count(SECRET) >= 4
    small, _ = minimize(bench, record_property)
    bench.culprit("export", bench.trace, "-o", "exported")
    bench.culprit("pack", bench.trace, "--no-data", "-o", "pack.culprit")
    for path in [small, bench.folder / "pack.culprit", *(bench.folder / "exported").iterdir()]:
        assert SECRET not in unpacked(path), path
    (finding,) = bench.report("explain", trace="pack.culprit", exits=1)["findings"]
    assert (finding["kind"], finding["reproduced"]) == ("race", True)


def test_a_correct_program_has_nothing_to_minimize(bench):
    bench.record("missing_wait --mended")
    bench.report("minimize", "-o", "small.culprit")
    assert not (bench.folder / "small.culprit").exists()
