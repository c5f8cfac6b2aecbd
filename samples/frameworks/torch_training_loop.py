"""Trains a small network on growing batches, to exercise the allocator that the environment picks."""

import math
import sys

import torch
from harness import report

WIDTH = 512


def main() -> int:
    torch.manual_seed(1)
    layers = [torch.nn.Linear(64, WIDTH), torch.nn.ReLU(), torch.nn.Linear(WIDTH, 1)]
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    losses = []
    for rows in (256, 2048, 8192, 512):
        inputs = torch.randn(rows, 64).cuda()
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(model(inputs), inputs[:, :1])
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        # Gives memory back to the driver, so that later steps map it again.
        torch.cuda.empty_cache()

    return report(all(map(math.isfinite, losses)) and bool(model[0].weight.detach().cpu().isfinite().all()))


if __name__ == "__main__":
    sys.exit(main())
