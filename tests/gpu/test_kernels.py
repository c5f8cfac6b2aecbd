"""Races within one kernel are named with both lines, and correct ways of sharing are clean."""

import re

import pytest
from catalogue import CORRECT_SHARING, RACES_IN_KERNELS

# The exit code of a sample whose instructions this GPU lacks.
SKIPPED = 77

# A bug and its twin are tests of their own, so that one run says how both fare.
each_race = pytest.mark.parametrize("race", RACES_IN_KERNELS, ids=lambda race: race.name)


def hunt(bench, record_property, line, **options):
    """Hunts in a sample, given as "nms_keep --mended", whose plain run must pass."""
    plain = bench.sample(line, exits=(0, SKIPPED))
    if plain.returncode == SKIPPED:
        pytest.skip(plain.stdout.strip())
    report = bench.hunt(line, **options)
    record_property("seconds", report["seconds"])
    return report


@each_race
def test_the_race_is_named_with_both_lines(bench, record_property, race):
    (finding,) = hunt(bench, record_property, race.name, exits=1)["findings"]
    assert finding["kind"] == "kernel-race"
    assert bench.with_role(finding, "guilty")["name"].startswith(f"{race.kernel}(")
    text = " ".join([finding["summary"], *(fact["text"] for fact in finding["facts"])])
    source = f"{race.name}.cu"
    named = set(re.findall(rf"{re.escape(source)}:\d+", text))
    assert {bench.place_of(access, source) for access in race.accesses} <= named
    bench.run("bash", "-c", finding["command"], exits=1)


@each_race
def test_the_twin_is_clean(bench, record_property, race):
    report = hunt(bench, record_property, f"{race.name} --mended")
    assert (report["verdict"], report["findings"]) == ("clean", [])


@pytest.mark.parametrize("sample", CORRECT_SHARING)
def test_a_correct_program_is_not_accused(bench, record_property, sample):
    report = hunt(bench, record_property, sample)
    assert (report["verdict"], report["findings"]) == ("clean", [])
