"""A RawKernel does not compare its row with the array's length, so its last block writes into CuPy's pool.

It passes, because the pool's next bytes are free.
"""

import math
import sys

import cupy
import numpy
from harness import mended, report

ROWS = 1100
THREADS = 512

SOURCE = """
extern "C" __global__ void square_rows(int* squares, int rows, bool guarded) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (guarded && row >= rows) return;
  squares[row] = row * row;
}
"""


def main() -> int:
    square_rows = cupy.RawKernel(SOURCE, "square_rows")
    # The pool keeps this array's memory, and cuts later arrays from it.
    earlier = cupy.zeros(64 * ROWS, dtype=cupy.int32)
    del earlier

    squares = cupy.empty(ROWS, dtype=cupy.int32)
    square_rows((math.ceil(ROWS / THREADS),), (THREADS,), (squares, numpy.int32(ROWS), numpy.bool_(mended())))
    return report(numpy.array_equal(squares.get(), numpy.arange(ROWS) ** 2))


if __name__ == "__main__":
    sys.exit(main())
