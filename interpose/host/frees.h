#pragma once

#include "base/enum_names.h"

namespace culprit {

class Recorder;

// The C library's calls that end the life of host memory. realloc counts even where the block stays in
// place, because that is luck.
enum class HostFree { free, realloc, munmap };
constexpr auto names_of(HostFree) { return names("free", "realloc", "munmap"); }

// Asks the loader all that is needed, once. Later, it may be waiting for a lock that the caller holds, and it
// would run constructors again if the process is exiting.
void prepare_to_watch_frees(Recorder& recorder);

// From now on, the libraries that are loaded tell the recorder when they free a pending source. Only a batch
// copy reads pageable memory after its call, so a program that makes none is never hooked.
void watch_frees();

}  // namespace culprit
