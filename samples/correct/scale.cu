// scale AXIS COUNT: correct programs that each grow along one axis, for timing a whole hunt.
#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <numeric>
#include <utility>

#include "arrays.cuh"

using Word = uint32_t;

constexpr int threads = 256;
constexpr int few_blocks = 4;
constexpr int many_blocks = 1024;
constexpr size_t small_words = size_t{few_blocks} * threads;
constexpr size_t wide_words = size_t{many_blocks} * threads;

__host__ __device__ Word scrambled(Word word) {
  word = (word ^ word >> 16) * 0x7feb352dU;
  word = (word ^ word >> 15) * 0x846ca68bU;
  return word ^ word >> 16;
}

__device__ size_t own_index() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }

__global__ void set_value(Word* data, Word value) { data[own_index()] = value; }
__global__ void add_value(Word* data, Word value) { data[own_index()] += value; }
__global__ void add_buffer(Word* total, const Word* part) { total[own_index()] += part[own_index()]; }

template <int shift>
__global__ void rotate_tile(const Word* in, Word* out) {
  __shared__ Word tile[threads];
  tile[threadIdx.x] = in[own_index()];
  __syncthreads();
  out[own_index()] = tile[(threadIdx.x + shift + 33) % threads] + 1;
}

__global__ void fill_with_indices(Word* data, size_t count) {
  for (size_t i = own_index(); i < count; i += wide_words) data[i] = static_cast<Word>(i);
}

__global__ void triple(Word* data, size_t count) {
  for (size_t i = own_index(); i < count; i += wide_words) data[i] *= 3;
}

__global__ void add_to_sums(const Word* data, size_t count, Word* sums) {
  Word sum = 0;
  for (size_t i = own_index(); i < count; i += wide_words) sum += data[i];
  sums[own_index()] += sum;
}

__global__ void gather_rows(const Word* table, size_t size, Word* rows, size_t count) {
  for (size_t i = own_index(); i < count; i += wide_words) rows[i] = table[scrambled(i) % size];
}

// The factor is a prime above any size, so no two threads write one element.
__global__ void scatter_rows(const Word* rows, size_t count, Word* table, size_t size) {
  for (size_t i = own_index(); i < count; i += wide_words) table[i * 2654435761U % size] = rows[i];
}

namespace {

// A stream with a buffer of its own, and what each word of that should hold.
struct Lane {
  cudaStream_t stream = sample::new_stream();
  Word* data = sample::unwritten_array<Word>(small_words);
  Word expected = 0;

  Lane() { set(0); }

  void set(Word value) {
    set_value<<<few_blocks, threads, 0, stream>>>(data, value);
    expected = value;
  }
  void add(Word value) {
    add_value<<<few_blocks, threads, 0, stream>>>(data, value);
    expected += value;
  }
  void add(const Word* part, Word value) {
    add_buffer<<<few_blocks, threads, 0, stream>>>(data, part);
    expected += value;
  }
  bool is_right() const {
    return sample::download(data, small_words, stream) == std::vector(small_words, expected);
  }
};

// The sum of any number of large buffers.
struct Total {
  cudaStream_t stream = sample::new_stream();
  Word* sums = sample::zeroed_array<Word>(wide_words);

  void add(const Word* data, size_t count) const {
    add_to_sums<<<many_blocks, threads, 0, stream>>>(data, count, sums);
  }
  Word value() const {
    const std::vector<Word> parts = sample::download(sums, wide_words, stream);
    return std::reduce(parts.begin(), parts.end());
  }
};

bool launches(size_t count) {
  std::array<Lane, 4> lanes;
  for (Word i = 0; i < count; ++i) lanes.at(i % lanes.size()).add(i);
  return std::ranges::all_of(lanes, &Lane::is_right);
}

// As a solver's test for convergence does.
bool readbacks(size_t count) {
  Lane lane;
  bool right = true;
  for (Word i = 0; i < count; ++i) {
    lane.add(i);
    right &= lane.is_right();
  }
  return right;
}

bool host_threads(size_t count) {
  std::atomic<bool> right = true;
  const auto work = [&] {
    Lane lane;
    for (Word i = 1; i <= 500; ++i) {
      lane.add(i);
      if (i % 100 == 0 && !lane.is_right()) right = false;
    }
  };
  std::vector<std::jthread> workers(count);
  for (std::jthread& worker : workers) worker = std::jthread(work);
  workers.clear();
  return right;
}

// Each task has a stream that is made for it, and events hand on eight scratch slots.
bool streams(size_t count) {
  Lane total;
  std::array<cudaEvent_t, 8> consumed{};
  std::ranges::generate(consumed, sample::new_event);
  Word* scratch = sample::unwritten_array<Word>(consumed.size() * small_words);
  for (Word i = 0; i < count; ++i) {
    const size_t index = i % consumed.size();
    Word* slot = scratch + index * small_words;
    cudaStream_t task = sample::new_stream();
    CHECK(cudaStreamWaitEvent(task, consumed.at(index)));
    set_value<<<few_blocks, threads, 0, task>>>(slot, i);
    add_value<<<few_blocks, threads, 0, task>>>(slot, 7);
    sample::wait_for(task, total.stream);
    total.add(slot, i + 7);
    CHECK(cudaEventRecord(consumed.at(index), total.stream));
    CHECK(cudaStreamDestroy(task));
  }
  return total.is_right();
}

// Four branches of 24 kernels, and four kernels that join them.
bool graph(size_t count) {
  Lane total;
  std::array<Lane, 4> branches;
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaStreamBeginCapture(total.stream, cudaStreamCaptureModeGlobal));
  for (Lane& branch : branches) {
    sample::wait_for(total.stream, branch.stream);
    branch.set(1);
    for (Word i = 1; i < 24; ++i) branch.add(i);
  }
  for (const Lane& branch : branches) sample::wait_for(branch.stream, total.stream);
  for (const Lane& branch : branches) total.add(branch.data, branch.expected);
  cudaGraph_t captured = nullptr;
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaStreamEndCapture(total.stream, &captured));
  CHECK(cudaGraphInstantiate(&executable, captured));
  for (size_t i = 0; i < count; ++i) CHECK(cudaGraphLaunch(executable, total.stream));
  total.expected *= count;
  return total.is_right();
}

// Up to 200 distinct kernels, each with shared memory and the barrier that it needs.
bool kernels(size_t count) {
  const auto all = []<int... shifts>(std::integer_sequence<int, shifts...>) {
    return std::array<void (*)(const Word*, Word*), sizeof...(shifts)>{rotate_tile<shifts>...};
  }(std::make_integer_sequence<int, 200>());
  std::vector<Word> expected(small_words);
  std::iota(expected.begin(), expected.end(), 0);
  Word* in = sample::upload(expected);
  Word* out = sample::unwritten_array<Word>(small_words);
  cudaStream_t stream = sample::new_stream();
  for (int shift = 0; shift < static_cast<int>(count); ++shift) {
    all.at(shift)<<<few_blocks, threads, 0, stream>>>(in, out);
    std::swap(in, out);
    for (auto tile = expected.begin(); tile != expected.end(); tile += threads)
      std::rotate(tile, tile + (shift + 33) % threads, tile + threads);
    for (Word& word : expected) ++word;
  }
  return sample::download(in, small_words, stream) == expected;
}

// Temporaries of 4 to 32 KiB, of which 64 are live at a time.
template <bool stream_ordered>
bool allocations(size_t count) {
  Lane total;
  std::array<Word*, 64> live{};
  for (Word i = 0; i < count; ++i) {
    Word*& temporary = live.at(i % live.size());
    if (temporary != nullptr)
      CHECK(stream_ordered ? cudaFreeAsync(temporary, total.stream) : cudaFree(temporary));
    const size_t bytes = small_words * sizeof(Word) * (1 + scrambled(i) % 8);
    CHECK(stream_ordered ? cudaMallocAsync(&temporary, bytes, total.stream) : cudaMalloc(&temporary, bytes));
    set_value<<<few_blocks, threads, 0, total.stream>>>(temporary, i);
    total.add(temporary, i);
  }
  return total.is_right();
}

bool memory(size_t megabytes) {
  const size_t count = megabytes * 1'000'000 / sizeof(Word);
  const Total total;
  Word* data = sample::unwritten_array<Word>(count);
  fill_with_indices<<<many_blocks, threads, 0, total.stream>>>(data, count);
  triple<<<many_blocks, threads, 0, total.stream>>>(data, count);
  total.add(data, count);
  // The count is even.
  return total.value() == static_cast<Word>(count / 2 * (count - 1) * 3);
}

// A random quarter of one table goes to distinct places in another.
bool gather(size_t size) {
  const size_t count = size / 4;
  const Total total;
  Word* table = sample::unwritten_array<Word>(size);
  Word* rows = sample::unwritten_array<Word>(count);
  Word* target = sample::zeroed_array<Word>(size);
  fill_with_indices<<<many_blocks, threads, 0, total.stream>>>(table, size);
  gather_rows<<<many_blocks, threads, 0, total.stream>>>(table, size, rows, count);
  scatter_rows<<<many_blocks, threads, 0, total.stream>>>(rows, count, target, size);
  total.add(target, size);
  Word expected = 0;
  for (Word i = 0; i < count; ++i) expected += scrambled(i) % size;
  return total.value() == expected;
}

// Data that does not compress goes through a ring of four pinned slots of 4 MB.
bool upload(size_t megabytes) {
  constexpr size_t words = 1'000'000;
  struct Slot {
    Word* host = sample::pinned_array<Word>(words);
    Word* device = sample::unwritten_array<Word>(words);
    cudaEvent_t copied = sample::new_event();
    cudaEvent_t used = sample::new_event();
  };
  const Total total;
  const std::array<Slot, 4> slots;
  cudaStream_t copies = sample::new_stream();
  Word expected = 0;
  Word drawn = 0;
  for (size_t i = 0; i < megabytes / 4; ++i) {
    const Slot& slot = slots.at(i % slots.size());
    CHECK(cudaEventSynchronize(slot.copied));
    CHECK(cudaStreamWaitEvent(copies, slot.used));
    for (size_t word = 0; word < words; ++word) expected += slot.host[word] = scrambled(drawn++);
    CHECK(cudaMemcpyAsync(slot.device, slot.host, words * sizeof(Word), cudaMemcpyHostToDevice, copies));
    CHECK(cudaEventRecord(slot.copied, copies));
    CHECK(cudaStreamWaitEvent(total.stream, slot.copied));
    total.add(slot.device, words);
    CHECK(cudaEventRecord(slot.used, total.stream));
  }
  return total.value() == expected;
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string_view, bool (*)(size_t)> axes{{"launches", launches},
                                                          {"readbacks", readbacks},
                                                          {"threads", host_threads},
                                                          {"streams", streams},
                                                          {"graph", graph},
                                                          {"kernels", kernels},
                                                          {"allocations", allocations<false>},
                                                          {"stream-ordered", allocations<true>},
                                                          {"memory", memory},
                                                          {"gather", gather},
                                                          {"upload", upload}};
  if (argc != 3 || !axes.contains(argv[1])) {
    std::fputs("usage: scale AXIS COUNT\n", stderr);
    return 2;
  }
  const bool right = axes.at(argv[1])(std::strtoull(argv[2], nullptr, 10));
  CHECK(cudaGetLastError());
  return sample::report(right);
}
