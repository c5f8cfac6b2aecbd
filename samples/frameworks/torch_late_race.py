"""Trains for 2,000 steps on 2 GB of batches, and then exports a value on a stream that does not wait.

It passes, because the host is busy for longer than the write takes.
"""

import math
import sys

import torch
from harness import do_host_work, mended, report

STEPS = 2000
ROWS = 256
FEATURES = 1024


def train(model: torch.nn.Module) -> float:
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
    loss = math.nan
    for step in range(STEPS):
        with torch.cuda.nvtx.range(f"step {step}"):
            batch = torch.rand(ROWS, FEATURES).cuda()
            optimizer.zero_grad()
            error = (model(batch) - batch[:, :1]).square().mean()
            error.backward()
            optimizer.step()
            if step % 10 == 9:
                loss = error.item()
    return loss


def main() -> int:
    torch.manual_seed(1)
    model = torch.nn.Sequential(torch.nn.Linear(FEATURES, 64), torch.nn.ReLU(), torch.nn.Linear(64, 1)).cuda()
    side = torch.cuda.Stream()
    version = torch.zeros(4096, device="cuda")
    # A kernel's first launch loads it, which would wait for the GPU.
    exported = version.fill_(0) * 2
    loss = train(model)

    with torch.cuda.nvtx.range("produce"):
        version.fill_(STEPS)
    do_host_work()
    if mended():
        side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side), torch.cuda.nvtx.range("consume"):
        torch.mul(version, 2, out=exported)
    side.synchronize()
    return report(math.isfinite(loss) and torch.equal(exported.cpu(), torch.full((4096,), 2.0 * STEPS)))


if __name__ == "__main__":
    sys.exit(main())
