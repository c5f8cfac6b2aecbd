"""Trains a small transformer for three steps in bf16, with flash attention."""

import math
import sys

import torch
from harness import report
from torch.nn.attention import SDPBackend, sdpa_kernel

VOCABULARY = 256
WIDTH = 128
HEADS = 2
BATCH = 4
LENGTH = 128


def new_block() -> torch.nn.ModuleDict:
    return torch.nn.ModuleDict(
        {
            "project": torch.nn.Sequential(torch.nn.LayerNorm(WIDTH), torch.nn.Linear(WIDTH, 3 * WIDTH)),
            "mix": torch.nn.Linear(WIDTH, WIDTH),
            "feed": torch.nn.Sequential(
                torch.nn.LayerNorm(WIDTH),
                torch.nn.Linear(WIDTH, 4 * WIDTH),
                torch.nn.GELU(),
                torch.nn.Linear(4 * WIDTH, WIDTH),
            ),
        }
    )


def run_block(block: torch.nn.ModuleDict, state: torch.Tensor) -> torch.Tensor:
    projected = block["project"](state).view(BATCH, LENGTH, 3, HEADS, WIDTH // HEADS)
    query, key, value = projected.permute(2, 0, 3, 1, 4).unbind()
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        attended = torch.nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
    state = state + block["mix"](attended.transpose(1, 2).reshape(BATCH, LENGTH, WIDTH))
    return state + block["feed"](state)


def main() -> int:
    torch.manual_seed(1)
    embedding = torch.nn.Embedding(VOCABULARY, WIDTH)
    blocks = [new_block(), new_block()]
    head = torch.nn.Linear(WIDTH, VOCABULARY)
    model = torch.nn.ModuleList([embedding, *blocks, head]).to("cuda", torch.bfloat16)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)

    losses = []
    for _ in range(3):
        tokens = torch.randint(VOCABULARY, (BATCH, LENGTH + 1)).cuda()
        optimizer.zero_grad()
        state = embedding(tokens[:, :-1])
        for block in blocks:
            state = run_block(block, state)
        loss = torch.nn.functional.cross_entropy(head(state).flatten(0, 1).float(), tokens[:, 1:].flatten())
        loss.backward()
        optimizer.step()
        losses.append(loss.item())

    return report(all(map(math.isfinite, losses)) and bool(head.weight.detach().cpu().isfinite().all()))


if __name__ == "__main__":
    sys.exit(main())
