// What every job shares: its options, and how it checks its result.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include <cudf/utilities/error.hpp>
#include <rmm/cuda_stream.hpp>

namespace cudf_jobs {

using Stream = rmm::cuda_stream_view;
using Lines = std::vector<std::string>;
using Jobs = std::map<std::string, void (*)(Stream)>;

Jobs spark_jobs();
Jobs known_bugs();

inline int rows = 20000;
inline bool mended = false;
// Makes a bug happen without culprit, by delays that CUDA allows.
inline bool provoke = false;
// While provoking: each allocation in this stream holds it up, and new memory is not zero.
inline std::atomic<cudaStream_t> slowed;
inline bool dirty = false;

inline std::atomic<bool> any_wrong;

inline void hold_up(Stream stream) {
  CUDF_CUDA_TRY(cudaLaunchHostFunc(stream, [](void*) { usleep(15000); }, nullptr));
}

struct Slowly {
  explicit Slowly(Stream stream) {
    if (provoke) slowed = stream.value();
  }

  ~Slowly() { slowed = nullptr; }
};

// It is never destroyed, since memory may be freed in it until the process ends.
inline Stream new_stream() { return *new rmm::cuda_stream(rmm::cuda_stream::flags::non_blocking); }

inline Lines sorted(Lines v) {
  std::sort(v.begin(), v.end());
  return v;
}

inline void expect(const char* what, const Lines& got, const Lines& want) {
  if (got == want) return;
  auto [g, w] = std::mismatch(got.begin(), got.end(), want.begin(), want.end());
  printf("WRONG %s: %zu rows for %zu; row %zu is '%.80s' for '%.80s'\n", what, got.size(), want.size(),
         size_t(g - got.begin()), g == got.end() ? "" : g->c_str(), w == want.end() ? "" : w->c_str());
  any_wrong = true;
}

}  // namespace cudf_jobs
