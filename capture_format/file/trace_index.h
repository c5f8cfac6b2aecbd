#pragma once

#include <unordered_set>

#include "capture_format/file/assemble.h"
#include "capture_format/trace.h"

namespace culprit {

// A trace that has been checked and put in order, but whose operations are still in the file.
class TraceIndex {
 public:
  // With `only_the_end`, it reads that many segments, and no blobs. Throws BadInput, which leaves the path to
  // the caller.
  explicit TraceIndex(const std::filesystem::path& path, std::optional<uint64_t> only_the_end = {});

  // All but the operations.
  const Trace& definitions() const { return trace_; }
  const Outlines& outlines() const { return assembly_.operations; }
  // The stream's latest breadcrumb. It may fall short of what the operations say, and never exceeds that.
  Tick reached_by(StreamId stream) const;
  // The messages of the operations that saw those breadcrumbs, and of each thread's last.
  std::unordered_set<MessagePlace> latest_messages() const;

  // Decodes the operations that `keeps`, which must give one answer for each, and the launches of graphs that
  // are too large, since those are gaps. Throws BadInput.
  Trace load(const std::function<bool(const Outline&, OpId)>& keeps) &&;

 private:
  struct Latest {
    Tick tick;
    MessagePlace message;

    void raise(Tick other, MessagePlace its_message) {
      if (tick < other) *this = {other, its_message};
    }
  };
  struct LastOfThread {
    Latest operation;
    Latest driver_call;
  };

  void take(const Record& record, StoredParts& parts);
  void note_progress(const Operation& operation, MessagePlace message);
  bool drop_broken_operations(Outlines& operations, bool doubts_all);
  Operation operation_of(const Outline& outline);
  Operation decoded(const Outline& outline);

  Trace trace_;
  bool has_only_the_end_;
  FileSummary summary_;
  MessageStore messages_;
  Assembly assembly_;
  std::unordered_map<StreamId, Latest> progress_;
  std::unordered_map<ThreadId, LastOfThread> threads_;
};

}  // namespace culprit
