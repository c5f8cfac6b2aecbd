"""The first rank frees the memory of its weights while it is still sending them.

It passes, because the tensor that gets that memory next is not checked against the weights.
"""

import torch
import torch.distributed as dist
from harness import mended
from ranks import run_rank

SIZE = 1 << 16


def step() -> bool:
    weights = torch.ones(SIZE, device="cuda")
    sending = dist.broadcast(weights, src=0, async_op=True)
    if mended() or dist.get_rank() != 0:
        sending.wait()
    weights.untyped_storage().resize_(0)
    activations = torch.full((SIZE,), 3.0, device="cuda")
    sending.wait()
    return bool((activations == 3).all())


if __name__ == "__main__":
    run_rank(step)
