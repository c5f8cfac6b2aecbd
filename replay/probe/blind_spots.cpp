#include "replay/probe/blind_spots.h"

#include <algorithm>
#include <cstring>

#include "base/search.h"
#include "capture_format/cubin.h"

namespace culprit {

// NVIDIA does not document the encoding. These are the low bits of UTMALDG, UTMASTG, UTMAREDG, UBLKCP and
// UBLKRED as nvcc emits them for sm_90, sm_100 and sm_120.
bool has_bulk_copies(Bytes instructions) {
  constexpr size_t instruction_bytes = 16;
  constexpr std::array<uint16_t, 5> opcodes{0x1b4, 0x1b5, 0x1b6, 0x1ba, 0x1bb};
  for (size_t offset = 0; offset + instruction_bytes <= instructions.size(); offset += instruction_bytes) {
    uint16_t low = 0;
    std::memcpy(&low, &instructions[offset], sizeof low);
    if (contains(opcodes, low & 0x1ff)) return true;
  }
  return false;
}

BlindSpots::BlindSpots(const Model& model) : model_(model) {
  if (model.gpu()->compute_capability < 90) return;
  const Trace& trace = model.trace();
  std::map<CodeId, CubinSymbols> cubins;
  for (const auto& [id, kernel] : trace.kernels) {
    if (!kernel.code) continue;
    const auto [entry, added] = cubins.try_emplace(kernel.code);
    CubinSymbols& symbols = entry->second;
    if (added) symbols = cubin_symbols(trace.blobs.get(trace.code.at(kernel.code).cubin));
    const auto index =
        static_cast<size_t>(std::ranges::find(symbols.functions, kernel.name) - symbols.functions.begin());
    if (index < symbols.code.size() && has_bulk_copies(symbols.code[index])) with_bulk_copies_.insert(id);
  }
}

void BlindSpots::rewind() {
  memory_ = {};
  tensors_.clear();
  known_operations_ = 0;
}

std::vector<Range> BlindSpots::ranges_of(const Operation& launch) {
  for (; known_operations_ < launch.id.value; ++known_operations_) {
    const Operation& operation = model_.operations()[known_operations_];
    memory_.apply(operation);
    if (const auto* tensor = operation.as<Tensor>()) {
      tensors_.erase(tensor->range.begin);
      if (!tensor->freed) tensors_[tensor->range.begin] = tensor->range;
    }
  }
  std::vector<Range> ranges;
  for (const Address pointer : argument_words(*launch.as<Launch>())) {
    const Allocation* allocation = memory_.last_at(pointer);
    if (allocation == nullptr || allocation->freed_by) continue;
    Range range{pointer, allocation->range.end() - pointer};
    if (const auto* last = last_up_to(tensors_, pointer); last != nullptr && last->second.contains(pointer)) {
      // A tensor may lie across several mappings.
      const Range tensor = last->second;
      if (memory_.last_at(tensor.begin) != nullptr &&
          memory_.last_at(Address{tensor.end().value - 1}) != nullptr)
        range = tensor;
    }
    ranges.push_back(range);
  }
  return joined(std::move(ranges));
}

}  // namespace culprit
