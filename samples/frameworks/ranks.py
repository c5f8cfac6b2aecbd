"""For samples that torchrun starts as two ranks, which may share one GPU."""

import os
import sys
from collections.abc import Callable

import torch
import torch.distributed as dist
from harness import report


def run_rank(work: Callable[[], bool]) -> None:
    rank = int(os.environ["RANK"])
    if torch.cuda.device_count() == 1:
        # NCCL refuses two ranks on one GPU, unless they seem to be on different hosts.
        os.environ.update(NCCL_HOSTID=f"rank{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    torch.cuda.set_device(rank % torch.cuda.device_count())
    torch.manual_seed(rank)
    dist.init_process_group("nccl")
    passed = work()
    torch.cuda.synchronize()
    dist.destroy_process_group()
    sys.exit(report(passed))
