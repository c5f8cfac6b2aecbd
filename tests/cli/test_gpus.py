"""One process with work on two of the stand-in's GPUs."""

import pytest
from exchanging import Recorded

SCRIPT = """
cuda = Cuda()
a, stream = cuda.buffer(b"first"), cuda.stream()
cuda.use_gpu(1)
b = cuda.buffer(b"other")
cuda.use_gpu(0)
cuda.cuMemcpyPeerAsync(b, 0, a, 0, 5, stream)
cuda.cuMemsetD8_v2(b, 0, 5)
"""


@pytest.fixture
def job(stand_in):
    return Recorded(stand_in, SCRIPT)


def assert_both_sides(job, trace):
    assert job.exchanges(1, trace) == [f"cuMemcpyPeerAsync sends a 5 {b'first'.hex()}"]
    assert job.exchanges(2, trace) == [f"cuMemcpyPeerAsync receives b 5 {b'first'.hex()}"]


def test_a_copy_between_gpus_is_opaque_to_each(job):
    assert "gap" not in job.run.stderr
    assert_both_sides(job, "t.culprit")


def test_a_pack_keeps_every_gpus_data(stand_in, job):
    stand_in.culprit("pack", "t.culprit", "-o", "sent.culprit")
    assert_both_sides(job, "sent.culprit")
    assert (
        stand_in.json("show", "sent.culprit")["operations"]
        == stand_in.json("show", "t.culprit")["operations"]
    )


def test_check_takes_each_gpu_in_turn(stand_in, job):
    assert [part["gpu"] for part in stand_in.json("check", "t.culprit", exits=3)["traces"]] == [1, 2]
    assert ", GPU 2)" in stand_in.culprit("check", "t.culprit", exits=3).stdout
    assert stand_in.json("check", "t.culprit", "--gpu", "2", exits=3)["trace"]["gpu"] == 2


def test_a_gpu_that_the_trace_lacks_is_refused(stand_in, job):
    assert "has work on only 2 GPUs" in stand_in.refusal("replay", "t.culprit", "--gpu", "3")
    assert "has work on only 1 GPU" in stand_in.refusal("check", stand_in.trace("missing_wait"), "--gpu", "2")
