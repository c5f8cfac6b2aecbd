#pragma once

#include <cstdint>

// The NVTX ranges that are open. Ranges open before CUDA starts, so this cannot wait for the recorder. It
// takes no lock, since a program may fork at any moment.

namespace culprit {

// A domain is its name, or null for the default one. A range with a null name is counted, and not shown.

// A stack for each thread and domain.
void push_range(const char* domain, const char* name);
void pop_range(const char* domain);

// These belong to the process, and any thread may end them. No id is zero.
uint64_t start_range(const char* domain, const char* name);
void end_range(uint64_t id);

}  // namespace culprit
