#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "interpose/call_table.h"

namespace culprit {

// The driver's calls that move data or order work, and that the loaded libcupti is too old to report. An old
// libcupti alone loses nothing: that takes a program that has one of their entry points.
class UnreportedCalls {
 public:
  // `reported` are the calls that libcupti knows.
  UnreportedCalls(std::span<const DriverFunction> reported, int driver_cuda_version);

  bool empty() const { return entry_points_.empty(); }

  // These give the reason for a gap, if there is one.
  std::optional<std::string> gap_for(const void* entry_point) const;
  // A CUDA runtime, static or shared, looks up all its entry points before the recorder starts, and keeps
  // them among its variables. This looks for them there.
  std::optional<std::string> gap_in_loaded_binaries() const;

 private:
  struct EntryPoint {
    const void* address;
    const char* name;
    int cuda_version;
  };

  std::vector<EntryPoint> entry_points_;
};

}  // namespace culprit
