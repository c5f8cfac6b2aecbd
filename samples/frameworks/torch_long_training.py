"""Trains a small language model for 300 steps, and saves its weights on a side stream near the end.

The next optimizer step does not wait for that copy, so the checkpoint can mix two steps. It passes, because
the copy is long over by then.
"""

import math
import sys

import torch
from harness import mended, report
from torch import nn

WORDS = 4096
WIDTH = 128
STEPS = 300
SAVED_STEP = 280


def main() -> int:
    torch.manual_seed(1)
    layers = [
        nn.TransformerEncoderLayer(WIDTH, 2, 4 * WIDTH, dropout=0, activation="gelu", batch_first=True)
        for _ in range(12)
    ]
    model = nn.Sequential(nn.Embedding(WORDS, WIDTH), *layers, nn.Linear(WIDTH, WORDS)).cuda()
    weights = [weight.detach() for weight in model.parameters()]
    checkpoint = [torch.empty(weight.shape, pin_memory=True) for weight in weights]
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4, fused=True)
    saver = torch.cuda.Stream()

    losses = []
    for step in range(STEPS):
        tokens = torch.randint(WORDS, (4, 65)).pin_memory().cuda(non_blocking=True)
        with torch.autocast("cuda", torch.bfloat16):
            logits = model(tokens[:, :-1])
        loss = nn.functional.cross_entropy(logits.flatten(0, 1).float(), tokens[:, 1:].flatten())
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        if step == SAVED_STEP + 1 and mended():
            torch.cuda.current_stream().wait_stream(saver)
        optimizer.step()
        optimizer.zero_grad()
        if step % 20 == 0:
            losses.append(loss.item())
        if step == SAVED_STEP:
            saver.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(saver):
                for saved, weight in zip(checkpoint, weights, strict=True):
                    saved.copy_(weight, non_blocking=True)
    saver.synchronize()
    return report(all(map(math.isfinite, losses)))


if __name__ == "__main__":
    sys.exit(main())
