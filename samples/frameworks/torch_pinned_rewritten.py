"""A pinned tensor is filled with the next batch while a non-blocking copy of it may be pending.

It passes, because the host is busy for longer than the copy takes.
"""

import sys

import torch
from harness import do_host_work, mended, report

ROWS = 4096


def main() -> int:
    staging = torch.full((ROWS,), 3.0).pin_memory()
    values = torch.zeros(ROWS, device="cuda")
    # A kernel's first launch loads it, which would wait for the GPU.
    values.mul_(2)
    torch.cuda.synchronize()

    with torch.cuda.nvtx.range("send"):
        values.copy_(staging, non_blocking=True)
    do_host_work()
    if mended():
        torch.cuda.current_stream().synchronize()
    staging.fill_(7)

    values.mul_(2)
    return report(torch.equal(values.cpu(), torch.full((ROWS,), 6.0)))


if __name__ == "__main__":
    sys.exit(main())
