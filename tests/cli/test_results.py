"""What every command does with its results and its standard streams."""

import json
import os
import re
import signal
import subprocess

import pytest

COMMANDS = "hunt record explain show replay fuzz check minimize pack export sweep doctor"


def phases(stderr):
    return re.findall(r"^culprit: (\S.*?) +\d+\.\d{3} +\d+$", stderr, re.MULTILINE)


@pytest.mark.parametrize("command", COMMANDS.split())
def test_every_command_has_timings(shell, command):
    assert "--timings" in shell.culprit(command, "--help").stdout


def test_timings_list_the_phases_and_leave_the_output_alone(shell):
    plain = shell.culprit("explain", shell.trace("missing_wait"))
    timed = shell.culprit("explain", shell.trace("missing_wait"), "--timings")
    assert (timed.stdout, plain.stderr) == (plain.stdout, "")
    assert phases(timed.stderr) == ["reading the trace", "writing reports", "other"]


def test_timings_come_even_if_record_dies_as_its_program_did(shell):
    done = shell.culprit("record", "--timings", "--", "sh", "-c", "kill $$", exits=-signal.SIGTERM)
    assert phases(done.stderr) == ["recording", "compressing", "other"]


def test_the_log_names_each_process_that_starts(shell):
    assert "started true as process" in shell.culprit("record", "--", "true", CULPRIT_LOG=1).stderr


def with_no_reader(shell, *arguments):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        command = [shell.program, *arguments]
        done = subprocess.run(
            command, cwd=shell.folder, env=shell.environment, stdout=pipe, stderr=pipe, timeout=120
        )
    return done.returncode


def test_hunt_keeps_its_reports_when_nobody_reads_its_output(shell):
    assert with_no_reader(shell, "hunt", "-o", "out", "--json", "copy.json", "--", "true") == 3
    assert sorted(os.listdir(shell.folder / "out")) == ["report.html", "report.json", "report.txt"]
    assert json.loads((shell.folder / "copy.json").read_text())["verdict"] == "inconclusive"


@pytest.mark.parametrize(
    ("line", "exits"),
    [
        ("explain --json result", 1),
        ("explain --json - --html result", 1),
        ("explain --json /dev/stdout --html result", 1),
        ("show --json result", 0),
    ],
)
def test_so_does_any_other_command(shell, line, exits):
    assert with_no_reader(shell, *line.split(), shell.trace("late_error")) == exits
    assert "reset_row" in (shell.folder / "result").read_text()


def test_no_file_of_culprits_takes_the_place_of_a_closed_stream(shell):
    look = "readlink /proc/$PPID/fd/[012] >culprits; test -e /proc/$$/fd/2 || echo closed >programs"
    shell.run("sh", "-c", '"$0" record -- sh -c "$1" <&- >&- 2>&-', shell.program, look)
    assert (shell.folder / "culprits").read_text() == "/dev/null\n" * 3
    assert (shell.folder / "programs").read_text() == "closed\n"


def test_the_program_still_dies_of_a_broken_pipe(shell):
    assert with_no_reader(shell, "record", "--", "yes") == -signal.SIGPIPE


RESULTS = [("explain", "--html"), ("explain", "--json"), ("show", "--json"), ("show", "--perfetto")]


@pytest.mark.parametrize(("command", "flag"), RESULTS)
@pytest.mark.parametrize(
    "text", ["int main() {}\n", '{\n  "name": "app"\n}\n', "<!DOCTYPE html>\n<title>Mine"]
)
def test_a_result_replaces_no_file_of_the_users(shell, command, flag, text):
    (shell.folder / "mine").write_text(text)
    assert "no earlier result" in shell.refusal(command, shell.trace("missing_wait"), flag, "mine")
    assert (shell.folder / "mine").read_text() == text


def test_nor_one_that_the_program_has_just_written(shell):
    done = shell.culprit("hunt", "--json", "mine", "--", "sh", "-c", "echo precious >mine", exits=2)
    assert "no earlier result" in done.stderr
    assert (shell.folder / "mine").read_text() == "precious\n"


@pytest.mark.parametrize(("command", "flag"), RESULTS)
def test_it_replaces_an_empty_file_and_its_own_kind_behind_a_link(shell, command, flag):
    result = shell.folder / "result"
    result.touch(mode=0o600)
    (shell.folder / "link").symlink_to("result")
    for name in ("one_of_eight", "missing_wait"):
        shell.culprit(command, shell.trace(name), flag, "link")
    shell.culprit(command, shell.trace("missing_wait"), flag, "new")
    assert result.read_text() == (shell.folder / "new").read_text()
    assert (result.stat().st_mode & 0o777, shell.files()) == (0o600, ["link", "new", "result"])


def test_the_json_of_every_command_counts_as_an_earlier_result(shell):
    traces = f"{shell.trace('missing_wait')} {shell.trace('one_of_eight')}"
    for line, exits in [
        ("hunt --json a --html b -- true", 3),
        ("sweep --json a --on alloc -- true", 3),
        (f"explain --json a --html b {traces}", 0),
        ("hunt --json a --html b -- true", 3),
    ]:
        shell.culprit(*line.split(), exits=exits)


@pytest.mark.parametrize(("command", "flag"), RESULTS)
@pytest.mark.parametrize(("setup", "exits"), [("trap '' XFSZ", 2), ("ulimit -c 0", -signal.SIGXFSZ)])
def test_a_full_disk_or_a_signal_leaves_the_old_result_whole(shell, command, flag, setup, exits):
    shell.culprit(command, shell.trace("missing_wait"), flag, "result")
    old = (shell.folder / "result").read_text()
    limited = ("sh", "-c", f'{setup}; ulimit -f 1; exec "$@"', "sh", shell.program)
    shell.run(*limited, command, shell.trace("late_error"), flag, "result", exits=exits)
    assert (shell.files(), (shell.folder / "result").read_text()) == (["result"], old)


@pytest.mark.parametrize("redirection", ["/dev/stdout >>log", "/dev/fd/3 3>>log", "/dev/stdout | cat >>log"])
def test_a_result_is_added_to_a_stream(shell, redirection):
    (shell.folder / "log").write_text("earlier\n")
    line = f'"$0" show "$1" --perfetto {redirection}'
    shell.run("sh", "-c", line, shell.program, shell.trace("missing_wait"))
    earlier, timeline = (shell.folder / "log").read_text().split("\n", 1)
    assert earlier == "earlier"
    assert json.loads(timeline)["traceEvents"]


@pytest.mark.parametrize("second", ["hunt", "fuzz", "sweep --on alloc"])
def test_a_folder_that_is_still_empty_is_not_given_to_a_second_command(shell, second):
    line = f'"$0" {second} -o out -- touch ran; echo "second: $?"'
    done = shell.culprit("hunt", "-o", "out", "--", "sh", "-c", line, shell.program, exits=3)
    assert "another culprit is using out" in done.stderr
    assert done.stdout.startswith("second: 2\n")
    assert shell.files() == ["out"]


def test_a_command_that_was_killed_does_not_keep_its_folder(shell):
    shell.culprit("hunt", "-o", "out", "--", "sh", "-c", "kill -KILL $PPID", exits=-9)
    shell.culprit("hunt", "-o", "out", "--", "true", exits=3)
