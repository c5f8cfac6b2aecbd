"""Rules on a live program, on the stand-in driver."""

import json
import re
import sys
import time

import pytest


def count(stand_in, *flags, launches=100, exits=1, **variables):
    """Gives the numbers of the launches that failed, the counter, and the log."""
    command = ("record", "--force", "-o", "a.culprit", *flags, "--", stand_in.scenario, "count", launches)
    done = stand_in.culprit(*command, exits=exits, **variables)
    failed = [int(number) for number in re.findall(r"launch (\d+): error", done.stdout)]
    return failed, int(done.stdout.split()[-1]), done.stderr


def test_a_refused_launch_does_not_run_and_is_marked(stand_in):
    rule = "on=launch,skip=10,count=7,do=error:701"
    assert count(stand_in, "--inject", rule)[:2] == (list(range(11, 18)), 93)
    marked = [call for call in stand_in.json("show", "a.culprit")["operations"] if "injected" in call]
    assert [(call["injected"], call["result"]) for call in marked] == [(rule, 701)] * 7
    assert f'injected by the rule "{rule}"' in stand_in.culprit("explain", "a.culprit").stdout


def test_a_dropped_launch_seems_to_succeed_and_rules_add_up(stand_in):
    rules = ("--inject", "on=launch,count=3,do=drop", "--inject", "on=cuLaunchKernel,skip=99,do=error:1")
    assert count(stand_in, *rules)[:2] == ([100], 96)


def test_the_seed_alone_decides_which_calls_fail(stand_in):
    runs = [
        count(stand_in, "--inject", "on=launch,percent=30,do=oom", "--seed", seed)[0] for seed in (1, 1, 2)
    ]
    assert runs[0] == runs[1] != runs[2]


def test_a_site_that_show_prints_selects_the_same_calls_in_another_run(stand_in):
    count(stand_in, exits=0)
    (site,) = set(
        re.findall(r"site=\w+", stand_in.culprit("show", "a.culprit", "--kind", "launch", "--stacks").stdout)
    )
    assert count(stand_in, "--inject", f"on=launch,{site},skip=4,count=1,do=oom")[0] == [5]


def test_a_sticky_error_fails_every_later_call_and_accuses_no_kernel(stand_in):
    failed, _, log = count(stand_in, "--inject", "on=launch,skip=96,count=1,do=sticky:715")
    assert failed == [97, 98, 99, 100]
    assert "fault: cudaErrorIllegalInstruction was injected at count" in log
    (finding,) = stand_in.json("explain", "a.culprit", exits=1)["findings"]
    assert [call["role"] for call in finding["operations"]] == ["injected", "echo", "echo", "echo"]


def test_a_real_fault_is_explained_as_injected(stand_in):
    log = count(stand_in, "--inject", "on=launch,skip=50,count=1,do=illegal-address")[2]
    assert "fault: cudaErrorIllegalAddress was injected at count" in log


@pytest.mark.parametrize(("cap", "exits"), [("64K", 0), ("63K", 1)])
def test_the_cap_refuses_only_what_goes_over_it(stand_in, cap, exits):
    done = stand_in.culprit(
        "record", "--memory-cap", cap, "--", stand_in.scenario, "allocations", 3, 64, exits=exits
    )
    assert done.stdout.count("error 2") == 3 * exits
    assert "matched nothing" not in done.stderr


def test_a_bit_flips_in_what_is_read_back(stand_in):
    command = ("--", stand_in.scenario, "allocations", 1, 1)
    sums = [
        int(stand_in.culprit("record", *flags, *command).stdout.split()[1])
        for flags in ((), ("--inject", "on=cuMemcpyDtoH,do=bitflip"))
    ]
    assert abs(sums[0] - sums[1]).bit_count() == 1


def test_sync_makes_a_launch_return_its_own_fault(stand_in):
    log = stand_in.culprit("record", "--sync", "--", stand_in.scenario, "fault", exits=1).stderr
    assert "wild_store caused cudaErrorIllegalAddress, which surfaced in cuLaunchKernel" in log


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--inject on=launch,cuont=1,do=oom", "'cuont' is not a key; did you mean 'count'?"),
        ("--inject on=launch,do=error:cudaErrorAsert", "did you mean 'cudaErrorAssert'?"),
        ("--inject-file gone.rules", "gone.rules: No such file"),
        ("--injector-config bad.json", 'cudaDriverFaults: *: percent: "half" is not a whole number'),
        ("--mode fligth", "did you mean 'flight'?"),
        ("--shake x", "--shake: 'x' is not a seed"),
        ("--memory-cap lots", "--memory-cap: 'lots' is not a size"),
    ],
)
def test_a_wrong_rule_stops_record_before_the_program_starts(shell, flags, words):
    (shell.folder / "bad.json").write_text('{"cudaDriverFaults": {"*": {"percent": "half"}}}')
    assert words in shell.refusal("record", *flags.split(), "--", "touch", "ran")
    assert shell.files() == ["bad.json"]


def test_under_the_bare_preload_a_wrong_rule_is_said_once_and_the_program_is_recorded(stand_in):
    said = stand_in.unchanged(stand_in.scenario, "count", 5, CULPRIT_INJECT="on=lunch,do=oom")
    assert len(said) == 2
    assert "did you mean 'launch'?" in said[0]
    assert len(stand_in.traces()) == 1


def test_a_rule_that_never_matched_is_reported_at_exit(stand_in):
    log = count(stand_in, "--inject", "on=launch,kernel=gather*,do=oom", exits=0)[2]
    assert log.splitlines()[-1] == 'culprit: the rule "on=launch,kernel=gather*,do=oom" matched nothing'


RELOADING = """
import ctypes, pathlib, sys, time
library = ctypes.CDLL(sys.argv[1])
for text in sys.argv[3:]:
    if text:
        pathlib.Path(sys.argv[2]).write_text(text)
    time.sleep(0.25)
    print(library.scenario_count(ctypes.c_uint64(10), None))
"""


def injector_file(count, **top):
    return json.dumps(
        {
            **top,
            "cudaDriverFaults": {
                "cuLaunchKernel": {"percent": 100, "substituteReturnCode": 1, "interceptionCount": count}
            },
        }
    )


@pytest.mark.parametrize(
    ("variable", "texts", "counted"),
    [
        (
            "CULPRIT_INJECT_FILE",
            ["on=launch,percent=100,do=oom", "on=lunch", "on=launch,count=2,do=oom", ""],
            [0, 0, 8, 10],
        ),
        (
            "FAULT_INJECTOR_CONFIG_PATH",
            [injector_file(13, dynamic=True), "{", injector_file(2, dynamic=True)],
            [0, 7, 8],
        ),
        ("FAULT_INJECTOR_CONFIG_PATH", [injector_file(3), injector_file(5)], [7, 10]),
    ],
)
def test_a_reload_resets_the_counts_and_a_failed_one_keeps_the_old_rules(stand_in, variable, texts, counted):
    command = (sys.executable, "-c", RELOADING, stand_in.parts / "libscenarios.so", "rules", *texts)
    done = stand_in.run(*command, CUDA_INJECTION64_PATH=stand_in.shim, **{variable: "rules"})
    assert [int(line) for line in done.stdout.split()] == counted
    assert done.stderr.count("the earlier rules stay") == (len(texts) > 2)


def test_a_run_that_hangs_is_ended_with_its_children(shell):
    done = shell.culprit(
        "record", "--timeout", 0.3, "--", "sh", "-c", "(sleep 1; touch outlived) & sleep 600", exits=124
    )
    assert "--timeout" in done.stderr
    time.sleep(1.2)
    assert shell.files() == []


def test_under_the_bare_preload_one_wrong_rule_leaves_the_others(stand_in):
    rules = "on=lunch,do=oom;on=launch,count=1,do=oom"
    done = stand_in.run(
        stand_in.scenario, "count", 5, exits=1, CUDA_INJECTION64_PATH=stand_in.shim, CULPRIT_INJECT=rules
    )
    assert done.stdout.split()[-1] == "4"


def test_an_injector_file_with_a_misspelt_key_is_not_silent(stand_in):
    (stand_in.folder / "faults.json").write_text('{"cudaDriverFaults": {"*": {"precent": 100}}}')
    assert "holds no rule that can inject" in count(stand_in, "--injector-config", "faults.json", exits=0)[2]


def test_a_misspelt_key_is_named_and_a_repeated_comment_is_ignored(stand_in):
    rule = '{"note": "a", "note": "b", "percent": 100, "substituteReturnCode": 1, "interceptionCont": 1}'
    (stand_in.folder / "faults.json").write_text(f'{{"cudaDriverFaults": {{"cuLaunchKernel": {rule}}}}}')
    failed, _, log = count(stand_in, "--injector-config", "faults.json")
    assert len(failed) == 100
    assert log.count("is ignored") == 1
    assert "'interceptionCont' is ignored; did you mean 'interceptionCount'?" in log


def test_under_the_bare_preload_a_wrong_file_is_said_once(stand_in):
    (stand_in.folder / "faults.json").write_text('{"seed": 1, "seed": 2}')
    said = stand_in.unchanged(stand_in.scenario, "count", 5, FAULT_INJECTOR_CONFIG_PATH="faults.json")
    (line,) = (line for line in said if "faults.json" in line)
    assert "seed: it is given twice" in line


def test_a_rule_that_skipped_every_call_is_not_said_to_have_matched_none(stand_in):
    log = count(stand_in, "--inject", 'on=launch,skip=100,do=error:"701"', exits=0)[2]
    assert log.endswith("injected nothing; see its skip and percent\n")


def test_each_echo_of_a_sticky_error_that_is_not_fatal_is_called_injected(stand_in):
    count(stand_in, "--inject", "on=launch,skip=96,count=1,do=sticky:701")
    failures = [note for note in stand_in.json("explain", "a.culprit")["notes"] if "failed with" in note]
    assert len(failures) > 1
    assert all("injected by the rule" in note for note in failures)
