#include "live/trace_list.h"

#include <algorithm>
#include <format>
#include <fstream>
#include <random>
#include <set>

#include "base/error.h"
#include "base/search.h"
#include "interpose/shim/trace_list.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

std::string random_digits(size_t count) {
  std::random_device source;
  std::string digits;
  while (digits.size() < count) digits += std::format("{:08x}", source());
  return digits.substr(0, count);
}

std::set<fs::path> traces_in(const fs::path& folder) {
  std::set<fs::path> traces;
  std::error_code gone;
  for (const auto& entry : fs::directory_iterator(folder, gone)) {
    if (entry.path().extension() == ".culprit") traces.insert(entry.path());
  }
  return traces;
}

}  // namespace

TraceList::TraceList(fs::path own_folder)
    : own_folder_(std::move(own_folder)),
      socket_variable_(random_digits(trace_socket_name_size + trace_socket_password_size)),
      socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)),
      path_(fs::absolute(fs::temp_directory_path()) / "culprit-traces-XXXXXX") {
  const sockaddr_un address = trace_socket_address(socket_variable_.c_str());
  if (!socket_ || bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    throw BadInput(std::format("cannot create a local socket: {}", std::strerror(errno)));
  file_ = Descriptor(mkostemp(path_.data(), O_CLOEXEC));
  if (!file_) throw BadInput(std::format("cannot create {}: {}", path_, std::strerror(errno)));
}

TraceList::~TraceList() { unlink(path_.c_str()); }

std::map<std::string, std::string> TraceList::variables() const {
  return {{trace_list_variable, path_}, {trace_socket_variable, socket_variable_}};
}

void TraceList::receive() {
  // More than the queue holds, but a stranger who never stops sending cannot keep culprit here.
  constexpr int most_at_once = 4096;
  const std::string password = socket_variable_.substr(trace_socket_name_size);
  std::array<char, 8192> buffer{};
  for (int count = 0; count < most_at_once; ++count) {
    const ssize_t size = recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (size < 0) return;
    const std::string_view message(buffer.data(), static_cast<size_t>(size));
    if (message.starts_with(password)) received_.emplace_back(message.substr(password.size()));
  }
}

TraceList::Entries TraceList::read() {
  receive();
  Entries entries;
  std::ifstream list(std::format("/proc/self/fd/{}", file_.get()));
  for (std::string entry; std::getline(list, entry, '\0');) {
    if (entry.starts_with('/')) {
      entries.traces.emplace_back(entry);
    } else {
      entries.failures.push_back(entry);
    }
  }
  for (const fs::path& trace : traces_in(own_folder_)) {
    if (!contains(entries.traces, trace.filename(), &fs::path::filename)) entries.traces.push_back(trace);
  }
  // The sender may be another user, who must not choose which files culprit reads, rewrites and removes.
  for (const std::string& entry : received_) {
    if (!entry.starts_with('/')) {
      entries.failures.push_back(entry);
    } else if (!contains(entries.traces, fs::path(entry))) {
      entries.failures.push_back(std::format("a process could not list its trace, {}, in {}", entry, path_));
    }
  }
  return entries;
}

}  // namespace culprit
