#pragma once

#include <set>

#include "capture_format/trace.h"
#include "live/recording.h"

namespace culprit {

// One run of the user's command, in a folder of its own that holds its traces and its output.
struct LiveRun {
  std::filesystem::path folder;
  ExitStatus status;
  std::vector<Trace> traces;
  // Why a process has no trace.
  std::vector<std::string> failures;
  Hash output;
  bool check_failed = false;
  FaultSettings faults;

  // None if there was none.
  Result fatal_error() const;
};

// The user pressed Ctrl-C.
struct Interrupted : std::runtime_error {
  Interrupted() : std::runtime_error("the live runs were interrupted") {}
};

// Runs the user's command many times under the recorder, with no terminal.
class Campaign {
 public:
  using Changes = std::map<std::string, std::string>;

  // `check` is a shell line that judges each run, given its output; it may be empty.
  Campaign(RecordOptions record, std::string check, std::filesystem::path folder);
  Campaign(const Campaign&) = delete;
  ~Campaign();

  // `changes` are settings, by their variables; rules are added to the user's own. `extra_seconds` is what
  // the changes may add to the run. The next run replaces this one's folder. Throws Interrupted.
  LiveRun run(const Changes& changes = {}, double extra_seconds = 0);
  // Moves the run's folder to this name, within the campaign's.
  void keep(LiveRun& run, const std::string& name) const;

  bool has_check() const { return !check_.empty(); }
  // A line for each of the user's own rules, and each misspelt key of one, that did nothing in this run.
  std::vector<std::string> unused_rules(const LiveRun& run) const;

  // A shell line that does what `run` does. Reports get published, so it leaves the command's arguments and
  // --on-fault, which may hold secrets, to a private script in the campaign's folder.
  std::string command_line(const Changes& changes) const;

 private:
  RecordOptions with(const Changes& changes) const;

  RecordOptions record_;
  std::string check_;
  std::filesystem::path folder_;
  // Empty if the command has nothing to hide. It stays only if a line from `command_line` needs it.
  std::filesystem::path script_;
  mutable bool script_is_needed_ = false;
  std::optional<double> first_run_seconds_;
};

}  // namespace culprit
