"""Compiles a kernel with Numba, and checks its result against NumPy."""

import sys

import numpy
from harness import report
from numba import cuda

BLOCKS = 256
THREADS = 256

# numba-cuda still looks for this name, which NumPy 2.5 removed.
vars(numpy).setdefault("row_stack", numpy.vstack)


def add_twice(terms: numpy.ndarray, sums: numpy.ndarray) -> None:
    row = cuda.grid(1)
    if row < sums.size:
        sums[row] += 2 * terms[row]


def main() -> int:
    random = numpy.random.default_rng(seed=1)
    terms, start = random.random((2, BLOCKS * THREADS - 5))

    terms_on_device, sums = cuda.to_device(terms), cuda.to_device(start)
    cuda.jit(add_twice)[BLOCKS, THREADS](terms_on_device, sums)
    return report(numpy.allclose(sums.copy_to_host(), start + 2 * terms))


if __name__ == "__main__":
    sys.exit(main())
