// Calls that reach bugs of libcudf 26.04 which later releases fixed, and two bugs of its callers.

#include <cstring>
#include <ctime>
#include <future>

#include <cudf/ast/expressions.hpp>
#include <cudf/io/datasource.hpp>
#include <cudf/join/join.hpp>
#include <cudf/lists/combine.hpp>
#include <cudf/sorting.hpp>
#include <cudf/strings/attributes.hpp>
#include <cudf/strings/convert/convert_datetime.hpp>
#include <cudf/strings/find_multiple.hpp>
#include <cudf/unary.hpp>
#include <cudf/utilities/pinned_memory.hpp>
#include <rmm/mr/pinned_host_memory_resource.hpp>
#include <rmm/mr/pool_memory_resource.hpp>

#include "formats.h"

namespace cudf_jobs {
namespace {

// cudf 21908: ingest_raw_input copies a device source on a pool stream, and never joins that stream.
// libcudf's own device source, a little late.
struct LateDeviceSource : io::datasource {
  explicit LateDeviceSource(cudf::device_span<const std::byte> bytes) : inner(create(bytes)) {}

  std::unique_ptr<buffer> host_read(size_t at, size_t n) override { return inner->host_read(at, n); }

  size_t host_read(size_t at, size_t n, uint8_t* to) override { return inner->host_read(at, n, to); }

  bool supports_device_read() const override { return true; }

  std::future<size_t> device_read_async(size_t at, size_t n, uint8_t* to, Stream stream) override {
    for (int i = 0; i < 60; i++) hold_up(stream);
    return inner->device_read_async(at, n, to, stream);
  }

  size_t size() const override { return inner->size(); }

  std::unique_ptr<datasource> inner;
};

void json_device(Stream stream) {
  const auto all = sales();
  const auto text = json_text(all);
  const auto on_device = send(text, stream);
  const cudf::device_span<const std::byte> bytes(static_cast<const std::byte*>(on_device.data()),
                                                 on_device.size());
  if (!provoke)
    return expect("json", lines(read_json(io::source_info(bytes), stream)->view(), stream), lines(all));
  read_json(source(text), stream);  // Loads the kernels, which can wait for the whole device.
  dirty = true;
  LateDeviceSource late(bytes);
  expect("json", lines(read_json(io::source_info(&late), stream)->view(), stream), lines(all));
}

// cudf 22284: column_device_view::create frees its pinned staging buffer with the copy pending. Spark shares
// that pool with Java, which takes blocks as RmmJni.cpp's allocFromPinnedPool does, and fills them at once.
void pinned_view(Stream stream) {
  using Pinned = rmm::mr::pinned_host_memory_resource;
  auto& pool = *new rmm::mr::pool_memory_resource<Pinned>(new Pinned, 1 << 20, 1 << 20);
  cudf::set_pinned_memory_resource(pool);
  const auto all = sales();
  const auto column = names(all, stream);
  if (provoke) cudf::strings::count_bytes(column->view(), stream);  // Loads the kernel.
  const Slowly slowly(stream);
  const auto lengths = cudf::strings::count_bytes(column->view(), stream);
  if (mended) stream.synchronize();
  for (int i = 0; i < 16; i++) memset(pool.allocate(stream, 256), 0, 256);
  expect("lengths", cells(lengths->view(), stream),
         each(all, [](auto& r) { return r.name ? to_string(r.name->size()) : "null"; }));
}

// cudf 22332: contains_multiple frees a std::vector of device pointers with its batch copy pending.
void contains_multiple(Stream stream) {
  const auto all = sales();
  const auto column = names(all, stream), targets = strings({"-1", "7", "00"}, stream);
  const Slowly slowly(stream);
  const auto found = cudf::strings::contains_multiple(column->view(), targets->view(), stream);
  expect("contains_multiple", lines(found->view(), stream), each(all, [](auto& r) -> std::string {
           auto has = [&](const char* t) { return to_string(r.name->find(t) != std::string::npos); };
           return r.name ? has("-1") + "|" + has("7") + "|" + has("00") : "null|null|null";
         }));
}

// cudf 22332: format_compiler frees the compiled format with its batch copy pending.
void timestamps(Stream stream) {
  const auto all = sales();
  const char* format = "%Y-%m-%d %H:%M:%S";
  auto seconds = [](const Row& r) { return time_t(1600000000 + r.id * 4001); };
  const auto column = strings(each(all,
                                   [&](auto& r) {
                                     char text[32];
                                     const time_t t = seconds(r);
                                     tm parts;
                                     strftime(text, sizeof text, format, gmtime_r(&t, &parts));
                                     return Text(text);
                                   }),
                              stream);
  const Slowly slowly(stream);
  const auto parsed = cudf::strings::to_timestamps(
      column->view(), cudf::data_type{type_id::TIMESTAMP_SECONDS}, format, stream);
  Lines next_batch;  // Ordinary host work, which reuses the heap.
  for (int n = 24; n < 1024; n += 8) next_batch.emplace_back(n, '\0');
  expect("to_timestamps", cells(parsed->view(), stream),
         each(all, [&](auto& r) { return to_string(seconds(r)); }));
}

// cudf 23219: the row-group statistics are freed with their batch copies pending.
void parquet_filter(Stream stream) {
  const auto all = sales();
  const auto file = to_parquet(all, io::compression_type::NONE, stream);
  const int from = rows * 3 / 5;
  cudf::numeric_scalar<int64_t> limit(from, true, stream);
  const cudf::ast::literal literal(limit);
  const cudf::ast::column_reference id(0);
  const cudf::ast::operation filter(cudf::ast::ast_operator::GREATER_EQUAL, id, literal);
  const Slowly slowly(stream);
  const auto t =
      io::read_parquet(io::parquet_reader_options::builder(source(file)).filter(filter).build(), stream).tbl;
  expect("filter", lines(t->view(), stream), lines(Rows(all.begin() + from, all.end())));
}

// cudf 22529: the reader drops the buffer from host_read with its batch copy pending.
// As a source over HDFS or S3: each read has a buffer of its own.
struct CopyingSource : io::datasource {
  // Goes back to a pool, where the next read overwrites it.
  struct Recycled : buffer {
    Recycled(const char* from, size_t n) : p(static_cast<uint8_t*>(memcpy(malloc(n + 1), from, n))), n(n) {}

    ~Recycled() override { explicit_bzero(p, n); }

    size_t size() const override { return n; }

    const uint8_t* data() const override { return p; }

    uint8_t* p;
    size_t n;
  };

  CopyingSource(const std::vector<char>& file, bool recycle, Stream stream)
      : file(file), recycle(recycle), stream(stream) {}

  std::unique_ptr<buffer> host_read(size_t at, size_t n) override {
    n = std::min(n, file.size() - at);
    if (provoke) hold_up(stream);
    if (recycle) return std::make_unique<Recycled>(file.data() + at, n);
    return buffer::create(std::vector<uint8_t>(file.begin() + at, file.begin() + at + n));
  }

  size_t host_read(size_t at, size_t n, uint8_t* to) override {
    n = std::min(n, file.size() - at);
    memcpy(to, file.data() + at, n);
    return n;
  }

  size_t size() const override { return file.size(); }

  const std::vector<char>& file;
  bool recycle;
  Stream stream;
};

void parquet_source(bool recycle, Stream stream) {
  const auto all = sales();
  const auto file = to_parquet(all, io::compression_type::NONE, stream);
  CopyingSource from(file, recycle, stream);
  expect("parquet", lines(read_parquet(io::source_info(&from), stream)->view(), stream), lines(all));
}

void parquet_recycled(Stream stream) { parquet_source(true, stream); }

// For this job, main makes free() unmap large buffers.
void parquet_unmapped(Stream stream) { parquet_source(false, stream); }

// cudf 23105 and 23109: segmented_top_k_order with offsets that leave rows out, or with an empty segment.
void top_k(const std::vector<int>& offsets, const Lines& want, Stream stream) {
  const auto values = numbers<int>({30, 41, 52, 43, 14, 25, 36, 57, 68, 79, 80, 91, 102}, stream),
             at = numbers(offsets, stream);
  dirty = provoke;
  expect(
      "top_k",
      cells(
          cudf::segmented_top_k_order(values->view(), at->view(), 3, cudf::order::DESCENDING, stream)->view(),
          stream),
      want);
}

void top_k_partial(Stream stream) { top_k({0, 10}, {"[9,8,7]"}, stream); }

void top_k_empty(Stream stream) { top_k({0, 4, 4, 13}, {"[2,3,1]", "[]", "[12,11,10]"}, stream); }

// cudf 22147: flatten of one empty list of lists reads the offsets of a column that has none.
void flatten_empty(Stream stream) {
  const auto outer = cudf::make_lists_column(1, numbers<int>({0, 0}, stream),
                                             cudf::make_empty_lists_column(cudf::data_type{type_id::INT32}),
                                             0, rmm::device_buffer(0, stream));
  expect("flatten",
         cells(cudf::lists::concatenate_list_elements(outer->view(),
                                                      cudf::lists::concatenate_null_policy::IGNORE, stream)
                   ->view(),
               stream),
         {"[]"});
}

// A caller's bug, after Gluten 12357: null_count is given a mask in pageable host memory.
void host_mask(Stream stream) {
  const std::vector<uint32_t> words(16, 0x55555555);
  expect("null_count", {to_string(cudf::null_count(words.data(), 0, 500, stream))}, {"250"});
}

// A caller's bug, after cudf-polars 23024: a join's keys are computed on the input's stream after the join's
// stream has waited for it.
void join_keys(Stream stream) {
  const auto all = sales();
  std::vector<int64_t> keys;
  for (int k = 1; k < stores; k++) keys.push_back(k);
  const auto left = numbers(each(all, [](auto& r) { return r.key; }), stream), right = numbers(keys, stream);
  const Stream joining = new_stream();
  auto join = [&](cudf::column_view l) {
    return cudf::inner_join(cudf::table_view({l}), cudf::table_view({right->view()}),
                            cudf::null_equality::EQUAL, joining)
        .first->size();
  };
  if (provoke) {
    // Loads the kernels.
    join(right->view());
    joining.synchronize();
  }
  const Slowly slowly(stream);
  const auto wide = cudf::cast(left->view(), cudf::data_type{type_id::INT64}, stream);
  if (mended) stream.synchronize();
  const auto matches = join(wide->view());
  joining.synchronize();
  expect("matches", {to_string(matches)}, {to_string(std::count_if(all.begin(), all.end(), [](auto& r) {
           return r.key > 0 && r.key < stores;
         }))});
}

}  // namespace

Jobs known_bugs() {
  return {{"json_device", json_device},
          {"pinned_view", pinned_view},
          {"contains_multiple", contains_multiple},
          {"timestamps", timestamps},
          {"parquet_filter", parquet_filter},
          {"parquet_recycled", parquet_recycled},
          {"parquet_unmapped", parquet_unmapped},
          {"top_k_partial", top_k_partial},
          {"top_k_empty", top_k_empty},
          {"flatten_empty", flatten_empty},
          {"host_mask", host_mask},
          {"join_keys", join_keys}};
}

}  // namespace cudf_jobs
