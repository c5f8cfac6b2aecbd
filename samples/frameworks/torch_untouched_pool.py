"""Reserves 40 GB that nothing touches, and does a little work elsewhere."""

import sys

import torch
from harness import report


def main() -> int:
    reserved = torch.empty(40 * 10**9, dtype=torch.uint8, device="cuda")
    values = torch.arange(4096, dtype=torch.float32)
    doubled = (values.cuda() * 2).cpu()
    del reserved
    return report(torch.equal(doubled, values * 2))


if __name__ == "__main__":
    sys.exit(main())
