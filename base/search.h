#pragma once

#include <algorithm>
#include <functional>
#include <iterator>
#include <ranges>

// Searches that give a pointer, or null, so that no caller compares iterators.

namespace culprit {

template <std::ranges::borrowed_range Items, class Test>
auto* first_where(Items&& items, Test test) {
  const auto found = std::ranges::find_if(items, test);
  return found == std::ranges::end(items) ? nullptr : &*found;
}

template <std::ranges::borrowed_range Items, class Value, class Projection = std::identity>
auto* first_with(Items&& items, const Value& value, Projection projection = {}) {
  return first_where(items, [&](const auto& item) { return std::invoke(projection, item) == value; });
}

template <class Items, class Value, class Projection = std::identity>
bool contains(const Items& items, const Value& value, Projection projection = {}) {
  return std::ranges::find(items, value, projection) != std::ranges::end(items);
}

// The value that a map has for the key.
template <class Map>
auto* value_at(Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

// The last entry of an ordered map whose key is at most this one. In a map of disjoint ranges by their
// starts, that is the only one that can hold an address.
template <class Map>
auto* last_up_to(Map& map, const typename Map::key_type& key) {
  const auto after = map.upper_bound(key);
  return after == map.begin() ? nullptr : &*std::prev(after);
}

// The same for a sequence that is sorted by the projection.
template <std::ranges::borrowed_range Items, class Key, class Projection>
auto* last_up_to(Items&& items, const Key& key, Projection projection) {
  const auto after = std::ranges::upper_bound(items, key, {}, projection);
  return after == std::ranges::begin(items) ? nullptr : &*std::prev(after);
}

}  // namespace culprit
