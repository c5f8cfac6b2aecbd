"""A tensor that a side stream reads is deleted with no record_stream, and the next tensor takes its block.

It passes, because the host is busy for longer than the read takes.
"""

import sys

import torch
from harness import do_host_work, mended, report

ROWS = 4096


def main() -> int:
    default, side = torch.cuda.current_stream(), torch.cuda.Stream()
    doubled = torch.zeros(ROWS, device="cuda")
    # A kernel's first launch loads it, which would wait for the GPU.
    doubled.mul_(2)
    with torch.cuda.nvtx.range("produce"):
        values = torch.full((ROWS,), 3.0, device="cuda")

    side.wait_stream(default)
    with torch.cuda.stream(side), torch.cuda.nvtx.range("consume"):
        torch.mul(values, 2, out=doubled)
    if mended():
        values.record_stream(side)
    do_host_work()
    with torch.cuda.nvtx.range("release"):
        del values
    with torch.cuda.nvtx.range("reuse"):
        successor = torch.full((ROWS,), 7.0, device="cuda")

    default.wait_stream(side)
    return report(
        torch.equal(doubled.cpu(), torch.full((ROWS,), 6.0))
        and torch.equal(successor.cpu(), torch.full((ROWS,), 7.0))
    )


if __name__ == "__main__":
    sys.exit(main())
