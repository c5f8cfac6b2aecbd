// Makes each kind of call that can be refused, and prints its result and whether it had an effect.
// A second thread makes them, so that a rule can spare the calls that prepare and that look.
#include <functional>

#include "graphs.cuh"

__global__ void mark(int* word) { *word = 1; }

struct Attempt {
  const char* name;
  std::function<cudaError_t()> call;
  std::function<bool()> had_effect;
  cudaError_t result = cudaSuccess;
};

class Attempts {
 public:
  Attempts() {
    add_allocations();
    add_frees();
    add_copies();
    add_launches();
    CHECK(cudaDeviceSynchronize());
  }

  void make_and_print() {
    std::thread([this] {
      for (Attempt& attempt : attempts_) attempt.result = attempt.call();
    }).join();
    CHECK(cudaDeviceSynchronize());
    for (const Attempt& attempt : attempts_) {
      std::printf("%s %s %s\n", attempt.name, cudaGetErrorName(attempt.result),
                  attempt.had_effect() ? "effect" : "none");
    }
  }

 private:
  static constexpr size_t bytes = sizeof(int);
  // One bit each, so that the pool's total tells which are live.
  static constexpr size_t old_pool_bytes = 1 << 20;
  static constexpr size_t new_pool_bytes = 2 << 20;

  static bool pool_holds(size_t block_bytes) {
    cudaMemPool_t pool = nullptr;
    uint64_t used = 0;
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
    return (used & block_bytes) != 0;
  }

  static bool is_live(const void* block) {
    cudaPointerAttributes attributes{};
    CHECK(cudaPointerGetAttributes(&attributes, block));
    return attributes.type != cudaMemoryTypeUnregistered;
  }

  void add_allocations() {
    attempts_.insert(
        attempts_.end(),
        {{"cudaMalloc", [this] { return cudaMalloc(&device_, bytes); },
          [this] { return device_ != nullptr; }},
         {"cudaMallocHost", [this] { return cudaMallocHost(&pinned_, bytes); },
          [this] { return pinned_ != nullptr; }},
         {"cudaMallocManaged", [this] { return cudaMallocManaged(&managed_, bytes); },
          [this] { return managed_ != nullptr; }},
         {"cudaMallocAsync", [this] { return cudaMallocAsync(&pooled_, new_pool_bytes, stream_); },
          [] { return pool_holds(new_pool_bytes); }}});
  }

  // After the allocations, which could otherwise take the freed addresses.
  void add_frees() {
    int* device = sample::unwritten_array<int>(1);
    int* pinned = sample::pinned_array<int>(1);
    void* pooled = nullptr;
    CHECK(cudaMallocAsync(&pooled, old_pool_bytes, stream_));
    attempts_.insert(
        attempts_.end(),
        {{"cudaFree", [=] { return cudaFree(device); }, [=] { return !is_live(device); }},
         {"cudaFreeHost", [=] { return cudaFreeHost(pinned); }, [=] { return !is_live(pinned); }},
         {"cudaFreeAsync", [=, this] { return cudaFreeAsync(pooled, stream_); },
          [] { return !pool_holds(old_pool_bytes); }}});
  }

  // Adds a call that writes to a word of its own, and returns the word.
  int* add_write(const char* name, const std::function<cudaError_t(int*)>& write) {
    int* word = sample::zeroed_array<int>(1);
    attempts_.push_back({name, [=] { return write(word); },
                         [=, this] { return sample::download(word, 1, stream_)[0] != 0; }});
    return word;
  }

  void add_copies() {
    const int* one = sample::upload(std::vector{1});
    constexpr cudaMemcpyKind kind = cudaMemcpyDeviceToDevice;
    add_write("cudaMemcpy",
              [=](int* word) { return cudaMemcpy(word, "one", bytes, cudaMemcpyHostToDevice); });
    add_write("cudaMemcpyAsync",
              [=, this](int* word) { return cudaMemcpyAsync(word, one, bytes, kind, stream_); });
    add_write("cudaMemcpy2D", [=](int* word) { return cudaMemcpy2D(word, 2, one, 2, 1, 2, kind); });
    add_write("cudaMemcpyBatchAsync", [=, this](int* word) {
      cudaMemcpyAttributes attributes{};
      attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
      return cudaMemcpyBatchAsync(&word, &one, &bytes, 1, attributes, stream_);
    });
    add_write("cudaMemset", [](int* word) { return cudaMemset(word, 1, bytes); });
    add_write("cudaMemsetAsync", [this](int* word) { return cudaMemsetAsync(word, 1, bytes, stream_); });
  }

  void add_launches() {
    add_write("cudaLaunchKernel", [this](int* word) {
      void* argument = static_cast<void*>(&word);
      return cudaLaunchKernel(mark, 1, 1, &argument, 0, stream_);
    });
    add_write("cudaLaunchKernelEx", [this](int* word) {
      const cudaLaunchConfig_t config{1, 1, 0, stream_, nullptr, 0};
      return cudaLaunchKernelEx(&config, mark, word);
    });
    int* word = add_write("cudaGraphLaunch", [this](int*) { return cudaGraphLaunch(graph_, stream_); });
    sample::begin_capture(stream_);
    mark<<<1, 1, 0, stream_>>>(word);
    graph_ = sample::instantiate(sample::end_capture(stream_));
  }

  std::vector<Attempt> attempts_;
  cudaStream_t stream_ = sample::new_stream();
  cudaGraphExec_t graph_ = nullptr;
  void* device_ = nullptr;
  void* pinned_ = nullptr;
  void* managed_ = nullptr;
  void* pooled_ = nullptr;
};

int main() { Attempts().make_and_print(); }
