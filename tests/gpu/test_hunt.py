"""The options of hunt and check, and a race among 100,000 launches."""

from pathlib import Path

import pytest
from catalogue import BUGS, NEEDLE

BUG_NAMED = {bug.name: bug for bug in BUGS}


def kinds(report):
    return sorted(finding["kind"] for finding in report["findings"])


def traces(report):
    return list(report["folder"].glob("*.culprit"))


def two_buggy_processes(bench):
    return ["bash", "-c", '"$0" && "$1"', bench.samples / "missing_wait", bench.samples / "staging_reused"]


def server(bench):
    """Serves one request and idles. It would end by itself, but only after the test's time limit."""
    script = 'for _ in 1 2; do "$0"; sleep 100 & echo $! > pid; mv pid idler; wait; done'
    return ["bash", "-c", script, bench.samples / "missing_wait"]


def is_running(pid):
    try:
        status = Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False
    return status.rpartition(")")[2].split()[0] != "Z"


def assert_server_was_ended_and_checked(bench, report):
    assert not is_running(int((bench.folder / "idler").read_text()))
    assert len(traces(report)) == 1
    bench.assert_found(report, BUG_NAMED["missing_wait"])


def test_one_race_is_found_among_100_000_launches(bench, record_property):
    report = bench.hunt(NEEDLE.name, exits=1)
    record_property("seconds", report["seconds"])
    assert report["operations"] > 100_000
    bench.assert_found(report, NEEDLE)


def test_verify_passes_neither_the_same_bug_nor_another_program(bench):
    report = bench.hunt("missing_wait", exits=1)
    assert bench.verify(report, "missing_wait", into="same", exits=1) == ["still there"]
    assert bench.verify(report, "float_atomics", into="other", exits=3) == ["not exercised"]


def test_every_process_is_checked_and_the_evidence_is_left_in_one_folder(bench):
    report = bench.hunt(two_buggy_processes(bench), exits=1)
    assert kinds(report) == ["host-buffer-race", "race"]
    assert len(traces(report)) == 2
    assert len(list(report["folder"].glob("*.footprints"))) == 2
    plans = {(bench.folder / finding["plan"]).resolve() for finding in report["findings"]}
    assert len(plans) == 2
    assert plans <= set(report["folder"].resolve().glob("*.json"))


def test_only_keeps_the_suspects_under_one_function(bench):
    report = bench.hunt(two_buggy_processes(bench), "--only", "Join::probe*", exits=1)
    bench.assert_found(report, BUG_NAMED["missing_wait"])


def test_for_ends_a_server_and_checks_what_it_did(bench):
    # Long enough for one request on a GPU that other tests are using.
    report = bench.hunt(server(bench), "--for", "8s", exits=1)
    assert_server_was_ended_and_checked(bench, report)


def test_ctrl_c_ends_a_server_and_checks_what_it_did(bench):
    report = bench.hunt(server(bench), exits=1, ctrl_c_after=bench.folder / "idler")
    assert_server_was_ended_and_checked(bench, report)


def test_until_fail_stops_at_the_run_that_failed_and_keeps_no_other(bench):
    script = 'echo run >> runs; if [ "$(wc -l < runs)" = 2 ]; then "$0"; else "$0" --mended; fi'
    report = bench.hunt(["bash", "-c", script, bench.samples / "index_overflow"], "--until-fail", 5, exits=1)
    assert (bench.folder / "runs").read_text() == "run\n" * 2
    assert len(traces(report)) == 1
    bench.assert_found(report, BUG_NAMED["index_overflow"])


def test_a_check_cut_short_is_not_called_clean(bench):
    report = bench.hunt("same_value_twice", "--budget", 0.001, exits=3)
    assert (report["verdict"], report["findings"]) == ("inconclusive", [])


def test_a_race_is_found_without_the_sanitizer_api(bench):
    bench.record("event_too_early")
    report = bench.report("check", exits=1, CULPRIT_SANITIZER_LIBRARY="/nonexistent")
    bench.assert_found(report, BUG_NAMED["event_too_early"])
    assert any("Sanitizer API" in note for note in report["notes"])


def test_a_sanitizer_runs_on_the_replay(bench):
    bench.record("missing_barrier")
    racecheck = bench.culprit("replay", bench.trace, "--sanitizer", "racecheck", exits=3)
    assert "missing_barrier.cu:" in racecheck.stdout + racecheck.stderr
    memcheck = bench.culprit("replay", bench.trace, "--sanitizer", "memcheck")
    assert "ERROR SUMMARY: 0 errors" in memcheck.stdout + memcheck.stderr


@pytest.fixture
def check_without_gpu(bench):
    def check(sample, exits):
        (trace,) = traces(bench.hunt(sample, exits=1))
        return bench.report("check", trace=trace, exits=exits, CUDA_VISIBLE_DEVICES="")

    return check


def test_without_a_gpu_saved_footprints_give_a_race_as_a_note(check_without_gpu):
    report = check_without_gpu("event_too_early", exits=3)
    assert (report["verdict"], report["findings"]) == ("inconclusive", [])
    assert any(note.startswith("race") for note in report["notes"])


def test_without_a_gpu_saved_footprints_give_a_stray_access_as_a_finding(bench, check_without_gpu):
    bench.assert_found(check_without_gpu("over_read", exits=1), BUG_NAMED["over_read"])
