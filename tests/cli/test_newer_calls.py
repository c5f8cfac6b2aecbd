"""Copies, host functions and graph nodes of recent CUDA releases, on the stand-in driver."""

import pytest
from exchanging import Recorded

# Structs are written as 64-bit words.
PROLOGUE = """
STREAM_ORDER, DURING_CALL = 1, 2
POINTER, ARRAY = 1, 2
cuda = Cuda()
stream = cuda.stream()
a, b = cuda.buffer(bytes(4096)), cuda.buffer(bytes(4096))
kept = []

def words(*values):
    kept.append((ctypes.c_uint64 * 64)(*values))
    return ctypes.addressof(kept[-1])

def shaped(source, target, extent, order=STREAM_ORDER, kind=POINTER):
    return [kind, *source, 0, POINTER, *target, 0, *extent, order]

def batch_node(targets, sources, sizes, order=STREAM_ORDER):
    arrays = words(*targets), words(*sources), words(*sizes), words(order), words(0)
    return words(14, 0, len(sizes), *arrays, 1)

def new(function, *before):
    result = words()
    assert function(*before, result) == 0
    return kept[-1][0]

def empty_graph():
    assert cuda.cuStreamBeginCapture_v2(stream, 0) == 0
    return new(cuda.cuStreamEndCapture, stream)
"""


class Job(Recorded):
    def __init__(self, stand_in, script, *flags):
        super().__init__(stand_in, PROLOGUE + script + "\ncuda.cuStreamSynchronize(stream)", *flags)

    def members(self):
        """Such as "a+8 b 16x2 32 16", which ends with the two pitches."""
        listed = self.stand_in.run(self.stand_in.build / "tests/cli/list_trace", "t.culprit").stdout
        rows = [map(int, line.split()[1:]) for line in listed.splitlines() if line.startswith("member")]
        return [
            f"{self.place(source)} {self.place(target)} {width}x{height} {source_pitch} {target_pitch}"
            + " early" * is_early
            for source, target, width, height, source_pitch, target_pitch, is_early in rows
        ]

    def gaps(self):
        return self.stand_in.gaps("t.culprit")

    def shown(self, kind):
        return self.stand_in.json("show", "t.culprit", "--kind", kind)["operations"]


@pytest.mark.parametrize(("order", "ending"), [("STREAM_ORDER", ""), ("DURING_CALL", " early")])
def test_a_copy_with_attributes_is_a_batch_of_one(stand_in, order, ending):
    job = Job(stand_in, f"assert cuda.cuMemcpyWithAttributesAsync(b + 8, a, 24, words({order}), stream) == 0")
    assert job.members() == ["a b+8 24x1 0 0" + ending]
    assert job.gaps() == []


def test_one_with_no_attributes_fails_as_it_would_unrecorded(stand_in):
    assert Job(stand_in, "assert cuda.cuMemcpyWithAttributesAsync(b, a, 24, 0, stream) == 1").members() == []


def test_a_shaped_batch_has_each_plane_of_each_member(stand_in):
    job = Job(
        stand_in,
        """
padded = shaped((a, 32, 4), (b, 0, 0), (16, 3, 2))
row = shaped((a + 1024, 0, 0), (b + 1024, 0, 0), (8, 1, 1), DURING_CALL)
assert cuda.cuMemcpy3DBatchAsync_v2(2, words(*padded, *row), 0, stream) == 0
""",
    )
    assert job.members() == ["a b 16x3 32 16", "a+128 b+48 16x3 32 16", "a+1024 b+1024 8x1 0 0 early"]
    assert job.gaps() == []


def test_a_shaped_copy_with_attributes_is_such_a_batch(stand_in):
    copy = "words(*shaped((a, 0, 0), (b, 64, 5), (8, 2, 2)))"
    job = Job(stand_in, f"assert cuda.cuMemcpy3DWithAttributesAsync({copy}, 0, stream) == 0")
    assert job.members() == ["a b 8x2 8 64", "a+16 b+320 8x2 8 64"]


def test_an_array_in_a_shaped_batch_is_a_gap(stand_in):
    copy = "words(*shaped((1, 0, 0), (b, 0, 0), (8, 1, 1), kind=ARRAY))"
    job = Job(stand_in, f"cuda.cuMemcpy3DBatchAsync_v2(1, {copy}, 0, stream)")
    (gap,) = job.gaps()
    assert "CUDA array" in gap


def test_a_host_function_with_a_mode_runs_once_and_is_seen_to(stand_in):
    job = Job(
        stand_in,
        """
seen = []
function = ctypes.CFUNCTYPE(None, ctypes.c_uint64)(seen.append)
assert cuda.cuLaunchHostFunc_v2(stream, function, 7, 1) == 0
assert seen == [7]
""",
    )
    details = [operation["details"] for operation in job.shown("host-function")]
    assert [text.split()[-1] for text in details if text] == ["started", "ended"]
    assert job.gaps() == []


GRAPH = """
graph = empty_graph()
node = made(cuda.cuGraphAddNode_v3, graph, 0, 0, 0, batch_node([b, b + 64], [a, a + 32], [8, 0], {order}))
run = made(cuda.cuGraphInstantiateWithFlags, graph, 0)
assert cuda.cuGraphLaunch(run, stream) == 0
"""


def test_a_graphs_batch_copy_has_the_members_that_are_on_at_each_launch(stand_in):
    job = Job(
        stand_in,
        GRAPH.format(order="STREAM_ORDER")
        + """
assert cuda.cuGraphExecNodeSetParams(run, node, batch_node([b + 8, b + 64], [a, a + 32], [4, 16])) == 0
assert cuda.cuGraphLaunch(run, stream) == 0
""",
    )
    assert job.members() == ["a b 8x1 0 0", "a b+8 4x1 0 0", "a+32 b+64 16x1 0 0"]
    assert job.gaps() == []


def test_one_that_reads_during_a_call_is_a_gap(stand_in):
    (gap,) = Job(stand_in, GRAPH.format(order="DURING_CALL")).gaps()
    assert "during a call" in gap


def test_a_recapture_is_a_gap_whose_calls_are_not_taken_for_work(stand_in):
    job = Job(
        stand_in,
        """
assert cuda.cuStreamBeginRecaptureToGraph(stream, 0, empty_graph(), 0, 0) == 0
assert cuda.cuMemsetD8Async(a, 1, 8, stream) == 0
new(cuda.cuStreamEndCapture, stream)
""",
    )
    (gap,) = job.gaps()
    assert "captured again" in gap
    assert job.shown("memset") == []
