#include "tools/result_file.h"

#include <elf.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <iostream>
#include <system_error>

#include "base/error.h"
#include "base/temporary_folder.h"
#include "replay/model/footprint_file.h"
#include "report/junit_report.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

// Where the links at the end of a path lead, even if there is nothing yet. Those in /proc are left alone,
// since they stand for open descriptors, as behind /dev/stdout.
fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code error;
  for (int links = 0; links < most_links; ++links) {
    path = fs::weakly_canonical(fs::absolute(path).parent_path(), error) / path.filename();
    if (path.string().starts_with("/proc/") || !fs::is_symlink(path, error)) break;
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

// A pipe, a device or an open descriptor. Writing to one replaces nothing.
bool is_stream(const fs::path& path) {
  return fs::is_other(path) || follow_links(path).string().starts_with("/proc/");
}

// Whether the flag could have written this file, which is not empty.
bool is_earlier_result(std::string_view flag, const fs::path& path) {
  const MappedFile file(path);
  const std::string_view text(reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size());
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  if (flag == "--html") return text.starts_with("<!DOCTYPE html>") && has("\n<title>culprit: ");
  if (flag == "--junit") return text.starts_with(junit_opening);
  if (flag == "--perfetto") return text.starts_with(R"({"displayTimeUnit":"ns","traceEvents":[)");
  // What `show` writes has no verdict.
  return flag == "--json" &&
         (text.starts_with("{\n  \"trace\": {") || (text.starts_with("{\n") && has("\n  \"verdict\": \"")));
}

// An empty file or an earlier result may be all that culprit can write to: its folder may be read-only, or it
// may be mounted into a container by itself.
bool forbids_only_renaming(std::error_code error) {
  return error == std::errc::permission_denied || error == std::errc::operation_not_permitted ||
         error == std::errc::read_only_file_system || error == std::errc::device_or_resource_busy;
}

void write_in_place(const fs::path& path, std::ios::openmode mode,
                    const std::function<void(std::ostream&)>& produce) {
  std::ofstream file(path, mode);
  produce(file);
  // The reader of a pipe may leave when it has seen enough.
  if (!file.flush() && errno != EPIPE) throw std::system_error(errno, std::generic_category());
}

void write_whole(const fs::path& path, const std::function<void(std::ostream&)>& produce) {
  try {
    replace_file(follow_links(path), produce);
  } catch (const std::system_error& problem) {
    if (!forbids_only_renaming(problem.code())) throw;
    write_in_place(path, std::ios::trunc, produce);
  }
}

}  // namespace

bool are_one_file(const fs::path& one, const fs::path& other) {
  std::error_code error;
  if (fs::exists(one, error)) return fs::is_regular_file(one) && fs::equivalent(one, other, error);
  const auto place_of = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path, error), error);
  };
  return place_of(one) == place_of(other) && !error;
}

ResultFile::ResultFile(std::string_view flag, fs::path path) : flag_(flag), path_(std::move(path)) {
  if (path_.empty()) return;
  if (path_ == "-") cannot_write("only --json can go to standard output");
  if (fs::is_directory(path_)) cannot_write("it is a folder");
  if (access((fs::exists(path_) ? path_ : fs::absolute(path_).parent_path()).c_str(), W_OK) != 0)
    cannot_write(std::strerror(errno));
  require_nothing_to_lose();
  if (path_.extension() == ".culprit" || path_ == footprints_path(path_))
    cannot_write("that name is for a trace or its footprints");
}

void ResultFile::require_nothing_to_lose() const {
  if (is_trace(path_)) cannot_write("it is a trace");
  if (file_starts_with(path_, ELFMAG)) cannot_write("it is a program, a library or a debug file");
  if (fs::is_regular_file(path_) && !is_stream(path_) && !fs::is_empty(path_) &&
      !is_earlier_result(flag_, path_))
    cannot_write(
        std::format("it exists, and is no earlier result of {}; remove it, or give another name", flag_));
}

void ResultFile::write(const std::function<void(std::ostream&)>& produce) const {
  if (path_.empty()) return;
  // The user's program may have made a file of this name since the start.
  require_nothing_to_lose();
  try {
    if (is_stream(path_)) {
      // It may be standard output by another name.
      std::cout.flush();
      write_in_place(path_, std::ios::app, produce);
    } else {
      write_whole(path_, produce);
    }
  } catch (const std::system_error& problem) {
    cannot_write(problem.code().message());
  }
}

void ResultFile::cannot_write(std::string_view reason) const {
  throw BadInput(std::format("{}: cannot write {}: {}", flag_, path_.string(), reason));
}

}  // namespace culprit
