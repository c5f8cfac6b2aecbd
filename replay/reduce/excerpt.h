#pragma once

#include "replay/engine/outcome.h"
#include "replay/reduce/slice.h"

namespace culprit {

// A few operations of a trace, made into a trace of their own: their allocations, what memory held, the
// operations with the order that the program gave them, and a readback of what they write.
class Excerpt {
 public:
  // `work` is in order. `peeked` has the bytes of each of the inputs' ranges.
  Excerpt(const Model& model, const Footprints& footprints, const Slice& slice, std::span<const OpId> work,
          const Inputs& inputs, std::string_view peeked);

  // The user's data comes in pieces. These are the ones that are not all zeros.
  std::vector<Range> pieces_of_data() const;
  // Makes zeros of the others.
  void keep_data(std::span<const Range> pieces);

  // Makes it say that the program ended as this run of it did. `written` is what was run.
  void take_as_recorded(const Model& written, const Outcome& control);

  // Into an empty file. Stacks go through `named`.
  void write(Descriptor file, TraceId id, const std::function<Stack(StackId)>& named) const;

 private:
  Operation& add(Body body, StreamId stream = {});
  Operation& add_own(const Operation& original);
  Hash add_data(std::string bytes);
  std::set<OpId> choose_setting(const Slice& slice, std::span<const OpId> work) const;
  void restore(const Inputs& inputs, std::string_view peeked);
  void order_after_earlier(const Operation& original);
  void add_work(const Operation& original);
  void read_back(std::span<const OpId> work);

  const Model* model_;
  const Footprints* footprints_;
  const Precedence* order_ = nullptr;
  ContextId context_;
  uint64_t ticks_ = 0;
  std::vector<Operation> operations_;
  // Until it is written, an operation names a blob by its index here. A piece's address is that index times
  // 2^40, plus its offset.
  std::vector<std::string> data_;
  // The original queued operations that are kept, by stream.
  std::map<StreamId, std::vector<OpId>> kept_;
  std::map<OpId, Tick> new_ticks_;
  // What each stream already waits for in each other.
  std::map<std::pair<StreamId, StreamId>, OpId> waits_;
  std::vector<BufferSighting> sightings_;
  StackId witness_;
  // The host's frees of sources that are kept.
  std::map<OpId, std::vector<BufferSighting>> frees_;
};

}  // namespace culprit
