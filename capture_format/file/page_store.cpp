#include "capture_format/file/page_store.h"

namespace culprit {

std::optional<Hash> PageStore::save(Bytes page) {
  const Hash name = hash_of(page);
  std::unique_lock lock(mutex_);
  if (pages_.contains(name)) return name;
  lock.unlock();
  Chunk chunk = file_.add_chunk_for(shared_table, page);
  if (!chunk) return std::nullopt;
  commit_alone(chunk, RecordKind::blob, page);
  lock.lock();
  if (!pages_.emplace(name, chunk).second) file_.reclaim(chunk);
  return name;
}

void PageStore::keep_only(const std::unordered_set<Hash>& wanted) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(pages_, [&](const auto& page) {
    if (wanted.contains(page.first)) return false;
    file_.reclaim(page.second);
    return true;
  });
}

}  // namespace culprit
