"""What the recorder learns of PyTorch's pools, of queries and of graph nodes, from stand-ins."""

import sys
from collections import namedtuple
from textwrap import dedent

import pytest

KNOWN = ["today", "moved"]
Block = namedtuple("Block", "event pool address size stream for_graph function")

PRELUDE = """
import ctypes, sys, threading
from ctypes import byref, c_size_t, c_void_p

class Handle(c_void_p):
    pass

def new(create, *arguments):
    handle = Handle()
    assert create(byref(handle), *arguments) == 0
    return handle

cuda = ctypes.CDLL("libcuda.so.1")
if sys.argv[2] == "late":
    cuda.cuInit(0)
device, pinned = (ctypes.CDLL(f"{sys.argv[1]}/lib{name}_cuda.so") for name in ("c10", "torch"))
device.make_tensor.restype = pinned.pin.restype = Handle
cuda.cuInit(0)
side = new(cuda.cuStreamCreate, 1)
cuda.cuStreamSynchronize(None)

def make(size, stream=None, pool=0):
    return device.make_tensor(c_size_t(size), stream, c_size_t(pool))

def free(tensor, other_user=None):
    device.free_tensor(tensor, other_user)

def pin(size):
    return pinned.pin(c_size_t(size))

def unpin(tensor, other_user=None):
    pinned.unpin(tensor, other_user)

def while_busy(action, *arguments):
    cuda.stand_in_set_busy(1)
    action(*arguments)
    cuda.stand_in_set_busy(0)
"""
SIDE, DEFAULT = 1, 2


class Recording:
    def __init__(self, shell, script, release="today", loaded="early", **variables):
        folder = shell.build / "tests/cli"
        command = (sys.executable, "-c", PRELUDE + dedent(script), folder / f"pytorch_{release}", loaded)
        shell.run(*command, LD_PRELOAD=shell.shim, **variables)
        (trace,) = shell.traces()
        self.lines = [line.split() for line in shell.run(folder / "list_trace", trace).stdout.splitlines()]
        self.blocks = [Block(*words) for words in self.of("block")]
        self.queries = [basis for (basis,) in self.of("sync") if basis != "waited"]

    def of(self, kind):
        return [[int(w) if w.isdigit() else w for w in line[1:]] for line in self.lines if line[0] == kind]

    def fields(self, *names):
        return [tuple(getattr(block, name) for name in names) for block in self.blocks]


@pytest.mark.parametrize("loaded", ["early", "late"])
@pytest.mark.parametrize("release", KNOWN)
def test_each_tensor_has_its_requested_size_and_stream(stand_in, release, loaded):
    script = "first = make(1000); make(7, side); make(513); make(8, None, 3); free(first)"
    recording = Recording(stand_in, script, release, loaded)
    assert recording.fields("event", "pool", "size", "stream", "for_graph", "function") == [
        ("made", "device", 1000, DEFAULT, 0, "make"),
        ("made", "device", 7, SIDE, 0, "make"),
        ("made", "device", 513, DEFAULT, 0, "make"),
        ("made", "device", 8, DEFAULT, 1, "make"),
        ("freed", "device", 0, 0, 0, "free"),
    ]
    offsets = [block.address - recording.blocks[0].address for block in recording.blocks]
    assert offsets == [0, 1024, 1536, 2560, 0]


@pytest.mark.parametrize("release", KNOWN)
def test_a_tensor_that_another_stream_uses_is_freed_after_the_pools_query(stand_in, release):
    recording = Recording(stand_in, "free(make(100), side); while_busy(make, 200); make(300)", release)
    steps = [line[1] for line in recording.lines if line[1] != "waited"]
    assert steps == ["made", "held_back", "made", "pools_query", "freed", "made"]
    made, held, _, freed, _ = recording.blocks
    assert (held.address, held.function, freed.address) == (made.address, "free", made.address)


def test_only_a_capturing_streams_tensor_is_for_a_graph(stand_in):
    script = """
        cuda.cuStreamBeginCapture_v2(side, 0)
        make(1, side), make(2), make(3, Handle(0xDEAD0))
        cuda.cuStreamEndCapture(side, byref(Handle()))
        make(4, side), make(5, Handle(0xDEAD0))
    """
    assert Recording(stand_in, script).fields("size", "stream", "for_graph") == [
        (1, SIDE, 1),
        (2, DEFAULT, 0),
        (3, 0, 1),
        (4, SIDE, 0),
        (5, 0, 0),
    ]


@pytest.mark.parametrize("release", KNOWN)
def test_a_pinned_tensor_is_freed_before_its_block_is_reused(stand_in, release):
    script = "unpin(pin(1000)); unpin(pin(900), side); pin(800); assert not pin(1 << 40).value"
    recording = Recording(stand_in, script, release)
    assert recording.fields("event", "pool", "size", "function") == [
        ("made", "pinned", 1000, "pin"),
        ("freed", "pinned", 0, "unpin"),
        ("made", "pinned", 900, "pin"),
        ("held_back", "pinned", 0, "unpin"),
        ("freed", "pinned", 0, "pin"),
        ("made", "pinned", 800, "pin"),
    ]
    assert len(set(recording.fields("address"))) == 1
    assert recording.queries == ["pools_query"]


def test_a_pinned_free_that_is_not_seen_is_recorded_at_the_reuse(stand_in):
    recording = Recording(stand_in, "unpin(pin(1000)); pin(5); pin(900)", "direct")
    assert recording.fields("event", "size") == [("made", 1000), ("made", 5), ("freed", 0), ("made", 900)]
    assert recording.blocks[2].address == recording.blocks[0].address


BOTH_POOLS = "free(make(1000), side); make(5); unpin(pin(1000), side); pin(900)"


@pytest.mark.parametrize("release", ["unknown", "stripped"])
def test_an_unknown_layout_is_named_once_and_its_queries_are_no_pools(stand_in, release):
    recording = Recording(stand_in, BOTH_POOLS, release)
    assert recording.fields("event", "pool") == [("unknown_layout", "device"), ("unknown_layout", "pinned")]
    assert recording.queries == ["first_query", "first_query"]


def test_a_window_that_opens_later_knows_of_an_unknown_layout(stand_in):
    script = "make(1000)\nfor _ in range(40): cuda.cuStreamSynchronize(side)"
    recording = Recording(stand_in, script, "unknown", CULPRIT_START_AT="op:20")
    assert 0 < len(recording.of("sync")) < 40
    assert recording.fields("event", "pool") == [("unknown_layout", "device")]


def test_an_allocator_of_the_programs_own_is_an_unknown_layout(stand_in):
    script = "device.change_allocator(byref(side)); device.make_uncached(c_size_t(8))"
    assert Recording(stand_in, script).fields("event", "pool") == [("unknown_layout", "device")]


@pytest.mark.parametrize("release", ["today", "stripped"])
def test_with_no_caching_there_are_no_blocks(stand_in, release):
    assert Recording(stand_in, "device.make_uncached(c_size_t(8))", release).blocks == []


def test_flight_mode_has_no_blocks(stand_in):
    recording = Recording(stand_in, BOTH_POOLS, CULPRIT_MODE="flight")
    assert recording.of("sync")
    assert recording.blocks == []


def test_the_programs_query_is_never_the_pools(stand_in):
    script = """
        event = new(cuda.cuEventCreate, 0)
        make(1)
        device.query_event(event)
        observer = ctypes.CFUNCTYPE(None)(lambda: device.query_event(event))
        device.observe(observer)
        make(2)
    """
    assert Recording(stand_in, script).queries == ["first_query", "first_query"]


@pytest.mark.parametrize(
    ("before", "basis"),
    [
        ("pass", "first_query"),
        ("while_busy(ask)", "polled"),
        ("while_busy(on_other_thread, ask)", "first_query"),
        ("while_busy(ask_of_another)", "first_query"),
        ("while_busy(ask); ask(); cuda.cuEventRecord(event, side)", "first_query"),
    ],
)
@pytest.mark.parametrize(
    "query",
    [
        "query, handle, another = cuda.cuEventQuery, event, new(cuda.cuEventCreate, 0)",
        "query, handle, another = cuda.cuStreamQuery, side, None",
    ],
)
def test_a_query_is_polled_if_its_thread_was_told_not_ready(stand_in, query, before, basis):
    script = f"""
        event = new(cuda.cuEventCreate, 0)
        cuda.cuEventRecord(event, side)
        {query}
        ask, ask_of_another = lambda: query(handle), lambda: query(another)
        def on_other_thread(action):
            thread = threading.Thread(target=action)
            thread.start()
            thread.join()
        {before}
        ask()
    """
    assert Recording(stand_in, script).queries[-1] == basis


GRAPHS = """
memory = new(cuda.cuMemAlloc_v2, c_size_t(64))

def tick():
    cuda.cuCtxSynchronize()

def capture(value):
    cuda.cuStreamBeginCapture_v2(side, 0)
    cuda.cuMemsetD8Async(memory, value, c_size_t(8), side)
    graph = new(lambda place: cuda.cuStreamEndCapture(side, place))
    tick()
    return graph

def node_of(graph):
    return new(lambda place: cuda.cuGraphGetNodes(graph, place, byref(c_size_t(1))))

def fill(value):
    return (c_size_t * 5)(memory.value, 0, 1 << 32 | value, 8, 1)

def instantiate(graph):
    tick()
    return new(cuda.cuGraphInstantiateWithFlags, graph, c_size_t(0))

graph = capture(7)
"""


@pytest.mark.parametrize(
    ("script", "nodes"),
    [
        ("run = instantiate(graph)", [[7, 1]]),
        ("run = instantiate(new(cuda.cuGraphClone, graph))", [[7, 1]]),
        ("cuda.cuGraphMemsetNodeSetParams(node_of(graph), fill(8)); run = instantiate(graph)", [[8, 2]]),
        (
            "outer = capture(8); new(cuda.cuGraphAddChildGraphNode, outer, None, c_size_t(0), graph);"
            "run = instantiate(new(cuda.cuGraphClone, outer))",
            [[8, 2], [7, 1]],
        ),
        ("run = instantiate(graph); cuda.cuGraphExecUpdate_v2(run, capture(8), None)", [[8, 3]]),
        (
            "run = instantiate(graph);"
            "cuda.cuGraphExecMemsetNodeSetParams(run, node_of(graph), fill(8), None)",
            [[8, 3]],
        ),
    ],
)
def test_a_node_knows_when_it_was_last_given_its_arguments(stand_in, script, nodes):
    """Each node is its value and the number of synchronisations before that moment; the prelude has one."""
    recording = Recording(stand_in, GRAPHS + script + "; tick(); cuda.cuGraphLaunch(run, side)")
    assert recording.of("node") == nodes


@pytest.mark.parametrize(("release", "basis"), [("today", "watchdogs_query"), ("unknown", "first_query")])
def test_the_watchdogs_query_is_known_as_such_only_beside_the_blocks(stand_in, release, basis):
    script = """
        ctypes.CDLL("libnccl.so.2")
        make(8)
        def watchdog():
            set_thread_name = 15
            ctypes.CDLL(None).prctl(set_thread_name, b"pt_nccl_watchdg")
            cuda.cuStreamQuery(side)
        thread = threading.Thread(target=watchdog)
        thread.start()
        thread.join()
        cuda.cuStreamQuery(side)
    """
    assert Recording(stand_in, script, release).queries == [basis, "first_query"]
