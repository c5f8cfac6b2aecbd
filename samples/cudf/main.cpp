// cudf_jobs JOB [cuda|pool|async] [default|own|ptds] [threads=N] [rows=N] [provoke] [mended]
// Runs a job on real libcudf, with that memory resource and those streams, and checks its result on the host.
// It exits with 0 if that is right, 1 if it is wrong, 2 after an exception and 64 for bad arguments.

#include <malloc.h>

#include <optional>
#include <span>
#include <thread>

#include <cudf/utilities/default_stream.hpp>
#include <cudf/utilities/memory_resource.hpp>
#include <rmm/mr/cuda_async_memory_resource.hpp>
#include <rmm/mr/cuda_memory_resource.hpp>
#include <rmm/mr/pool_memory_resource.hpp>

#include "job.h"

namespace cudf_jobs {
namespace {

struct Options {
  std::string memory = "cuda";
  std::string streams = "default";
  int threads = 1;
};

// Does what provoking asks of allocations, and keeps a size that a bug has made wild from filling the GPU.
class GuardedResource final : public rmm::mr::device_memory_resource {
 public:
  explicit GuardedResource(device_memory_resource* upstream) : upstream_(upstream) {}

 private:
  void* do_allocate(size_t bytes, Stream stream) override {
    if (bytes > size_t{1} << 30) throw rmm::out_of_memory("a size that came from garbage");
    void* block = upstream_->allocate(stream, bytes);
    if (dirty && bytes != 0) CUDF_CUDA_TRY(cudaMemsetAsync(block, 1, bytes, stream));
    if (stream.value() != nullptr && stream.value() == slowed) hold_up(stream);
    return block;
  }

  void do_deallocate(void* block, size_t bytes, Stream stream) noexcept override {
    upstream_->deallocate(stream, block, bytes);
  }

  device_memory_resource* upstream_;
};

std::optional<Options> read_options(std::span<char*> words) {
  Options options;
  for (const std::string word : words) {
    if (word == "cuda" || word == "pool" || word == "async") {
      options.memory = word;
    } else if (word == "default" || word == "own" || word == "ptds") {
      options.streams = word;
    } else if (word == "provoke") {
      provoke = true;
    } else if (word == "mended") {
      mended = true;
    } else if (word.starts_with("threads=")) {
      options.threads = std::stoi(word.substr(8));
    } else if (word.starts_with("rows=")) {
      rows = std::stoi(word.substr(5));
    } else {
      std::fprintf(stderr, "there is no option %s\n", word.c_str());
      return std::nullopt;
    }
  }
  return options;
}

// After a fault, destructors would only throw again.
void or_exit(const auto& action) {
  try {
    action();
  } catch (const std::exception& problem) {
    std::printf("FAIL: %s\n", problem.what());
    _exit(2);
  }
}

void choose_memory(const std::string& memory) {
  using Resource = rmm::mr::device_memory_resource;
  CUDF_CUDA_TRY(cudaSetDevice(0));
  Resource* resource = new rmm::mr::cuda_memory_resource;
  if (memory == "pool") resource = new rmm::mr::pool_memory_resource<Resource>(resource, 128 << 20, 1 << 30);
  if (memory == "async") resource = new rmm::mr::cuda_async_memory_resource(128 << 20, 1 << 30);
  cudf::set_current_device_resource(new GuardedResource(resource));
}

void run_task(void (*job)(Stream), const std::string& streams) {
  CUDF_CUDA_TRY(cudaSetDevice(0));
  const Stream stream = streams == "own"    ? new_stream()
                        : streams == "ptds" ? rmm::cuda_stream_per_thread
                                            : cudf::get_default_stream();
  job(stream);
  stream.synchronize();
}

}  // namespace
}  // namespace cudf_jobs

int main(int argc, char** argv) {
  using namespace cudf_jobs;
  constexpr int bad_arguments = 64;
  Jobs jobs = spark_jobs();
  jobs.merge(known_bugs());
  if (argc < 2 || !jobs.contains(argv[1])) {
    std::fputs("the first argument must be one of these jobs:\n", stderr);
    for (const auto& [name, job] : jobs) std::fprintf(stderr, "  %s\n", name.c_str());
    return bad_arguments;
  }
  const std::string name = argv[1];
  const auto options = read_options({argv + 2, argv + argc});
  if (!options) return bad_arguments;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  if (name == "parquet_unmapped") mallopt(M_MMAP_THRESHOLD, 64 << 10);

  or_exit([&] { choose_memory(options->memory); });
  const auto task = [&] { or_exit([&] { run_task(jobs.at(name), options->streams); }); };
  std::vector<std::thread> others;
  for (int thread = 1; thread < options->threads; ++thread) others.emplace_back(task);
  task();
  for (std::thread& other : others) other.join();
  or_exit([] { CUDF_CUDA_TRY(cudaDeviceSynchronize()); });
  std::puts(any_wrong ? "FAIL" : "PASS");
  return any_wrong ? 1 : 0;
}
