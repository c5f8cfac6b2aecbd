#include "replay/engine/experiments/gpu_lab.h"

#include <algorithm>
#include <bit>
#include <thread>

#include "base/error.h"

namespace culprit {
namespace {

using probe::OutputChunk;

constexpr std::string_view experimenting = "running an experiment";
constexpr uint64_t chunk_bytes = 32 << 10;
// Four copies of it are kept.
constexpr uint64_t most_watched_bytes = uint64_t{2} << 30;

Address recorded_end(const WatchedRange& part) { return part.recorded + part.actual.size; }

void make_room(std::optional<DeviceBuffer>& buffer, uint64_t size, DeviceBuffer::Where where) {
  constexpr uint64_t least = 1 << 20;
  if (!buffer || buffer->size() < size) buffer.emplace(std::bit_ceil(std::max(size, least)), where);
}

}  // namespace

GpuLab::GpuLab(std::vector<WatchedRange> memory, const std::filesystem::path& kernels, CUstream stream)
    : memory_(std::move(memory)), stream_(stream) {
  std::ranges::sort(memory_, {}, &WatchedRange::recorded);
  CUmodule module = nullptr;
  check(cuda().cuModuleLoad(&module, kernels.c_str()), experimenting);
  check(cuda().cuModuleGetFunction(&kernel_, module, "culprit_step_output"), experimenting);
}

std::vector<WatchedRange> GpuLab::parts_of(Range recorded) const {
  std::vector<WatchedRange> parts;
  for (const WatchedRange& whole : memory_) {
    if (whole.recorded >= recorded.end()) break;
    const Address begin = std::max(whole.recorded, recorded.begin);
    const Address end = std::min(recorded_end(whole), recorded.end());
    if (begin < end) parts.push_back({{whole.actual.begin + (begin - whole.recorded), end - begin}, begin});
  }
  return parts;
}

void GpuLab::finish() const { check(cuda().cuStreamSynchronize(stream_), experimenting); }

std::vector<std::byte> GpuLab::read(Range range) {
  std::vector<std::byte> bytes(range.size);
  finish();
  for (const auto& [actual, recorded] : parts_of(range)) {
    const auto to = reinterpret_cast<CUdeviceptr>(&bytes[recorded - range.begin]);
    check(cuda().cuMemcpyAsync(to, actual.begin.value, actual.size, stream_), experimenting);
  }
  finish();
  return bytes;
}

void GpuLab::write(Address address, Bytes bytes) {
  finish();
  for (const auto& [actual, recorded] : parts_of({address, bytes.size()})) {
    const auto from = reinterpret_cast<CUdeviceptr>(&bytes[recorded - address]);
    check(cuda().cuMemcpyAsync(actual.begin.value, from, actual.size, stream_), experimenting);
  }
  finish();
}

bool GpuLab::watch(std::span<const Range> ranges) {
  // The last step may still be reading its chunks.
  finish();
  std::vector<OutputChunk> chunks;
  watched_.clear();
  words_ = 0;
  for (const Range range : ranges) {
    for (const auto& [actual, recorded] : parts_of(range)) {
      if (words_ * sizeof(uint32_t) + actual.size > most_watched_bytes) return false;
      for (Address begin = actual.begin; begin < actual.end();) {
        const Address end = std::min(rounded_out({begin, 1}, chunk_bytes).end(), actual.end());
        chunks.push_back({begin.value, end - begin, words_});
        watched_.push_back({recorded + (begin - actual.begin), end - begin});
        words_ += rounded_out({begin, end - begin}, sizeof(uint32_t)).size / sizeof(uint32_t);
        begin = end;
      }
    }
  }
  try {
    make_room(chunks_, chunks.size() * sizeof(OutputChunk), DeviceBuffer::Where::pinned);
    make_room(saved_, 4 * words_ * sizeof(uint32_t), DeviceBuffer::Where::device);
  } catch (const CannotTell&) {
    return false;
  }
  std::ranges::copy(chunks, chunks_->as<OutputChunk>());
  return true;
}

void GpuLab::step(probe::OutputStep step) {
  if (watched_.empty()) return;
  auto* words = saved_->as<uint32_t>();
  probe::SavedWords saved{words, words + words_, words + 2 * words_, words + 3 * words_};
  auto* chunks = chunks_->as<OutputChunk>();
  const CUlaunchConfig config{static_cast<unsigned>(watched_.size()), 1, 1, 256, 1, 1, 0, stream_};
  std::array<void*, 3> arguments{&step, static_cast<void*>(&chunks), &saved};
  check(cuda().cuLaunchKernelEx(&config, kernel_, arguments.data(), nullptr), experimenting);
}

Comparison GpuLab::comparison() {
  finish();
  Comparison comparison;
  for (size_t index = 0; index < watched_.size(); ++index) {
    const probe::WordCounts counts = chunks_->as<OutputChunk>()[index].counts;
    comparison.counts.add(counts);
    if (counts.differ != 0) comparison.ranges.push_back(watched_[index]);
  }
  comparison.ranges = joined(std::move(comparison.ranges));
  return comparison;
}

bool GpuLab::wait(std::chrono::nanoseconds limit) {
  const auto started = std::chrono::steady_clock::now();
  CUresult result = CUDA_SUCCESS;
  while ((result = cuda().cuStreamQuery(stream_)) == CUDA_ERROR_NOT_READY) {
    if (std::chrono::steady_clock::now() - started > limit) return false;
    std::this_thread::yield();
  }
  check(result, experimenting);
  return true;
}

}  // namespace culprit
