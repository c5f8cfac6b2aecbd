"""Asks for a large tensor while a smaller block lies in the cache, which PyTorch frees if memory runs out."""

import sys

import torch
from harness import report

MIB = 1 << 20


def count_ones(size: int) -> int:
    return int(torch.ones(size // 8, dtype=torch.int64, device="cuda").sum())


def main() -> int:
    counts = [count_ones(64 * MIB), count_ones(256 * MIB)]
    print("retries", torch.cuda.memory_stats()["num_alloc_retries"])
    return report(counts == [8 * MIB, 32 * MIB])


if __name__ == "__main__":
    sys.exit(main())
