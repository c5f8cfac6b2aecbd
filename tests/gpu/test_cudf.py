"""On real libcudf, hunt names bugs that later releases fixed, and calls the correct jobs clean."""

import re

import pytest
from catalogue import HOST_BUFFER_RACE, INVALID_POINTER, OUT_OF_BOUNDS, UNINITIALIZED_READ
from locations import CUDF

PROGRAM = CUDF / "cudf_jobs"
# On a GPU that many tests share, the jobs on four threads take minutes. A report beats a timeout.
BUDGET_SECONDS = "300"

pytestmark = pytest.mark.skipif(
    not PROGRAM.exists(),
    reason=f"there is no {PROGRAM}: run `./dev cudf`, and name its folder in CULPRIT_CUDF",
)

# By cuDF's issue number: the job, and the kinds that name its bug.
BUGS = {
    "22284": ("pinned_view async own", HOST_BUFFER_RACE),
    "22332-pointers": ("contains_multiple async own", HOST_BUFFER_RACE),
    "22332-timestamps": ("timestamps async own", HOST_BUFFER_RACE),
    "23219": ("parquet_filter async own", HOST_BUFFER_RACE),
    "22147": ("flatten_empty cuda default", INVALID_POINTER),
    "host-mask": ("host_mask cuda default", INVALID_POINTER),
}

# With RMM's pool, these stay inside one allocation.
TOP_K_BUGS = {"23105": ("top_k_partial", OUT_OF_BOUNDS), "23109": ("top_k_empty", UNINITIALIZED_READ)}

CORRECT = [
    "concat cuda default",
    "csv cuda default",
    "groupby cuda default",
    "join pool default",
    "json pool default",
    "orc async default",
    "parquet_file pool default",
    "parquet_plain async default",
    "parquet_snappy cuda default",
    "pinned_view async own mended",
    "query async own threads=4",
    "query pool ptds threads=4",
    "regex cuda default",
    "shuffle async default",
    "sort cuda default",
]
CORRECT_IN_POOL = [re.sub(" (cuda|async) ", " pool ", job) for job in CORRECT if " pool " not in job]


def hunt(bench, record_property, job, exits):
    """Returns the report, and whether the job's own result was right."""
    command = ["bash", "-c", '"$0" "$@" && touch passed', PROGRAM, *job.split()]
    # KvikIO then reads files without cuFile, which few machines have.
    report = bench.hunt(command, "--budget", BUDGET_SECONDS, exits=exits, KVIKIO_COMPAT_MODE="ON")
    record_property("verdict", report["verdict"])
    record_property("seconds", report["seconds"])
    return report, (bench.folder / "passed").exists()


@pytest.mark.parametrize(("job", "kinds"), BUGS.values(), ids=BUGS)
def test_a_known_bug_is_named(bench, record_property, job, kinds):
    report, _ = hunt(bench, record_property, job, exits=1)
    assert {finding["kind"] for finding in report["findings"]} & set(kinds)


def test_a_report_opens_with_the_users_line_the_public_call_and_the_fix(bench, record_property):
    report, _ = hunt(bench, record_property, BUGS["22284"][0], exits=1)
    parts = ["host-buffer-race: ", "known_bugs.cpp:", "via cudf::strings::count_bytes", "synchronize stream"]
    bench.assert_opens_with(report, *parts)


@pytest.mark.parametrize("memory", ["cuda", "pool"])
@pytest.mark.parametrize(("job", "kinds"), TOP_K_BUGS.values(), ids=TOP_K_BUGS)
def test_a_bug_in_top_k_is_named_first(bench, record_property, job, kinds, memory):
    report, _ = hunt(bench, record_property, f"{job} {memory} default", exits=1)
    assert report["findings"][0]["kind"] in kinds


@pytest.mark.parametrize("job", CORRECT + CORRECT_IN_POOL, ids=lambda job: job.replace(" ", "-"))
def test_a_correct_job_is_clean(bench, record_property, job):
    report, passed = hunt(bench, record_property, job, exits=0)
    assert passed
    assert report["findings"] == []
