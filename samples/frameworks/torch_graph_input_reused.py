"""The bias that a CUDA graph reads is replaced, and not updated in place. The penalties then take its block.

It passes, because the same token wins.
"""

import sys

import torch
from harness import mended, report

ROWS = 4096


def main() -> int:
    logits = torch.arange(ROWS, dtype=torch.float32).cuda()
    bias = torch.zeros(ROWS, device="cuda")
    # Loads the kernel before the capture.
    scores = logits + bias

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        torch.add(logits, bias, out=scores)
    torch.cuda.synchronize()

    if mended():
        bias.fill_(1)
    else:
        bias = torch.ones(ROWS, device="cuda")
    penalties = torch.full((ROWS,), 0.5, device="cuda")
    graph.replay()
    return report(int(scores.sub_(penalties).cpu().argmax()) == ROWS - 1)


if __name__ == "__main__":
    sys.exit(main())
