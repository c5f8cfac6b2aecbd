// Columns from host vectors, and tables back as lines of text.
#pragma once

#include <memory>
#include <optional>

#include <cudf/column/column_factories.hpp>
#include <cudf/null_mask.hpp>
#include <cudf/table/table.hpp>

#include "job.h"

namespace cudf_jobs {

using cudf::type_id;
using std::to_string;
using Column = std::unique_ptr<cudf::column>;
using Table = std::unique_ptr<cudf::table>;
using Text = std::optional<std::string>;

template <typename T>
rmm::device_buffer send(const std::vector<T>& v, Stream stream) {
  rmm::device_buffer b(v.size() * sizeof(T), stream);
  if (b.size()) CUDF_CUDA_TRY(cudaMemcpyAsync(b.data(), v.data(), b.size(), cudaMemcpyHostToDevice, stream));
  stream.synchronize();
  return b;
}

template <typename T>
std::vector<T> fetch(const T* p, size_t n, Stream stream) {
  std::vector<T> v(n);
  if (n) CUDF_CUDA_TRY(cudaMemcpyAsync(v.data(), p, n * sizeof(T), cudaMemcpyDeviceToHost, stream));
  stream.synchronize();
  return v;
}

template <typename T>
std::pair<rmm::device_buffer, int> mask_of(const std::vector<std::optional<T>>& v, Stream stream) {
  std::vector<uint32_t> words(cudf::bitmask_allocation_size_bytes(v.size()) / 4);
  int nulls = 0;
  for (size_t i = 0; i < v.size(); i++) {
    if (v[i]) {
      words[i / 32] |= 1U << i % 32;
    } else {
      nulls++;
    }
  }
  return {nulls ? send(words, stream) : rmm::device_buffer(0, stream), nulls};
}

template <typename T>
Column numbers(const std::vector<T>& v, Stream stream) {
  return std::make_unique<cudf::column>(cudf::data_type{cudf::type_to_id<T>()}, v.size(), send(v, stream),
                                        rmm::device_buffer(0, stream), 0);
}

inline Column strings(const std::vector<Text>& v, Stream stream) {
  std::vector<int> offsets{0};
  std::vector<char> chars;
  for (auto& t : v) {
    if (t) chars.insert(chars.end(), t->begin(), t->end());
    offsets.push_back(chars.size());
  }
  auto [mask, nulls] = mask_of(v, stream);
  return cudf::make_strings_column(v.size(), numbers(offsets, stream), send(chars, stream), nulls,
                                   std::move(mask));
}

inline Lines cells(cudf::column_view c, Stream stream) {
  const int n = c.size();
  Lines out;
  if (!n) return out;
  auto print = [&](const auto& v) {
    for (auto x : v) out.push_back(to_string(int64_t(x)));
  };
  switch (c.type().id()) {
    case type_id::BOOL8: print(fetch(c.data<uint8_t>(), n, stream)); break;
    case type_id::INT32: print(fetch(c.data<int32_t>(), n, stream)); break;
    case type_id::INT64:
    case type_id::TIMESTAMP_SECONDS: print(fetch(c.data<int64_t>(), n, stream)); break;
    case type_id::STRING: {
      auto at = fetch(c.child(0).data<int>() + c.offset(), n + 1, stream);
      auto chars = fetch(c.head<char>(), at[n], stream);
      const std::string all(chars.begin(), chars.end());
      for (int i = 0; i < n; i++) out.push_back(all.substr(at[i], at[i + 1] - at[i]));
      break;
    }
    case type_id::LIST: {
      auto at = fetch(c.child(0).data<int>() + c.offset(), n + 1, stream);
      auto items = cells(c.child(1), stream);
      for (int i = 0; i < n; i++) {
        std::string list = "[";
        for (int j = at[i]; j < at[i + 1]; j++) list += (j > at[i] ? "," : "") + items.at(j);
        out.push_back(list + "]");
      }
      break;
    }
    default: throw std::runtime_error("unexpected type " + to_string(int(c.type().id())));
  }
  if (c.nullable()) {
    auto words = fetch(c.null_mask(), (c.offset() + n + 31) / 32, stream);
    for (int i = 0, b = c.offset(); i < n; i++, b++)
      if (!(words[b / 32] >> b % 32 & 1)) out[i] = "null";
  }
  return out;
}

inline Lines lines(cudf::table_view t, Stream stream) {
  Lines out(t.num_rows());
  for (int c = 0; c < t.num_columns(); c++) {
    auto column = cells(t.column(c), stream);
    for (size_t i = 0; i < out.size(); i++) out[i] += (c ? "|" : "") + column[i];
  }
  return out;
}

}  // namespace cudf_jobs
