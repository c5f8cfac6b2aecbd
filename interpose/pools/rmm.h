#pragma once

#include <string>
#include <vector>

#include "interpose/pools/loaded_library.h"
#include "interpose/recorder.h"

namespace culprit {

// The members of `rmm::device_buffer` that own memory, as far as the library names them. It may only use
// them.
std::vector<std::string> rmm_symbols(const LoadedLibrary& library);

// If the library is the one that defines those, its buffers are recorded from now on. One call at a time.
void hook_rmm(Recorder& recorder, const LoadedLibrary& library, const std::vector<std::string>& symbols);

}  // namespace culprit
