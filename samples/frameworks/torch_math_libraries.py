"""Calls cuFFT, cuSOLVER and cuSPARSE through PyTorch, and checks each result against NumPy."""

import sys

import numpy
import torch
from harness import report

SIZE = 128


def main() -> int:
    torch.backends.cuda.preferred_linalg_library("cusolver")
    random = numpy.random.default_rng(seed=1)
    # A length that is no power of two takes cuFFT through more of its kernels.
    signal = random.random((4, 1000))
    dense = random.random((SIZE, SIZE))
    definite = dense @ dense.T + SIZE * numpy.eye(SIZE)
    sparse = numpy.where(dense > 0.9, dense, 0.0)

    def upload(array: numpy.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).cuda()

    pairs = [
        (torch.fft.rfft(upload(signal)), numpy.fft.rfft(signal)),
        (torch.fft.fft2(upload(dense)), numpy.fft.fft2(dense)),
        (torch.linalg.cholesky(upload(definite)), numpy.linalg.cholesky(definite)),
        (torch.linalg.solve(upload(definite), upload(dense)), numpy.linalg.solve(definite, dense)),
        (torch.from_numpy(sparse).to_sparse_csr().cuda() @ upload(dense), sparse @ dense),
    ]
    return report(all(numpy.allclose(result.cpu().numpy(), expected) for result, expected in pairs))


if __name__ == "__main__":
    sys.exit(main())
