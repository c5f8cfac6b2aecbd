// Correct jobs, which call libcudf as Spark does.

#include <deque>

#include <cudf/aggregation.hpp>
#include <cudf/concatenate.hpp>
#include <cudf/contiguous_split.hpp>
#include <cudf/copying.hpp>
#include <cudf/groupby.hpp>
#include <cudf/io/orc.hpp>
#include <cudf/join/join.hpp>
#include <cudf/partitioning.hpp>
#include <cudf/sorting.hpp>
#include <cudf/strings/contains.hpp>
#include <cudf/strings/regex/regex_program.hpp>
#include <cudf/strings/replace_re.hpp>

#include "formats.h"

namespace cudf_jobs {
namespace {

Table take(cudf::table_view t, const rmm::device_uvector<int>& map, Stream stream) {
  const cudf::column_view view(cudf::data_type{type_id::INT32}, map.size(), map.data(), nullptr, 0);
  return cudf::gather(t, view, cudf::out_of_bounds_policy::DONT_CHECK, stream);
}

// Gives key, sum(value) and count(value), sorted by key.
Table totals(cudf::column_view keys, cudf::column_view values, Stream stream) {
  cudf::groupby::groupby by(cudf::table_view({keys}));
  std::vector<cudf::groupby::aggregation_request> ask(1);
  ask[0].values = values;
  ask[0].aggregations.push_back(cudf::make_sum_aggregation<cudf::groupby_aggregation>());
  ask[0].aggregations.push_back(cudf::make_count_aggregation<cudf::groupby_aggregation>());
  auto [groups, out] = by.aggregate(ask, stream);
  const cudf::table_view all(
      {groups->view().column(0), out[0].results[0]->view(), out[0].results[1]->view()});
  return cudf::sort_by_key(all, groups->view(), {}, {}, stream);
}

template <typename F>
Lines totals(const Rows& all, F key_of) {
  std::map<std::string, std::pair<int64_t, int>> sums;
  for (auto& r : all) {
    const Text key = key_of(r);
    if (!key) continue;
    sums[*key].first += r.value.value_or(0);
    sums[*key].second += r.value.has_value();
  }
  Lines out;
  for (auto& [k, v] : sums)
    out.push_back(k + "|" + (v.second ? to_string(v.first) : "null") + "|" + to_string(v.second));
  return sorted(out);
}

void parquet(io::compression_type how, Stream stream) {
  const auto all = sales();
  const auto file = to_parquet(all, how, stream);
  expect("parquet", lines(read_parquet(source(file), stream)->view(), stream), lines(all));
}

void parquet_snappy(Stream stream) { parquet(io::compression_type::SNAPPY, stream); }

void parquet_plain(Stream stream) { parquet(io::compression_type::NONE, stream); }

// Through KvikIO's threads and bounce buffers, and nvCOMP's zstd.
void parquet_file(Stream stream) {
  char path[] = "sales-XXXXXX";
  close(mkstemp(path));
  const auto all = sales();
  write_parquet(io::sink_info(std::string(path)), upload(all, stream)->view(), io::compression_type::ZSTD,
                stream);
  const auto back = read_parquet(io::source_info(std::string(path)), stream);
  unlink(path);
  expect("parquet file", lines(back->view(), stream), lines(all));
}

void orc(Stream stream) {
  const auto all = sales();
  const auto t = upload(all, stream);
  std::vector<char> file;
  io::write_orc(io::orc_writer_options::builder(io::sink_info(&file), t->view())
                    .compression(io::compression_type::SNAPPY)
                    .build(),
                stream);
  stream.synchronize();
  expect(
      "orc",
      lines(io::read_orc(io::orc_reader_options::builder(source(file)).build(), stream).tbl->view(), stream),
      lines(all));
}

void groupby(Stream stream) {
  const auto all = sales();
  const auto t = upload(all, stream);
  const auto v = t->view();
  expect("by key", sorted(lines(totals(v.column(1), v.column(2), stream)->view(), stream)),
         totals(all, [](auto& r) { return Text(to_string(r.key)); }));
  expect("by name", sorted(lines(totals(v.column(3), v.column(2), stream)->view(), stream)),
         totals(all, [](auto& r) { return r.name; }));
}

void sort(Stream stream) {
  auto all = sales();
  const auto t = upload(all, stream);
  const auto out = cudf::sort_by_key(t->view(), t->view().select({3, 0}),
                                     {cudf::order::ASCENDING, cudf::order::DESCENDING},
                                     {cudf::null_order::BEFORE, cudf::null_order::BEFORE}, stream);
  std::sort(all.begin(), all.end(),
            [](auto& a, auto& b) { return a.name != b.name ? a.name < b.name : a.id > b.id; });
  expect("sort", lines(out->view(), stream), lines(all));
}

void join(Stream stream) {
  const auto all = sales();
  const auto left = upload(all, stream), right = upload_stores(stream);
  const auto [l, r] = cudf::inner_join(left->view().select({1}), right->view().select({0}),
                                       cudf::null_equality::EQUAL, stream);
  const auto a = take(left->view(), *l, stream), b = take(right->view().select({1}), *r, stream);
  Lines want;
  for (auto& row : all)
    if (row.key < stores) want.push_back(row.line() + "|" + region(row.key));
  expect("join", sorted(lines(cudf::table_view(std::vector<cudf::table_view>{a->view(), b->view()}), stream)),
         sorted(want));
}

// Slices that start inside a mask word, as coalescing batches does.
void concat(Stream stream) {
  const auto all = sales();
  const auto t = upload(all, stream);
  const std::vector<int> cuts{1, 33, rows / 3, rows - 5};
  const auto parts = cudf::split(t->view(), cuts, stream);
  const auto whole = cudf::concatenate(parts, stream);
  expect("concatenate", lines(whole->view(), stream), lines(all));
  const auto nulls = std::count_if(all.begin() + 3, all.end() - 2, [](auto& r) { return !r.value; });
  expect("null_count",
         {to_string(cudf::null_count(whole->view().column(2).null_mask(), 3, rows - 2, stream))},
         {to_string(nulls)});
}

void regex(Stream stream) {
  const auto all = sales();
  const auto column = names(all, stream);
  const auto seven = cudf::strings::regex_program::create("^name-\\d*7$"),
             number = cudf::strings::regex_program::create("name-(\\d+)");
  const Slowly slowly(stream);
  const auto found = cudf::strings::contains_re(column->view(), *seven, stream);
  const auto swapped = cudf::strings::replace_with_backrefs(column->view(), *number, "\\1:x", stream);
  expect("contains_re", cells(found->view(), stream),
         each(all, [](auto& r) { return r.name ? to_string(r.name->back() == '7') : "null"; }));
  expect("backrefs", cells(swapped->view(), stream),
         each(all, [](auto& r) { return r.name ? r.name->substr(5) + ":x" : "null"; }));
}

// Partition, contiguous_split, spill to the host, bring back, unpack, concatenate, pack.
void shuffle(Stream stream) {
  const auto all = sales();
  const auto t = upload(all, stream);
  constexpr int partitions = 8;
  const auto [mixed, starts] = cudf::hash_partition(t->view(), std::vector<int>{1}, partitions,
                                                    cudf::hash_id::HASH_MURMUR3, 42, stream);
  const auto parts = cudf::contiguous_split(
      mixed->view(), std::vector<int>(starts.begin() + 1, starts.begin() + partitions), stream);
  std::deque<rmm::device_buffer> back;
  std::vector<cudf::table_view> views;
  for (auto& p : parts) {
    back.push_back(
        send(fetch(static_cast<const uint8_t*>(p.data.gpu_data->data()), p.data.gpu_data->size(), stream),
             stream));
    views.push_back(cudf::unpack(p.data.metadata->data(), static_cast<const uint8_t*>(back.back().data())));
  }
  const auto whole = cudf::concatenate(views, stream);
  const auto packed = cudf::pack(whole->view(), stream);
  expect("shuffle", sorted(lines(cudf::unpack(packed), stream)), sorted(lines(all)));
}

void csv(Stream stream) {
  const auto all = sales();
  const auto text = csv_text(all);
  expect("csv", lines(read_csv(text, stream)->view(), stream),
         each(all, [](auto& r) { return to_string(r.id) + "|" + csv_note(r); }));
}

void json(Stream stream) {
  const auto all = sales();
  const auto text = json_text(all);
  expect("json", lines(read_json(source(text), stream)->view(), stream), lines(all));
}

// SELECT region, sum(value), count(value) FROM parquet JOIN stores USING (key) GROUP BY 1 ORDER BY 1.
void query(Stream stream) {
  const auto all = sales();
  const auto file = to_parquet(all, io::compression_type::SNAPPY, stream);
  const auto left = read_parquet(source(file), stream), right = upload_stores(stream);
  const auto [l, r] = cudf::inner_join(left->view().select({1}), right->view().select({0}),
                                       cudf::null_equality::EQUAL, stream);
  const auto values = take(left->view().select({2}), *l, stream),
             regions = take(right->view().select({1}), *r, stream);
  expect("query", lines(totals(regions->view().column(0), values->view().column(0), stream)->view(), stream),
         totals(all, [](auto& row) { return row.key < stores ? Text(region(row.key)) : Text(); }));
}

}  // namespace

Jobs spark_jobs() {
  return {{"parquet_snappy", parquet_snappy},
          {"parquet_plain", parquet_plain},
          {"parquet_file", parquet_file},
          {"orc", orc},
          {"groupby", groupby},
          {"sort", sort},
          {"join", join},
          {"concat", concat},
          {"regex", regex},
          {"shuffle", shuffle},
          {"csv", csv},
          {"json", json},
          {"query", query}};
}

}  // namespace cudf_jobs
