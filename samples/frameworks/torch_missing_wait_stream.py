"""A side stream writes a tensor and the default stream reads it, with no wait_stream between them.

It passes, because the host is busy for longer than the write takes.
"""

import sys

import torch
from harness import do_host_work, mended, report

ROWS = 4096


def main() -> int:
    default, side = torch.cuda.current_stream(), torch.cuda.Stream()
    values = torch.zeros(ROWS, device="cuda")
    doubled = torch.zeros(ROWS, device="cuda")
    # A kernel's first launch loads it, which would wait for the GPU.
    torch.mul(values, 2, out=doubled)
    torch.cuda.synchronize()

    with torch.cuda.stream(side), torch.cuda.nvtx.range("produce"):
        values.fill_(3)
    do_host_work()
    if mended():
        default.wait_stream(side)
    with torch.cuda.nvtx.range("consume"):
        torch.mul(values, 2, out=doubled)

    right = torch.equal(doubled.cpu(), torch.full((ROWS,), 6.0))
    torch.cuda.synchronize()
    return report(right)


if __name__ == "__main__":
    sys.exit(main())
