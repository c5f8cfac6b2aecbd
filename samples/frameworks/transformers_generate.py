"""Generates a few tokens with a tiny Llama whose weights are random."""

import sys

import torch
import transformers
from harness import report

VOCABULARY = 256
PROMPT = 8
NEW = 6


def main() -> int:
    torch.manual_seed(1)
    config = transformers.LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=128,
        intermediate_size=256,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=4,
        max_position_embeddings=64,
    )
    model = transformers.LlamaForCausalLM(config).cuda().eval()
    prompt = torch.randint(3, VOCABULARY, (2, PROMPT))

    tokens = model.generate(
        input_ids=prompt.cuda(),
        attention_mask=torch.ones_like(prompt).cuda(),
        min_new_tokens=NEW,
        max_new_tokens=NEW,
        do_sample=False,
        pad_token_id=0,
    ).cpu()
    return report(
        tokens.shape == (2, PROMPT + NEW)
        and torch.equal(tokens[:, :PROMPT], prompt)
        and 0 <= tokens.min().item() <= tokens.max().item() < VOCABULARY
    )


if __name__ == "__main__":
    sys.exit(main())
