#pragma once

#include <cstdint>
#include <span>
#include <string>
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
};

std::vector<Located> locate(std::span<void* const> addresses);

std::string absolute_path(const std::string& loader_name);

// Whether the file is gone already, or lies where files do not last.
bool is_temporary(const std::string& loader_name);

// The exported function that a return address lies in, read from memory. Empty if there is none.
std::string exported_function_at(uintptr_t return_address);

}  // namespace culprit
