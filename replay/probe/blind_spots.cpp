#include "replay/probe/blind_spots.h"

#include <algorithm>

#include "base/search.h"
#include "capture_format/instructions.h"
#include "replay/model/kernel_code.h"

namespace culprit {

BlindSpots::BlindSpots(const Model& model) : model_(model) {
  if (model.gpu()->compute_capability < 90) return;
  for (const auto& [kernel, functions] : code_of_launched_kernels(model)) {
    if (std::ranges::any_of(functions, has_bulk_copies, &CubinFunction::code))
      with_bulk_copies_.insert(kernel);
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
    if (const auto* tensor = operation.as<Block>()) {
      tensors_.erase(tensor->range.begin);
      if (tensor->event == Block::Event::made) tensors_[tensor->range.begin] = tensor->range;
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
