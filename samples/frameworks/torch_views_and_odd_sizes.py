"""Works on views, on lists of tensors and on sizes that fill no vector, and compares with the CPU."""

import sys

import torch
from harness import report

SIZES = [1, 3, 127, 128, 129, 1001]


def on_lists(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    views = list(torch.cat(tensors).split(SIZES))
    torch._foreach_mul_(views, 2)
    torch._foreach_add_(tensors, views)
    return [*torch._foreach_neg(tensors), torch.stack(torch._foreach_norm(views))]


def on_views(values: torch.Tensor) -> list[torch.Tensor]:
    matrix = values[1 : 1 + 13 * 75].view(13, 75)
    matrix[:, -1].add_(1)
    return [matrix.t().contiguous(), matrix[1::3, 2:].sum(0), matrix * matrix[-1], values[3:].flip(0)]


def on_narrow_types(values: torch.Tensor) -> list[torch.Tensor]:
    rows = values.long()
    # An atomic on the last of an odd number of halves may cover a whole word.
    counts = values.new_zeros(7, dtype=torch.half).index_add_(0, rows % 7, torch.ones_like(values).half())
    letters = rows.to(torch.uint8)
    return [counts, letters[1:] + letters[:-1], letters.max(), values[letters > 5], rows.cumsum(0)]


def on_partly_written(values: torch.Tensor) -> list[torch.Tensor]:
    cache = values.new_empty(9, 5)
    cache[:4, :2] = 1
    cache[:4, 2:] = values[:3]
    grown = values[:5].clone().resize_(300)
    return [cache[:4].sum(1), grown[:5] * 2]


def results_on(device: str) -> list[torch.Tensor]:
    tensors = [(torch.arange(size) % 11).float().to(device) for size in SIZES]
    values = tensors[-1]
    results = [*on_lists(tensors), *on_views(values), *on_narrow_types(values), *on_partly_written(values)]
    return [result.cpu().double() for result in results]


def main() -> int:
    return report(all(map(torch.allclose, results_on("cuda"), results_on("cpu"))))


if __name__ == "__main__":
    sys.exit(main())
