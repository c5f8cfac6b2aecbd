#include "replay/model/host_writes.h"

#include <algorithm>
#include <set>

#include "capture_format/memory/span.h"

namespace culprit {
namespace {

Address page_of(Address piece) { return rounded_out({piece, 1}, host_page_size).begin; }

// The GPU work that may touch each saved page of the scanned ranges. A range may claim any size, so its other
// pages have no entry.
class PageUsers {
 public:
  PageUsers(std::span<const Operation> operations, const Precedence& precedence) : precedence_(precedence) {
    for (const Operation& operation : operations) {
      if (const auto* write = operation.as<HostWrite>()) {
        scanned_.insert(scanned_.end(), write->scanned.begin(), write->scanned.end());
        for (const SavedPiece& piece : write->changed) pages_.try_emplace(page_of(piece.address));
      }
    }
    scanned_ = joined(std::move(scanned_));
  }

  bool empty() const { return scanned_.empty(); }

  void add(Range range, const Operation& user) {
    auto scanned = std::ranges::upper_bound(scanned_, range.begin, {}, &Range::end);
    for (; scanned != scanned_.end() && scanned->begin < range.end(); ++scanned) {
      const Range pages =
          rounded_out(intersection({range}, {*scanned}).value_or(Span{}).range, host_page_size);
      for (auto page = pages_.lower_bound(pages.begin); page != pages_.end() && page->first < pages.end();
           ++page) {
        page->second[user.stream] = user.id;
      }
    }
  }

  struct Use {
    // By work since the piece was last put in place whole.
    bool touched = false;
    std::vector<OpId> unfinished;
  };

  // Forgets the users if all are finished, since the piece is then put in place whole.
  Use take(Address piece, Tick now) {
    std::map<StreamId, OpId>& users = pages_.at(page_of(piece));
    Use use{!users.empty()};
    for (const auto [stream, user] : users) {
      if (precedence_.known_complete_at(user) > now) use.unfinished.push_back(user);
    }
    // Two allocations can share a page, and the other's piece has not been put in place.
    if (use.unfinished.empty() && page_of(piece) == piece && !shared_.contains(piece)) users.clear();
    return use;
  }

  void note_piece(Address piece) {
    if (piece.value % host_page_size != 0) shared_.insert(page_of(piece));
  }

 private:
  const Precedence& precedence_;
  std::vector<Range> scanned_;
  std::map<Address, std::map<StreamId, OpId>> pages_;
  std::set<Address> shared_;
};

// What a host function still holds has changed nothing, and waiting for it would never end. So this gives the
// operation itself, or else the last one before it in its stream that could have started.
OpId last_released(const Precedence& precedence, const Operation& queued, Tick now) {
  const auto is_released = [&](OpId id) { return precedence.released_at(id) <= now; };
  if (is_released(queued.id)) return queued.id;
  const std::vector<OpId>& stream = precedence.streams().at(queued.stream);
  const auto held = std::ranges::partition_point(stream, is_released);
  return held == stream.begin() ? OpId{} : *std::prev(held);
}

void add_named_targets(const Operation& operation, PageUsers& users) {
  if (const auto* memset = operation.as<Memset>()) users.add(memset->to.extent(), operation);
  if (const auto* copy = operation.as<Copy>()) {
    for (const Transfer& transfer : copy->transfers) users.add(transfer.to.extent(), operation);
  }
}

}  // namespace

void apply(const HostPatch& patch, const BlobStore& blobs, std::byte* memory) {
  const Bytes now = blobs.get(patch.contents);
  if (!patch.only_changes) {
    std::ranges::copy(now, memory);
    return;
  }
  const Bytes before = patch.last_look ? blobs.get(*patch.last_look) : Bytes{};
  for (size_t offset = 0; offset < now.size(); ++offset) {
    if (now[offset] != (offset < before.size() ? before[offset] : std::byte{0})) memory[offset] = now[offset];
  }
}

HostWrites::HostWrites(const Trace& trace, std::span<const Operation> operations,
                       const Precedence& precedence, const PerOperation<bool>& runs) {
  PageUsers users(operations, precedence);
  if (users.empty()) return;
  std::map<Address, Hash> pieces;
  // Each thread's latest look, which is for its next launch.
  std::map<ThreadId, OpId> looks;

  for (const Operation& operation : operations) {
    if (!runs[operation.id]) continue;
    if (const auto* alloc = operation.as<Alloc>()) {
      pieces.erase(pieces.lower_bound(alloc->range.begin), pieces.lower_bound(alloc->range.end()));
    }
    add_named_targets(operation, users);
    const bool is_whole_call =
        operation.in_graph ? operation.is<GraphLaunch>() : operation.is<Launch, Copy>();
    if (const auto look = is_whole_call ? looks.extract(operation.thread) : decltype(looks)::node_type{}) {
      for (const Range scanned : trace[look.mapped()].as<HostWrite>()->scanned) users.add(scanned, operation);
    }
    const auto* write = operation.as<HostWrite>();
    if (write == nullptr) continue;
    looks[operation.thread] = operation.id;

    std::map<Address, std::optional<Hash>> last_looks;
    for (const SavedPiece& piece : write->changed) {
      const auto [entry, added] = pieces.try_emplace(piece.address, piece.contents);
      last_looks[piece.address] =
          added ? std::nullopt : std::optional(std::exchange(entry->second, piece.contents));
      users.note_piece(piece.address);
    }
    std::set<OpId> waits;
    for (const Range scanned : write->scanned) {
      for (auto piece = pieces.lower_bound(scanned.begin);
           piece != pieces.end() && piece->first < scanned.end(); ++piece) {
        const auto [touched, unfinished] = users.take(piece->first, operation.entered);
        const auto changed = last_looks.find(piece->first);
        // Bytes that look unchanged may have been set by the GPU and set back by the host.
        if (unfinished.empty() && (touched || changed != last_looks.end())) {
          patches_[operation.id].push_back({piece->first, piece->second});
        }
        if (unfinished.empty() || changed == last_looks.end()) continue;
        patches_[operation.id].push_back({piece->first, piece->second, true, changed->second});
        for (const OpId user : unfinished) {
          if (const OpId started = last_released(precedence, trace[user], operation.entered))
            waits.insert(started);
        }
      }
    }
    if (!waits.empty()) waits_[operation.id].assign(waits.begin(), waits.end());
  }
}

std::span<const HostPatch> HostWrites::patches(OpId host_write) const {
  const auto found = patches_.find(host_write);
  return found == patches_.end() ? std::span<const HostPatch>{} : found->second;
}

}  // namespace culprit
