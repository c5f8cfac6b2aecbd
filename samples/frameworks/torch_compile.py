"""Runs a function that torch.compile turns into Triton kernels inside a CUDA graph."""

import sys

import torch
from harness import report
from torch._dynamo.utils import counters


def layer(inputs: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    return torch.tanh(inputs.sin() @ weights) * 2 + inputs


def main() -> int:
    torch.manual_seed(1)
    compiled = torch.compile(layer, mode="reduce-overhead")
    weights = torch.randn(128, 128) / 16
    on_device = weights.cuda()

    right = True
    # The first call warms up, the second captures, and the rest replay.
    for _ in range(5):
        inputs = torch.randn(64, 128)
        torch.compiler.cudagraph_mark_step_begin()
        result = compiled(inputs.cuda(), on_device).cpu()
        right &= torch.allclose(result, layer(inputs, weights), atol=1e-2)
    return report(right and counters["inductor"]["cudagraph_skips"] == 0)


if __name__ == "__main__":
    sys.exit(main())
