#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Which loaded binary holds an address. These take the loader's lock, so none of the recorder's may be held.

namespace culprit {

struct Located {
  uintptr_t address = 0;
  bool found = false;
  uintptr_t load_bias = 0;
  // As the loader has it: empty for the executable.
  std::string name;
  std::vector<uint8_t> build_id;
  bool operator==(const Located&) const = default;
};

inline std::string_view file_name(const Located& frame) {
  return std::string_view(frame.name).substr(frame.name.rfind('/') + 1);
}

// Of a file's name.
inline bool is_culprits(std::string_view file) { return file.starts_with("libculprit"); }
inline bool is_recorder_or_driver(std::string_view file) {
  return is_culprits(file) || file.starts_with("libcupti.so") || file.starts_with("libcuda.so");
}

std::vector<Located> locate(std::span<void* const> addresses);

// How many binaries the process has loaded so far, and unloaded.
uint64_t count_loads();
uint64_t count_unloads();

// Of the frame's binary. This one takes no lock.
std::string absolute_path(const Located& frame);

// Whether the file is gone already, or lies where files do not last.
bool is_temporary(const std::string& loader_name);

// The exported function that a return address lies in, read from memory. Empty if there is none.
std::string exported_function_at(uintptr_t return_address);

}  // namespace culprit
