#include "capture_format/file/message_store.h"

namespace culprit {
namespace {

// A plain message's place is its address. A packed one's has this bit, which no address has, then the number
// of its run, and then its offset there.
constexpr uint64_t is_packed = uint64_t{1} << 63;

}  // namespace

MessagePlace MessageStore::add(const Record& record) {
  if (record.run.empty()) return MessagePlace{reinterpret_cast<uintptr_t>(record.payload.data())};
  if (runs_.empty() || runs_.back().packed.data() != record.run.data()) runs_.push_back({record.run});
  return MessagePlace{is_packed + (runs_.size() - 1) * MessageRun::most_bytes + record.offset_in_run};
}

MessageStore::Run* MessageStore::run_of(MessagePlace place) {
  return place.value < is_packed ? nullptr : &runs_.at((place.value - is_packed) / MessageRun::most_bytes);
}

void MessageStore::expect(MessagePlace place) {
  if (Run* run = run_of(place)) ++run->expected;
}

Bytes MessageStore::get(MessagePlace place, uint32_t size) {
  Run* run = run_of(place);
  if (run == nullptr) return {reinterpret_cast<const std::byte*>(place.value), size};
  if (latest_ != nullptr && latest_ != run && latest_->expected == 0) latest_->unpacked = {};
  latest_ = run;
  if (run->unpacked.empty()) run->unpacked = MessageRun(run->packed);
  if (run->expected != 0) --run->expected;
  return run->unpacked.at(static_cast<uint32_t>(place.value % MessageRun::most_bytes));
}

}  // namespace culprit
