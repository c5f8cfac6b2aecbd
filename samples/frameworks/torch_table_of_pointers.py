"""A Triton kernel doubles tensors that it finds in a table of pointers. The first is also an argument."""

import sys

import torch
import triton
import triton.language as tl
from harness import report

SIZES = (1024, 1, 127, 640)
BLOCK = 128


@triton.jit  # type: ignore[untyped-decorator]
def double_all(first: tl.tensor, pointers: tl.tensor, sizes: tl.tensor, block: tl.constexpr) -> None:
    at, tensor = tl.program_id(0) * block + tl.arange(0, block), tl.program_id(1)
    # The first tensor gives the type of them all.
    values = tl.load(pointers + tensor).to(first.dtype)
    live = at < tl.load(sizes + tensor)
    tl.store(values + at, tl.load(values + at, mask=live) * 2, mask=live)


def main() -> int:
    tensors = [torch.arange(1, size + 1).cuda() for size in SIZES]
    pointers = torch.tensor([tensor.data_ptr() for tensor in tensors]).cuda()
    grid = triton.cdiv(max(SIZES), BLOCK), len(tensors)
    double_all[grid](tensors[0], pointers, torch.tensor(SIZES).cuda(), BLOCK)
    return report(all(torch.equal(tensor.cpu(), 2 * torch.arange(1, len(tensor) + 1)) for tensor in tensors))


if __name__ == "__main__":
    sys.exit(main())
