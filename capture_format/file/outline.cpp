#include "capture_format/file/outline.h"

namespace culprit {

Outline outline_of(const Operation& operation) {
  const auto* launch = operation.succeeded() ? operation.as<GraphLaunch>() : nullptr;
  const auto* remark = operation.stream ? nullptr : operation.as<Gap>();
  return {
      .issued = issued_at(operation),
      .returned = operation.returned,
      .stream = operation.stream,
      .graph = launch != nullptr ? launch->graph : GraphId{},
      .remark = remark != nullptr ? static_cast<uint32_t>(hash_of_text(remark->reason).low | 1) : 0,
      .is_queued = is_queued(operation),
      .is_work = is_work(operation),
      .is_fatal = is_fatal(operation),
      .is_routine = is_routine(operation),
      .occupies_stream = operation.succeeded() && (is_work(operation) || operation.left_breadcrumb ||
                                                   operation.is<HostFunction, GraphLaunch>()),
  };
}

Outline outline_of(const Record& record, const StoredOperation& stored) {
  Outline outline = outline_of(stored.operation);
  outline.serial = stored.serial;
  outline.size = static_cast<uint32_t>(record.payload.size());
  outline.in_ring = record.in_ring;
  return outline;
}

}  // namespace culprit
