"""A rank's collectives become opaque copies. NCCL is tests/stand_in/nccl.cpp, and so has no peers."""

import pytest
from exchanging import Recorded
from unpacked import unpacked

START = """
nccl = Library("libnccl.so.2")
cuda = Cuda()
stream = cuda.stream()
comm = made(nccl.stand_in_comm, {ranks}, {rank}, {blocks})
"""
ALL_REDUCE = """
a = cuda.buffer(b"1abcdefg")
nccl.ncclAllReduce(a, a, 2, FLOAT, 0, comm, stream)
"""
BEFORE, AFTER = b"1abcdefg".hex(), b"2abcdefg".hex()
IN_PLACE = [f"ncclAllReduce sends a 8 {BEFORE}", f"ncclAllReduce receives a 8 {AFTER}"]


def rank(stand_in, script, *flags, ranks=4, rank=1, blocks=1):
    return Recorded(stand_in, START.format(ranks=ranks, rank=rank, blocks=blocks) + script, *flags)


def test_a_collective_has_what_it_sent_and_what_it_received(stand_in):
    job = rank(stand_in, ALL_REDUCE + "cuda.cuMemsetD8_v2(a, 0, 8)")
    assert job.exchanges() == IN_PLACE
    assert "gap" not in job.run.stderr
    collective = stand_in.json("show", "t.culprit", "--kind", "copy")["operations"][-1]
    (address,) = job.buffers
    assert collective["details"] == f"sends 8 bytes from {address:#x}, receives 8 bytes at {address:#x}"
    assert "job.py" in str(collective["stack"])


@pytest.mark.parametrize("order", ["{trainer}\n{cuda}", "{cuda}\n{trainer}"])
def test_a_library_that_links_nccl_is_seen_whenever_it_is_loaded(stand_in, order):
    start = order.format(trainer='trainer = Library("libtrainer.so")', cuda="cuda = Cuda()")
    script = """
a = cuda.buffer(b"1abcdefg")
trainer.average(a, 8, made(trainer.stand_in_comm, 2, 0, 1), cuda.stream())
"""
    assert Recorded(stand_in, start + script).exchanges() == IN_PLACE


# Four ranks, of which this is rank 1, and two floats to each.
@pytest.mark.parametrize(
    ("call", "sides"),
    [
        ("ncclAllReduce(a, b, 2, FLOAT, 0", ["sends a 8", "receives b 8"]),
        ("ncclReduce(a, b, 2, FLOAT, 0, 1", ["sends a 8", "receives b 8"]),
        ("ncclReduce(a, b, 2, FLOAT, 0, 0", ["sends a 8"]),
        ("ncclReduceScatter(a, a + 8, 2, FLOAT, 0", ["sends a 32", "receives a+8 8"]),
        ("ncclBroadcast(a, b, 2, FLOAT, 1", ["sends a 8", "receives b 8"]),
        ("ncclBroadcast(a, b, 2, FLOAT, 0", ["receives b 8"]),
        ("ncclBcast(a, 2, FLOAT, 1", ["sends a 8"]),
        ("ncclBcast(a, 2, FLOAT, 3", ["receives a 8"]),
        ("ncclAllGather(a, b, 2, FLOAT", ["sends a 8", "receives b 32"]),
        ("ncclAllGather(a + 8, a, 2, FLOAT", ["sends a+8 8", "receives a 8", "receives a+16 16"]),
        ("ncclAlltoAll(a, b, 2, FLOAT", ["sends a 32", "receives b 32"]),
        ("ncclGather(a, b, 2, FLOAT, 1", ["sends a 8", "receives b 32"]),
        ("ncclGather(a, 0, 2, FLOAT, 0", ["sends a 8"]),
        ("ncclScatter(a, a + 8, 2, FLOAT, 1", ["sends a 32"]),
        ("ncclScatter(a, b, 2, FLOAT, 0", ["receives b 8"]),
        ("ncclSend(a, 3, BYTE, 0", ["sends a 3"]),
        ("ncclRecv(a, 9, BYTE, 0", ["receives a 9"]),
    ],
)
def test_each_collective_names_only_the_bytes_that_this_rank_touches(stand_in, call, sides):
    job = rank(stand_in, f"a, b = cuda.buffer(), cuda.buffer()\nnccl.{call}, comm, stream)")
    assert job.exchanges(with_bytes=False) == [f"{call.split('(')[0]} {side}" for side in sides]


def test_a_group_is_one_operation_for_each_communicator(stand_in):
    script = """
a, b, c = cuda.buffer(), cuda.buffer(), cuda.buffer()
nccl.ncclGroupStart()
nccl.ncclRecv(a, 8, BYTE, 0, comm, stream)
nccl.ncclGroupStart()
nccl.ncclSend(b, 8, BYTE, 0, comm, cuda.stream())
nccl.ncclGroupEnd()
nccl.ncclRecv(c, 8, BYTE, 0, made(nccl.stand_in_comm, 2, 0, 1), cuda.stream())
nccl.ncclGroupEnd()
"""
    assert sorted(rank(stand_in, script).exchanges(with_bytes=False)) == [
        "ncclGroupEnd receives a 8",
        "ncclGroupEnd sends b 8",
        "ncclRecv receives c 8",
    ]


def test_nccls_own_memory_is_left_out_but_not_what_it_allocates_for_the_program(stand_in):
    job = rank(stand_in, "cuda.buffer(allocate=nccl.ncclMemAlloc)")
    (allocation,) = stand_in.json("show", "t.culprit", "--kind", "alloc")["operations"]
    assert allocation["details"].endswith(hex(*job.buffers))
    assert job.exchanges() == []


def test_the_programs_own_sharing_is_still_a_gap(stand_in):
    job = rank(stand_in, "cuda.cuIpcGetMemHandle(ctypes.create_string_buffer(64), cuda.buffer())")
    assert job.exchanges() == ["cut cuIpcGetMemHandle cannot be replayed"]


def test_one_rank_alone_makes_ordinary_copies(stand_in):
    job = rank(
        stand_in, ALL_REDUCE + "nccl.ncclAllReduce(a, cuda.buffer(), 8, BYTE, 0, comm, stream)", ranks=1
    )
    assert job.exchanges() == []
    assert (
        stand_in.json("show", "t.culprit", "--kind", "copy")["operations"][-1]["name"] == "cuMemcpyPeerAsync"
    )


def test_bytes_are_saved_only_once_the_collective_is_complete(stand_in):
    behind_work = 'cuda.launch("spin", stream)' + ALL_REDUCE + "cuda.buffer()\n"
    rank(stand_in, behind_work)
    assert stand_in.json("show", "t.culprit", "--kind", "gap")["operations"] == []
    assert b"2abcdefg" not in unpacked(stand_in.folder / "t.culprit")
    (stand_in.folder / "release").touch()
    rank(stand_in, behind_work + "cuda.cuStreamSynchronize(stream)")
    assert b"2abcdefg" in unpacked(stand_in.folder / "t.culprit")


def test_many_collectives_reuse_the_room_for_their_bytes(stand_in):
    script = """
a = cuda.buffer(bytes(1 << 23))
for _ in range(600):
    nccl.ncclSend(a, 1 << 23, BYTE, 0, comm, stream)
"""
    job = rank(stand_in, script)
    assert "gap" not in job.run.stderr


@pytest.mark.parametrize(
    ("script", "options", "reason"),
    [
        (ALL_REDUCE, {"blocks": 0}, "ncclAllReduce launched no kernel during the call"),
        (ALL_REDUCE.replace("FLOAT", "99"), {}, "NCCL launched a kernel whose buffers are not known"),
        (
            ALL_REDUCE.replace("2, FLOAT", "3, FLOAT"),
            {},
            "a buffer that is sent or received does not lie within",
        ),
    ],
)
def test_a_collective_that_cannot_be_followed_ends_the_replay(stand_in, script, options, reason):
    (cut,) = rank(stand_in, script, **options).exchanges()
    assert cut.startswith(f"cut {reason}")


def test_a_function_that_was_looked_up_before_cuda_started_leaves_a_gap(stand_in):
    early = 'early = Library("libnccl.so.2").ncclAllReduce'
    job = Recorded(
        stand_in,
        early + START.format(ranks=2, rank=0, blocks=1) + ALL_REDUCE.replace("nccl.ncclAllReduce", "early"),
    )
    assert "the trace has a gap: NCCL launched a kernel whose buffers are not known" in job.run.stderr


def test_a_window_is_a_gap_and_so_is_every_later_kernel(stand_in):
    rank(stand_in, 'nccl.ncclCommWindowRegister(comm, 0, 0, 0, 0)\ncuda.launch("step", stream)')
    assert stand_in.gaps("t.culprit") == ["other ranks can write to an NCCL window at any time"] * 2


def test_nccls_queries_are_told_from_the_programs(stand_in):
    rank(stand_in, ALL_REDUCE + "cuda.cuStreamQuery(stream)")
    listed = stand_in.run(stand_in.build / "tests/cli/list_trace", "t.culprit").stdout
    assert listed.splitlines() == ["sync librarys_query", "sync first_query"]


@pytest.mark.parametrize("flags", [["--mode", "flight"], ["--inject", "on=launch,kernel=other,do=delay:1ms"]])
def test_flight_mode_and_rules_see_nccls_kernels_as_they_are(stand_in, flags):
    rank(stand_in, ALL_REDUCE, *flags)
    assert "ncclDevKernel_count" in stand_in.culprit("show", "t.culprit", "--kind", "launch").stdout


def test_a_pack_has_the_received_bytes_only_with_its_data(stand_in):
    job = rank(stand_in, ALL_REDUCE)
    stand_in.culprit("pack", "t.culprit", "-o", "with.culprit")
    stand_in.culprit("pack", "t.culprit", "--no-data", "-o", "without.culprit")
    assert job.exchanges(trace="with.culprit") == IN_PLACE
    assert b"abcdefg" not in unpacked(stand_in.folder / "without.culprit")
    assert job.exchanges(trace="without.culprit") == [
        "ncclAllReduce sends a 8 ?",
        f"ncclAllReduce receives a 8 {'00' * 8}",
    ]


def test_a_send_of_nothing_is_no_gap(stand_in):
    assert rank(stand_in, "nccl.ncclSend(0, 0, BYTE, 0, comm, stream)").exchanges() == []


def test_a_rule_finds_a_collectives_kernel_by_its_site(stand_in):
    rank(stand_in, ALL_REDUCE)
    site = stand_in.json("show", "t.culprit", "--kind", "copy")["operations"][-1]["site"]
    rank(stand_in, ALL_REDUCE, "--inject", f"on=launch,site={site},do=error:cudaErrorInvalidValue")
    (launch,) = stand_in.json("show", "t.culprit", "--kind", "launch")["operations"]
    assert "injected" in launch


def test_sync_does_not_wait_inside_nccls_launch(stand_in):
    # A wait for this stream would take the file.
    (stand_in.folder / "release").touch()
    rank(stand_in, 'cuda.launch("ncclDevKernel_spin", stream)', "--sync")
    assert (stand_in.folder / "release").exists()


def test_a_collective_with_a_config_is_given_it(stand_in):
    job = rank(
        stand_in,
        "assert nccl.ncclAllGatherConfig(cuda.buffer(), cuda.buffer(), 1, BYTE, comm, stream, 8) == 0",
    )
    assert job.exchanges(with_bytes=False) == [
        "ncclAllGatherConfig sends a 1",
        "ncclAllGatherConfig receives b 4",
    ]


def test_a_stored_collective_keeps_its_bytes(shell):
    listed = shell.run(shell.build / "tests/cli/list_exchanges", shell.trace("collective"), 1).stdout
    assert [line.split()[-1] for line in listed.splitlines()] == [BEFORE, AFTER]
