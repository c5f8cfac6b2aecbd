// y = alpha * x + beta * y, with beta zero and y never written. Zero times an old NaN is still NaN.
// It passes, because fresh device memory holds no NaN.
#include "arrays.cuh"

constexpr int rows = 256;

__global__ void axpby(float alpha, const float* x, float beta, float* y) {
  y[threadIdx.x] = alpha * x[threadIdx.x] + beta * y[threadIdx.x];
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  const float* x = sample::upload(std::vector(rows, 1.5F));
  auto* y = sample::unwritten_array<float>(rows);

  if (sample::mended(argc, argv)) CHECK(cudaMemsetAsync(y, 0, rows * sizeof(float), stream));
  axpby<<<1, rows, 0, stream>>>(2.0F, x, 0.0F, y);
  return sample::report(sample::download(y, rows, stream) == std::vector(rows, 3.0F));
}
