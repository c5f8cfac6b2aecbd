"""pack, and what minimize and export do with no GPU."""

import shutil

import pytest
from unpacked import unpacked

SECRET = b"ACCOUNT-4417"


def test_a_pack_needs_no_symbols_and_changes_no_operation(shell):
    original = ["late_error.culprit", "--symbols", shell.symbols]
    shutil.copy(shell.trace("late_error"), shell.folder)
    assert "wrote late_error.pack.culprit" in shell.culprit("pack", *original).stdout
    assert shell.files() == ["late_error.culprit", "late_error.pack.culprit"]
    assert (shell.folder / "late_error.pack.culprit").stat().st_mode & 0o777 == 0o600
    assert (shell.folder / "late_error.culprit").read_bytes() == shell.trace("late_error").read_bytes()
    assert "late_error.cu:29" in shell.culprit("explain", "late_error.pack.culprit", exits=1).stdout
    assert (
        shell.json("show", "late_error.pack.culprit")["operations"]
        == shell.json("show", *original)["operations"]
    )


@pytest.mark.parametrize("flags", [[], ["--no-data"]])
def test_a_pack_has_its_footprints_and_findings_inside(shell, flags):
    shell.culprit("pack", shell.trace("measured/over_read"), "-o", "sent.culprit", *flags)
    for command in ("explain", "check"):
        (finding,) = shell.json(command, "sent.culprit", exits=1)["findings"]
        assert finding["summary"] == "to_upper reads 3 bytes past the end of its allocation"


def test_no_data_leaves_out_buffers_and_arguments(shell):
    with_data = shell.culprit("pack", shell.trace("private_rows"), "-o", "with.culprit").stdout
    without = shell.culprit("pack", "with.culprit", "--no-data", "-o", "without.culprit").stdout
    assert unpacked(shell.folder / "with.culprit").count(SECRET) >= 4
    assert "your data: 64 KiB" in with_data
    assert SECRET not in unpacked(shell.folder / "without.culprit")
    assert b"\x7fELF" not in unpacked(shell.folder / "without.culprit")
    assert "your data: 0 bytes" in without
    assert "--no-data" in shell.culprit("replay", "without.culprit", exits=3).stdout


def test_a_minimized_trace_exports_with_no_gpu_and_builds(shell):
    (finding,) = shell.json("export", shell.trace("missing_wait_minimized"), "-o", "the report")["findings"]
    assert "from Join::probe missing_wait.cu:20" in (shell.folder / "the report/repro.cu").read_text()
    shell.run("bash", "-c", finding["command"].removesuffix(" && ./repro"))
    assert (shell.folder / "the report/repro").exists()


@pytest.mark.parametrize("command", ["minimize", "export", "pack"])
def test_nothing_is_replaced(shell, command):
    (shell.folder / "mine").write_text("mine")
    assert "mine exists" in shell.refusal(command, shell.trace("missing_wait"), "-o", "mine")
    assert "cannot create" in shell.refusal(command, shell.trace("missing_wait"), "-o", "gone/small")
    assert command == "pack" or "is empty" in shell.refusal(command, shell.trace("missing_wait"), "-o", "")
    assert (shell.files(), (shell.folder / "mine").read_text()) == (["mine"], "mine")


@pytest.mark.parametrize("command", ["minimize", "export"])
def test_with_no_gpu_nothing_is_left_behind(shell, command):
    done = shell.culprit(command, shell.trace("missing_wait"), "-o", "small", exits=3)
    assert "needs a GPU" in done.stdout + done.stderr
    assert shell.files() == []


def test_a_finding_that_is_not_there_is_refused(shell):
    refusal = shell.refusal("minimize", shell.trace("missing_wait_minimized"), "-o", "small", "--finding", 2)
    assert "the trace has 1 finding" in refusal


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--start-at", "kernal:gather"], "did you mean 'kernel'"),
        (["--snapshot-every", "profiler"], "is not an interval"),
        (["--max-pause", "long"], "is not a time"),
        (["--rolling", "--mode", "flight"], "needs the mode full"),
    ],
)
def test_a_wrong_window_stops_record_before_the_program(shell, flags, words):
    assert words in shell.refusal("record", *flags, "--", "touch", "ran")
    assert shell.files() == []


def test_a_kill_leaves_no_scratch_folder(shell):
    # The plain worker kills the command while its folder is in place.
    shutil.copytree(shell.build / "bin", shell.folder / "prefix/bin")
    worker = shell.folder / "prefix/lib/culprit/culprit-worker"
    worker.parent.mkdir(parents=True)
    worker.write_text('#!/bin/sh\n[ "$2" = plain ] || exit\nls -A > seen\nkill -KILL $PPID\n')
    worker.chmod(0o755)
    shell.run("prefix/bin/culprit", "minimize", shell.trace("missing_wait"), "-o", "small", exits=-9)
    assert ".culprit-" in (shell.folder / "seen").read_text()
    assert shell.files() == ["prefix", "seen"]


def test_findings_in_a_pack_are_not_clean_among_many_traces(shell):
    text = shell.culprit(
        "explain", shell.trace("missing_wait"), shell.trace("missing_wait_minimized"), exits=3
    )
    assert "there are findings inside a pack" in text.stdout
