"""check with no GPU, on traces of the samples and the footprints that a real one measured."""

import re
import shutil
from pathlib import Path

import pytest

MEASURED = Path(__file__).resolve().parents[1] / "fixtures/measured"

# What the probe saw needs no replay: the kind, the summary, and the operations by role.
FINDINGS = {
    "dangling_pointer": (
        "use-after-free",
        "twice reads 16 KiB that cuMemFree has freed",
        {"access": 10, "free": 9, "allocation": 6},
    ),
    "host_null_mask": (
        "invalid-pointer",
        "sum_columns reads 4 bytes at 0x5619811761fc, which is host heap",
        {"access": 14, "carrier": 13},
    ),
    "nvtx_pool_overrun": (
        "out-of-bounds",
        "fill writes 1 KiB past the end of its block",
        {"access": 5, "allocation": 3, "neighbour": 4},
    ),
    "overrun_into_neighbour": (
        "out-of-bounds",
        "fill writes 1 KiB past the end of its allocation",
        {"access": 9, "allocation": 2, "neighbour": 6},
    ),
    "over_read": (
        "out-of-bounds",
        "to_upper reads 3 bytes past the end of its allocation",
        {"access": 9, "allocation": 6},
    ),
}

# What only a replay could prove or clear: how each note starts, and its operations.
SUSPECTS = {
    "beta_zero": [("uninitialized-read: axpby reads 1 KiB that nothing", [7])],
    "event_too_early": [("race: twice reads 16 KiB that fill writes", [12, 14])],
    "false_lead": [("uninitialized-read: replace_nulls reads 16 KiB that nothing", [17])],
    "free_on_wrong_stream": [("use-after-free: twice reads 16 KiB that cuMemFreeAsync frees", [10])],
    # Four forks from one line are one suspect.
    "never_joined": [("race: cuMemcpyDtoHAsync reads 4 KiB that fill writes", [14, 30])],
    # Seven bytes of padding in each of 4096 records.
    "padding_copied_back": [
        ("uninitialized-read: copy_records<unsigned char> reads 28 KiB that nothing", [7]),
        ("uninitialized-read: copy_records<unsigned int> reads 28 KiB that nothing", [11]),
    ],
    "polled_flag": [("race: twice reads 16 KiB that fill_and_flag writes", [11, 12])],
    "pool_wrong_stream": [("race: fill writes 16 KiB that twice reads", [9, 14])],
    "staging_reused": [("host-buffer-race: the host changed or freed the 16 KiB", [10])],
}

NOTHING = [
    "atomics_from_two_streams",
    "cub_scan",
    "interleaved_writes",
    "pinned_ring",
    "pool_with_events",
    "printf_and_global",
]
POOLS = {"pool_with_events": "allocation #1", "pool_wrong_stream": "allocation #3"}
MAY_VARY = {"atomics_from_two_streams", "cub_scan"}
SAVED = "the footprints are those saved beside the trace by an earlier check"


def copied(shell, name):
    """check writes beside its trace, so it never gets the fixture itself."""
    shutil.copy(MEASURED / f"{name}.footprints", shell.folder)
    return Path(shutil.copy(MEASURED / f"{name}.culprit", shell.folder))


def suspects_in(report, name):
    """The notes that are left after those that every such report must have."""
    no_gpu, saved, *notes = report["notes"]
    assert "GPU" in no_gpu
    assert saved == SAVED
    if name in POOLS:
        assert notes.pop(0).startswith(f"{POOLS[name]} looks like a pool")
    if name in MAY_VARY:
        assert notes.pop(0).startswith("1 readback may depend on atomics")
    assert len(notes) == len(report["unproved"])
    return notes


def test_every_fixture_has_an_answer():
    assert sorted(path.stem for path in MEASURED.glob("*.culprit")) == sorted(
        [*FINDINGS, *SUSPECTS, *NOTHING]
    )


@pytest.mark.parametrize("name", FINDINGS)
def test_an_access_outside_live_memory_is_a_finding(shell, name):
    report = shell.json("check", copied(shell, name), exits=1)
    (finding,) = report["findings"]
    roles = {operation["role"]: operation["id"] for operation in finding["operations"]}
    assert (finding["kind"], finding["summary"], roles) == FINDINGS[name]
    assert not finding["reproduced"]
    assert suspects_in(report, name) == []


@pytest.mark.parametrize("name", [*SUSPECTS, *NOTHING])
def test_the_rest_stay_suspects_and_nothing_is_clean_without_a_replay(shell, name):
    report = shell.json("check", copied(shell, name), exits=3)
    assert (report["verdict"], report["findings"]) == ("inconclusive", [])
    notes, expected = suspects_in(report, name), SUSPECTS.get(name, [])
    assert len(notes) == len(expected), notes
    for note, (start, operations) in zip(notes, expected, strict=True):
        assert note.startswith(start)
        assert [int(number) for number in re.findall(r"#(\d+) in ", note)] == operations


@pytest.mark.parametrize(
    "spoil",
    [
        Path.unlink,
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-9]),
        lambda path: shutil.copy(MEASURED / "cub_scan.footprints", path),
    ],
    ids=["missing", "empty", "truncated", "another trace's"],
)
def test_unusable_footprints_are_left_aside(shell, spoil):
    trace = copied(shell, "over_read")
    spoil(trace.with_suffix(".footprints"))
    report = shell.json("check", trace, exits=3)
    assert report["findings"] == []
    assert SAVED not in report["notes"]


def test_only_narrows_the_suspects(shell):
    trace = copied(shell, "padding_copied_back")
    (note,) = suspects_in(shell.json("check", trace, "--only", "*<unsigned int>", exits=3), trace.stem)
    assert "copy_records<unsigned int>" in note
    assert (
        "matches no kernel, and no function or file"
        in shell.culprit("check", trace, "--only", "absent", exits=3).stdout
    )


def test_the_report_says_which_classes_were_checked(shell):
    trace = copied(shell, "pool_wrong_stream")
    report = shell.json("check", trace, "--checks", "Races, bounds", exits=3)
    assert report["coverage"] == {
        "classes": {
            "races": "could-not-run",
            "lifetimes": "left-out",
            "bounds": "could-not-run",
            "unwritten": "left-out",
            "kernel-races": "left-out",
            "host-accesses": "not-in-release",
        },
        "blind_spots": [{"kind": "pool", "count": 1, "first": 3}],
    }
    assert [suspect["resolution"] for suspect in report["unproved"]] == ["undecided"]
    assert shell.json("check", trace, "--checks", "bounds", exits=3)["unproved"] == []
    assert "did you mean 'races'" in shell.culprit("check", trace, "--checks", "race", exits=2).stderr


@pytest.mark.parametrize("name", SUSPECTS)
def test_strict_makes_a_finding_of_each_suspect(shell, name):
    report = shell.json("check", copied(shell, name), "--strict", exits=1)
    assert (len(report["findings"]), report["unproved"]) == (len(SUSPECTS[name]), [])
