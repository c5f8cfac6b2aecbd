"""--junit, --skip, --baseline, folders of traces and the wrapper for Surefire, with no GPU."""

import json
import re
import shutil
import sys
from xml.etree import ElementTree

import console
import pytest
from conftest import ROOT, unwrapped
from test_hunt import leaving
from test_test_names import GTEST, PRELUDE

WRAPPER = "share/culprit/surefire/bin/java"


def outcomes(path):
    suite = ElementTree.parse(path).find("testsuite")
    cases = {case.get("name"): case[0].tag.replace("system-out", "passed") for case in suite}
    counts = [list(cases.values()).count(tag) for tag in ("failure", "error", "skipped")]
    assert [int(suite.get(key)) for key in ("tests", "failures", "errors", "skipped")] == [
        len(cases),
        *counts,
    ]
    return cases


def job(shell, *names):
    """A folder with one stored trace for each rank."""
    (shell.folder / "job").mkdir()
    for rank, name in enumerate(names):
        for suffix in (".culprit", ".footprints"):
            stored = shell.trace(f"measured/{name}").with_suffix(suffix)
            shutil.copy(stored, shell.folder / f"job/rank{rank}{suffix}")


def test_a_test_that_could_not_be_checked_is_an_error_and_a_skipped_one_is_skipped(stand_in):
    flags = ["-o", "out", "--junit", "out/junit.xml", "--skip", "Small/*", "--skip", "Tabel.*"]
    text = stand_in.culprit("hunt", *flags, "--", GTEST, exits=3).stdout
    assert outcomes(stand_in.folder / "out/junit.xml") == {
        "gtest_program (outside its tests)": "error",
        "Join.HasANameTooLongToLieInsideItsString": "error",
        "Listener.Launches": "error",
        "Small/Sizes.Fit/0": "skipped",
        "Small/Sizes.Fit/1": "skipped",
        "Table.Sorts": "error",
    }
    assert "what --skip 'Small/*' leaves out" in unwrapped(text)
    assert re.findall(r"--skip '(.*)' matched no test", text) == ["Tabel.*"]


def test_the_file_is_xml_whatever_a_name_holds(stand_in):
    name = "]]><&\"'\x01\x1b\n\udcff\ufffe é{}"
    command = ["env", f"PYTEST_CURRENT_TEST={name} (call)", stand_in.scenario, "launches"]
    stand_in.culprit("hunt", "--junit", "junit.xml", "--", *command, exits=3)
    assert outcomes(stand_in.folder / "junit.xml") == {
        r"""]]><&"'\x01\x1b\x0a\xff\xef\xbf\xbe é{}""": "error"
    }


def test_skipping_a_test_leaves_out_the_child_in_which_it_faults(stand_in):
    (stand_in.folder / "test_gpu.py").write_text(
        PRELUDE + "def test_faults():\n    assert subprocess.run([PROGRAM, 'fault']).returncode == 1\n"
        "def test_other():\n    step(1)\n"
    )
    command = ["--", sys.executable, "-m", "pytest", "-q", "test_gpu.py"]
    assert "IllegalAddress" in stand_in.culprit("hunt", *command, exits=3).stdout
    text = stand_in.culprit("hunt", "--skip", "*::test_faults", "--junit", "a.xml", *command, exits=3).stdout
    assert "IllegalAddress" not in text
    assert "note: --skip left out all of 1 process" in text
    assert outcomes(stand_in.folder / "a.xml") == {
        "test_gpu.py::test_faults": "skipped",
        "test_gpu.py::test_other": "error",
    }


def test_skipping_everything_is_not_clean(stand_in):
    command = ["--", "env", "PYTEST_CURRENT_TEST=a (call)", stand_in.scenario, "launches"]
    words = "cannot tell: --skip leaves no GPU work to check"
    assert words in stand_in.culprit("hunt", "-o", "out", "--skip", "*", *command, exits=3).stdout
    assert words in stand_in.culprit("check", "out", "--skip", "*", exits=3).stdout


def test_a_program_with_no_tests_is_one_case_and_a_kernel_can_be_skipped(shell):
    job(shell, "over_read")
    shell.culprit("check", "job", "--junit", "junit.xml", exits=1)
    assert outcomes(shell.folder / "junit.xml") == {"over_read": "failure"}
    assert "to_upper reads 3 bytes" in ElementTree.parse(shell.folder / "junit.xml").find(".//failure").text
    # With no GPU, it cannot tell about the rest.
    shell.culprit("check", "job", "--junit", "junit.xml", "--skip", "to_upper", exits=3)
    assert outcomes(shell.folder / "junit.xml") == {"over_read": "error"}


def test_a_hunt_that_recorded_nothing_has_no_passing_file(shell):
    shell.culprit("hunt", "--junit", "junit.xml", "--", "true", exits=3)
    assert outcomes(shell.folder / "junit.xml") == {"the whole run": "error"}


def test_a_baseline_leaves_only_what_is_new(shell):
    shell.culprit("hunt", "-o", "old", *leaving(shell, "over_read", "beta_zero", "host_null_mask"), exits=1)
    now = leaving(shell, "over_read", "beta_zero", "dangling_pointer")
    text = shell.culprit("hunt", "-o", "new", "--baseline", "old", *now, exits=1).stdout
    report = json.loads((shell.folder / "new/report.json").read_text())
    assert [finding["kind"] for finding in report["findings"]] == ["use-after-free"]
    assert sorted(known["kind"] for known in report["suppressed"]) == ["out-of-bounds", "uninitialized-read"]
    assert "1 finding of the baseline did not come again, such as invalid-pointer-" in text
    assert shell.json("check", "new", "--baseline", "new/report.json", exits=3)["findings"] == []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--baseline gone.json", "--baseline: cannot use gone.json"),
        ("--baseline other.json", "--baseline: other.json is not a JSON report of culprit's"),
        ("--baseline other.json --verify other.json", "excludes"),
        ("--baseline clean.json --json clean.json", "--baseline names it too"),
        ("--junit theirs.xml", "--junit: cannot write theirs.xml: it exists"),
        ("--junit gone/junit.xml -o new", "--junit: cannot write gone/junit.xml"),
        ("--junit same --html same", "names it too"),
    ],
)
def test_bad_options_are_refused_before_the_command_runs(shell, options, words):
    contents = {"clean.json": '{"findings": []}', "other.json": "{}", "theirs.xml": "<testsuites/>"}
    for name, text in contents.items():
        (shell.folder / name).write_text(text)
    assert words in shell.refusal("hunt", *options.split(), "--", "touch", "ran")
    assert {path.name: path.read_text() for path in shell.folder.iterdir()} == contents


def test_a_folder_gives_one_report_in_which_equal_findings_are_one(shell):
    job(shell, "over_read", "dangling_pointer", "over_read", "cub_scan")
    (shell.folder / "job/torn.culprit").write_text("not a trace")
    text = shell.culprit("check", "job", "--json", "a.json", "--html", "a.html", exits=1).stdout
    report = json.loads((shell.folder / "a.json").read_text())
    assert [(finding["kind"], finding["traces"]) for finding in report["findings"]] == [
        ("out-of-bounds", ["job/rank0.culprit", "job/rank2.culprit"]),
        ("use-after-free", ["job/rank1.culprit"]),
    ]
    assert [trace["verdict"] for trace in report["traces"]] == ["found"] * 3 + ["inconclusive"]
    assert text.count("out-of-bounds: to_upper reads") == 1
    assert f"{report['findings'][0]['id']} is in 2 of 4 processes" in text
    assert "cannot read job/torn.culprit" in text
    assert "to_upper" in (shell.folder / "a.html").read_text()


# Root reads every folder, unless it gives up CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH by PR_CAPBSET_DROP.
AS_A_USER = """
import ctypes, os, sys
for capability in (1, 2):
    ctypes.CDLL(None).prctl(24, capability, 0, 0, 0)
os.execvp(sys.argv[1], sys.argv[1:])
"""


def test_a_subfolder_that_cannot_be_read_is_an_error(shell):
    job(shell, "over_read")
    as_a_user = [sys.executable, "-c", AS_A_USER]
    (shell.folder / "job/lost+found").mkdir(mode=0)
    shell.run(*as_a_user, shell.program, "check", "job", exits=1)
    (shell.folder / "job/node2").mkdir(mode=0)
    for command in (["check"], ["check", "--shard", "1/2"]):
        refusal = shell.run(*as_a_user, shell.program, *command, "job", exits=2).stderr
        assert "cannot read job/node2: Permission denied" in refusal


def test_explain_shows_a_fault_beside_a_subfolder_that_cannot_be_read(shell):
    explain = [sys.executable, "-c", AS_A_USER, shell.program, "explain", "job"]
    problem = "cannot read job/node2: Permission denied"
    (shell.folder / "job").mkdir()
    (shell.folder / "job/node2").mkdir(mode=0)
    assert problem in shell.run(*explain, exits=2).stderr
    shutil.copy(shell.trace("missing_wait"), shell.folder / "job")
    assert problem in shell.run(*explain, exits=3).stdout
    shutil.copy(shell.trace("late_error"), shell.folder / "job")
    report = shell.run(*explain, exits=1).stdout
    assert problem in report
    assert "cudaErrorIllegalAddress" in report


def test_a_linked_subfolder_is_checked_once(shell):
    job(shell, "over_read", "over_read")
    (shell.folder / "all").mkdir()
    for name, target in {"a": "../job", "b": "../job", "loop": "."}.items():
        (shell.folder / "all" / name).symlink_to(target)
    traces = shell.json("check", "all", exits=1)["traces"]
    assert [trace["path"] for trace in traces] == ["all/a/rank0.culprit", "all/a/rank1.culprit"]


def test_shards_check_each_trace_once(shell):
    job(shell, *["over_read"] * 5)
    shares = [shell.json("check", "job", "--shard", f"{k}/3", exits=1)["traces"] for k in (1, 2, 3)]
    assert [[trace["path"][8] for trace in share] for share in shares] == [["0", "3"], ["1", "4"], ["2"]]
    assert "this shard has no trace" in shell.culprit("check", "job", "--shard", "6/6", exits=3).stdout
    for text in ("0/3", "4/3", "3", "1/0", "a/b", "/"):
        assert "is not K/N with K from 1 to N" in shell.refusal("check", "job", "--shard", text)


def test_a_shard_calls_no_exemption_unused(shell):
    job(shell, "over_read", "over_read")
    check = ["check", "job", "--skip", "elsewhere*"]
    assert "matched no test" in shell.culprit(*check, "--shard", "1/1", exits=1).stdout
    assert "matched no test" not in shell.culprit(*check, "--shard", "1/2", exits=1).stdout


def test_the_wrapper_for_surefire_records_a_jvm_and_leaves_its_streams_alone(stand_in):
    java = [stand_in.build / WRAPPER, "-jar", stand_in.parts / "stand_in.jar"]
    assert stand_in.run(*java, "count", 3).stdout == "counted 3\n"
    assert stand_in.run(*java, "fault", exits=1, CULPRIT_TRACES="100%p sure").stdout == "result 700\n"
    assert [trace.parent.name for trace in stand_in.traces()] == ["100%p sure", "culprit"]
    stand_in.culprit("check", "target/culprit", "--junit", "junit.xml", exits=3)
    assert outcomes(stand_in.folder / "junit.xml") == {"java": "error"}

    (stand_in.folder / "jdk/bin").mkdir(parents=True)
    (stand_in.folder / "jdk/bin/java").symlink_to(shutil.which("cat"))
    assert stand_in.run(stand_in.build / WRAPPER, stdin="a command", JAVA_HOME="jdk").stdout == "a command"


def test_the_guides_job_runs(stand_in):
    (workflow,) = console.blocks(ROOT / "docs/test-suites.md", "yaml")
    (stand_in.folder / "tests").mkdir()
    (stand_in.folder / "tests/test_gpu.py").write_text(PRELUDE + "def test_step():\n    step(1)\n")
    path = f"{stand_in.program.parent}:{stand_in.environment['PATH']}"
    stand_in.culprit("hunt", "--json", "culprit-baseline.json", "--", "true", exits=3)
    (line,) = re.findall(r"run: (culprit .*)", workflow)
    stand_in.run("sh", "-c", line, exits=3, PATH=path)
    published = re.findall(r"(?m)^ +(culprit-out/\S+)$", workflow)
    assert [(stand_in.folder / name).exists() for name in published] == [True] * 3
    assert outcomes(stand_in.folder / published[0]) == {"tests/test_gpu.py::test_step": "error"}
