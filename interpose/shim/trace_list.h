#pragma once

// How a process tells the `culprit` that started it where its trace is, or why it has none. The shim uses
// this too, so it needs libc alone.

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>

namespace culprit {

// Names a private file. Each process adds to it the absolute path of its trace, or else why it has none, and
// a NUL.
constexpr const char* trace_list_variable = "CULPRIT_TRACE_LIST";

// For a process that cannot write to that file, as when it has become another user. It holds the name of an
// abstract socket, and then a password. Any user can send to such a socket, so a message starts with the
// password, which only the command's processes have.
constexpr const char* trace_socket_variable = "CULPRIT_TRACE_SOCKET";
constexpr size_t trace_socket_name_size = 32;
constexpr size_t trace_socket_password_size = 32;

inline sockaddr_un trace_socket_address(const char* variable) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::memcpy(&address.sun_path[1], variable, trace_socket_name_size);
  return address;
}

inline bool append_to_list(const char* path, const char* entry) {
  const int list = path == nullptr ? -1 : open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW);
  if (list < 0) return false;
  const size_t size = std::strlen(entry) + 1;
  const bool written = write(list, entry, size) == static_cast<ssize_t>(size);
  return close(list) == 0 && written;
}

inline void send_to_socket(char* variable, const char* entry) {
  if (variable == nullptr || std::strlen(variable) != trace_socket_name_size + trace_socket_password_size)
    return;
  const int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (sender < 0) return;
  // The socket's queue is short, and culprit empties it many times a second.
  const timeval patience{.tv_sec = 2};
  setsockopt(sender, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  sockaddr_un address = trace_socket_address(variable);
  std::array<iovec, 2> parts{{{variable + trace_socket_name_size, trace_socket_password_size},
                              {const_cast<char*>(entry), std::strlen(entry)}}};
  const msghdr message{.msg_name = &address,
                       .msg_namelen = sizeof address,
                       .msg_iov = parts.data(),
                       .msg_iovlen = parts.size()};
  sendmsg(sender, &message, MSG_NOSIGNAL);
  close(sender);
}

// Does nothing in a process that no `culprit` started.
inline void tell_culprit(const char* entry, char* (*get_variable)(const char*) = std::getenv) {
  if (!append_to_list(get_variable(trace_list_variable), entry))
    send_to_socket(get_variable(trace_socket_variable), entry);
}

}  // namespace culprit
