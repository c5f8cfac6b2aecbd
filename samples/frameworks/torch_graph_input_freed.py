"""The static input of a CUDA graph is deleted after capture, and the graph is replayed again.

It passes, because PyTorch keeps the block and no other tensor has taken it.
"""

import sys

import torch
from harness import mended, report

ROWS = 4096


def main() -> int:
    doubled = torch.zeros(ROWS, device="cuda")
    # Loads the kernel before the capture.
    doubled.mul_(2)
    with torch.cuda.nvtx.range("produce"):
        inputs = [torch.full((ROWS,), 3.0, device="cuda")]
    torch.cuda.synchronize()

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        torch.mul(inputs[0], 2, out=doubled)
    expected = torch.full((ROWS,), 6.0)
    graph.replay()
    right = torch.equal(doubled.cpu(), expected)

    if not mended():
        with torch.cuda.nvtx.range("release"):
            inputs.clear()
    doubled.zero_()
    graph.replay()
    return report(torch.equal(doubled.cpu(), expected) and right)


if __name__ == "__main__":
    sys.exit(main())
