// The recorder refuses a driver that lacks any of its functions, so each gets a weak definition here.

#include "driver/driver.h"

// The label is the name after cuda.h's renames, and spares each stub its function's parameters.
#define STAND_IN_QUOTE(name) #name
#define STAND_IN_STUB(name)                                                                             \
  __attribute__((weak, visibility("default"))) CUresult unsupported_##name() asm(STAND_IN_QUOTE(name)); \
  CUresult unsupported_##name() { return CUDA_ERROR_NOT_SUPPORTED; }

CULPRIT_DRIVER_FUNCTIONS(STAND_IN_STUB)
