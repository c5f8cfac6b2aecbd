"""Bad input gets one clear line and exit 2; no GPU gets the reason and exit 3."""

import os
import shutil

import pytest

READERS = ["explain", "show", "replay", "fuzz"]

DAMAGE = {
    "it is empty": lambda trace: b"",
    "it is not a culprit trace": lambda trace: b"\x7fELF" + bytes(500),
    "truncated inside its header": lambda trace: trace[:40],
    "truncated before its first operation": lambda trace: trace[:100],
    "it is corrupt": lambda trace: trace[:130] + bytes([trace[130] ^ 1]) + trace[131:],
    "upgrade culprit": lambda trace: trace[:12] + b"\x63" + trace[13:],
}


@pytest.mark.parametrize("command", READERS)
@pytest.mark.parametrize("cause", DAMAGE)
def test_an_unreadable_trace(shell, command, cause):
    (shell.folder / "bad.culprit").write_bytes(DAMAGE[cause](shell.trace("missing_wait").read_bytes()))
    line = shell.refusal(command, "bad.culprit")
    assert "bad.culprit" in line
    assert cause in line


@pytest.mark.parametrize("command", READERS)
def test_a_trace_that_is_no_file(shell, command):
    os.mkfifo(shell.folder / "pipe")
    assert "not a regular file" in shell.refusal(command, "pipe")
    assert "it is a folder" in shell.refusal(command, ".")
    assert r"gone\x0a.culprit: No such file" in shell.refusal(command, "gone\n.culprit")


def test_a_torn_tail_yields_everything_before_it(shell):
    whole = shell.trace("one_of_eight")
    # The file ends with unused space, and before that with its last operation.
    (shell.folder / "torn.culprit").write_bytes(whole.read_bytes().rstrip(b"\0")[:-1])
    *kept, gap = shell.json("show", "torn.culprit")["operations"]
    assert kept == shell.json("show", whole)["operations"][:-1]
    assert gap["kind"] == "gap"
    assert "cut short" in shell.culprit("explain", "torn.culprit", exits=3).stdout


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        ("", "it is empty"),
        ("{", "it is not JSON"),
        ('{"oder": "sync"}', "'oder' is not a key; did you mean 'order'?"),
        ('{"fill": 300}', "fill: 300 is over 255"),
        ('{"trace": "1"}', "trace: it belongs to"),
        ('{"waits": [{"operation": 12, "after": 99}]}', "waits: #99 is not"),
        ('{"waits": [{"operation": 14, "after": 15}]}', "waits: they ask for an order"),
    ],
)
def test_a_bad_plan_names_its_key(shell, plan, words):
    (shell.folder / "plan.json").write_text(plan)
    assert words in shell.refusal("replay", shell.trace("missing_wait"), "--plan", "plan.json")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("replay --inject on=launch,skip=x,do=trap", "skip: 'x' is not a whole number"),
        ("replay --plan gone.json", "gone.json: No such file"),
        ("replay --sync --order 1", "excludes"),
        ("replay --order -1", "--order"),
        ("replay --fill 256", "--fill"),
        ("fuzz --runs 0", "--runs"),
        ("fuzz --timeout 0", "--timeout"),
        ("show --kind kernel", "--kind"),
        ("explain --symbols gone", "--symbols: gone is not a folder"),
        ("explain --json gone/report.json", "--json: cannot write"),
        ("explain --unknown", "--unknown"),
    ],
)
def test_a_bad_flag_or_rule_is_named(shell, arguments, words):
    command, *options = arguments.split()
    assert words in shell.refusal(command, shell.trace("missing_wait"), *options)


def test_a_report_never_replaces_a_trace(shell):
    shutil.copy(shell.trace("missing_wait"), shell.folder / "app.culprit")
    assert "it is a trace" in shell.refusal("explain", "app.culprit", "--json", "app.culprit")
    assert (shell.folder / "app.culprit").read_bytes() == shell.trace("missing_wait").read_bytes()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("check app.culprit --suppress kept --json kept", "--suppress names it too"),
        ("replay app.culprit --plan kept --json ./link", "--plan names it too"),
        ("hunt --verify kept --json kept -- true", "--verify names it too"),
        ("hunt --html kept -- sh kept", "COMMAND names it too"),
        ("sweep --on alloc --inject-file kept --json kept -- true", "--inject-file names it too"),
        ("explain app.culprit --json new --html ./new", "--html names it too"),
        ("show app.culprit --perfetto program", "it is a program"),
        ("check app.culprit --html app.footprints", "footprints"),
        ("hunt --verify . --json report.json -- true", "--verify names it too"),
        ("hunt -o new --json new/true.culprit -- true", "that name is for a trace"),
        ("explain app.culprit --html -", "only --json"),
    ],
)
def test_a_result_replaces_no_input_and_no_other_result(shell, line, words):
    shutil.copy(shell.trace("missing_wait"), shell.folder / "app.culprit")
    shutil.copy("/bin/true", shell.folder / "program")
    (shell.folder / "kept").write_text("# precious")
    (shell.folder / "link").symlink_to("kept")
    before = {path: path.read_bytes() for path in shell.folder.iterdir()}
    assert words in shell.refusal(*line.split())
    assert {path: path.read_bytes() for path in shell.folder.iterdir()} == before


def test_an_empty_name_asks_for_no_result(shell):
    shell.culprit("explain", shell.trace("missing_wait"), "--json", "", "--html", "")
    assert shell.files() == []


def test_a_report_that_cannot_be_written_is_no_success(shell):
    command = ("sh", "-c", '"$@" >/dev/full', "sh", shell.program, "explain", shell.trace("missing_wait"))
    assert "cannot write to standard output" in shell.run(*command, exits=2).stderr


def test_json_that_outgrows_a_memory_cap_is_an_error_and_no_crash(shell):
    (shell.folder / "plan.json").write_text('{"waits":[' + "{}," * 5_000_000 + "{}]}")
    capped = ("sh", "-c", 'ulimit -v 400000; exec "$@"', "sh", shell.program)
    done = shell.run(*capped, "replay", shell.trace("missing_wait"), "--plan", "plan.json", exits=3)
    assert done.stderr == "culprit: this needs more memory than the process may have\n"


def test_no_subcommand_is_bad_usage_and_help_is_not(shell):
    assert "explain" in shell.culprit(exits=2).stderr
    assert "Exit codes" in shell.culprit("--help").stdout


def test_a_mistyped_command_gets_the_nearest_one(shell):
    line = shell.refusal("recrod", "--", "true")
    assert "'recrod' is not a command; did you mean 'record'?" in line
    assert "use one of hunt, record, explain" in shell.refusal("./program")
    assert shell.culprit("Explain", "--help").stdout == shell.culprit("explain", "--help").stdout


def test_a_program_in_place_of_a_trace_is_told_how_to_run_it(shell):
    assert "culprit fuzz -- /bin/true" in shell.refusal("fuzz", "/bin/true")


@pytest.mark.parametrize("command", ["replay", "fuzz"])
def test_no_gpu_cannot_tell(shell, command):
    trace = shell.trace("missing_wait")
    assert "cannot tell: this needs a GPU" in shell.culprit(command, trace, exits=3).stdout
    report = shell.json(command, trace, exits=3)
    assert (report["verdict"], report["findings"]) == ("inconclusive", [])
    assert "needs a GPU" in report["notes"][0]
