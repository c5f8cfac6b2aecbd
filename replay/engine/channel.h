#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/mapped_file.h"
#include "base/units.h"

namespace culprit {

// Whole messages between culprit and its worker, over a stream socket.
class Channel {
 public:
  // Where the worker finds its end.
  static constexpr int worker_descriptor = 3;

  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  // A failure shows in the next `receive`.
  void send(std::string_view message);
  // Nothing if the other side has gone or the deadline has passed.
  std::optional<std::string> receive(Deadline deadline = Deadline::max());

 private:
  void send_bytes(const char* bytes, size_t size);
  bool receive_bytes(char* bytes, size_t size, Deadline deadline);

  Descriptor socket_;
};

}  // namespace culprit
