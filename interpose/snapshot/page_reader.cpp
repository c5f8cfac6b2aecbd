#include "interpose/snapshot/page_reader.h"

#include <algorithm>

namespace culprit {
namespace {

// One block of 256 threads takes one entry. It sums two mixes of each word that is not zero and its place.
constexpr const char* source = R"(
.version 7.0
.target sm_70
.address_size 64

.visible .entry culprit_fingerprint(.param .u64 table) {
  .shared .align 8 .u64 sums[2];
  .reg .u32 thread, block;
  .reg .u64 row, page, length, offset, place, word, key, upper, low, high;
  .reg .pred skip;
  ld.param.u64 row, [table];
  mov.u32 block, %ctaid.x;
  mov.u32 thread, %tid.x;
  mad.wide.u32 row, block, 32, row;
  ld.global.u64 page, [row];
  ld.global.u64 length, [row+8];
  mov.u64 low, 0;
  mov.u64 high, 0;
  st.shared.u64 [sums], low;
  st.shared.u64 [sums+8], high;
  bar.sync 0;
  mul.wide.u32 offset, thread, 8;
NEXT:
  setp.ge.u64 skip, offset, length;
  @skip bra DONE;
  add.u64 place, page, offset;
  ld.global.u64 word, [place];
  add.u64 offset, offset, 2048;
  setp.eq.u64 skip, word, 0;
  @skip bra NEXT;
  mul.lo.u64 key, offset, 0x9e3779b97f4a7c15;
  xor.b64 word, word, key;
  shr.u64 upper, word, 30;
  xor.b64 word, word, upper;
  mul.lo.u64 word, word, 0xbf58476d1ce4e5b9;
  shr.u64 upper, word, 27;
  xor.b64 word, word, upper;
  mul.lo.u64 word, word, 0x94d049bb133111eb;
  shr.u64 upper, word, 31;
  xor.b64 word, word, upper;
  add.u64 low, low, word;
  add.u64 word, word, key;
  mul.lo.u64 word, word, 0xd6e8feb86659fd93;
  shr.u64 upper, word, 32;
  xor.b64 word, word, upper;
  add.u64 high, high, word;
  bra NEXT;
DONE:
  red.shared.add.u64 [sums], low;
  red.shared.add.u64 [sums+8], high;
  barrier.sync 0;
  setp.ne.u32 skip, thread, 0;
  @skip ret;
  ld.shared.u64 low, [sums];
  ld.shared.u64 high, [sums+8];
  st.global.u64 [row+16], low;
  st.global.u64 [row+24], high;
}
)";

struct Entry {
  Range page;
  Hash fingerprint;
};
static_assert(sizeof(Entry) == 32);

constexpr uint64_t staging_size = PageReader::page_size * PageReader::pages_at_once;
constexpr std::string_view doing = "reading memory";

}  // namespace

PageReader::PageReader() {
  CUmodule module = nullptr;
  check(cuda().cuModuleLoadData(&module, source), doing);
  check(cuda().cuModuleGetFunction(&kernel_, module, "culprit_fingerprint"), doing);
  check(cuda().cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), doing);
  check(cuda().cuMemHostAlloc(&staging_, staging_size, CU_MEMHOSTALLOC_DEVICEMAP), doing);
}

std::vector<Hash> PageReader::fingerprints(std::span<const Range> pages) const {
  std::vector<Hash> all;
  while (all.size() < pages.size()) {
    const std::span table(static_cast<Entry*>(staging_),
                          std::min(pages.size() - all.size(), staging_size / sizeof(Entry)));
    for (size_t index = all.size(); Entry& entry : table) entry = {pages[index++]};
    const CUlaunchConfig config{static_cast<unsigned>(table.size()), 1, 1, 256, 1, 1, 0, stream_};
    void* address = staging_;
    void* argument = static_cast<void*>(&address);
    check(cuda().cuLaunchKernelEx(&config, kernel_, &argument, nullptr), doing);
    check(cuda().cuStreamSynchronize(stream_), doing);
    for (const Entry& entry : table) all.push_back(entry.fingerprint);
  }
  return all;
}

std::vector<Bytes> PageReader::read(std::span<const Range> pages) const {
  std::vector<Bytes> contents;
  for (const Range page : pages) {
    const std::byte* place = static_cast<std::byte*>(staging_) + contents.size() * page_size;
    check(cuda().cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(place), page.begin.value, page.size, stream_),
          doing);
    contents.emplace_back(place, page.size);
  }
  check(cuda().cuStreamSynchronize(stream_), doing);
  return contents;
}

bool is_readable(Address address) {
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_ACCESS_FLAGS;
  uint64_t flags = 0;
  void* answer = &flags;
  return cuda().cuPointerGetAttributes(1, &attribute, &answer, address.value) == CUDA_SUCCESS && flags != 0;
}

}  // namespace culprit
