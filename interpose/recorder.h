#pragma once

#include <pthread.h>

#include <chrono>

#include "interpose/alarm/alarm.h"
#include "interpose/alarm/watchdog.h"
#include "interpose/call.h"
#include "interpose/call_streams.h"
#include "interpose/call_table.h"
#include "interpose/host/buffers.h"
#include "interpose/host/frees.h"
#include "interpose/host/watcher.h"
#include "interpose/inject/injector.h"
#include "interpose/nccl/collective.h"
#include "interpose/notices.h"
#include "interpose/output_file.h"
#include "interpose/pools/block_report.h"
#include "interpose/pools/pytorch.h"
#include "interpose/shim/hooks.h"
#include "interpose/snapshot/capture_window.h"
#include "interpose/snapshot/checkpoints.h"
#include "interpose/stack_room.h"
#include "interpose/state/graphs.h"
#include "interpose/state/live_objects.h"
#include "interpose/state/physical_memory.h"
#include "interpose/state/polls.h"
#include "interpose/test_runners/current_test.h"

namespace culprit {

struct ThreadState {
  Recorder& recorder;
  ThreadId id;
  TraceWriter::Appender appender;
  std::shared_ptr<OpenCalls::Slot> open_call;
  // The recorder calls the driver too, and those calls are not the program's.
  bool in_recorder = false;
  bool running_own_code = false;
  int nested_calls = 0;
  // Of any class, where there is a window.
  int calls_in_gate = 0;
  std::optional<Call> call;
  // Modules loaded during that call.
  std::vector<ModuleLoad> loads;
  // Until the driver call that does its work has been made.
  ApiName runtime_call;
  // Those of the NCCL call or group that it is in.
  std::vector<Collective> collectives;

  Recent<CUcontext, ContextState*> context;
  Recent<StreamKey, StreamState> stream;
  Recent<std::pair<CUfunction, CUcontext>, const Kernel*, 127> kernels;
  Stacks::PerThread stacks;
};

// While this lives, the modules that the thread loads are the recorder's own.
class RunningOwnCode {
 public:
  explicit RunningOwnCode(ThreadState& thread) : thread_(thread) { thread.running_own_code = true; }
  RunningOwnCode(const RunningOwnCode&) = delete;
  ~RunningOwnCode() { thread_.running_own_code = false; }

 private:
  ThreadState& thread_;
  RelaxedCapture relaxed_;
};

// What CUPTI says of a driver call.
struct Callback {
  ApiId api;
  void* parameters = nullptr;
  CUcontext context = nullptr;
  const char* symbol = nullptr;
};

// Driver calls in, operations out. It is never destroyed: programs call CUDA from their exit handlers.
class Recorder {
 public:
  // `functions` is indexed by ApiId.
  Recorder(Settings settings, const Process& process, std::vector<DriverFunction> functions,
           const ShimHooks& hooks);

  void entered(const Callback& callback);
  // Gives the result that the program is to see.
  Result returned(const Callback& callback, Result result);
  // At the entry of a runtime call; and with no name at its return.
  void in_runtime_call(ApiName name);
  void module_loaded(ModuleLoad load, CUcontext context, Bytes cubin);
  void destroying(CUcontext context);
  void block(const BlockReport& report);
  // Records the call if a copy may yet read from that memory.
  void host_frees(HostFree call, Range range);

  // Records a moment that is no driver call.
  void record_now(Operation operation);
  // For a library's function, from outside any driver call.
  void record_gap(std::string_view function, std::string reason);
  // The id of a function that is not the driver's.
  ApiId api_named(std::string_view function);

  // Runs recorder code for the program. If that fails it says so once, and the program goes on unrecorded.
  template <class Action>
  void guarded(const Action& action) noexcept;
  void fail(const char* reason) noexcept;

  ThreadState& this_thread();
  // Takes the call's entry tick, if that has not been done.
  Tick fix_entry(Call& call);
  KnownStack current_stack() { return stacks_.current(this_thread().stacks); }
  // Unwinds only if that has not been done.
  KnownStack stack_of(Call& call);
  Tick next_tick() { return Tick{++ticks_}; }
  Tick last_tick() const { return Tick{ticks_.load()}; }
  // Since the start of recording.
  uint64_t nanoseconds() const {
    return static_cast<uint64_t>((std::chrono::steady_clock::now() - started_).count());
  }
  // For a thread of the recorder's own, whose calls are not the program's.
  void hide_this_thread() { this_thread().in_recorder = true; }
  // Whether the call that this thread is in is one of the recorder's own.
  bool is_calling_driver() const;

  std::span<const DriverFunction> functions() const { return functions_; }
  CallStreams& streams() { return streams_; }
  Notices& notices() { return notices_; }
  Watchdog& watchdog() { return watchdog_; }
  Handles& handles() { return handles_; }
  LiveObjects& live_objects() { return live_objects_; }
  CodeRegistry& code() { return code_; }
  HostBuffers& host_buffers() { return host_buffers_; }
  HostWatcher& host_watcher() { return host_watcher_; }
  Graphs& graphs() { return graphs_; }
  PhysicalMemory& physical_memory() { return physical_memory_; }
  Polls<EventId>& event_polls() { return event_polls_; }
  Polls<StreamId>& stream_polls() { return stream_polls_; }
  PyTorch& pytorch() { return pytorch_; }
  // Null if nothing is to be injected.
  Injector* injector() { return injector_ ? &*injector_ : nullptr; }
  // Null if the whole run is recorded alike.
  CaptureWindow* window() { return window_ ? &*window_ : nullptr; }
  bool saves_code() const { return writer_.saves_code(); }
  bool saves_data() const { return writer_.saves_data(); }

  // Records what the host has written where the call is about to point the GPU.
  void save_host_writes(Call& call, std::span<const Address> pointers, std::span<const Range> ranges = {});

 private:
  template <class Action>
  void outside_driver_call(const Action& action);
  void translate(Call& call, const DriverFunction& function, const Callback& callback);
  [[gnu::cold]] ThreadState& add_thread();
  void enter_gate();
  void leave_gate();
  Result end_call(const Callback& callback, Result result);
  bool is_only_watched(ApiId api) const {
    return !injector_ && functions_[api.value].call_class == CallClass::harmless;
  }
  ContextState* current_context(ThreadState& thread, CUcontext handle);
  void define_once(ApiId api);
  void finish(Call& call, const DriverFunction& function, const Callback& callback);
  Result wait_for_work(const Call& call);
  void record_failure(ApiId api, ContextId context, Result result);
  void commit(ThreadState& thread, Operation& operation);
  void record_gap(Call& call);
  void save_host_writes(Call& call);
  void give_live_objects(const std::function<void(const Operation&)>& take);
  bool recording() const;
  static void protect_trace();

  TraceOutput output_;
  TraceWriter& writer_;
  Alarm alarm_;
  Watchdog watchdog_;
  std::optional<Injector> injector_;
  std::optional<CaptureWindow> window_;
  std::optional<Checkpoints> checkpoints_;
  bool waits_for_work_;
  std::vector<DriverFunction> functions_;
  std::vector<std::atomic<bool>> function_defined_;
  std::mutex naming_;
  std::map<std::string, ApiId, std::less<>> other_functions_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  pthread_key_t thread_key_{};
  // Every call writes this one, so it is kept apart from what they only read.
  alignas(64) std::atomic<uint64_t> ticks_ = 0;
  alignas(64) std::atomic<uint32_t> last_thread_ = 0;

  CallStreams streams_;
  PyTorch pytorch_{*this};
  Stacks stacks_;
  CurrentTest current_test_;
  Handles handles_;
  LiveObjects live_objects_;
  CodeRegistry code_;
  HostBuffers host_buffers_;
  HostWatcher host_watcher_;
  Exchanges exchanges_;
  Graphs graphs_;
  PhysicalMemory physical_memory_;
  Polls<EventId> event_polls_;
  Polls<StreamId> stream_polls_;
  const ShimHooks& hooks_;

  std::atomic<bool> failed_ = false;
  Notices notices_;
};

template <class Action>
void Recorder::guarded(const Action& action) noexcept {
  if (!recording()) return;
  const int program_errno = errno;
  const bool ran = with_stack_room([&] {
    try {
      protect_trace();
      action();
    } catch (const std::exception& problem) {
      fail(problem.what());
    }
  });
  if (!ran) fail("there is no memory for a stack");
  errno = program_errno;
}

}  // namespace culprit
