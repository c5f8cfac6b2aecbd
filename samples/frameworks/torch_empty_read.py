"""Counts are added to a tensor from torch.empty, which nothing has cleared.

It passes, because the block's last owner left zeros in it.
"""

import sys

import torch
from harness import mended, report

ROWS = 4096


def main() -> int:
    expected = torch.arange(ROWS, dtype=torch.int32)
    counts = expected.cuda()
    padding = torch.zeros_like(counts)
    counts.sub_(padding)
    del padding

    totals = torch.zeros_like(counts) if mended() else torch.empty(ROWS, dtype=torch.int32, device="cuda")
    totals.add_(counts)
    return report(torch.equal(totals.cpu(), expected))


if __name__ == "__main__":
    sys.exit(main())
