"""Trains a small convolutional net: for each number on standard input, times so many steps."""

import sys
import time

import torch

BATCH = (128, 3, 32, 32)
CLASSES = 10


def main() -> None:
    torch.manual_seed(1)
    layers = []
    for before, after in ((3, 32), (32, 64), (64, 128)):
        layers += [
            torch.nn.Conv2d(before, after, 3, padding=1),
            torch.nn.BatchNorm2d(after),
            torch.nn.ReLU(),
            torch.nn.MaxPool2d(2),
        ]
    model = torch.nn.Sequential(*layers, torch.nn.Flatten(), torch.nn.Linear(128 * 4 * 4, CLASSES)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    images = torch.randn(BATCH).cuda()
    labels = torch.randint(CLASSES, BATCH[:1]).cuda()

    for line in sys.stdin:
        started = time.perf_counter()
        for _ in range(int(line)):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
        torch.cuda.synchronize()
        print(time.perf_counter() - started, flush=True)


if __name__ == "__main__":
    main()
