#include "interpose/recorder.h"

#include <algorithm>

#include "interpose/host_memory.h"
#include "interpose/say.h"

namespace culprit {
namespace {

// A forked child shares the parent's file but not its mapping, and may not use CUDA.
std::atomic<bool> in_forked_child = false;

class InRecorder {
 public:
  explicit InRecorder(ThreadState& thread)
      : thread_(thread), outer_(std::exchange(thread.in_recorder, true)) {}
  InRecorder(const InRecorder&) = delete;
  ~InRecorder() { thread_.in_recorder = outer_; }

 private:
  ThreadState& thread_;
  bool outer_;
};

// A thread_local's destructor would run on the main thread before the exit handlers that still call CUDA.
void end_thread(void* state) {
  auto* thread = static_cast<ThreadState*>(state);
  thread->recorder.guarded([&] { thread->recorder.handles().forget_streams_of(thread->id); });
  delete thread;
}

StreamKey key_of(const Call& call, CUstream handle) {
  if (handle == nullptr) handle = call.per_thread_default ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  const ContextId context = call.operation.context;
  if (handle == CU_STREAM_LEGACY) return {handle, context};
  if (handle == CU_STREAM_PER_THREAD) return {handle, context, call.thread.id};
  return {handle};
}

// For a stream whose creation was not seen. Nothing if the handle is not a stream's.
std::optional<StreamKind> kind_of(CUstream handle) {
  if (handle == CU_STREAM_LEGACY) return StreamKind::legacy;
  if (handle == CU_STREAM_PER_THREAD) return StreamKind::per_thread;
  unsigned flags = 0;
  if (cuda().cuStreamGetFlags(handle, &flags) != CUDA_SUCCESS) return std::nullopt;
  return (flags & CU_STREAM_NON_BLOCKING) != 0 ? StreamKind::non_blocking : StreamKind::blocking;
}

bool is_capturing(CUstream handle) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuda().cuStreamIsCapturing(handle, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

// Chained kernels overlap by design, and a write between them would stop that. The first of a chain cannot
// be told from any other kernel, and so gets one all the same.
bool may_leave_breadcrumb(const Operation& operation) {
  const auto* launch = operation.as<Launch>();
  if (launch == nullptr) return is_work(operation) || operation.is<GraphLaunch>();
  return std::ranges::none_of(launch->attributes, [](const LaunchAttribute& attribute) {
    return attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
           attribute.value[0] != std::byte{0};
  });
}

}  // namespace

Recorder::Recorder(OutputFile output, const Process& process, std::vector<DriverFunction> functions,
                   const ShimHooks& hooks)
    : path_(std::move(output.path)),
      writer_(std::move(output.descriptor), output.id, {output.size_limit}),
      functions_(std::move(functions)),
      function_defined_(functions_.size()),
      stacks_(writer_),
      handles_(writer_),
      code_(writer_),
      graphs_(writer_),
      hooks_(hooks) {
  if (const int error = pthread_key_create(&thread_key_, end_thread)) {
    throw std::system_error(error, std::generic_category(), "pthread_key_create");
  }
  pthread_atfork(nullptr, nullptr, [] { in_forked_child = true; });
  writer_.define(process);
}

bool Recorder::recording() const { return !in_forked_child && writer_.stopped() == StopReason::none; }

ThreadState& Recorder::this_thread() {
  auto* thread = static_cast<ThreadState*>(pthread_getspecific(thread_key_));
  if (thread == nullptr) {
    thread = new ThreadState{*this, ThreadId{++last_thread_}, TraceWriter::Appender(writer_)};
    pthread_setspecific(thread_key_, thread);
  }
  return *thread;
}

void Recorder::entered(const Callback& callback) {
  ThreadState& thread = this_thread();
  if (thread.in_recorder) return;
  if (thread.call) {
    ++thread.nested_calls;
    return;
  }
  const InRecorder guard(thread);
  const DriverFunction& function = functions_.at(callback.api.value);
  std::call_once(function_defined_[callback.api.value],
                 [&] { writer_.define(Api{callback.api, function.name}); });

  thread.loads.clear();
  Call& call = thread.call.emplace(
      Call{*this, thread, function.per_thread_default, callback.context, callback.symbol});
  Operation& operation = call.operation;
  operation.api = callback.api;
  call.context = handles_.context(callback.context);
  if (call.context != nullptr) operation.context = call.context->id;
  if (function.translation != nullptr) {
    function.translation->entered(call, callback.parameters);
  } else {
    operation.body = Gap{function.name + " cannot be replayed"};
  }

  if (call.keep == Call::Keep::always) {
    record_gap(call);
    save_host_writes(call);
  }
  fix_entry(call);
  if (call.keep == Call::Keep::always && !operation.is<StreamCreate>()) {
    call.awaited = host_buffers_.entered(operation);
  }
}

void Recorder::record_gap(Call& call) {
  if (call.gap.empty()) return;
  record_now({.api = call.operation.api,
              .stack = stacks_.current(),
              .context = call.operation.context,
              .body = Gap{std::exchange(call.gap, {})}});
}

void Recorder::save_host_writes(const Call& call) {
  if (host_windows_.empty()) return;
  if (const auto* launch = call.operation.as<Launch>()) save_host_writes(call, argument_words(*launch));
  if (const auto* copy = call.operation.as<Copy>()) save_host_writes(call, {}, device_sources(*copy));
}

void Recorder::save_host_writes(const Call& call, std::span<const Address> pointers,
                                std::span<const Range> ranges) {
  host_windows_.look(pointers, ranges, call.thread.appender, [&](HostWrite write) {
    record_now({.stack = stacks_.current(), .context = call.operation.context, .body = std::move(write)});
  });
}

void Recorder::tensor(Range range, bool freed) {
  record_now({.stack = stacks_.current(), .body = Tensor{range, freed}});
}

Tick Recorder::fix_entry(Call& call) {
  Operation& operation = call.operation;
  if (operation.entered) return operation.entered;
  // Read before the tick is taken, so that they show only what was issued earlier. Each is reported once,
  // so only a call that is sure to be kept may take them.
  if (call.keep == Call::Keep::always && call.context != nullptr &&
      (is_queued(operation) || operation.is<Free>())) {
    call.context->breadcrumbs.report_new(operation.finished);
  }
  return operation.entered = next_tick();
}

void Recorder::returned(const Callback& callback, Result result) {
  ThreadState& thread = this_thread();
  if (thread.in_recorder || !thread.call) return;
  if (thread.nested_calls > 0) {
    --thread.nested_calls;
    return;
  }
  const InRecorder guard(thread);
  thread.call->operation.result = result;
  finish(*thread.call, functions_.at(callback.api.value), callback);
  thread.call.reset();
}

void Recorder::finish(Call& call, const DriverFunction& function, const Callback& callback) {
  Operation& operation = call.operation;
  if (call.at_return) call.at_return(operation.succeeded());
  if (call.keep == Call::Keep::never) return;
  if (operation.succeeded() && function.translation != nullptr &&
      function.translation->succeeded != nullptr) {
    function.translation->succeeded(call, callback.parameters);
  }
  const bool fatal = is_fatal(operation.result);
  if ((call.keep == Call::Keep::if_fatal && !fatal) || operation.result == Result{CUDA_ERROR_NOT_READY}) {
    return;
  }
  if (operation.succeeded() && !operation.stream &&
      operation.is<Copy, Memset, Launch, HostFunction, GraphLaunch>()) {
    operation.body = Gap{function.name + " used a stream that the recorder does not know"};
  }

  operation.returned = next_tick();
  operation.stack = stacks_.current();
  if (fatal) {
    handles_.report_all_breadcrumbs(operation.finished);
    std::call_once(host_memory_defined_, [&] { writer_.define(describe_host_memory()); });
  }
  if (operation.succeeded()) {
    if (call.stream && call.stream->slot != nullptr && may_leave_breadcrumb(operation)) {
      operation.left_breadcrumb = call.stream->context->breadcrumbs.leave(
          *call.stream->slot, call.stream_key.handle, operation.returned);
    }
    host_buffers_.returned(operation, call.awaited, call.thread.appender);
  }
  commit(call.thread, operation);
  if (operation.succeeded()) record_gap(call);
}

void Recorder::record_now(Operation operation) {
  ThreadState& thread = this_thread();
  operation.entered = next_tick();
  const Frontier awaited = host_buffers_.entered(operation);
  operation.returned = next_tick();
  if (operation.succeeded()) host_buffers_.returned(operation, awaited, thread.appender);
  commit(thread, operation);
}

void Recorder::commit(ThreadState& thread, Operation& operation) {
  operation.thread = thread.id;
  operation.nanoseconds = static_cast<uint64_t>((std::chrono::steady_clock::now() - started_).count());
  operation.nvtx_range = stacks_.nvtx_range(hooks_.nvtx_range());
  if (operation.succeeded() && creates(operation)) live_objects_.add(operation);
  if (const auto* alloc = operation.as<Alloc>();
      alloc != nullptr && operation.succeeded() && host_can_write(alloc->kind)) {
    host_windows_.add(*alloc, operation.context);
  }
  thread.appender.append(operation);
  live_objects_.open_segment_if_full(writer_);

  if (const auto* gap = operation.as<Gap>(); gap != nullptr && operation.succeeded()) {
    say_once("the trace has a gap: " + gap->reason);
  }
  if (is_fatal(operation.result)) {
    say_once(std::format("{}; for the operation to blame, run: culprit explain {}",
                         error_name(operation.result), path_.string()));
  }
  if (writer_.stopped() == StopReason::size_limit) {
    say_once("stopped recording: the trace reached its size limit");
  }
  if (writer_.stopped() == StopReason::disk_full) say_once("stopped recording: the disk is full");
}

void Recorder::use_stream(Call& call, CUstream handle) {
  call.stream_key = key_of(call, handle);
  if (captures_expected_ && is_capturing(call.stream_key.handle)) {
    call.keep = Call::Keep::never;
    call.at_return = [this, captured = call.stream_key.handle](bool succeeded) {
      if (succeeded) name_captured_node(captured);
    };
    return;
  }
  call.stream = handles_.find_stream(call.stream_key);
  if (!call.stream && call.context != nullptr) {
    if (const auto kind = kind_of(call.stream_key.handle)) {
      call.stream = add_stream(call, call.stream_key, {*kind});
    }
  }
  if (!call.stream) return;
  call.context = call.stream->context;
  call.operation.context = call.context->id;
  call.operation.stream = call.stream->id;
}

// What the stream would now make a new node follow is the node that this call added, if it added one.
void Recorder::name_captured_node(CUstream handle) {
  CUstreamCaptureStatus status{};
  const CUgraphNode* last = nullptr;
  const CUgraphEdgeData* edges = nullptr;
  size_t count = 0;
  if (cuda().cuStreamGetCaptureInfo(handle, &status, nullptr, nullptr, &last, &edges, &count) ==
          CUDA_SUCCESS &&
      count == 1) {
    graphs_.name_node(*last, stacks_.current());
  }
}

StreamState Recorder::add_stream(Call& call, const StreamKey& key, StreamCreate create) {
  const bool called_for = call.operation.is<StreamCreate>();
  return handles_.add_stream(key, *call.context, [&](StreamId id) {
    record_now({.api = called_for ? call.operation.api : ApiId{},
                .stack = stacks_.current(),
                .context = call.context->id,
                .stream = id,
                .body = create});
  });
}

void Recorder::module_loaded(ModuleLoad load, CUcontext context, Bytes cubin) {
  code_.loaded(load, context, cubin);
  ThreadState& thread = this_thread();
  if (thread.call) thread.loads.push_back(load);
}

void Recorder::destroying(CUcontext context) {
  const ContextState* state = handles_.known_context(context);
  if (state == nullptr) return;
  Operation operation{.stack = stacks_.current(), .context = state->id, .body = ContextDestroy{}};
  handles_.forget_context(context);
  live_objects_.remove_all(state->id);
  host_windows_.remove_all(state->id);
  record_now(std::move(operation));
}

void Recorder::fail(const char* reason) noexcept {
  writer_.stop(StopReason::recorder_failed);
  // With no string to build, this works even when memory has run out.
  if (!failure_said_.exchange(true)) dprintf(STDERR_FILENO, "culprit: stopped recording: %s\n", reason);
}

void Recorder::say_once(const std::string& message) {
  const std::scoped_lock lock(saying_);
  if (said_.insert(message).second) say(message);
}

}  // namespace culprit
