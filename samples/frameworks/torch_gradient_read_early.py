"""A gradient is used before its all-reduce was waited for.

It passes, because the host does other things in between.
"""

import torch
import torch.distributed as dist
from harness import do_host_work, mended
from ranks import run_rank


def step() -> bool:
    weights = torch.zeros(1 << 16, device="cuda")
    gradient = torch.ones_like(weights)
    reduction = dist.all_reduce(gradient, async_op=True)
    do_host_work()
    if mended():
        reduction.wait()
    weights.sub_(gradient)
    reduction.wait()
    return bool((weights == -dist.get_world_size()).all())


if __name__ == "__main__":
    run_rank(step)
