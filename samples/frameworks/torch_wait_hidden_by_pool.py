"""A side stream adds a gradient to its master copy, and the optimizer reads that with no wait_stream.

It passes, because the host is busy for longer than the addition takes. The allocator then asks whether the
side stream is done with the gradient's block, and the yes that it gets looks like a wait.
"""

import sys

import torch
from harness import do_host_work, mended, report

ROWS = 4096


def main() -> int:
    default, side = torch.cuda.current_stream(), torch.cuda.Stream()
    weights = torch.full((ROWS,), 10.0, device="cuda")
    master = torch.zeros(ROWS, device="cuda")
    # A kernel's first launch loads it, which would wait for the GPU.
    weights.add_(master).sub_(master)
    gradient = torch.full((ROWS,), 3.0, device="cuda")

    side.wait_stream(default)
    with torch.cuda.stream(side):
        master.add_(gradient)
    gradient.record_stream(side)
    del gradient
    do_host_work()
    # This rightly takes the gradient's block.
    activations = torch.ones(ROWS, device="cuda")

    if mended():
        default.wait_stream(side)
    weights.sub_(master)
    weights.add_(activations)

    right = torch.equal(weights.cpu(), torch.full((ROWS,), 8.0))
    torch.cuda.synchronize()
    return report(right)


if __name__ == "__main__":
    sys.exit(main())
