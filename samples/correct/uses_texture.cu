// Fills a column and reads it back, then doubles it through a texture object, which cannot be replayed.
#include "column.cuh"

__global__ void twice_from_texture(cudaTextureObject_t values, int* doubled) {
  doubled[column::row()] = 2 * tex1Dfetch<int>(values, column::row());
}

cudaTextureObject_t texture_over(int* values) {
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear.devPtr = values;
  resource.res.linear.desc = cudaCreateChannelDesc<int>();
  resource.res.linear.sizeInBytes = column::bytes;
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture = 0;
  CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  return texture;
}

int main() {
  cudaStream_t stream = sample::new_stream();
  int* values = column::zeroed();
  int* doubled = column::zeroed();
  fill<<<column::blocks, column::threads, 0, stream>>>(values, 1);
  bool right = column::holds(values, stream, 1);

  const cudaTextureObject_t texture = texture_over(values);
  twice_from_texture<<<column::blocks, column::threads, 0, stream>>>(texture, doubled);
  right &= column::holds(doubled, stream, 2, 2);
  CHECK(cudaDestroyTextureObject(texture));
  return sample::report(right);
}
