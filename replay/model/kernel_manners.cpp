#include "replay/model/kernel_manners.h"

#include "base/search.h"
#include "capture_format/atomics.h"
#include "capture_format/memory/access.h"

namespace culprit {
namespace {

constexpr uint64_t instruction_bytes = 16;

bool is(const Party& party, AccessKind kind) { return party.kind == static_cast<uint32_t>(kind); }

}  // namespace

KernelManners::KernelManners(std::span<const CubinFunction> functions, uint32_t compute_capability)
    : code_(functions.empty() ? Bytes{} : functions.front().code),
      compute_capability_(compute_capability),
      strong_(strong_accesses_in(code_, compute_capability)) {
  for (const CubinFunction& function : functions) {
    shows_order_of_atomics_ |= culprit::shows_order_of_atomics(function.code);
    awaits_by_barrier_ |= culprit::awaits_async_copies_by_barrier(function.code);
  }
}

Severity KernelManners::severity_of(const Conflict& conflict) const {
  // The one that writes comes second here.
  const auto [one, other] = is(conflict.second, AccessKind::read)
                                ? std::pair(conflict.second, conflict.first)
                                : std::pair(conflict.first, conflict.second);
  if (!code_.empty() && std::max(one.offset, other.offset) + instruction_bytes > code_.size())
    return Severity::on_purpose;
  const auto traits = [&](const Party& party) {
    return is(party, AccessKind::atomic) && !code_.empty()
               ? traits_of_atomic(code_, party.offset, compute_capability_)
               : AtomicTraits{};
  };
  const auto strong = [&](const Party& party) {
    return first_with(strong_, party.offset, &StrongAccess::offset);
  };
  const auto is_strong = [&](const Party& party) {
    return is(party, AccessKind::atomic) || strong(party) != nullptr;
  };

  if (is(one, AccessKind::atomic) && is(other, AccessKind::atomic)) {
    const bool is_narrow = !conflict.is_shared && one.block != other.block &&
                           (traits(one).has_block_scope || traits(other).has_block_scope);
    return is_narrow ? Severity::narrow_scope : Severity::on_purpose;
  }
  const bool converges = is(one, AccessKind::read) && traits(other).converges;
  if (is_strong(one) && is_strong(other)) {
    const bool may_be_ldcg = strong(one) != nullptr && strong(one)->may_be_plain;
    return may_be_ldcg && is(other, AccessKind::atomic) && !converges ? Severity::maybe_on_purpose
                                                                      : Severity::on_purpose;
  }
  return converges || conflict.has_equal_values ? Severity::benign : Severity::race;
}

}  // namespace culprit
