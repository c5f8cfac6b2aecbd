#pragma once

#include <algorithm>

#include "interpose/translate/step.h"

namespace culprit {

// Where a call's name or parameters say that one side lies. The driver's own answer comes first.
enum class Side { host, device, either };

// Describes the memory that a copy or memset names, for calls and for graph nodes.
class RegionMaker {
 public:
  Region region(Address address, Side side, uint64_t width, uint64_t height = 1, uint64_t pitch = 0) {
    const Space unknown = side == Side::device ? Space::device : Space::pageable;
    if (width * height == 0) return {address, unknown};
    const PointerFacts facts = ask_driver_about(address);
    synchronous_ |= facts.synchronous && facts.space == Space::device;
    return {address, facts.space.value_or(unknown), width, height, height > 1 ? std::max(pitch, width) : 0};
  }

  // One transfer for each plane of a CUDA_MEMCPY2D or CUDA_MEMCPY3D. Nothing if a side is an array.
  std::optional<std::vector<Transfer>> planes(const auto& shape) {
    if (shape.srcMemoryType == CU_MEMORYTYPE_ARRAY || shape.dstMemoryType == CU_MEMORYTYPE_ARRAY) {
      return std::nullopt;
    }
    const Address from = (shape.srcMemoryType == CU_MEMORYTYPE_HOST ? address_of(shape.srcHost)
                                                                    : address_of(shape.srcDevice)) +
                         (shape.srcY * shape.srcPitch + shape.srcXInBytes);
    const Address to = (shape.dstMemoryType == CU_MEMORYTYPE_HOST ? address_of(shape.dstHost)
                                                                  : address_of(shape.dstDevice)) +
                       (shape.dstY * shape.dstPitch + shape.dstXInBytes);
    std::vector<Transfer> transfers;
    const auto add_plane = [&](uint64_t from_offset, uint64_t to_offset) {
      transfers.push_back({region(from + from_offset, side_of(shape.srcMemoryType), shape.WidthInBytes,
                                  shape.Height, shape.srcPitch),
                           region(to + to_offset, side_of(shape.dstMemoryType), shape.WidthInBytes,
                                  shape.Height, shape.dstPitch)});
    };
    if constexpr (requires { shape.Depth; }) {
      for (uint64_t plane = 0; plane < shape.Depth; ++plane) {
        add_plane((shape.srcZ + plane) * shape.srcHeight * shape.srcPitch,
                  (shape.dstZ + plane) * shape.dstHeight * shape.dstPitch);
      }
    } else {
      add_plane(0, 0);
    }
    return transfers;
  }

  // The members of a batch copy, whose arrays must be there.
  std::vector<Transfer> members(const auto& batch) {
    std::vector<Transfer> transfers;
    for (size_t index = 0, attribute = 0; index < batch.count; ++index) {
      while (attribute + 1 < batch.numAttrs && batch.attrsIdxs[attribute + 1] <= index) ++attribute;
      transfers.push_back({.from = region(address_of(batch.srcs[index]), Side::either, batch.sizes[index]),
                           .to = region(address_of(batch.dsts[index]), Side::either, batch.sizes[index]),
                           .read_during_call = is_read_during_call(batch.attrs[attribute])});
    }
    return transfers;
  }

  // One transfer for each plane of a 3D batch's member. Nothing if a side is an array.
  std::optional<std::vector<Transfer>> planes(const CUDA_MEMCPY3D_BATCH_OP& member) {
    if (member.src.type != CU_MEMCPY_OPERAND_TYPE_POINTER ||
        member.dst.type != CU_MEMCPY_OPERAND_TYPE_POINTER)
      return std::nullopt;
    const auto& from = member.src.op.ptr;
    const auto& to = member.dst.op.ptr;
    const auto [width, height, depth] = member.extent;
    // A length of 0 stands for rows or layers with nothing between them.
    auto transfers = planes(CUDA_MEMCPY3D{.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                                          .srcDevice = from.ptr,
                                          .srcPitch = std::max(from.rowLength, width),
                                          .srcHeight = std::max(from.layerHeight, height),
                                          .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                                          .dstDevice = to.ptr,
                                          .dstPitch = std::max(to.rowLength, width),
                                          .dstHeight = std::max(to.layerHeight, height),
                                          .WidthInBytes = width,
                                          .Height = height,
                                          .Depth = depth});
    if (transfers) {
      for (Transfer& plane : *transfers) plane.read_during_call = is_read_during_call(member);
    }
    return transfers;
  }

  bool saw_synchronous_memory() const { return synchronous_; }

 private:
  static bool is_read_during_call(const auto& attributes) {
    return attributes.srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
  }

  static Side side_of(CUmemorytype type) {
    if (type == CU_MEMORYTYPE_UNIFIED) return Side::either;
    return type == CU_MEMORYTYPE_HOST ? Side::host : Side::device;
  }

  bool synchronous_ = false;
};

}  // namespace culprit
