"""Injected faults, in the live program and in a replay."""

import importlib.util
import json
import re
import sys

import pytest

OUT_OF_MEMORY = 2
OUT_OF_RESOURCES = 701
ILLEGAL_INSTRUCTION = 715

# The error for a trap depends on the GPU and the driver.
TRAP_ERRORS = {"cudaErrorLaunchFailure", "cudaErrorIllegalInstruction"}


def inject(*rules):
    return [word for rule in rules for word in ("--inject", rule)]


def injected(bench):
    return [operation for operation in bench.operations() if operation.get("injected")]


def errors_in(log):
    """The errors that a sample itself printed."""
    return re.findall(r"^(?!culprit:).*: (cudaError\w+)$", log, re.MULTILINE)


@pytest.mark.parametrize("sample", ["counting_launches", "counting_launches_static"])
def test_a_refused_launch_does_not_run(bench, sample):
    rule = "on=launch,skip=10,count=7,do=error:701"
    done = bench.record(sample, *inject(rule))
    assert done.stdout == "errors 7, counter 93\n"
    assert errors_in(done.stderr) == ["cudaErrorLaunchOutOfResources"] * 7
    launches = bench.operations("--kind", "launch")
    marks = [(launch["result"], launch.get("injected")) for launch in launches]
    assert marks == [(0, None)] * 10 + [(OUT_OF_RESOURCES, rule)] * 7 + [(0, None)] * 83


def test_a_dropped_launch_seems_to_succeed(bench):
    done = bench.preload("counting_launches", CULPRIT_INJECT="on=launch,count=7,do=drop")
    assert done.stdout == "errors 0, counter 93\n"


def test_a_seed_chooses_the_same_calls_again(bench):
    def refused(seed):
        bench.record(
            "counting_launches", "--force", "--seed", seed, *inject("on=launch,percent=30,do=error:701")
        )
        return [operation["id"] for operation in injected(bench)]

    assert refused(1) == refused(1) != refused(2)


def test_a_rule_that_never_matched_is_reported_at_exit(bench):
    rule = "on=launch,kernel=scatter*,do=error:701"
    done = bench.record("counting_launches", *inject(rule))
    assert done.stdout == "errors 0, counter 100\n"
    assert f'culprit: the rule "{rule}" matched nothing' in done.stderr


def test_a_thousand_refused_allocations_leak_nothing(bench, record_property):
    figures = json.loads(bench.record("patient_allocation", *inject("on=alloc,count=1000,do=oom")).stdout)
    assert figures["refusals"] == 1000
    if figures["held_mib"] is None:
        pytest.skip("NVML does not know this container's processes")
    record_property("memory lost, MiB", figures["lost_mib"])
    # The one block that was granted shows that a leaked one would be seen.
    assert figures["lost_mib"] < 32 <= figures["held_mib"]


def attempts(done):
    return {name: (result, effect) for name, result, effect in map(str.split, done.stdout.splitlines())}


def test_no_refused_call_has_an_effect(bench):
    control = attempts(bench.sample("every_refusal"))
    assert set(control.values()) == {("cudaSuccess", "effect")}

    allocations = [f"on={kind},thread=2,do=oom" for kind in ("alloc", "host-alloc")]
    others = [
        f"on={kind},thread=2,do=error:800" for kind in ("free", "copy", "memset", "launch", "cuGraphLaunch")
    ]
    assert attempts(bench.record("every_refusal", *inject(*allocations, *others))) == {
        name: ("cudaErrorMemoryAllocation" if "Malloc" in name else "cudaErrorNotPermitted", "none")
        for name in control
    }


@pytest.mark.parametrize(
    ("action", "errors"),
    [
        ("illegal-address", {"cudaErrorIllegalAddress"}),
        ("trap", TRAP_ERRORS),
        ("assert", {"cudaErrorAssert"}),
    ],
)
def test_a_real_fault_is_explained_as_injected(bench, action, errors):
    rule = f"on=launch,skip=10,count=1,do={action}"
    done = bench.record("counting_launches", *inject(rule), exits=1)
    assert errors_in(done.stderr)[-1] in errors
    (fault,) = bench.report("explain", exits=1)["findings"]
    assert fault["kind"] == "fault"
    assert fault["error"] in errors
    assert "injected" in fault["summary"]
    first = fault["operations"][0]
    assert (first["role"], first["injected"]) == ("injected", rule)
    assert first["id"] == bench.operations("--kind", "launch")[10]["id"]


@pytest.mark.parametrize(
    ("kind", "bits"), [("copy", (1, 0, 0)), ("memset", (0, 1, 0)), ("launch", (0, 0, 1))]
)
def test_a_bitflip_changes_one_bit(bench, kind, bits):
    done = bench.record("stray_bits", *inject(f"on={kind},count=1,do=bitflip"))
    assert done.stdout == "copy {}, memset {}, launch {}\n".format(*bits)


def test_a_delay_shows_an_early_read_and_sync_hides_it_again(bench):
    delay = inject("on=copy,skip=1,do=delay:500ms")
    assert bench.record("result_read_early", *delay, exits=1).stdout == "FAIL\n"
    assert bench.record("result_read_early", "--force", "--sync", *delay).stdout == "PASS\n"


def test_with_sync_nothing_is_queued_behind_a_fault(bench):
    bench.record("late_error", "--sync", exits=1)
    # The sample launches this kernel once before the fault, and 50 times after it.
    assert [launch["result"] for launch in bench.operations("--name", "add_one*")].count(0) == 1
    assert "reset_row" in bench.report("explain", exits=1)["findings"][0]["summary"]


@pytest.mark.parametrize("sample", ["fills_memory", "fills_memory --async"])
def test_a_memory_cap_makes_a_smaller_card(bench, sample):
    done = bench.record(sample, "--memory-cap", "288M")
    assert done.stdout.splitlines() == ["288 of 288 MiB free", "4 blocks", "32 of 288 MiB free"] * 2
    assert errors_in(done.stderr) == ["cudaErrorMemoryAllocation"] * 2


def with_injector_file(bench, sample, section, selector, rule, **options):
    path = bench.folder / "faults.json"
    path.write_text(json.dumps({"logLevel": 1, "seed": 1, section: {selector: {"percent": 100, **rule}}}))
    return bench.preload(sample, FAULT_INJECTOR_CONFIG_PATH=path, **options)


@pytest.mark.parametrize(
    ("sample", "section", "selector"),
    [
        ("counting_launches", "cudaRuntimeFaults", "cudaLaunchKernel"),
        ("counting_launches_static", "cudaRuntimeFaults", "cudaLaunchKernel"),
        ("counting_launches_static", "cudaDriverFaults", "cuLaunchKernel"),
    ],
)
def test_an_injector_file_refuses_launches(bench, sample, section, selector):
    rule = {"injectionType": 2, "substituteReturnCode": OUT_OF_RESOURCES, "interceptionCount": 7}
    assert with_injector_file(bench, sample, section, selector, rule).stdout == "errors 7, counter 93\n"


@pytest.mark.parametrize(
    ("section", "selector"), [("cudaRuntimeFaults", "cudaMalloc"), ("cudaDriverFaults", "cuMemAlloc_v2")]
)
def test_an_injector_file_refuses_allocations(bench, section, selector):
    rule = {"substituteReturnCode": "2", "interceptionCount": "3"}
    done = with_injector_file(bench, "patient_allocation", section, selector, rule)
    assert json.loads(done.stdout)["refusals"] == 3


@pytest.mark.parametrize(("kind", "errors"), [(0, TRAP_ERRORS), (1, {"cudaErrorAssert"})])
def test_an_injector_file_causes_real_faults(bench, kind, errors):
    rule = {"injectionType": kind, "interceptionCount": 1}
    done = with_injector_file(bench, "counting_launches", "cudaDriverFaults", "cuLaunchKernel", rule, exits=1)
    assert errors_in(done.stderr)[-1] in errors


@pytest.mark.skipif(importlib.util.find_spec("torch") is None, reason="PyTorch is not installed")
def test_pytorch_frees_its_cache_and_retries(bench):
    flags = ["-o", bench.trace, "--mode", "flight", *inject("on=alloc,min-bytes=200M,count=1,do=oom")]
    done = bench.culprit(
        "record", *flags, "--", sys.executable, bench.samples / "torch_retries_allocation.py"
    )
    assert done.stdout == "retries 1\nPASS\n"
    calls = [operation for operation in bench.operations() if operation["kind"] in ("alloc", "free")]
    (refused,) = (call for call in calls if call.get("injected"))
    assert refused["result"] == OUT_OF_MEMORY
    freed, *later = calls[calls.index(refused) + 1 :]
    assert freed["kind"] == "free"
    retry = next(call for call in later if call["kind"] == "alloc")
    assert (retry["result"], retry["details"].split(",")[0]) == (0, "256 MiB")


def test_explain_tells_a_sticky_error_from_its_echoes_on_sixteen_threads(bench):
    done = bench.record("task_executor", *inject("on=launch,skip=160,count=1,do=sticky:715"), exits=20)
    # It falls in the eleventh of 50 rounds, whose other tasks may just finish.
    assert 39 * 16 < int(done.stdout.split()[0]) <= 40 * 16
    assert errors_in(done.stderr) == ["cudaErrorIllegalInstruction"]
    failed = [operation for operation in bench.operations() if operation["result"] == ILLEGAL_INSTRUCTION]
    assert len({operation["thread"] for operation in failed if operation["kind"] == "launch"}) == 16

    (fault,) = bench.report("explain", exits=1)["findings"]
    assert (fault["kind"], fault["error"]) == ("fault", "cudaErrorIllegalInstruction")
    assert "injected" in fault["summary"]
    first, *later = fault["operations"]
    assert first["role"] == "injected"
    bench.assert_launched_at(first, "fill", "run_task", "task_executor.cu")
    assert {operation["role"] for operation in later} == {"echo"}


def test_explain_traces_an_out_of_memory_error_to_the_failure_before_it(bench):
    flags = ["--force", "--memory-cap", "96M", *inject("on=launch,skip=2,count=1,do=error:701")]
    assert bench.record("error_path_leak --mended", *flags).stdout == "PASS\n"

    done = bench.record("error_path_leak", *flags, exits=1)
    assert errors_in(done.stderr) == ["cudaErrorLaunchOutOfResources", "cudaErrorMemoryAllocation"]
    (cause,) = (launch for launch in bench.operations("--kind", "launch") if launch.get("injected"))
    notes = bench.report("explain", exits=(0, 1, 3))["notes"]
    assert any(re.search(rf"follows from #{cause['id']}\b", note) for note in notes)


@pytest.mark.parametrize(("action", "error"), [("sticky:715", "IllegalInstruction"), ("assert", "Assert")])
def test_a_fatal_error_in_a_replay(bench, action, error):
    bench.record("missing_wait --mended")
    report = bench.report("replay", *inject(f"on=launch,kernel=gather*,do={action}"), exits=1)
    assert report["findings"][0]["error"] == f"cudaError{error}"


@pytest.mark.parametrize("rule", ["on=launch,kernel=gather*,do=error:701", "on=copy,count=1,do=bitflip"])
def test_a_refused_launch_or_a_flipped_bit_changes_the_replays_readback(bench, rule):
    bench.record("missing_wait --mended")
    report = bench.report("replay", *inject(rule), exits=1)
    assert (report["readbacks"]["same"], report["readbacks"]["differ"]) == (0, 1)


def test_a_refused_allocation_fails_a_replay(bench):
    assert bench.record("error_path_leak").stdout == "PASS\n"
    assert bench.report("replay", *inject("on=alloc,count=1,do=oom"), exits=1)["verdict"] == "found"
