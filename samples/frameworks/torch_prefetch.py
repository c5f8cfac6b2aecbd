"""Trains from a prefetcher with no record_stream, so an upload takes a block that backward may read.

The gradients flow from atomics, so every loss that is read back varies anyway.
"""

import math
import sys
from collections.abc import Iterator

import torch
from harness import mended, report
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

Batch = tuple[torch.Tensor, torch.Tensor]


def prefetch(loader: DataLoader[Batch]) -> Iterator[Batch]:
    side, default = torch.cuda.Stream(), torch.cuda.current_stream()
    ready: Batch | None = None
    for images, depths in loader:
        with torch.cuda.stream(side):
            loaded = images.cuda(non_blocking=True).sub_(0.5), depths.cuda(non_blocking=True)
        if ready:
            yield ready
        default.wait_stream(side)
        ready = loaded
        if mended():
            for tensor in ready:
                tensor.record_stream(default)
    if ready:
        yield ready


def stage(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


def main() -> int:
    torch.manual_seed(1)
    data = TensorDataset(torch.rand(512, 3, 64, 64), torch.rand(512, 1, 64, 64))
    loader = DataLoader(data, batch_size=32, shuffle=True, num_workers=2, pin_memory=True)
    up = nn.Upsample(scale_factor=2, mode="bilinear")
    model = nn.Sequential(
        stage(3, 32, 2), stage(32, 64, 2), up, stage(64, 32), up, nn.Conv2d(32, 1, 1)
    ).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    losses = []
    for step, (images, depths) in enumerate(prefetch(loader), 1):
        loss = nn.functional.smooth_l1_loss(model(images), depths)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        if step % 8 == 0:
            losses.append(loss.item())
    return report(all(map(math.isfinite, losses)))


if __name__ == "__main__":
    sys.exit(main())
