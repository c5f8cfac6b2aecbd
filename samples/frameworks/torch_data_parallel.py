"""A few steps of training under DDP, or with --fsdp under FSDP2. It is correct."""

import sys

import torch
from ranks import run_rank
from torch import nn
from torch.distributed.fsdp import fully_shard


def train() -> bool:
    model = nn.Sequential(nn.Linear(256, 512), nn.ReLU(), nn.Linear(512, 1)).cuda()
    if "--fsdp" in sys.argv:
        for part in (model[0], model[2], model):
            fully_shard(part)
    else:
        model = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch = torch.randn(64, 256).cuda()
    losses: list[float] = []
    for _ in range(5):
        optimizer.zero_grad()
        loss = (model(batch) - 1).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses[-1] < losses[0]


if __name__ == "__main__":
    run_rank(train)
