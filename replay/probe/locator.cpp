#include "replay/probe/locator.h"

#include <cstring>

#include "base/search.h"

namespace culprit {

std::vector<probe::Watch> watches_for(const task::Locate& queries, OpId launch, const Relocate& relocate) {
  std::vector<probe::Watch> watches;
  for (uint32_t index = 0; index < queries.size(); ++index) {
    const Query& query = queries[index];
    if (query.launch != launch) continue;
    if (query.sought != Query::Sought::bytes)
      watches.push_back({.sought = static_cast<probe::Sought>(query.sought), .query = index});
    for (const Span& recorded : query.bytes) {
      const auto [range, mask] = recorded.moved(recorded.range.begin, relocate(recorded.range.begin));
      watches.push_back({range.begin.value, range.end().value, mask, probe::these_bytes, index});
    }
  }
  return watches;
}

std::vector<std::vector<Instruction>> answers_from(const task::Locate& queries,
                                                   std::span<const probe::Hit> hits,
                                                   const std::map<OpId, std::vector<LoadedCode>>& code) {
  std::vector<std::vector<Instruction>> answers(queries.size());
  for (const probe::Hit& hit : hits) {
    // A kernel that writes wildly can reach the hits too.
    if (hit.is_whole != 1 || hit.query >= queries.size() || hit.plane >= access_nouns.size()) continue;
    const Query& query = queries[hit.query];
    const std::vector<LoadedCode>* functions = value_at(code, query.launch);
    const auto holds_it = [&](const LoadedCode& function) { return function.pcs.contains(Address{hit.pc}); };
    const LoadedCode* function = functions != nullptr ? first_where(*functions, holds_it) : nullptr;
    if (function == nullptr) continue;
    answers[hit.query].push_back({.launch = query.launch,
                                  .access = static_cast<AccessKind>(hit.plane),
                                  .function = function->name,
                                  .offset = Address{hit.pc} - function->pcs.begin,
                                  .block = std::to_array(hit.block),
                                  .thread = std::to_array(hit.thread),
                                  .bad_address = query.sought == Query::Sought::bytes
                                                     ? std::nullopt
                                                     : std::optional(Address{hit.address})});
  }
  return answers;
}

bool Locator::asks_about(OpId launch) const { return contains(queries_, launch, &Query::launch); }

probe::WatchList Locator::begin_launch(OpId launch, std::vector<LoadedCode> code, const Relocate& relocate,
                                       CUstream stream) {
  code_[launch] = std::move(code);
  const std::vector<probe::Watch> watches = watches_for(queries_, launch, relocate);
  if (watches.empty()) return {};
  const size_t bytes = watches.size() * sizeof(probe::Watch);
  std::vector<uint64_t> words(bytes / sizeof(uint64_t));
  std::memcpy(words.data(), watches.data(), bytes);
  return {reinterpret_cast<const probe::Watch*>(send(words, watches_, stream)),
          static_cast<uint32_t>(watches.size()), keys_.as<unsigned long long>(), hits_.as<probe::Hit>()};
}

std::vector<std::vector<Instruction>> Locator::answers() const {
  return answers_from(queries_, {hits_.as<probe::Hit>(), probe::hit_slots}, code_);
}

}  // namespace culprit
