// The sales as files in memory, and libcudf's readers of those.
#pragma once

#include <cudf/io/csv.hpp>
#include <cudf/io/json.hpp>
#include <cudf/io/parquet.hpp>

#include "sales.h"

namespace cudf_jobs {

namespace io = cudf::io;

template <typename Bytes>
io::source_info source(const Bytes& b) {
  return io::source_info(cudf::host_span<const char>(b.data(), b.size()));
}

inline void write_parquet(io::sink_info sink, cudf::table_view t, io::compression_type how, Stream stream) {
  io::write_parquet(
      io::parquet_writer_options::builder(sink, t).compression(how).row_group_size_rows(5000).build(),
      stream);
}

inline std::vector<char> to_parquet(const Rows& all, io::compression_type how, Stream stream) {
  std::vector<char> file;
  write_parquet(io::sink_info(&file), upload(all, stream)->view(), how, stream);
  stream.synchronize();
  return file;
}

inline Table read_parquet(io::source_info from, Stream stream) {
  return io::read_parquet(io::parquet_reader_options::builder(from).build(), stream).tbl;
}

inline std::string csv_text(const Rows& all) {
  std::string text = "id,note\n";
  for (auto& r : all) text += to_string(r.id) + ",\"" + r.name.value_or("nobody") + ", \"\"x\"\"\"\n";
  return text;
}

inline std::string csv_note(const Row& r) { return r.name.value_or("nobody") + ", \"x\""; }

inline Table read_csv(const std::string& text, Stream stream) {
  const std::vector types{cudf::data_type{type_id::INT64}, cudf::data_type{type_id::STRING}};
  return io::read_csv(io::csv_reader_options::builder(source(text)).dtypes(types).build(), stream).tbl;
}

inline std::vector<char> json_text(const Rows& all) {
  std::string text;
  for (auto& r : all)
    text += "{\"id\":" + to_string(r.id) + ",\"key\":" + to_string(r.key) + ",\"value\":" + r.value_text() +
            ",\"name\":" + (r.name ? '"' + *r.name + '"' : "null") + ",\"tags\":" + r.tag_list() + "}\n";
  return {text.begin(), text.end()};
}

inline Table read_json(io::source_info from, Stream stream) {
  return io::read_json(io::json_reader_options::builder(from).lines(true).build(), stream).tbl;
}

}  // namespace cudf_jobs
