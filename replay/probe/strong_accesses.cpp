#include "replay/probe/strong_accesses.h"

#include "base/search.h"
#include "capture_format/memory/span_map.h"
#include "replay/model/kernel_code.h"

namespace culprit {

StrongInstructions::StrongInstructions(const Model& model) {
  for (const auto& [kernel, functions] : code_of_launched_kernels(model)) {
    if (!functions.empty())
      by_kernel_[kernel] = strong_accesses_in(functions.front().code, model.gpu()->compute_capability);
  }
}

bool StrongInstructions::may_have_any(KernelId kernel) const {
  const auto* accesses = value_at(by_kernel_, kernel);
  return accesses == nullptr || !accesses->empty();
}

std::vector<uint64_t> StrongInstructions::table_of(KernelId kernel, uint64_t first_pc) const {
  std::vector<uint64_t> table;
  if (const auto* accesses = value_at(by_kernel_, kernel)) {
    for (const auto [offset, may_be_plain] : *accesses)
      table.push_back(first_pc + offset + (may_be_plain ? 1 : 0));
  }
  return table;
}

std::vector<Access> without_polling(std::span<const Access> marked) {
  SpanMap<bool> loaded_once;
  std::vector<Access> plain;
  for (const Access& access : marked) {
    if (access.kind == AccessKind::read) loaded_once.assign(access.span, true);
    if (access.kind == AccessKind::write) plain.push_back(access);
  }
  for (const Access& access : marked) {
    if (access.kind == AccessKind::atomic) loaded_once.erase(access.span);
  }
  for (const Access& access : marked) {
    if (access.kind != AccessKind::read) continue;
    loaded_once.for_each(access.span,
                         [&](const Span& bytes, bool) { plain.push_back({bytes, AccessKind::read}); });
  }
  return plain;
}

}  // namespace culprit
