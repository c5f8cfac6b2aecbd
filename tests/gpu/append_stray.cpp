// append_stray TRACE NEW unallocated|mapped|overrun ADDRESS: a copy of the trace that ends with a memset at
// this address. Nothing allocates it, or a device allocation does, or it begins in a far smaller registered
// one.

#include <algorithm>

#include "tests/support/files.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): an abort fails the test
  using namespace culprit;
  if (argc != 5) return 2;
  Trace trace = read_trace(argv[1]);
  const std::string_view how = argv[3];
  const Range page{Address{std::stoull(argv[4], nullptr, 0)}, host_page_size};
  const Operation work = *std::ranges::find_if(trace.operations, is_work);
  const auto append = [&](Body body, StreamId stream) {
    const uint64_t last = trace.operations.back().returned.value;
    trace.operations.push_back({.entered = Tick{last + 1},
                                .returned = Tick{last + 2},
                                .context = work.context,
                                .stream = stream,
                                .body = std::move(body)});
  };
  if (how != "unallocated")
    append(Alloc{how == "mapped" ? MemoryKind::device : MemoryKind::registered, page}, {});
  append(Memset{{page.begin, Space::device, how == "overrun" ? uint64_t{1} << 30 : page.size}}, work.stream);
  testing::write_trace(trace, argv[2]);
}
