"""A side stream uploads a batch from pinned memory, and the default stream reads it with no wait_stream.

It passes, because the host is busy for longer than the upload takes. The pinned allocator then asks whether
the side stream is done with the batch's block, and the yes that it gets looks like a wait.
"""

import sys

import torch
from harness import do_host_work, mended, report

ROWS = 4096


def load(value: float) -> torch.Tensor:
    return torch.full((ROWS,), value).pin_memory()


def main() -> int:
    default, side = torch.cuda.current_stream(), torch.cuda.Stream()
    values = torch.zeros(ROWS, device="cuda")
    total = torch.zeros(ROWS, device="cuda")
    # A kernel's first launch loads it, which would wait for the GPU.
    total.add_(values)
    torch.cuda.synchronize()

    with torch.cuda.stream(side):
        values.copy_(load(3.0), non_blocking=True)
    do_host_work()
    # This rightly takes the first batch's block.
    next_batch = load(4.0)

    if mended():
        default.wait_stream(side)
    total.add_(values)
    total.add_(next_batch.cuda(non_blocking=True))

    right = torch.equal(total.cpu(), torch.full((ROWS,), 7.0))
    torch.cuda.synchronize()
    return report(right)


if __name__ == "__main__":
    sys.exit(main())
