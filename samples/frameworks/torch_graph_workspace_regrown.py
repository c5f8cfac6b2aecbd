"""Graphs are captured smallest first, so their workspace grows and moves between the captures.

The first graph still writes to the old block, where the penalties now lie.
It passes, because the same token wins.
"""

import sys

import torch
from harness import mended, report

SMALL = 1024
LARGE = 4096


class Model:
    def __init__(self) -> None:
        self.inputs = torch.arange(LARGE, dtype=torch.float32).cuda()
        self.logits = torch.zeros(LARGE, device="cuda")
        self.workspace = self.inputs.new_empty(0)

    def forward(self, rows: int) -> None:
        if len(self.workspace) < rows:
            self.workspace = torch.empty(rows, device="cuda")
        torch.mul(self.inputs[:rows], 2, out=self.workspace[:rows])
        torch.mul(self.workspace[:rows], 3, out=self.logits[:rows])


def main() -> int:
    model = Model()
    graphs = {}
    for rows in sorted((SMALL, LARGE), reverse=mended()):
        # Loads the kernel and grows the workspace before the capture.
        model.forward(rows)
        graphs[rows] = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graphs[rows]):
            model.forward(rows)
    torch.cuda.synchronize()

    penalties = torch.full((SMALL,), 0.5, device="cuda")
    graphs[SMALL].replay()
    scores = model.logits[:SMALL] - penalties
    return report(int(scores.cpu().argmax()) == SMALL - 1)


if __name__ == "__main__":
    sys.exit(main())
