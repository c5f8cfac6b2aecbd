#include "capture_format/trace.h"

#include <algorithm>

#include "base/assertion.h"

namespace culprit {

size_t position_in(std::span<const Operation> operations, OpId id) {
  if (id.value - 1 < operations.size() && operations.back().id.value == operations.size())
    return id.value - 1;
  const auto found = std::ranges::lower_bound(operations, id, {}, &Operation::id);
  ensure(found != operations.end() && found->id == id, "an operation that is needed was left out");
  return static_cast<size_t>(found - operations.begin());
}

const Operation* Trace::entered_at(Tick tick) const {
  // Only copies and host functions are referred to, and those are issued at their entry.
  const auto found = std::ranges::lower_bound(operations, tick, {}, issued_at);
  return found != operations.end() && found->entered == tick ? &*found : nullptr;
}

std::optional<std::string_view> Trace::attachment(std::string_view name) const {
  const auto found = attachments.find(name);
  if (found == attachments.end()) return std::nullopt;
  const Bytes bytes = blobs.get(found->second);
  return std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

const Operation* Trace::first_fatal_error() const {
  const Operation* first = nullptr;
  for (const Operation& operation : operations) {
    if (is_fatal(operation) && (first == nullptr || operation.returned < first->returned)) {
      first = &operation;
    }
  }
  return first;
}

bool Trace::is_programs_work(const Operation& operation) const {
  return is_work(operation) && (!starts_from_snapshot || operation.api || operation.in_graph);
}

std::string_view Trace::api_name(const Operation& operation) const {
  return operation.api ? std::string_view(apis.at(operation.api).name) : kind_name(operation);
}

}  // namespace culprit
