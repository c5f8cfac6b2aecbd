#include "tools/share/inventory.h"

#include <gtest/gtest.h>

#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

TEST(Inventory, CountsTheBytesOfATraceThatIsMarkedAsHavingNone) {
  TraceBuilder b;
  for (const uint64_t size : {100U, 200'000U})
    b.copy(b.stream(), pageable(size), b.alloc(MemoryKind::device, size));
  const OpId upload = b.copy(b.stream(), pageable(6), b.alloc(MemoryKind::device, 6));
  b.trace().attachments[attached_no_data] = b.blob(bytes_of(attached_no_data));
  EXPECT_EQ(inventory(b.trace()).front(), "your data: 0 bytes of buffer contents");

  std::get<Copy>(b[upload].body).transfers.front().source = b.blob(bytes_of("secret"));
  EXPECT_EQ(inventory(b.trace()).front(), "your data: 6 bytes of buffer contents");
}

}  // namespace
}  // namespace culprit::testing
