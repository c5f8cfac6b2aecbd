"""hunt, on programs that never start CUDA, and on scripts that leave a stored trace as a recorder would."""

import json
import signal
from pathlib import Path

import pytest

LEAVE_TRACES = """
folder=$(dirname "$CULPRIT_OUTPUT")
for stem; do
  cp "$stem.culprit" "$stem.footprints" "$folder"
  printf '%s\\0' "$folder/$(basename "$stem").culprit" >> "$CULPRIT_TRACE_LIST"
done
"""

# A child, and an orphan in a process group of its own. Each would outlast the test, but not by much.
START_TREE = """
exec >/dev/null 2>&1
echo $$ >> pids
sleep 60 & echo $! >> pids
(setsid sleep 60 & echo $! >> pids)
"""


def leaving(shell, *names, script=LEAVE_TRACES):
    return [
        "--",
        "bash",
        "-c",
        script,
        "bash",
        *(shell.trace(f"measured/{name}").with_suffix("") for name in names),
    ]


def assert_tree_was_ended(shell):
    pids = (shell.folder / "pids").read_text().split()
    assert len(pids) == 3
    assert [pid for pid in pids if Path("/proc", pid).exists()] == []
    assert "finished" not in shell.files()


def test_no_gpu_work_is_not_clean_and_the_report_is_left_in_the_folder(shell):
    result = shell.culprit("hunt", "-o", "new/out", "--json", "copy.json", "--", "echo", "hello", exits=3)
    out = shell.folder / "new/out"
    assert sorted(path.name for path in out.iterdir()) == ["report.html", "report.json", "report.txt"]
    text = (out / "report.txt").read_text()
    assert text.startswith("cannot tell: no GPU work was recorded\nnote: if the program does use CUDA")
    assert result.stdout == f"hello\n{text}the traces, plans and report are in new/out\n"
    report = json.loads((out / "report.json").read_text())
    assert (report["verdict"], report["operations"], report["findings"]) == ("inconclusive", 0, [])
    assert json.loads((shell.folder / "copy.json").read_text()) == report


def test_json_on_standard_output_is_not_mixed_with_the_programs(shell):
    result = shell.culprit("hunt", "--json", "-", "--", "echo", "hello", exits=3)
    assert (json.loads(result.stdout)["verdict"], result.stderr) == ("inconclusive", "hello\n")


def test_results_can_go_into_the_new_folder_and_the_page_opens_with_the_verdict(shell):
    shell.culprit("hunt", "-o", "new", "--json", "new/a.json", "--html", "new/a.html", "--", "true", exits=3)
    assert json.loads((shell.folder / "new/a.json").read_text())["verdict"] == "inconclusive"
    assert (
        '<body>\n<article><h1><span class="unsure">cannot tell:' in (shell.folder / "new/a.html").read_text()
    )


@pytest.mark.parametrize("name", ["late_error", "late_error_flight"])
def test_a_recorded_fault_is_named_even_if_nothing_can_be_replayed(shell, name):
    notes = shell.json("check", shell.trace(name), exits=3)["notes"]
    wanted = f"the recorded cudaErrorIllegalAddress is not explained; see culprit explain {shell.trace(name)}"
    assert notes.count(wanted) == 1


def test_each_hunt_runs_the_command_once_and_gets_a_new_folder(shell):
    for _ in range(2):
        shell.culprit("hunt", "--", "sh", "-c", "echo run >> runs; exit 1", exits=3)
    assert shell.files() == ["culprit-hunt-1", "culprit-hunt-2", "runs"]
    assert (shell.folder / "runs").read_text() == "run\n" * 2


@pytest.mark.parametrize(
    ("script", "words"), [("exit 7", "exited with 7"), ("kill -KILL $$", "died (Killed)")]
)
def test_a_failure_that_nothing_explains_is_named(shell, script, words):
    assert (
        f"cannot tell: the program {words}" in shell.culprit("hunt", "--", "sh", "-c", script, exits=3).stdout
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-o used", "-o: used is not empty"),
        ("-o used/precious", "-o: cannot create"),
        ("--for soon", "--for: 'soon' is not a time"),
        ("--for -1s", "--for"),
        ("--for 1s --until-fail 2", "excludes"),
        ("--until-fail 0", "--until-fail: 0 is under 1"),
        ("--budget 0", "--budget"),
        ("--budget lots", "--budget"),
        ("--budget nan", "--budget"),
        ("--verify gone.json", "--verify: cannot use gone.json"),
        ("--verify used", "--verify: cannot use used/report.json"),
        ("--verify used/precious", "it is not JSON"),
        ("--verify used/other.json", "is not a JSON report of culprit's"),
        ("--verify used/clean.json", "it has no findings to verify"),
        ("--json gone/report.json", "gone/report.json"),
        ("--max-size lots", "--max-size: 'lots' is not a size"),
    ],
)
def test_bad_options_are_refused_before_the_command_runs(shell, options, words):
    used = shell.folder / "used"
    used.mkdir()
    contents = {"precious": "precious", "other.json": '{"findings": [{}]}', "clean.json": '{"findings": []}'}
    for name, text in contents.items():
        (used / name).write_text(text)
    assert words in shell.refusal("hunt", *options.split(), "--", "touch", "ran")
    assert shell.files() == ["used"]
    assert {path.name: path.read_text() for path in used.iterdir()} == contents


def test_a_missing_program_leaves_no_folder(shell):
    assert "cannot run ./gone" in shell.refusal("hunt", "--", "./gone")
    assert shell.files() == []


@pytest.mark.parametrize(
    ("options", "script"),
    [(["--for", "3s"], ""), ([], "kill -INT $PPID")],
    ids=["--for", "ctrl-c"],
)
def test_stopping_ends_the_whole_tree_and_is_no_failure(shell, options, script):
    shell.culprit(
        "hunt",
        "-o",
        "out",
        *options,
        "--",
        "bash",
        "-c",
        f"{START_TREE}{script}\nwait; touch finished",
        exits=3,
    )
    assert_tree_was_ended(shell)
    assert (shell.folder / "out/report.txt").read_text().startswith("cannot tell: no GPU work was recorded\n")


def test_for_also_ends_what_a_launcher_left_behind(shell):
    shell.culprit("hunt", "--for", "3", "--", "bash", "-c", START_TREE, exits=3)
    assert_tree_was_ended(shell)


def test_a_tree_that_ignores_the_request_is_killed(shell):
    script = f"trap '' TERM{START_TREE}kill -INT $PPID; wait; touch finished"
    shell.culprit("hunt", "--", "bash", "-c", script, exits=3)
    assert_tree_was_ended(shell)


def test_terminating_hunt_ends_the_tree_too(shell):
    script = f"{START_TREE}kill -TERM $PPID; wait; touch finished"
    shell.culprit("hunt", "--", "bash", "-c", script, exits=-signal.SIGTERM)
    assert_tree_was_ended(shell)


@pytest.mark.parametrize(
    ("failing", "runs", "words"),
    [
        (1, 1, "run 1 of 4 failed"),
        (3, 3, "run 3 of 4 failed"),
        (4, 4, "run 4 of 4 failed"),
        (5, 4, "all 4 runs passed"),
    ],
)
def test_until_fail_stops_at_the_first_failure(shell, failing, runs, words):
    script = f'echo >> runs; [ "$(wc -l < runs)" -ne {failing} ]'
    assert words in shell.culprit("hunt", "--until-fail", 4, "--", "sh", "-c", script, exits=3).stdout
    assert (shell.folder / "runs").read_text() == "\n" * runs


def test_until_fail_keeps_only_the_trace_that_met_a_fatal_error(shell):
    one_for_each_run = f'[ -e ran ] && shift; touch ran; set -- "$1"{LEAVE_TRACES}'
    command = leaving(shell, "cub_scan", "host_null_mask", script=one_for_each_run)
    result = shell.culprit("hunt", "-o", "out", "--until-fail", 4, *command, exits=1)
    assert "run 2 of 4 failed" in result.stdout
    assert [path.name for path in (shell.folder / "out").glob("*.culprit")] == ["host_null_mask.culprit"]


def test_every_process_is_checked(shell):
    shell.culprit("hunt", "-o", "out", *leaving(shell, "cub_scan", "over_read"), exits=1)
    report = json.loads((shell.folder / "out/report.json").read_text())
    assert [(trace["path"], trace["verdict"]) for trace in report["traces"]] == [
        ("out/over_read.culprit", "found"),
        ("out/cub_scan.culprit", "inconclusive"),
    ]
    assert [(found["kind"], found["trace"]) for found in report["findings"]] == [
        ("out-of-bounds", "out/over_read.culprit")
    ]


def test_verify_takes_the_folder_of_an_earlier_hunt(shell):
    shell.culprit("hunt", "-o", "first", *leaving(shell, "over_read"), exits=1)
    again = shell.culprit("hunt", "--verify", "first", *leaving(shell, "over_read"), exits=1)
    assert "\nstill there: out-of-bounds-" in again.stdout
    absent = shell.culprit("hunt", "--verify", "first/report.json", "--", "true", exits=3)
    assert "\nnot exercised: out-of-bounds-" in absent.stdout
