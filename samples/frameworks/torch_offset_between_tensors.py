"""Triton kernels reach further tensors by their distance from the first, all with one load instruction."""

import sys

import torch
import triton
import triton.language as tl
from harness import report

ROWS = 1024
# One element for each thread.
BLOCK = 128


@triton.jit  # type: ignore[untyped-decorator]
def stack_pair(first: tl.tensor, offset: tl.tensor, out: tl.tensor, block: tl.constexpr) -> None:
    at, tensor = tl.program_id(0) * block + tl.arange(0, block), tl.program_id(1)
    tl.store(out + tensor * tl.num_programs(0) * block + at, tl.load(first + tensor * offset + at))


@triton.jit  # type: ignore[untyped-decorator]
def stack_all(first: tl.tensor, offsets: tl.tensor, out: tl.tensor, block: tl.constexpr) -> None:
    at, tensor = tl.program_id(0) * block + tl.arange(0, block), tl.program_id(1)
    tl.store(out + tensor * tl.num_programs(0) * block + at, tl.load(first + tl.load(offsets + tensor) + at))


def elements_between(first: torch.Tensor, second: torch.Tensor) -> int:
    return int((second.data_ptr() - first.data_ptr()) // first.element_size())


def main() -> int:
    expected = torch.arange(4 * ROWS, dtype=torch.int32).view(4, ROWS)
    tensors = [row.cuda() for row in expected]

    right = True
    # Far ahead, far behind, and the very next tensor, where it looks most like an overrun.
    for first, second in (0, 2), (3, 1), (0, 1):
        pair = torch.empty(2, ROWS, dtype=torch.int32, device="cuda")
        offset = elements_between(tensors[first], tensors[second])
        stack_pair[(ROWS // BLOCK, 2)](tensors[first], offset, pair, BLOCK)
        right &= torch.equal(pair.cpu(), expected[[first, second]])

    offsets = torch.tensor([elements_between(tensors[1], tensor) for tensor in tensors]).cuda()
    stacked = torch.empty_like(expected, device="cuda")
    stack_all[(ROWS // BLOCK, len(tensors))](tensors[1], offsets, stacked, BLOCK)
    return report(torch.equal(stacked.cpu(), expected) and right)


if __name__ == "__main__":
    sys.exit(main())
