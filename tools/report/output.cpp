#include "tools/report/output.h"

#include <unistd.h>

#include <cstring>
#include <fstream>
#include <iostream>

#include "capture_format/error.h"
#include "capture_format/layout.h"
#include "tools/report/json_report.h"
#include "tools/report/text_report.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write(const fs::path& path, std::string_view reason) {
  throw BadInput(std::format("--json: cannot write {}: {}", path.string(), reason));
}

void check_writable(const fs::path& path) {
  if (fs::is_directory(path)) cannot_write(path, "it is a folder");
  if (access((fs::exists(path) ? path : fs::absolute(path).parent_path()).c_str(), W_OK) != 0) {
    cannot_write(path, std::strerror(errno));
  }
  if (!fs::is_regular_file(path)) return;
  std::array<char, file_magic.size()> start{};
  std::ifstream(path).read(start.data(), start.size());
  if (start == file_magic) cannot_write(path, "it is a trace");
}

}  // namespace

ExitCode exit_code_for(Verdict verdict) {
  if (verdict == Verdict::found) return exit_found;
  return verdict == Verdict::clean ? exit_clean : exit_cannot_tell;
}

JsonOutput::JsonOutput(fs::path path) : path_(std::move(path)) {
  if (wants_json() && wants_text()) check_writable(path_);
}

int Output::deliver(const Report& report) {
  if (wants_text()) std::cout << text_report(trace_, symbols_, report) << std::flush;
  if (wants_json()) write_json(json_report(trace_, symbols_, report));
  return exit_code_for(report.verdict());
}

void JsonOutput::write_json(const Json& json) const {
  if (!wants_json()) return;
  const std::string text = json.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
  if (!wants_text()) {
    std::cout << text;
  } else if (!(std::ofstream(path_) << text << std::flush)) {
    cannot_write(path_, std::strerror(errno));
  }
}

}  // namespace culprit
