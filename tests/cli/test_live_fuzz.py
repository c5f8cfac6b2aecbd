"""Live fuzzing, on the stand-in driver."""

import json
import shlex

import pytest
from conftest import unwrapped

# The stand-in runs everything at once, so a delay cannot change a result. This program instead looks at its
# own trace, and goes wrong if the copy back to the host was delayed.
IMPATIENT = """
"$1" allocations 1 1 >/dev/null
if "$0" show "$CULPRIT_OUTPUT" --name cuMemcpyDtoH | grep -q INJECTED; then echo FAIL; exit "$2"; fi
echo PASS
"""


@pytest.mark.parametrize(
    ("flags", "code", "symptom"),
    [((), 1, "exits with 1"), (("--check", "grep -q PASS"), 0, "fails its --check")],
)
def test_live_fuzz_narrows_to_the_delay_that_matters(stand_in, flags, code, symptom):
    command = ("sh", "-c", IMPATIENT, stand_in.program, stand_in.scenario, code)
    done = stand_in.culprit("fuzz", *flags, "--json", "report.json", "--", *command, exits=1)
    (finding,) = json.loads((stand_in.folder / "report.json").read_text())["findings"]
    assert finding["kind"] == "program-failed"
    assert [(call["role"], call["name"]) for call in finding["operations"]] == [("delayed", "cuMemcpyDtoH")]
    assert f"the program {symptom} when cuMemcpyDtoH is" in done.stdout
    assert "5 of 5 runs; with no delays: 0 of 5" in unwrapped(done.stdout)
    assert stand_in.culprit(*shlex.split(finding["command"])[1:], exits=code).stdout == "FAIL\n"


def test_live_fuzz_clears_a_correct_program_and_leaves_nothing(stand_in):
    done = stand_in.culprit("fuzz", "--runs", 6, "--", stand_in.scenario, "count", 3)
    assert done.stdout.startswith("clean: ")
    assert "6 seeds tried" in done.stdout
    assert stand_in.files() == []


def test_a_flaky_control_is_reported_with_both_rates(stand_in):
    every_other = '"$0" count 1; if [ -e odd ]; then rm odd; exit 1; fi; touch odd'
    done = stand_in.culprit("fuzz", "--runs", 10, "--", "sh", "-c", every_other, stand_in.scenario, exits=3)
    assert "under seeded delays, the program fails in 5 of 10 runs; with no delays: 5 of 10" in unwrapped(
        done.stdout
    )


def test_live_fuzz_cannot_tell_without_gpu_work(shell):
    assert "no GPU work was recorded" in shell.culprit("fuzz", "--", "true", exits=3).stdout


@pytest.mark.parametrize("seed", [0, 2, 100])
def test_any_one_seed_delays_a_program_with_one_stream(stand_in, seed):
    command = ("sh", "-c", IMPATIENT, stand_in.program, stand_in.scenario, 1)
    done = stand_in.culprit("fuzz", "--seed", seed, "--runs", 1, "--", *command, exits=1)
    assert "when cuMemcpyDtoH is" in done.stdout


IDLE_RULE = "on=launch,kernel=gather*,do=oom"


@pytest.mark.parametrize(
    "flags", [f"--inject {IDLE_RULE}", "--inject-file rules", "--injector-config faults.json"]
)
def test_a_rule_of_the_users_that_injected_nothing_is_a_doubt(stand_in, flags):
    (stand_in.folder / "rules").write_text(IDLE_RULE)
    (stand_in.folder / "faults.json").write_text('{"cudaDriverFaults": {"cuMemFreeAsync": {"percent": 100}}}')
    done = stand_in.culprit("fuzz", "--runs", 1, *flags.split(), "--", stand_in.scenario, "count", 1, exits=3)
    assert "injected nothing" in unwrapped(done.stdout)


@pytest.mark.parametrize(("key", "exits"), [("cudaDriverFaults", 0), ("cudaDriverFalts", 3)])
def test_a_disarmed_file_is_no_doubt_but_a_misspelt_one_is(stand_in, key, exits):
    (stand_in.folder / "faults.json").write_text(f'{{"{key}": {{"*": {{"percent": 0}}}}}}')
    flags = ("--runs", 1, "--injector-config", "faults.json")
    done = stand_in.culprit("fuzz", *flags, "--", stand_in.scenario, "count", 1, exits=exits)
    assert ("did you mean 'cudaDriverFaults'?" in unwrapped(done.stdout)) == (exits == 3)


def test_one_of_the_injectors_selectors_that_fires_is_enough(stand_in):
    (stand_in.folder / "faults.json").write_text(
        '{"cudaDriverFaults": {"cuLaunchKernel": {"percent": 100}, "cuLaunchKernel_ptsz": {"percent": 100}}}'
    )
    stand_in.culprit(
        "fuzz", "--runs", 1, "--injector-config", "faults.json", "--", stand_in.scenario, "count", 1
    )


def test_what_would_spoil_the_control_or_do_nothing_is_refused(shell):
    assert "CULPRIT_SHAKE is set" in shell.culprit("fuzz", "--", "true", exits=2, CULPRIT_SHAKE="1").stderr
    assert "--live" in shell.refusal("hunt", "--check", "true", "--", "true")


@pytest.mark.parametrize("command", ["fuzz", "sweep --on copy --do delay:20ms"])
def test_the_rerun_works_but_no_report_has_the_commands_secrets(stand_in, command):
    program = ("sh", "-c", IMPATIENT, stand_in.program, stand_in.scenario, 0, "--token=it's hunter2")
    flags = ("-o", "out", "--on-fault", "notify hunter2", "--check", "grep -q PASS", "--json", "report.json")
    done = stand_in.culprit(*command.split(), *flags, "--", *program, exits=1)
    report = (stand_in.folder / "report.json").read_text()
    assert "hunter2" not in report + done.stdout
    script = stand_in.folder / "out/command.sh"
    assert (script.stat().st_mode & 0o777, script.read_text().count("hunter2")) == (0o600, 2)
    rerun = shlex.split(json.loads(report)["findings"][0]["command"])
    assert stand_in.culprit(*rerun[1:]).stdout == "FAIL\n"
