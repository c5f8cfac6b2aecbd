#include "replay/engine/transfers.h"

#include <algorithm>

namespace culprit {
namespace {

CUmemorytype type_of(const Region& region) {
  return region.space == Space::pageable ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_UNIFIED;
}

CUresult queue_fill(const Memset& memset, CUstream stream) {
  const Driver& driver = cuda();
  const CUdeviceptr to = memset.to.address.value;
  const uint64_t count = memset.to.width / memset.element_size;
  const auto queue = [&](auto one_row, auto many_rows, auto value) {
    return memset.to.height == 1 ? one_row(to, value, count, stream)
                                 : many_rows(to, memset.to.pitch, value, count, memset.to.height, stream);
  };
  switch (memset.element_size) {
    case 1:
      return queue(driver.cuMemsetD8Async, driver.cuMemsetD2D8Async, static_cast<uint8_t>(memset.value));
    case 2:
      return queue(driver.cuMemsetD16Async, driver.cuMemsetD2D16Async, static_cast<uint16_t>(memset.value));
    case 4:
      return queue(driver.cuMemsetD32Async, driver.cuMemsetD2D32Async, static_cast<uint32_t>(memset.value));
    default: return driver.cuStreamWriteValue64(stream, to, memset.value, 0);
  }
}

}  // namespace

Region packed_like(const Region& shape, const std::byte* buffer) {
  return {Address{reinterpret_cast<uintptr_t>(buffer)}, Space::pageable, shape.width, shape.height,
          shape.width};
}

void copy_region(const Region& from, const Region& to, CUstream stream) {
  if (from.height == 1) {
    check(cuda().cuMemcpyAsync(to.address.value, from.address.value, from.width, stream), "copying");
    return;
  }
  const CUDA_MEMCPY2D shape{.srcMemoryType = type_of(from),
                            .srcHost = reinterpret_cast<const void*>(from.address.value),
                            .srcDevice = from.address.value,
                            .srcPitch = from.pitch,
                            .dstMemoryType = type_of(to),
                            .dstHost = reinterpret_cast<void*>(to.address.value),
                            .dstDevice = to.address.value,
                            .dstPitch = to.pitch,
                            .WidthInBytes = from.width,
                            .Height = from.height};
  check(cuda().cuMemcpy2DAsync(&shape, stream), "copying");
}

void fill_region(const Memset& memset, CUstream stream) {
  if (memset.to.bytes() != 0) check(queue_fill(memset, stream), "setting memory");
}

void fill_span(const Span& span, uint8_t value, CUstream stream) {
  const auto fill = [&](Range row, uint64_t rows) {
    fill_region({{row.begin, Space::device, row.size, rows, Span::period}, value}, stream);
  };
  if (span.mask == Span::all) {
    fill(span.range, 1);
    return;
  }
  // Each byte of the pattern is one column.
  for (uint64_t offset = 0; offset < std::min(Span::period, span.range.size); ++offset) {
    const Range byte{span.range.begin + offset, 1};
    if (!Span{byte, span.mask}.empty()) {
      fill(byte, (span.range.size - offset + Span::period - 1) / Span::period);
    }
  }
}

Hash hash_rows(const Region& region, uint8_t ignored_byte) {
  Hasher hasher;
  std::vector<std::byte> masked;
  for (uint64_t row = 0; row < region.height; ++row) {
    Bytes bytes(reinterpret_cast<const std::byte*>(region.row(row).begin.value), region.width);
    if (ignored_byte != 0) {
      masked.resize(bytes.size());
      std::ranges::replace_copy(bytes, masked.begin(), std::byte{ignored_byte}, std::byte{0});
      bytes = masked;
    }
    hasher.add(bytes);
  }
  return hasher.result();
}

}  // namespace culprit
