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


def test_the_program_still_dies_of_a_broken_pipe(shell):
    assert with_no_reader(shell, "record", "--", "yes") == -signal.SIGPIPE
