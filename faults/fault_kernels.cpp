#include "faults/fault_kernels.h"

namespace culprit {
namespace {

// PTX of an old version, which every supported driver compiles for every GPU. The delay counts its rounds
// as well as the time, so that it ends whatever the timer does.
constexpr const char* source = R"(
.version 7.0
.target sm_70
.address_size 64

.visible .entry culprit_wild_store(.param .u64 address) {
  .reg .u64 target;
  ld.param.u64 target, [address];
  st.volatile.global.u64 [target], target;
}

.visible .entry culprit_trap(.param .u64 unused) {
  trap;
}

.extern .func __assertfail(.param .b64 text, .param .b64 file, .param .b32 line, .param .b64 function,
                           .param .b64 character_size);

// "injected"
.global .b8 word[9] = {105, 110, 106, 101, 99, 116, 101, 100, 0};

.visible .entry culprit_assert(.param .u64 unused) {
  .reg .u64 text;
  .param .b64 message;
  .param .b64 file;
  .param .b32 line;
  .param .b64 function;
  .param .b64 character_size;
  cvta.global.u64 text, word;
  st.param.b64 [message], text;
  st.param.b64 [file], text;
  st.param.b32 [line], 0;
  st.param.b64 [function], text;
  st.param.b64 [character_size], 1;
  call.uni __assertfail, (message, file, line, function, character_size);
  ret;
}

// The mask lies above the address.
.visible .entry culprit_flip(.param .u64 mask_and_address) {
  .reg .u64 target, mask, value;
  ld.param.u64 target, [mask_and_address];
  shr.u64 mask, target, 56;
  and.b64 target, target, 0x00ffffffffffffff;
  ld.global.u8 value, [target];
  xor.b64 value, value, mask;
  st.global.u8 [target], value;
}

.visible .entry culprit_delay(.param .u64 nanoseconds) {
  .reg .u64 rounds, now, end;
  .reg .pred early, again;
  ld.param.u64 rounds, [nanoseconds];
  mov.u64 now, %globaltimer;
  add.u64 end, now, rounds;
  shr.u64 rounds, rounds, 6;
ROUND:
  nanosleep.u32 1000;
  mov.u64 now, %globaltimer;
  sub.s64 rounds, rounds, 1;
  setp.lt.u64 early, now, end;
  setp.gt.and.s64 again, rounds, 0, early;
  @again bra ROUND;
}
)";

// In the first page, which is never mapped.
constexpr uint64_t wild_address = 0x10;

void launch_one_thread(CUfunction kernel, uint64_t argument, CUstream stream) {
  const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, stream};
  void* arguments = &argument;
  check(cuda().cuLaunchKernelEx(&config, kernel, &arguments, nullptr), "injecting a fault");
}

}  // namespace

FaultKernels::FaultKernels() {
  constexpr std::string_view doing = "loading the fault kernels";
  CUmodule module = nullptr;
  check(cuda().cuModuleLoadData(&module, source), doing);
  check(cuda().cuModuleGetFunction(&wild_store_, module, "culprit_wild_store"), doing);
  check(cuda().cuModuleGetFunction(&trap_, module, "culprit_trap"), doing);
  check(cuda().cuModuleGetFunction(&assert_, module, "culprit_assert"), doing);
  check(cuda().cuModuleGetFunction(&flip_, module, "culprit_flip"), doing);
  check(cuda().cuModuleGetFunction(&delay_, module, "culprit_delay"), doing);
}

void FaultKernels::launch(Fault fault, CUstream stream) const {
  switch (fault.kind) {
    case Fault::Kind::illegal_address: launch_one_thread(wild_store_, wild_address, stream); break;
    case Fault::Kind::trap: launch_one_thread(trap_, 0, stream); break;
    case Fault::Kind::delay:
      launch_one_thread(delay_, static_cast<uint64_t>(fault.delay.count()), stream);
      break;
    case Fault::Kind::assertion: launch_one_thread(assert_, 0, stream); break;
    default: break;
  }
}

void FaultKernels::flip(Address byte, uint8_t mask, CUstream stream) const {
  launch_one_thread(flip_, uint64_t{mask} << 56 | byte.value, stream);
}

}  // namespace culprit
