"""What explain and show say about the stored traces."""

import json
import os
import pty
import re
import shlex
import shutil

import pytest
from conftest import unwrapped
from unpacked import unpacked

GPU_UUID = "GPU-69485119-6b6d-c62a-d246-9f958e2b5cab"


def test_explain_names_the_guilty_kernel_with_file_and_line(shell):
    text = shell.culprit("explain", shell.trace("late_error"), "--symbols", shell.symbols, exits=1).stdout
    assert text.startswith(
        "fault: reset_row caused cudaErrorIllegalAddress, which surfaced 50 launches later in cuMemcpyDtoH\n"
    )
    assert re.search(r"guilty +#7 +reset_row<<<1,1>>> +stream 1 +main +late_error.cu:29\n", text)
    assert re.search(r"surfaced +#58 +cuMemcpyDtoH +stream 2 +main +late_error.cu:33\n", text)
    assert re.findall(r"echo +#(\d+)", text) == ["59", "60", "61"]
    assert f"NVIDIA H200, {GPU_UUID}, driver 580.178.04 for CUDA 13.0" in text


def test_without_the_right_symbols_a_frame_is_a_module_and_offset(shell):
    # The right name on another build's file must not be believed.
    shutil.copy(shell.symbols / "two_suspects.debug", shell.folder / "late_error.debug")
    for options in ([], ["--symbols", shell.folder]):
        text = shell.culprit("explain", shell.trace("late_error"), *options, exits=1).stdout
        assert "late_error+0x13c6" in text
        assert ".cu:" not in text


def test_the_json_report_has_the_promised_fields(shell):
    arguments = ["explain", shell.trace("late_error"), "--symbols", shell.symbols]
    report = shell.json(*arguments, exits=1)
    assert (report["verdict"], report["operations"], report["notes"]) == ("found", 61, [])
    assert report["readbacks"] == {"same": 0, "differ": 0, "unstable": 0}
    assert report["trace"]["gpus"] == [{"model": "NVIDIA H200", "uuid": GPU_UUID, "compute_capability": 90}]
    [finding] = report["findings"]
    assert finding.keys() >= {"id", "summary", "fix", "command"}
    assert (finding["kind"], finding["reproduced"]) == ("fault", False)
    guilty = {"id": 7, "name": "reset_row(int*, int)", "stream": 1, "stack": ["main late_error.cu:29"]}
    assert finding["operations"][0].items() >= guilty.items()

    assert "guilty" in shell.culprit(*arguments, "--json", "report.json", exits=1).stdout
    assert json.loads((shell.folder / "report.json").read_text()) == report


def test_two_suspects_are_ranked_and_neither_is_guilty(shell):
    text = shell.culprit("explain", shell.trace("two_suspects"), "--symbols", shell.symbols, exits=1).stdout
    assert re.findall(r"candidate +#\d+ +(\w+).* two_suspects.cu:(\d+)", text) == [
        ("update_cache", "35"),
        ("count_batch", "34"),
    ]
    assert "points into allocation #4, which #10 had freed" in text
    assert "guilty" not in text


def test_the_next_command_survives_a_shell(shell):
    name = "Bob's $HOME run.culprit"
    shutil.copy(shell.trace("late_error"), shell.folder / name)
    command = shell.json("explain", name, exits=1)["findings"][0]["command"]
    assert shlex.split(command) == ["culprit", "replay", name, "--sync"]


@pytest.mark.parametrize(
    ("name", "code", "verdict", "words"),
    [
        ("missing_wait", 0, "no-fault", "no fault: the program met no fatal CUDA error"),
        ("every_operation", 0, "no-fault", "note: cuMemAlloc failed with cudaErrorMemoryAllocation"),
        ("uses_graph", 3, "inconclusive", "cannot tell: the trace has a gap: cuGraphLaunch"),
    ],
)
def test_the_exit_code_follows_the_verdict(shell, name, code, verdict, words):
    assert words in shell.culprit("explain", shell.trace(name), exits=code).stdout
    assert shell.json("explain", shell.trace(name), exits=code)["verdict"] == verdict


def test_explain_says_what_it_did_not_look_for_and_where_to_go(shell):
    shutil.copy(shell.trace("missing_wait"), shell.folder / "a.culprit")
    for target in ("a.culprit", "."):
        text = shell.culprit("explain", target).stdout
        assert "clean" not in text
        assert "nothing else was looked for" in text
        assert "culprit check" in text

    for name in ("report.txt", "report.json"):
        (shell.folder / name).write_text("a race")
    assert "for what the hunt found, see report.txt" in unwrapped(
        shell.culprit("explain", "a.culprit").stdout
    )


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ("", list(range(1, 20))),
        ("--kind launch", [12, 14]),
        ("--kind Launch,memset --kind sync", [5, 6, 8, 12, 14, 16]),
        ("--stream 3", [11, 14, 15, 16]),
        ("--thread 2", []),
        ("--name gath*", [14]),
        ("--name cuMemcpy*", [7, 15]),
        ("--from #12 --to 14", [12, 13, 14]),
        ("--kind launch --stream 2", [12]),
    ],
)
def test_show_filters(shell, options, ids):
    arguments = ["show", shell.trace("missing_wait"), *options.split()]
    assert [row["id"] for row in shell.json(*arguments)["operations"]] == ids
    assert re.findall(r"(?m)^ +#(\d+)", shell.culprit(*arguments).stdout) == [str(number) for number in ids]


def test_show_prints_stacks_and_gaps(shell):
    text = shell.culprit("show", shell.trace("late_error"), "--stacks", "--symbols", shell.symbols).stdout
    assert re.search(r"reset_row<<<1,1>>>.*\n +main late_error.cu:29\n", text)
    assert "FAILED: cudaErrorIllegalAddress" in text
    assert "GAP  cuGraphLaunch" in shell.culprit("show", shell.trace("uses_graph")).stdout


@pytest.mark.parametrize(("command", "code"), [("explain", 1), ("show --stacks", 0)])
def test_terminal_escapes_in_a_trace_stay_text(shell, command, code):
    name = "odd\x1b[2J.culprit"
    shell.run(shell.build / "tests/cli/write_escapes_trace", name)
    text = shell.culprit(*command.split(), name, exits=code).stdout
    assert r"\x1b[2J" in text
    assert text.replace("\n", "").isprintable()
    assert "\nclean: forged" not in text
    exported = shell.culprit(*command.split(), name, "--json", "-", exits=code).stdout
    assert exported.replace("\n", "").isprintable()
    assert json.loads(exported)["trace"]["program"].startswith("\x1b[2J")


def test_the_progress_line_is_for_terminals_only(shell):
    arguments = ["fuzz", shell.trace("missing_wait")]
    assert shell.culprit(*arguments, exits=3).stderr == ""
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown:
        result = shell.culprit(*arguments, exits=3, stderr=terminal)
        os.write(terminal, b"$")
        line = b""
        while not line.endswith(b"$"):
            line += shown.read(4096)
        os.close(terminal)
    assert line.startswith(b"\r\x1b[Kculprit: control 1 of 5")
    assert line.endswith(b"\r\x1b[K$")
    assert "\x1b" not in result.stdout


def on_a_terminal(shell, *arguments, **variables):
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown:
        line = f'"$@" >{os.ttyname(terminal)}'
        shell.run("sh", "-c", line, "sh", shell.program, *arguments, exits=1, **variables)
        os.write(terminal, b"\0")
        text = b""
        while not text.endswith(b"\0"):
            text += shown.read(4096)
        os.close(terminal)
    return text[:-1].decode().replace("\r\n", "\n")


def test_colour_is_for_terminals_only_and_changes_no_word(shell):
    arguments = ["explain", shell.trace("missing_wait_minimized")]
    plain = shell.culprit(*arguments, exits=1, TERM="xterm", NO_COLOR="").stdout
    assert "\x1b" not in plain
    coloured = on_a_terminal(shell, *arguments, TERM="xterm", NO_COLOR="")
    assert coloured.startswith("\x1b[1;31mrace\x1b[0m")
    assert "\x1b[1;32m  fix\x1b[0m" in coloured
    assert re.sub(r"\x1b\[[\d;]+m", "", coloured) == plain
    assert on_a_terminal(shell, *arguments, TERM="xterm", NO_COLOR=1) == plain
    assert on_a_terminal(shell, *arguments, TERM="dumb", NO_COLOR="") == plain


def test_the_printed_id_suppresses_the_finding(shell):
    trace = shell.trace("measured/dangling_pointer")
    (name,) = re.findall(r"(?m)^  id +(\S+)$", shell.culprit("check", trace, exits=1).stdout)
    (shell.folder / "known.txt").write_text(f"id:{name}\n")
    assert f"suppressed: {name}" in shell.culprit("check", trace, "--suppress", "known.txt", exits=3).stdout


def test_source_is_shown_here_and_goes_into_nothing_that_is_sent(shell):
    arguments = [shell.trace("late_error"), "--symbols", shell.symbols]
    source = shell.folder / "samples/bugs/late_error.cu"
    source.parent.mkdir(parents=True)
    source.write_text("\n" * 28 + "  our_secret<<<1, 1>>>();\n")
    # It is newer than the recording, so its lines may have moved.
    os.utime(source, (2**32, 2**32))
    assert "our_secret" not in shell.culprit("explain", *arguments, exits=1).stdout
    os.utime(source, (1, 1))
    assert " 29 | our_secret<<<1, 1>>>();\n" in shell.culprit("explain", *arguments, exits=1).stdout
    assert "our_secret" not in str(shell.json("explain", *arguments, exits=1))
    assert "our_secret" not in shell.culprit("pack", *arguments, "-o", "sent.culprit").stdout
    assert b"our_secret" not in unpacked(shell.folder / "sent.culprit")


def test_many_traces_give_the_reason_for_doubt_in_json_too(shell):
    report = shell.json("explain", shell.trace("missing_wait"), shell.trace("uses_graph"), exits=3)
    assert report["notes"] == ["1 trace has no fault, but also a gap or no GPU work"]


@pytest.mark.parametrize("name", ["every_operation", "late_error", "uses_graph", "three_phases_window"])
def test_each_kind_is_shown_as_in_the_whole_list(shell, name):
    whole = shell.json("show", shell.trace(name))["operations"]
    for kind in {operation["kind"] for operation in whole}:
        alone = shell.json("show", shell.trace(name), "--kind", kind)["operations"]
        assert alone == [operation for operation in whole if operation["kind"] == kind]
