"""A Triton kernel for SwiGLU stores with no mask, so its last block writes zeros over the next tensor.

It passes, because that tensor holds zeros anyway.
"""

import sys

import torch
import triton
import triton.language as tl
from harness import mended, report

TOKENS = 3
HIDDEN = 688
BLOCK = 1024


@triton.jit  # type: ignore[untyped-decorator]
def swiglu(
    gate: tl.tensor,
    up: tl.tensor,
    out: tl.tensor,
    count: tl.tensor,
    block: tl.constexpr,
    masked: tl.constexpr,
) -> None:
    at = tl.program_id(0) * block + tl.arange(0, block)
    live = at < count
    gates = tl.load(gate + at, mask=live, other=0.0)
    result = gates * tl.sigmoid(gates) * tl.load(up + at, mask=live, other=0.0)
    if masked:
        tl.store(out + at, result, mask=live)
    else:
        tl.store(out + at, result)


def main() -> int:
    torch.manual_seed(1)
    gate, up = torch.rand(2, TOKENS, HIDDEN)
    inputs = gate.cuda(), up.cuda()
    out = torch.empty(TOKENS, HIDDEN, device="cuda")
    residual = torch.zeros_like(out)

    swiglu[(triton.cdiv(out.numel(), BLOCK),)](*inputs, out, out.numel(), BLOCK, mended())
    residual.add_(out)
    return report(torch.allclose(residual.cpu(), gate * gate.sigmoid() * up, atol=1e-4))


if __name__ == "__main__":
    sys.exit(main())
