#pragma once

#include "interpose/pools/loaded_library.h"
#include "interpose/recorder.h"

namespace culprit {

bool has_cupys_pools(const LoadedLibrary& library);

// Records the blocks of that library's pools from now on. False if this is not the moment, because the thread
// does not hold the GIL or CuPy is still being imported. One call at a time.
bool hook_cupy(Recorder& recorder, const LoadedLibrary& library);

}  // namespace culprit
