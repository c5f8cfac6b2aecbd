// Memory is unmapped with no wait for the kernel that reads it. Unlike cudaFree, cuMemUnmap does not wait.
#include <cuda.h>

#include "column.cuh"

constexpr size_t page = 2 << 20;

CUdeviceptr map_page() {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle handle = 0;
  CUdeviceptr address = 0;
  const bool mapped = cuMemAddressReserve(&address, page, 0, 0, 0) == CUDA_SUCCESS &&
                      cuMemCreate(&handle, page, &properties, 0) == CUDA_SUCCESS &&
                      cuMemMap(address, page, 0, handle, 0) == CUDA_SUCCESS &&
                      cuMemSetAccess(address, page, &access, 1) == CUDA_SUCCESS;
  if (!mapped) std::exit(EXIT_FAILURE);
  return address;
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  int* doubled = column::zeroed();
  const CUdeviceptr mapping = map_page();
  int* values = reinterpret_cast<int*>(mapping);
  fill<<<column::blocks, column::threads, 0, stream>>>(values, 1);
  twice<<<column::blocks, column::threads, 0, stream>>>(values, doubled);
  sample::do_host_work();
  if (sample::mended(argc, argv)) CHECK(cudaStreamSynchronize(stream));
  const bool unmapped = cuMemUnmap(mapping, page) == CUDA_SUCCESS;
  return sample::report(unmapped && column::holds(doubled, stream, 2, 2));
}
