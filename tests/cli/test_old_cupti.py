"""A libcupti that is older than the driver is a gap, if the program can make a call that it would miss."""

import pytest


def gaps_about_cupti(stand_in, *scenario, **variables):
    stand_in.unchanged(stand_in.scenario, *scenario, CULPRIT_MODE="full", **variables)
    (trace,) = stand_in.traces()
    return trace, [gap for gap in stand_in.gaps(trace) if "libcupti" in gap]


@pytest.mark.parametrize("earlier_launches", [0, 2], ids=["before CUDA starts", "later"])
def test_a_program_that_looks_up_an_unreported_call_has_a_gap(stand_in, earlier_launches):
    trace, (gap,) = gaps_about_cupti(stand_in, "look-up", earlier_launches, STAND_IN_CUPTI_OLD=1)
    assert "cuMemcpyBatchAsync of CUDA 13.0" in gap
    assert "CULPRIT_CUPTI" in gap
    assert len(stand_in.steps(trace)) == earlier_launches + 1


def test_an_old_libcupti_is_enough_for_a_program_that_does_not(stand_in):
    assert gaps_about_cupti(stand_in, "launches", 2, STAND_IN_CUPTI_OLD=1)[1] == []


def test_a_libcupti_that_reports_the_call_is_enough(stand_in):
    assert gaps_about_cupti(stand_in, "look-up", 0)[1] == []
