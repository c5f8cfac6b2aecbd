"""Sorts, sums and multiplies with CuPy, and checks each result against NumPy."""

import sys

import cupy
import numpy


def main() -> int:
    random = numpy.random.default_rng(seed=1)
    values = random.random(100_000, dtype=numpy.float32)
    left, right = random.random((2, 256, 256), dtype=numpy.float32)

    on_device = cupy.asarray(values)
    ordered = cupy.sort(on_device).get()
    total = on_device.sum().get()
    product = (cupy.asarray(left) @ cupy.asarray(right)).get()

    passed = (
        numpy.array_equal(ordered, numpy.sort(values))
        and numpy.allclose(total, values.sum(), rtol=1e-4)
        and numpy.allclose(product, left @ right, rtol=1e-3)
    )
    print("PASS" if passed else "FAIL")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
