#include "replay/engine/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

namespace culprit {

void Channel::send(std::string_view message) {
  const uint64_t size = message.size();
  send_bytes(reinterpret_cast<const char*>(&size), sizeof size);
  send_bytes(message.data(), message.size());
}

std::optional<std::string> Channel::receive(Deadline deadline) {
  uint64_t size = 0;
  if (!receive_bytes(reinterpret_cast<char*>(&size), sizeof size, deadline)) return std::nullopt;
  std::string message(size, '\0');
  if (!receive_bytes(message.data(), size, deadline)) return std::nullopt;
  return message;
}

void Channel::send_bytes(const char* bytes, size_t size) {
  while (size != 0) {
    const ssize_t sent = ::send(socket_.get(), bytes, size, MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0) return;
    bytes += sent;
    size -= static_cast<size_t>(sent);
  }
}

bool Channel::receive_bytes(char* bytes, size_t size, Deadline deadline) {
  while (size != 0) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left.count() <= 0) return false;
    pollfd readable{socket_.get(), POLLIN, 0};
    if (poll(&readable, 1, static_cast<int>(std::min<int64_t>(left.count(), 60'000))) <= 0) continue;
    const ssize_t received = recv(socket_.get(), bytes, size, 0);
    if (received <= 0) return false;
    bytes += received;
    size -= static_cast<size_t>(received);
  }
  return true;
}

}  // namespace culprit
