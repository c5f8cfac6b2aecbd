"""Two ranks of real NCCL under torchrun, each of which is checked alone."""

import importlib.util
import sys

import pytest

pytestmark = pytest.mark.skipif(importlib.util.find_spec("torch") is None, reason="torch is not installed")


def torchrun(bench, line):
    script, *arguments = line.split()
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "2"]
    return [*launcher, bench.samples / script, *arguments]


@pytest.mark.parametrize("flags", ["", "--fsdp"], ids=["ddp", "fsdp2"])
def test_training_has_no_gap_and_each_rank_replays_alone(bench, record_property, flags):
    report = bench.hunt(torchrun(bench, f"torch_data_parallel.py {flags}"))
    record_property("seconds", report["seconds"])
    assert len(report["traces"]) == 2
    for rank in report["traces"]:
        copies = bench.operations("--kind", "copy", trace=rank["path"])
        assert any(copy["name"].startswith("nccl") for copy in copies)
        readbacks = bench.report("replay", trace=rank["path"])["readbacks"]
        assert readbacks["same"] > 0
        assert readbacks["differ"] == 0


@pytest.mark.parametrize(
    ("script", "collective"),
    [("torch_gradient_read_early.py", "ncclAllReduce"), ("torch_freed_under_send.py", "ncclB")],
)
def test_a_race_with_a_collective_is_named_by_it(bench, script, collective):
    finding = bench.hunt(torchrun(bench, script), exits=1)["findings"][0]
    assert any(operation["name"].startswith(collective) for operation in finding["operations"])
    bench.hunt(torchrun(bench, f"{script} --mended"), into="mended")


def test_each_rank_keeps_a_ring_in_flight_mode(bench):
    settings = {"LD_PRELOAD": bench.shim, "CULPRIT_MODE": "flight", "CULPRIT_OUTPUT": bench.folder}
    bench.run(*torchrun(bench, "torch_data_parallel.py"), **settings)
    kernels = [bench.kernels(ring) for ring in bench.folder.glob("culprit-*.culprit")]
    assert sum(any(name.startswith("ncclDevKernel") for name in names) for names in kernels) == 2
