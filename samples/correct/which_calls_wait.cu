// Makes one call after another while a slow kernel runs, and prints whether each waited for that kernel.
// In a trace, a call lies between a launch of `slow` and one of `afterwards`.
#include <cstdio>

#include "graphs.cuh"
#include "load.cuh"

__global__ void slow(volatile int* finished) {
  sample::spin(100);
  *finished = 1;
}
__global__ void afterwards() {}
__global__ void brief() {}
__global__ void never_launched_before() {}

constexpr size_t bytes = 4096;

struct Bench {
  // `busy` is the stream that gets the slow kernel.
  template <typename Call>
  void measure(const char* name, cudaStream_t busy, Call call) {
    CHECK(cudaDeviceSynchronize());
    *finished = 0;
    slow<<<1, 1, 0, busy>>>(finished);
    CHECK(call());
    const bool waited = *finished != 0;
    afterwards<<<1, 1, 0, aside>>>();
    std::printf("%s: %s\n", name, waited ? "waits" : "does not wait");
  }

  volatile int* finished = sample::pinned_array<int>(1);
  cudaStream_t aside = sample::new_stream();
  cudaStream_t one = sample::new_stream();
  cudaStream_t other = sample::new_stream();
  cudaStream_t blocking = sample::new_stream(cudaStreamDefault);
  cudaStream_t legacy = cudaStreamLegacy;
};

char* managed_array() {
  char* array = nullptr;
  CHECK(cudaMallocManaged(&array, bytes));
  return array;
}

// For a query, to wait is to go on saying "not ready".
cudaError_t poll(cudaStream_t stream) {
  cudaError_t result = cudaStreamQuery(stream);
  for (int polls = 0; polls < 1000 && result == cudaErrorNotReady; ++polls) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    result = cudaStreamQuery(stream);
  }
  return result;
}

cudaError_t launch_and_sync(void (*kernel)(), cudaStream_t stream) {
  kernel<<<1, 1, 0, stream>>>();
  return cudaStreamSynchronize(stream);
}

void measure_default_streams(Bench& b) {
  char* managed = managed_array();
  CHECK(launch_and_sync(brief, cudaStreamPerThread));
  b.measure("sync of an idle blocking stream", b.legacy, [&] { return cudaStreamSynchronize(b.blocking); });
  b.measure("query of an idle blocking stream", b.legacy, [&] { return poll(b.blocking); });
  b.measure("sync of an idle per-thread stream", b.legacy,
            [&] { return cudaStreamSynchronize(cudaStreamPerThread); });
  b.measure("query of the legacy stream", b.blocking, [&] { return poll(b.legacy); });
  b.measure("sync behind an attach in the legacy stream", b.blocking, [&] {
    CHECK(cudaStreamAttachMemAsync(b.legacy, managed, 0, cudaMemAttachGlobal));
    return launch_and_sync(brief, cudaStreamPerThread);
  });
  b.measure("sync behind a prefetch in the legacy stream", b.blocking, [&] {
    CHECK(cudaMemPrefetchAsync(managed, bytes, cudaMemLocation{cudaMemLocationTypeDevice, 0}, 0, b.legacy));
    return launch_and_sync(brief, cudaStreamPerThread);
  });
}

void measure_copies(Bench& b) {
  char* device = sample::zeroed_array<char>(2 * bytes);
  char* managed = managed_array();
  char* pinned = sample::pinned_array<char>(2 * bytes);
  std::vector<char> heap(bytes);
  char* pageable = heap.data();
  const auto copy = [&](const char* name, char* to, const char* from, size_t size) {
    // The first copy of a kind may load one of the driver's kernels, and so wait.
    CHECK(cudaMemcpy(to, from, size, cudaMemcpyDefault));
    b.measure(name, b.legacy, [&] { return cudaMemcpy(to, from, size, cudaMemcpyDefault); });
  };
  const auto copy_async = [&](const char* name, char* to, const char* from) {
    b.measure(name, b.one, [&] { return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, b.one); });
  };
  CHECK(cudaMemset(managed, 0, bytes));
  CHECK(cudaMemset(pinned, 0, 2 * bytes));
  copy("copy from device to managed", managed, device, bytes);
  copy("copy from managed to device", device, managed, bytes);
  copy("copy from pinned to device", device, pinned, 4);
  copy("copy from pageable to device", device, pageable, 4);
  b.measure("memset of managed", b.legacy, [&] { return cudaMemset(managed, 0, bytes); });
  b.measure("memset of pinned", b.legacy, [&] { return cudaMemset(pinned, 0, bytes); });
  copy_async("async copy from pinned to pinned", pinned, pinned + bytes);
  copy_async("async copy from pageable to pinned", pinned, pageable);
  copy_async("async copy from managed to pageable", pageable, managed);
  copy_async("async copy from device to pageable", pageable, device);
  b.measure("async 2D copy from device to pageable", b.one,
            [&] { return cudaMemcpy2DAsync(pageable, 64, device, 128, 64, 16, cudaMemcpyDefault, b.one); });
  copy_async("async copy from pageable to device", device, pageable);
  copy_async("async copy from pageable to managed", managed, pageable);
  copy_async("async copy from managed to pinned", pinned, managed);
}

void measure_frees(Bench& b) {
  char* small = sample::zeroed_array<char>(16);
  char* managed = managed_array();
  char* pinned = sample::pinned_array<char>(bytes);
  char* pooled = nullptr;
  CHECK(cudaMallocAsync(&pooled, bytes, b.other));
  b.measure("free of a block that shares its page", b.one, [&] { return cudaFree(small); });
  b.measure("free of managed", b.one, [&] { return cudaFree(managed); });
  b.measure("free of pinned", b.one, [&] { return cudaFreeHost(pinned); });
  b.measure("free of a pool's allocation", b.one, [&] { return cudaFree(pooled); });
}

void measure_graphs(Bench& b) {
  char* allocated = nullptr;
  sample::begin_capture(b.other);
  CHECK(cudaMallocAsync(&allocated, bytes, b.other));
  CHECK(cudaGraphLaunch(sample::instantiate(sample::end_capture(b.other)), b.other));
  b.measure("free of a graph's allocation", b.one, [&] { return cudaFree(allocated); });
  b.measure("trimming the graphs' memory", b.one, [&] { return cudaDeviceGraphMemTrim(0); });

  sample::begin_capture(b.other);
  brief<<<1, 1, 0, b.other>>>();
  cudaGraph_t graph = sample::end_capture(b.other);
  cudaGraphExec_t executable = nullptr;
  b.measure("instantiating a graph", b.one, [&] { return cudaGraphInstantiate(&executable, graph); });
  CHECK(cudaGraphLaunch(executable, b.one));
  b.measure("sync behind an upload of a launched graph", b.one, [&] {
    CHECK(cudaGraphLaunch(executable, b.one));
    CHECK(cudaGraphUpload(executable, b.other));
    return cudaStreamSynchronize(b.other);
  });
}

void measure_code(Bench& b) {
  b.measure("loading a kernel lazily", b.one,
            [&] { return launch_and_sync(never_launched_before, b.other); });
  const char* ptx = ".version 7.8\n.target sm_75\n.address_size 64\n.visible .entry k(){ret;}\n";
  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  cudaFuncAttributes attributes{};
  CHECK(cudaLibraryLoadData(&library, ptx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  CHECK(cudaLibraryGetKernel(&kernel, library, "k"));
  CHECK(cudaFuncGetAttributes(&attributes, static_cast<const void*>(kernel)));
  b.measure("unloading a library", b.one, [&] { return cudaLibraryUnload(library); });
  b.measure("setting the stack size", b.one, [&] { return cudaDeviceSetLimit(cudaLimitStackSize, 2048); });
}

int main() {
  Bench bench;
  sample::load(slow);
  sample::load(afterwards);
  measure_default_streams(bench);
  measure_copies(bench);
  measure_frees(bench);
  measure_graphs(bench);
  measure_code(bench);
  return sample::report(TRY(cudaDeviceSynchronize()));
}
