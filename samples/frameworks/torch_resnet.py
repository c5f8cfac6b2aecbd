"""Trains ResNet-18 for three steps in bf16, through cuDNN and cuBLAS."""

import math
import sys

import torch
import torchvision
from harness import report


def main() -> int:
    torch.manual_seed(1)
    model = torchvision.models.resnet18(num_classes=10).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

    losses = []
    for _ in range(3):
        images = torch.randn(16, 3, 64, 64).cuda()
        labels = torch.randint(10, (16,)).cuda()
        optimizer.zero_grad()
        with torch.autocast("cuda", dtype=torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())

    weights = [model.conv1.weight.detach().cpu(), model.fc.weight.detach().cpu()]
    return report(all(map(math.isfinite, losses)) and all(weight.isfinite().all() for weight in weights))


if __name__ == "__main__":
    sys.exit(main())
