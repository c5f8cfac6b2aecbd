#pragma once

#include <cupti.h>

#include "interpose/recorder.h"
#include "interpose/translate/newer_calls.h"
#include "interpose/translate/spoil.h"
#include "interpose/translate/translations.h"

namespace culprit {

// Gives a step its function's parameter struct. A _ptsz or _ptds variant has the same layout.
template <class Parameters, auto step>
void typed_step(Call& call, const void* parameters) {
  step(call, *static_cast<const Parameters*>(parameters));
}

// One row of the table. The name decides the struct, so the two cannot disagree.
#define CULPRIT_ON_ENTRY(function, entered) \
  Translation { #function, typed_step<function##_params, entered>, spoil<function##_params> }
#define CULPRIT_ON_BOTH(function, entered, succeeded)                            \
  Translation {                                                                  \
    #function, typed_step<function##_params, entered>, spoil<function##_params>, \
        typed_step<function##_params, succeeded>                                 \
  }

// For a call that changes nothing, but may be where a fault first shows.
constexpr auto keep_if_fatal = [](Call& call, const auto&) { call.keep = Call::Keep::if_fatal; };

inline Address address_of(CUdeviceptr pointer) { return Address{pointer}; }
inline Address address_of(const void* pointer) { return Address{reinterpret_cast<uintptr_t>(pointer)}; }

struct PointerFacts {
  // Nothing for pageable memory.
  std::optional<Space> space;
  // Also for managed memory, for which older guides promised that a plain copy waits.
  bool synchronous = false;
  bool managed = false;
};

inline PointerFacts ask_driver_about(Address address) {
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,
                        CU_POINTER_ATTRIBUTE_IS_MANAGED};
  unsigned type = 0;
  unsigned synchronous = 0;
  unsigned managed = 0;
  std::array<void*, 3> answers{&type, &synchronous, &managed};
  cuda().cuPointerGetAttributes(attributes.size(), attributes.data(), answers.data(), address.value);
  if (type == 0) return {};
  if (managed != 0) return {Space::device, true, true};
  return {type == CU_MEMORYTYPE_HOST ? Space::pinned : Space::device, synchronous != 0};
}

}  // namespace culprit
