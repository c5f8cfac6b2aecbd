// The data of every job: sales with an id, a key, a value and a name that may be null, and a list of tags.
#pragma once

#include "columns.h"

namespace cudf_jobs {

struct Row {
  int64_t id;
  int key;
  std::optional<int64_t> value;
  Text name;
  std::vector<int> tags;

  std::string tag_list() const {
    std::string t = "[";
    for (size_t j = 0; j < tags.size(); j++) t += (j ? "," : "") + to_string(tags[j]);
    return t + "]";
  }

  std::string value_text() const { return value ? to_string(*value) : "null"; }

  std::string line() const {
    return to_string(id) + "|" + to_string(key) + "|" + value_text() + "|" + name.value_or("null") + "|" +
           tag_list();
  }
};

using Rows = std::vector<Row>;

inline Rows sales() {
  Rows all(rows);
  for (int i = 0; i < rows; i++) {
    const uint32_t h = uint32_t(i + 1) * 2654435761u >> 8;
    Row& r = all[i];
    r.id = i;
    r.key = h % 97;
    if (i % 7 != 3) r.value = int64_t(h % 100000) - 5000;
    if (i % 11 != 5) r.name = "name-" + to_string(h % 501);
    for (int j = 0; j < (i + 1) % 4; j++) r.tags.push_back(h % 1000 + j);
  }
  return all;
}

template <typename F>
auto each(const Rows& all, F f) {
  std::vector<decltype(f(all[0]))> v;
  for (auto& r : all) v.push_back(f(r));
  return v;
}

inline Lines lines(const Rows& all) {
  return each(all, [](auto& r) { return r.line(); });
}

inline Column names(const Rows& all, Stream stream) {
  return strings(each(all, [](auto& r) { return r.name; }), stream);
}

inline Table upload(const Rows& all, Stream stream) {
  std::vector<Column> c;
  c.push_back(numbers(each(all, [](auto& r) { return r.id; }), stream));
  c.push_back(numbers(each(all, [](auto& r) { return r.key; }), stream));
  c.push_back(numbers(each(all, [](auto& r) { return r.value.value_or(0); }), stream));
  auto [mask, nulls] = mask_of(each(all, [](auto& r) { return r.value; }), stream);
  c.back()->set_null_mask(std::move(mask), nulls);
  c.push_back(names(all, stream));
  std::vector<int> offsets{0}, tags;
  for (auto& r : all) {
    tags.insert(tags.end(), r.tags.begin(), r.tags.end());
    offsets.push_back(tags.size());
  }
  c.push_back(cudf::make_lists_column(all.size(), numbers(offsets, stream), numbers(tags, stream), 0,
                                      rmm::device_buffer(0, stream)));
  return std::make_unique<cudf::table>(std::move(c));
}

constexpr int stores = 64;  // Keys 64 to 96 match nothing.

inline std::string region(int key) { return "region-" + to_string(key % 9); }

inline Table upload_stores(Stream stream) {
  std::vector<int> keys;
  std::vector<Text> regions;
  for (int k = 0; k < stores; k++) {
    keys.push_back(k);
    regions.push_back(region(k));
  }
  std::vector<Column> c;
  c.push_back(numbers(keys, stream));
  c.push_back(strings(regions, stream));
  return std::make_unique<cudf::table>(std::move(c));
}

}  // namespace cudf_jobs
