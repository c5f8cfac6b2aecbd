#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace culprit {

// Recent look-ups in a table, which spare their owner its search and its lock. The table's `version` must
// rise whenever an entry leaves it.
template <class Key, class Value, size_t size = 1>
class Recent {
 public:
  // `look_up` gives an optional value.
  std::optional<Value> get(const Key& key, size_t hash, uint64_t version, const auto& look_up) {
    std::optional<Entry>& entry = entries_[hash % size];
    if (entry && entry->key == key && entry->version == version) return entry->value;
    return refill(entry, key, version, look_up);
  }

 private:
  struct Entry {
    Key key;
    uint64_t version;
    Value value;
  };

  [[gnu::cold, gnu::noinline]] static std::optional<Value> refill(std::optional<Entry>& entry, const Key& key,
                                                                  uint64_t version, const auto& look_up) {
    const std::optional<Value> found = look_up();
    if (found) entry = {key, version, *found};
    return found;
  }

  std::array<std::optional<Entry>, size> entries_;
};

}  // namespace culprit
