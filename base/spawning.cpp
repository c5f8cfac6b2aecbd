#include "base/spawning.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <system_error>

#include "base/log.h"

namespace culprit {
namespace {

// The list that posix_spawn takes, and does not write to.
std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

void add_redirection(posix_spawn_file_actions_t& actions, const Redirection& redirection) {
  const auto& [descriptor, to] = redirection;
  if (const auto* file = std::get_if<std::filesystem::path>(&to)) {
    const int flags = descriptor == STDIN_FILENO ? O_RDONLY : O_WRONLY | O_CREAT | O_APPEND;
    posix_spawn_file_actions_addopen(&actions, descriptor, file->c_str(), flags, 0600);
  } else {
    posix_spawn_file_actions_adddup2(&actions, std::get<int>(to), descriptor);
  }
}

void set_attributes(posix_spawnattr_t& attributes, const NewProcess& process) {
  int flags = process.own_group ? POSIX_SPAWN_SETPGROUP : 0;
  if (process.blocked_signals) {
    flags |= POSIX_SPAWN_SETSIGMASK;
    posix_spawnattr_setsigmask(&attributes, &*process.blocked_signals);
  }
  if (process.default_signal_actions) {
    flags |= POSIX_SPAWN_SETSIGDEF;
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_setsigdefault(&attributes, &all);
  }
  posix_spawnattr_setflags(&attributes, static_cast<short>(flags));
}

}  // namespace

pid_t spawn(const NewProcess& process) {
  const std::vector<char*> command = c_strings(process.command);
  const std::vector<char*> environment = c_strings(process.environment);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const Redirection& redirection : process.redirections) add_redirection(actions, redirection);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  set_attributes(attributes, process);

  pid_t id = 0;
  const int error =
      posix_spawnp(&id, command.front(), &actions, &attributes, command.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category());
  debug_log("started {} as process {}", process.command.front(), id);
  return id;
}

std::vector<std::string> environment_without_culprit() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const bool loads_a_tool =
        text.starts_with("LD_PRELOAD=") || text.find("_INJECTION64_PATH=") != std::string_view::npos;
    if (!loads_a_tool || text.find("libculprit") == std::string_view::npos) entries.emplace_back(text);
  }
  return entries;
}

}  // namespace culprit
