#include "interpose/translate/regions.h"

namespace culprit {
namespace {

class CopyBuilder : public RegionMaker {
 public:
  CopyBuilder(Call& call, const auto& parameters) : call_(call) {
    if constexpr (requires { parameters.hStream; }) {
      call.recorder.streams().use(call, parameters.hStream);
    } else {
      call.recorder.streams().use(call, nullptr);
      unsigned flags = 0;
      cuda().cuCtxGetFlags(&flags);
      mode_ = (flags & CU_CTX_SYNC_MEMOPS) != 0 ? CallMode::synchronous : CallMode::plain;
    }
  }

  void copy(std::vector<Transfer> transfers) { call_.operation.body = Copy{std::move(transfers), mode()}; }
  void batch(std::vector<Transfer> transfers) {
    const auto reads_heap_late = [](const Transfer& member) {
      return member.from.space == Space::pageable && !member.read_during_call;
    };
    if (call_.recorder.saves_data() && std::ranges::any_of(transfers, reads_heap_late)) watch_frees();
    call_.operation.body = Copy{std::move(transfers), mode(), true};
  }
  void array_gap() { call_.operation.body = Gap{"a copy to or from a CUDA array cannot be replayed"}; }
  void memset(Region to, uint64_t value, uint8_t element_size) {
    call_.operation.body = Memset{to, value, element_size, mode()};
  }

 private:
  CallMode mode() const {
    return mode_ == CallMode::plain && saw_synchronous_memory() ? CallMode::synchronous : mode_;
  }

  Call& call_;
  CallMode mode_ = CallMode::async;
};

void copy_bytes(Call& call, const auto& p, auto to, Side to_side, auto from, Side from_side) {
  CopyBuilder builder(call, p);
  builder.copy({{builder.region(address_of(from), from_side, p.ByteCount),
                 builder.region(address_of(to), to_side, p.ByteCount)}});
}

constexpr auto copy_any = [](Call& call, const auto& p) {
  copy_bytes(call, p, p.dst, Side::either, p.src, Side::either);
};
constexpr auto upload = [](Call& call, const auto& p) {
  copy_bytes(call, p, p.dstDevice, Side::device, p.srcHost, Side::host);
};
constexpr auto download = [](Call& call, const auto& p) {
  copy_bytes(call, p, p.dstHost, Side::host, p.srcDevice, Side::device);
};
constexpr auto copy_on_device = [](Call& call, const auto& p) {
  copy_bytes(call, p, p.dstDevice, Side::device, p.srcDevice, Side::device);
};

constexpr auto copy_shaped = [](Call& call, const auto& p) {
  CopyBuilder builder(call, p);
  if (p.pCopy == nullptr) return;
  if (auto planes = builder.planes(*p.pCopy)) {
    builder.copy(std::move(*planes));
  } else {
    builder.array_gap();
  }
};

constexpr auto copy_batch = [](Call& call, const auto& p) {
  CopyBuilder builder(call, p);
  if (p.dsts && p.srcs && p.sizes && p.attrs && p.attrsIdxs && p.numAttrs != 0)
    builder.batch(builder.members(p));
};

// CUDA defines it as a batch of one.
void copy_with_attributes(Call& call, cuMemcpyWithAttributesAsync_params p) {
  size_t first = 0;
  copy_batch(call, cuMemcpyBatchAsync_v2_params{&p.dst, &p.src, &p.size, 1, p.attr, &first, 1, p.hStream});
}

constexpr auto copy_shaped_batch = [](Call& call, const auto& p) {
  CopyBuilder builder(call, p);
  if (p.opList == nullptr) return;
  std::vector<Transfer> transfers;
  for (const CUDA_MEMCPY3D_BATCH_OP& member : std::span(p.opList, p.numOps)) {
    const auto planes = builder.planes(member);
    if (!planes) return builder.array_gap();
    transfers.insert(transfers.end(), planes->begin(), planes->end());
  }
  builder.batch(std::move(transfers));
};

void copy_shaped_with_attributes(Call& call, const cuMemcpy3DWithAttributesAsync_params& p) {
  copy_shaped_batch(call, cuMemcpy3DBatchAsync_v2_params{1, p.op, p.flags, p.hStream});
}

auto element_of(const auto& p) {
  if constexpr (requires { p.uc; }) {
    return p.uc;
  } else if constexpr (requires { p.us; }) {
    return p.us;
  } else {
    return p.ui;
  }
}

constexpr auto fill = [](Call& call, const auto& p) {
  CopyBuilder builder(call, p);
  const auto element = element_of(p);
  builder.memset(builder.region(address_of(p.dstDevice), Side::device, p.N * sizeof element), element,
                 sizeof element);
};

constexpr auto fill_rows = [](Call& call, const auto& p) {
  CopyBuilder builder(call, p);
  const auto element = element_of(p);
  builder.memset(
      builder.region(address_of(p.dstDevice), Side::device, p.Width * sizeof element, p.Height, p.dstPitch),
      element, sizeof element);
};

constexpr auto write_value = [](Call& call, const auto& p) {
  const struct {
    CUstream hStream;
  } in_stream{p.stream};
  CopyBuilder builder(call, in_stream);
  builder.memset(builder.region(address_of(p.addr), Side::device, sizeof p.value), p.value, sizeof p.value);
};

constexpr std::array table{
    CULPRIT_ON_ENTRY(cuMemcpy, copy_any),
    CULPRIT_ON_ENTRY(cuMemcpyAsync, copy_any),
    CULPRIT_ON_ENTRY(cuMemcpyHtoD_v2, upload),
    CULPRIT_ON_ENTRY(cuMemcpyHtoDAsync_v2, upload),
    CULPRIT_ON_ENTRY(cuMemcpyDtoH_v2, download),
    CULPRIT_ON_ENTRY(cuMemcpyDtoHAsync_v2, download),
    CULPRIT_ON_ENTRY(cuMemcpyDtoD_v2, copy_on_device),
    CULPRIT_ON_ENTRY(cuMemcpyDtoDAsync_v2, copy_on_device),
    CULPRIT_ON_ENTRY(cuMemcpyPeerAsync, copy_on_device),
    CULPRIT_ON_ENTRY(cuMemcpy2D_v2, copy_shaped),
    CULPRIT_ON_ENTRY(cuMemcpy2DUnaligned_v2, copy_shaped),
    CULPRIT_ON_ENTRY(cuMemcpy2DAsync_v2, copy_shaped),
    CULPRIT_ON_ENTRY(cuMemcpy3D_v2, copy_shaped),
    CULPRIT_ON_ENTRY(cuMemcpy3DAsync_v2, copy_shaped),
    CULPRIT_ON_ENTRY(cuMemcpyBatchAsync, copy_batch),
    CULPRIT_ON_ENTRY(cuMemcpyBatchAsync_v2, copy_batch),
    CULPRIT_ON_ENTRY(cuMemcpyWithAttributesAsync, copy_with_attributes),
    CULPRIT_ON_ENTRY(cuMemcpy3DBatchAsync, copy_shaped_batch),
    CULPRIT_ON_ENTRY(cuMemcpy3DBatchAsync_v2, copy_shaped_batch),
    CULPRIT_ON_ENTRY(cuMemcpy3DWithAttributesAsync, copy_shaped_with_attributes),
    CULPRIT_ON_ENTRY(cuMemsetD8_v2, fill),
    CULPRIT_ON_ENTRY(cuMemsetD16_v2, fill),
    CULPRIT_ON_ENTRY(cuMemsetD32_v2, fill),
    CULPRIT_ON_ENTRY(cuMemsetD8Async, fill),
    CULPRIT_ON_ENTRY(cuMemsetD16Async, fill),
    CULPRIT_ON_ENTRY(cuMemsetD32Async, fill),
    CULPRIT_ON_ENTRY(cuMemsetD2D8_v2, fill_rows),
    CULPRIT_ON_ENTRY(cuMemsetD2D16_v2, fill_rows),
    CULPRIT_ON_ENTRY(cuMemsetD2D32_v2, fill_rows),
    CULPRIT_ON_ENTRY(cuMemsetD2D8Async, fill_rows),
    CULPRIT_ON_ENTRY(cuMemsetD2D16Async, fill_rows),
    CULPRIT_ON_ENTRY(cuMemsetD2D32Async, fill_rows),
    CULPRIT_ON_ENTRY(cuStreamWriteValue32_v2, write_value),
    CULPRIT_ON_ENTRY(cuStreamWriteValue64_v2, write_value),
};

}  // namespace

std::span<const Translation> copy_translations() { return table; }

}  // namespace culprit
