"""For a prompt's last chunk, an expert layer sizes its scratch by tokens, and not by tokens times top-k.

The size is a multiple of 512 bytes, so no padding follows it.
It passes, because the pool's next bytes are free.
"""

import sys

import torch
import triton
import triton.language as tl
from harness import mended, report

TOKENS = 112
CHUNK = 64
TOP_K = 8
WIDTH = 128


@triton.jit  # type: ignore[untyped-decorator]
def expand_rows(tokens: tl.tensor, scratch: tl.tensor, top_k: tl.constexpr, width: tl.constexpr) -> None:
    row, columns = tl.program_id(0), tl.arange(0, width)
    tl.store(scratch + row * width + columns, tl.load(tokens + row // top_k * width + columns) + row % top_k)


@triton.jit  # type: ignore[untyped-decorator]
def gather_rows(scratch: tl.tensor, out: tl.tensor, top_k: tl.constexpr, width: tl.constexpr) -> None:
    token, columns = tl.program_id(0), tl.arange(0, width)
    total = tl.zeros((width,), tl.int32)
    for expert in range(top_k):
        total += tl.load(scratch + (token * top_k + expert) * width + columns)
    tl.store(out + token * width + columns, total)


def main() -> int:
    prompt = torch.arange(TOKENS * WIDTH, dtype=torch.int32).view(TOKENS, WIDTH)
    tokens = prompt.cuda()
    out = torch.zeros_like(tokens)
    for first in range(0, TOKENS, CHUNK):
        count = min(CHUNK, TOKENS - first)
        rows = count * TOP_K if mended() or count == CHUNK else count
        scratch = torch.empty(rows, WIDTH, dtype=torch.int32, device="cuda")
        expand_rows[(count * TOP_K,)](tokens[first:], scratch, TOP_K, WIDTH)
        gather_rows[(count,)](scratch, out[first:], TOP_K, WIDTH)
        del scratch
    return report(torch.equal(out.cpu(), prompt * TOP_K + sum(range(TOP_K))))


if __name__ == "__main__":
    sys.exit(main())
