"""Looks up a token that the vocabulary does not have. The error comes later, in an innocent line."""

import sys

import torch
from harness import mended, report

VOCABULARY = 1000


def embed(table: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
    return table[tokens]


def main() -> int:
    table = torch.ones(VOCABULARY, 16).cuda()
    tokens = torch.tensor([1, 2, 3 if mended() else VOCABULARY]).cuda()
    try:
        vectors = embed(table, tokens)
        return report(bool(vectors.cpu().eq(1).all()))
    except RuntimeError:
        return report(False)


if __name__ == "__main__":
    sys.exit(main())
