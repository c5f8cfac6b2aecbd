#include "replay/engine/shared_fill.h"

namespace culprit {
namespace {

constexpr std::string_view filling = "filling shared memory";
constexpr unsigned threads = 1024;

// PTX of an old version, which every supported driver compiles for every GPU.
constexpr const char* source = R"(
.version 7.0
.target sm_70
.address_size 64

.extern .shared .align 4 .b8 memory[];

.visible .entry culprit_fill_shared(.param .u32 pattern) {
  .reg .u32 word, place, end, thread, stride;
  .reg .pred inside;
  ld.param.u32 word, [pattern];
  mov.u32 place, memory;
  mov.u32 end, %dynamic_smem_size;
  add.u32 end, end, place;
  mov.u32 thread, %tid.x;
  mad.lo.u32 place, thread, 4, place;
  mov.u32 stride, %ntid.x;
NEXT:
  st.volatile.shared.u32 [place], word;
  mad.lo.u32 place, stride, 4, place;
  setp.lt.u32 inside, place, end;
  @inside bra NEXT;
}
)";

}  // namespace

SharedFill::SharedFill(CUdevice device) {
  CUmodule module = nullptr;
  check(cuda().cuModuleLoadData(&module, source), filling);
  check(cuda().cuModuleGetFunction(&kernel_, module, "culprit_fill_shared"), filling);
  check(cuda().cuDeviceGetAttribute(&multiprocessors_, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device),
        filling);
  check(cuda().cuDeviceGetAttribute(&bytes_, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device),
        filling);
  check(cuda().cuFuncSetAttribute(kernel_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes_), filling);
}

// A block takes all of a multiprocessor's shared memory, so an idle GPU gives one to each.
void SharedFill::queue(uint8_t value, CUstream stream) const {
  const CUlaunchConfig config{2 * static_cast<unsigned>(multiprocessors_),
                              1,
                              1,
                              threads,
                              1,
                              1,
                              static_cast<unsigned>(bytes_),
                              stream};
  uint32_t pattern = value * 0x01010101U;
  void* argument = &pattern;
  check(cuda().cuLaunchKernelEx(&config, kernel_, &argument, nullptr), filling);
}

}  // namespace culprit
