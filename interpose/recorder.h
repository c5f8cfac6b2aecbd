#pragma once

#include <pthread.h>

#include <chrono>
#include <set>

#include "interpose/call.h"
#include "interpose/call_table.h"
#include "interpose/host_buffers.h"
#include "interpose/host_windows.h"
#include "interpose/output_file.h"
#include "interpose/shim/hooks.h"
#include "interpose/stacks.h"
#include "interpose/state/graphs.h"
#include "interpose/state/live_objects.h"
#include "interpose/state/physical_memory.h"

namespace culprit {

struct ThreadState {
  Recorder& recorder;
  ThreadId id;
  TraceWriter::Appender appender;
  // The recorder calls the driver too, and those calls are not the program's.
  bool in_recorder = false;
  int nested_calls = 0;
  std::optional<Call> call;
  // Modules loaded during that call.
  std::vector<ModuleLoad> loads;
};

// What CUPTI says of a driver call.
struct Callback {
  ApiId api;
  const void* parameters = nullptr;
  CUcontext context = nullptr;
  const char* symbol = nullptr;
};

// Driver calls in, operations out. It is never destroyed: programs call CUDA from their exit handlers.
class Recorder {
 public:
  // `functions` is indexed by ApiId.
  Recorder(OutputFile output, const Process& process, std::vector<DriverFunction> functions,
           const ShimHooks& hooks);

  void entered(const Callback& callback);
  void returned(const Callback& callback, Result result);
  void module_loaded(ModuleLoad load, CUcontext context, Bytes cubin);
  void destroying(CUcontext context);
  void tensor(Range range, bool freed);

  // Records a moment that is no driver call.
  void record_now(Operation operation);

  // Runs recorder code for the program. If that fails it says so once, and the program goes on unrecorded.
  template <class Action>
  void guarded(const Action& action) noexcept;
  void fail(const char* reason) noexcept;

  // Puts the call in a stream. A call that the stream captures into a graph does not run, and is not kept.
  void use_stream(Call& call, CUstream handle);
  StreamState add_stream(Call& call, const StreamKey& key, StreamCreate create);
  // Takes the call's entry tick, if that has not been done.
  Tick fix_entry(Call& call);
  void expect_captures() { captures_expected_ = true; }

  Handles& handles() { return handles_; }
  LiveObjects& live_objects() { return live_objects_; }
  CodeRegistry& code() { return code_; }
  HostBuffers& host_buffers() { return host_buffers_; }
  HostWindows& host_windows() { return host_windows_; }
  Graphs& graphs() { return graphs_; }
  PhysicalMemory& physical_memory() { return physical_memory_; }
  Stacks& stacks() { return stacks_; }

  // Records what the host has written where the call is about to point the GPU.
  void save_host_writes(const Call& call, std::span<const Address> pointers,
                        std::span<const Range> ranges = {});

 private:
  ThreadState& this_thread();
  Tick next_tick() { return Tick{++ticks_}; }
  void finish(Call& call, const DriverFunction& function, const Callback& callback);
  void commit(ThreadState& thread, Operation& operation);
  void record_gap(Call& call);
  void save_host_writes(const Call& call);
  void name_captured_node(CUstream handle);
  void say_once(const std::string& message);
  bool recording() const;

  std::filesystem::path path_;
  TraceWriter writer_;
  std::vector<DriverFunction> functions_;
  std::vector<std::once_flag> function_defined_;
  std::once_flag host_memory_defined_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  pthread_key_t thread_key_{};
  std::atomic<uint64_t> ticks_ = 0;
  std::atomic<uint32_t> last_thread_ = 0;
  std::atomic<bool> captures_expected_ = false;

  Stacks stacks_;
  Handles handles_;
  LiveObjects live_objects_;
  CodeRegistry code_;
  HostBuffers host_buffers_;
  HostWindows host_windows_;
  Graphs graphs_;
  PhysicalMemory physical_memory_;
  const ShimHooks& hooks_;

  std::atomic<bool> failure_said_ = false;
  std::mutex saying_;
  std::set<std::string> said_;
};

template <class Action>
void Recorder::guarded(const Action& action) noexcept {
  if (!recording()) return;
  const int program_errno = errno;
  try {
    action();
  } catch (const std::exception& problem) {
    fail(problem.what());
  }
  errno = program_errno;
}

}  // namespace culprit
