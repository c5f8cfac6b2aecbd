"""The command line as people type it."""

import re
import shutil

import pytest


def test_help_is_also_a_command_and_each_has_an_example_that_is_accepted(shell):
    overview = shell.culprit("help").stdout
    assert overview == shell.culprit("--help").stdout
    commands = re.findall(r"(?m)^  ([a-z]+)  ", overview)
    assert "hunt" in commands
    shutil.copy(shell.trace("missing_wait"), shell.folder / "app.culprit")
    (shell.folder / "culprit-hunt-1").mkdir()
    shutil.copy(shell.trace("missing_wait"), shell.folder / "culprit-hunt-1")
    (shell.folder / "your-program").symlink_to(shutil.which("true"))
    for words in [[command] for command in commands] + [["fuzz", "--"]]:
        (example,) = re.findall(r"Example: culprit (.*)", shell.culprit("help", *words).stdout)
        assert example.split()[0] == words[0]
        done = shell.run("bash", "-c", f'"$0" {example}; echo $?', shell.program)
        # With no GPU, most of them cannot tell.
        assert done.stdout.splitlines()[-1] in ("0", "1", "3"), done.stderr
    assert "did you mean 'hunt'" in shell.refusal("help", "hnut")


@pytest.mark.parametrize("time", ["0.2", "0.2s", "200ms"])
def test_a_time_may_have_a_unit(shell, time):
    shell.culprit("record", "--timeout", time, "--", "sleep", "60", exits=124)


def test_minutes_are_not_taken_for_milliseconds(shell):
    assert (
        "ran"
        in shell.run(
            "bash", "-c", '"$0" record --timeout 5m -- sh -c "sleep 0.2; echo ran"; true', shell.program
        ).stdout
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("hunt --budgit 3 -- true", "did you mean --budget?"),
        ("check app.culprit --stirct", "did you mean --strict?"),
        ("hunt --timeuot=3 -- true", "did you mean --timeout?"),
        ("hunt --budget 5x -- true", "'5x' is not a time"),
        ("hunt --json -- true", "--json: it needs a value"),
        ("hunt --html --strict -- true", "--html: it needs a value"),
    ],
)
def test_a_slip_in_a_flag_is_named_and_leaves_no_file(shell, arguments, words):
    assert words in shell.refusal(*arguments.split())
    assert shell.files() == []


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["program"], "write ./program"),
        (["./program --fast"], "leave out the quotes"),
        (["LEVEL=1", "./program"], "that sets a variable"),
        (["LEVEL=a/b ./program"], "that sets a variable"),
        (["./script.py"], "it is not executable"),
        (["./runs/a=1"], "there is no such executable"),
        (["."], "it is a folder"),
    ],
)
def test_a_command_that_cannot_start_gets_the_cause(shell, command, words):
    (shell.folder / "program").symlink_to(shutil.which("true"))
    (shell.folder / "script.py").write_text("print(1)\n")
    for subcommand in ("record", "hunt"):
        assert words in shell.refusal(subcommand, "--", *command)


def test_a_hunts_folder_stands_for_its_only_trace(shell):
    folder = shell.folder / "hunt"
    folder.mkdir()
    for suffix in (".culprit", ".footprints"):
        shutil.copy(shell.trace("measured/over_read").with_suffix(suffix), folder)
    assert [finding["kind"] for finding in shell.json("check", "hunt", exits=1)["findings"]] == [
        "out-of-bounds"
    ]
    shutil.copy(shell.trace("missing_wait"), folder)
    assert "2 traces; name one, such as hunt/missing_wait.culprit" in shell.refusal("replay", "hunt")


def test_a_command_is_found_with_no_path_variable(shell):
    shell.run("env", "-u", "PATH", shell.program, "record", "--", "sh", "-c", "exit 7", exits=7)
