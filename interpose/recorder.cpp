#include "interpose/recorder.h"

#include <x86intrin.h>

#include <algorithm>

#include "diagnose/collectives.h"
#include "interpose/bus_errors.h"
#include "interpose/nccl/driver_calls.h"
#include "interpose/pools/blocks.h"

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
  Recorder& recorder = thread->recorder;
  recorder.guarded([&] {
    for (const StreamId stream : recorder.handles().forget_streams_of(thread->id))
      recorder.live_objects().remove(stream);
  });
  delete thread;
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

bool is_unknown_layout(const Operation& operation) {
  const auto* block = operation.as<Block>();
  return block != nullptr && block->event == Block::Event::unknown_layout;
}

// NCCL tells its proxy of a kernel only once the launch has returned, so a wait before that would never end.
bool waits_for_peers(const Call& call) { return call.kernel != nullptr && is_nccl_kernel(*call.kernel); }

// Sets the operation's result, and gives the program's.
Result settle_result(Call& call, Result real) {
  const Tampering& tampering = call.tampering;
  Operation& operation = call.operation;
  // The driver's answer to spoiled parameters means nothing, unless the context is dead.
  if ((tampering.dropped || tampering.refused) && !is_fatal(real)) real = {};
  if (call.at_return) call.at_return(!real && !tampering.refused);
  if (is_fatal(real) && (tampering.result || operation.injected.effect == Injection::Effect::data))
    operation.injected = {};
  const Result shown = is_fatal(real) ? real : tampering.result.value_or(real);
  operation.result = tampering.refused || tampering.sticks ? shown : real;
  return shown;
}

}  // namespace

Recorder::Recorder(Settings settings, const Process& process, std::vector<DriverFunction> functions,
                   const ShimHooks& hooks)
    : output_(open_output(settings, [this](const auto& take) { give_live_objects(take); })),
      writer_(*output_.writer),
      alarm_(output_, settings.on_fault),
      watchdog_(*this, output_, process, settings.hang_after),
      waits_for_work_(settings.sync),
      functions_(std::move(functions)),
      function_defined_(functions_.size()),
      stacks_(writer_, settings.faults.any(),
              [this](auto frames) {
                return is_nccls_own_call(frames) ? Caller::nccl : pytorch_.caller_in(frames);
              }),
      handles_(writer_),
      code_(writer_),
      graphs_(writer_),
      hooks_(hooks) {
  if (const int error = pthread_key_create(&thread_key_, end_thread)) {
    throw std::system_error(error, std::generic_category(), "pthread_key_create");
  }
  pthread_atfork(nullptr, nullptr, [] { in_forked_child = true; });
  if (settings.faults.any()) {
    injector_.emplace(std::move(settings.faults));
    if (injector_->rules().may_delay()) code_.load_whole_modules();
  } else if (!saves_code()) {
    std::ranges::transform(functions_, functions_.begin(), without_replay);
  }
  if (settings.window.any() && writer_.saves_code()) window_.emplace(std::move(settings.window), writer_);
  // A window reclaims the pages that its own snapshots do not use.
  if (settings.checkpoints && !window_ && saves_data()) checkpoints_.emplace(writer_);
  if (saves_code()) {
    current_test_.start();
    prepare_to_watch_frees(*this);
  }
  writer_.define(process);
}

// With the disk full there is nothing to write, but faults are still injected.
bool Recorder::recording() const { return !in_forked_child && !failed_; }

// About every 0.2 ms, so that two system calls cost a busy thread next to nothing.
void Recorder::protect_trace() {
  constexpr uint64_t cycles_between_checks = uint64_t{1} << 19;
  static constinit thread_local uint64_t checked_at = 0;
  const uint64_t now = __rdtsc();
  if (now - checked_at < cycles_between_checks) return;
  checked_at = now;
  catch_bus_errors();
}

void Recorder::give_live_objects(const std::function<void(const Operation&)>& take) {
  for (const auto [stream, returned] : handles_.unfinished_breadcrumbs()) {
    take({.entered = Tick{returned.value - 1},
          .returned = returned,
          .stream = stream,
          .left_breadcrumb = true,
          .body = Gap{"work from before the oldest call that is kept was still running", false}});
  }
  live_objects_.for_each(take);
}

ThreadState& Recorder::this_thread() {
  auto* thread = static_cast<ThreadState*>(pthread_getspecific(thread_key_));
  return thread != nullptr ? *thread : add_thread();
}

// Asking must not give the thread a number.
bool Recorder::is_calling_driver() const {
  const auto* thread = static_cast<ThreadState*>(pthread_getspecific(thread_key_));
  return thread != nullptr && thread->in_recorder;
}

ThreadState& Recorder::add_thread() {
  const ThreadId id{++last_thread_};
  auto* thread = new ThreadState{*this, id, TraceWriter::Appender(writer_), watchdog_.open_calls().add(id)};
  pthread_setspecific(thread_key_, thread);
  return *thread;
}

ContextState* Recorder::current_context(ThreadState& thread, CUcontext handle) {
  const auto look_up = [&] {
    ContextState* context = handles_.context(handle);
    if (context != nullptr && !context->health_watched.exchange(true))
      alarm_.watch({context->id, context->gpu});
    return context != nullptr ? std::optional(context) : std::nullopt;
  };
  return thread.context.get(handle, 0, handles_.version(), look_up).value_or(nullptr);
}

void Recorder::define_once(ApiId api) {
  if (function_defined_[api.value]) [[likely]]
    return;
  // Threads that come here together each define it, which does no harm.
  writer_.define(Api{api, functions_[api.value].name});
  function_defined_[api.value] = true;
}

void Recorder::in_runtime_call(ApiName name) {
  ThreadState& thread = this_thread();
  if (!thread.in_recorder) thread.runtime_call = name;
}

void Recorder::enter_gate() {
  ThreadState& thread = this_thread();
  if (!thread.in_recorder && thread.calls_in_gate++ == 0) window_->gate().enter();
}

void Recorder::leave_gate() {
  ThreadState& thread = this_thread();
  if (thread.in_recorder || thread.calls_in_gate == 0) return;
  if (--thread.calls_in_gate == 0) window_->gate().leave();
}

void Recorder::entered(const Callback& callback) {
  if (window_) enter_gate();
  if (is_only_watched(callback.api)) return;
  ThreadState& thread = this_thread();
  if (thread.in_recorder) return;
  if (thread.call) {
    ++thread.nested_calls;
    return;
  }
  const InRecorder guard(thread);
  const DriverFunction& function = functions_[callback.api.value];
  define_once(callback.api);

  thread.loads.clear();
  Call& call =
      thread.call.emplace(*this, thread, function.per_thread_default, callback.context, callback.symbol);
  Operation& operation = call.operation;
  operation.api = callback.api;
  operation.thread = thread.id;
  // A harmless call may be making or ending the context.
  const bool harmless = function.call_class == CallClass::harmless;
  call.context =
      harmless ? handles_.known_context(callback.context) : current_context(thread, callback.context);
  if (call.context != nullptr) operation.context = call.context->id;
  if (window_ && !harmless) window_->entering(call, function, hooks_.nvtx_range());
  translate(call, function, callback);
  if (window_) window_->launching(call);
  if (injector_) injector_->entered(call, function, callback.parameters);

  const bool for_replay = call.keep == Call::Keep::always && saves_data();
  if (for_replay) {
    exchanges_.entered(call);
    record_gap(call);
    save_host_writes(call);
  }
  // A call that hangs never gets to its return, so its stack is taken now. That can be slow, and must not
  // come between the entry's tick and the driver, where another thread's call could pass this one unseen.
  const bool may_hang = !harmless && !function.is_query;
  const StackId stack = may_hang && call.keep == Call::Keep::always ? stack_of(call).id : StackId{};
  fix_entry(call);
  if (for_replay && !operation.is<StreamCreate>()) call.awaited = host_buffers_.entered(operation);
  call.queues_work = call.stream && (is_work(operation) || operation.is<GraphLaunch>());
  if (!harmless) alarm_.call_entered();
  if (may_hang) thread.open_call->enter(operation, stack);
}

void Recorder::translate(Call& call, const DriverFunction& function, const Callback& callback) {
  if (function.call_class == CallClass::harmless || is_about_nccls_memory(call, function)) {
    call.keep = Call::Keep::if_fatal;
  } else if (function.translation != nullptr) {
    call.translation = function.translation;
    call.translation->entered(call, callback.parameters);
    account_for_nccls_work(call);
  } else {
    call.operation.body = Gap{function.name + " cannot be replayed"};
  }
}

KnownStack Recorder::stack_of(Call& call) {
  // During a long call, other threads may turn the ring until it has forgotten the stack.
  const uint64_t epoch = writer_.epoch();
  if (std::exchange(call.stack_epoch, epoch) != epoch || !call.stack)
    call.stack = stacks_.current(call.thread.stacks);
  return *call.stack;
}

void Recorder::record_gap(Call& call) {
  if (call.gap.empty()) return;
  record_now({.api = call.operation.api,
              .stack = stack_of(call).id,
              .context = call.operation.context,
              .body = Gap{std::exchange(call.gap, {}), false}});
}

void Recorder::save_host_writes(Call& call) {
  if (host_watcher_.empty()) return;
  if (const auto* launch = call.operation.as<Launch>()) save_host_writes(call, argument_words(*launch));
  if (const auto* copy = call.operation.as<Copy>()) save_host_writes(call, {}, device_sources(*copy));
}

void Recorder::save_host_writes(Call& call, std::span<const Address> pointers,
                                std::span<const Range> ranges) {
  if (host_watcher_.empty() || !saves_data()) return;
  const StackId stack = stack_of(call).id;
  host_watcher_.look(pointers, ranges, call.thread.appender, [&](HostWrite write) {
    record_now({.stack = stack, .context = call.operation.context, .body = std::move(write)});
  });
}

template <class Action>
void Recorder::outside_driver_call(const Action& action) {
  if (window_) enter_gate();
  {
    const InRecorder guard(this_thread());
    action();
  }
  if (window_) leave_gate();
}

void Recorder::block(const BlockReport& report) {
  outside_driver_call([&] {
    // A window that opens later must know of a pool that it cannot see into.
    if (saves_data() || report.event == Block::Event::unknown_layout)
      record_now({.stack = current_stack().id, .body = block_of(report, *this, this_thread().id)});
  });
}

void Recorder::host_frees(HostFree call, Range range) {
  if (is_calling_driver()) return;
  outside_driver_call([&] {
    std::vector<BufferSighting> freed;
    for (const PendingSources::Source& source : host_buffers_.pending_sources().take(range))
      freed.push_back({source.copy, source.transfer, Sighting::freed_source});
    if (!freed.empty())
      record_now(
          {.api = api_named(name_of(call)), .stack = current_stack().id, .sightings = std::move(freed)});
  });
}

void Recorder::record_gap(std::string_view function, std::string reason) {
  outside_driver_call([&] {
    if (saves_data())
      record_now(
          {.api = api_named(function), .stack = current_stack().id, .body = Gap{std::move(reason), false}});
  });
}

// Their ids follow the driver's.
ApiId Recorder::api_named(std::string_view function) {
  const std::scoped_lock lock(naming_);
  const ApiId next{static_cast<uint32_t>(functions_.size() + other_functions_.size())};
  const auto [entry, added] = other_functions_.try_emplace(std::string(function), next);
  if (added) writer_.define(Api{next, entry->first});
  return entry->second;
}

Tick Recorder::fix_entry(Call& call) {
  Operation& operation = call.operation;
  if (operation.entered) return operation.entered;
  // Read before the tick is taken, so that they show only what was issued earlier. Each is reported once,
  // so only a call that is sure to be kept may take them.
  if (call.keep == Call::Keep::always && call.context != nullptr &&
      (is_queued(operation) || operation.is<Free>())) {
    Breadcrumbs& breadcrumbs = call.context->breadcrumbs;
    // Only a replay needs the timing, and reading what the GPU has just written is slow.
    saves_data() ? breadcrumbs.report_new(operation.finished)
                 : breadcrumbs.report_retired(operation.finished);
  }
  return operation.entered = next_tick();
}

Result Recorder::returned(const Callback& callback, Result result) {
  const Result shown = end_call(callback, result);
  if (window_) leave_gate();
  return shown;
}

Result Recorder::end_call(const Callback& callback, Result result) {
  if (is_only_watched(callback.api) && !result) return result;
  ThreadState& thread = this_thread();
  if (thread.in_recorder) return result;
  const InRecorder guard(thread);
  if (is_only_watched(callback.api)) {
    const ContextState* context = handles_.known_context(callback.context);
    if (is_fatal(result) && !thread.call) {
      define_once(callback.api);
      record_failure(callback.api, context != nullptr ? context->id : ContextId{}, result);
    }
    return result;
  }
  if (!thread.call) return result;
  if (thread.nested_calls > 0) {
    --thread.nested_calls;
    return result;
  }
  Call& call = *thread.call;
  const DriverFunction& function = functions_[callback.api.value];
  if (injector_) injector_->returned(call, function, result);
  Result shown = settle_result(call, result);
  finish(call, function, callback);
  if (injector_) injector_->recorded(call);
  if (function.call_class != CallClass::harmless) alarm_.call_recorded();
  if (is_fatal(call.operation) && call.keep != Call::Keep::never) alarm_.sound(shown);
  if (waits_for_work_ && call.queues_work && !shown && !waits_for_peers(call)) shown = wait_for_work(call);
  thread.open_call->leave();
  thread.call.reset();
  return shown;
}

void Recorder::finish(Call& call, const DriverFunction& function, const Callback& callback) {
  Operation& operation = call.operation;
  if (call.keep == Call::Keep::never) return;
  if (operation.succeeded() && call.translation != nullptr && call.translation->succeeded != nullptr)
    call.translation->succeeded(call, callback.parameters);
  const bool matters = call.keep == Call::Keep::always ? operation.result != Result{CUDA_ERROR_NOT_READY}
                                                       : is_fatal(operation);
  if (!matters && !operation.injected) return;
  if (operation.succeeded() && !operation.stream &&
      operation.is<Copy, Memset, Launch, HostFunction, GraphLaunch>()) {
    operation.body = Gap{function.name + " used a stream that the recorder does not know"};
  }

  exchanges_.returned(call);
  operation.returned = next_tick();
  if (operation.succeeded() && call.stream && call.stream->slot != nullptr &&
      may_leave_breadcrumb(operation)) {
    operation.left_breadcrumb = call.stream->context->breadcrumbs.leave(
        *call.stream->slot, call.stream_key.handle, operation.returned);
  }
  operation.stack = stack_of(call).id;
  if (operation.succeeded() && saves_data()) {
    host_buffers_.returned(operation, call.awaited, call.thread.appender);
    if (checkpoints_) checkpoints_->returned(call);
  }
  commit(call.thread, operation);
  if (window_) window_->recorded(call, function);
  if (operation.succeeded() && saves_data()) record_gap(call);
  if (operation.succeeded()) pytorch_.recorded(operation, stack_of(call).caller);
}

// The work stays recorded as queued, so that its breadcrumb tells it from what other threads were running.
Result Recorder::wait_for_work(const Call& call) {
  const RelaxedCapture relaxed;
  const Result result{cuda().cuStreamSynchronize(call.stream_key.handle)};
  if (!is_fatal(result)) return {};
  record_failure(call.operation.api, call.operation.context, result);
  return result;
}

void Recorder::record_failure(ApiId api, ContextId context, Result result) {
  record_now({.api = api, .stack = current_stack().id, .result = result, .context = context});
}

void Recorder::record_now(Operation operation) {
  ThreadState& thread = this_thread();
  const bool for_replay = saves_data();
  operation.entered = next_tick();
  const Frontier awaited = for_replay ? host_buffers_.entered(operation) : Frontier{};
  operation.returned = next_tick();
  if (operation.succeeded() && for_replay) host_buffers_.returned(operation, awaited, thread.appender);
  commit(thread, operation);
  if (is_fatal(operation)) alarm_.sound(operation.result);
}

void Recorder::commit(ThreadState& thread, Operation& operation) {
  operation.thread = thread.id;
  operation.nanoseconds = nanoseconds();
  std::string ranges;
  operation.nvtx_range = stacks_.nvtx_range(current_test_.around(hooks_.nvtx_range(), ranges));
  const auto* alloc = operation.as<Alloc>();
  if (is_fatal(operation)) {
    handles_.report_all_breadcrumbs(operation.finished);
    writer_.keep_all();
    watchdog_.stop();
    if (window_) window_->keep_fault();
  } else if (!operation.succeeded()) {
    if (alloc != nullptr) live_objects_.add_failed_allocation(operation);
  } else if (creates(operation) || operation.is<SetLimit>() || is_unknown_layout(operation)) {
    live_objects_.add(operation);
    if (alloc != nullptr) writer_.note_device_memory(live_objects_.device_bytes());
    if (alloc != nullptr && host_can_write(alloc->kind) && saves_data())
      host_watcher_.add(*alloc, operation.context);
  }
  if (saves_data()) exchanges_.collect(operation, thread.appender);
  thread.appender.append(operation);
  if (window_) window_->count_operation();

  if (const auto* gap = operation.as<Gap>(); gap != nullptr && operation.succeeded() && saves_data()) {
    notices_.say_once("the trace has a gap: " + gap->reason);
  }
  notices_.say_what_is_lost(writer_);
}

void Recorder::module_loaded(ModuleLoad load, CUcontext context, Bytes cubin) {
  ThreadState& thread = this_thread();
  if (thread.running_own_code) return;
  const InRecorder guard(thread);
  code_.loaded(load, context, cubin);
  if (checkpoints_) checkpoints_->module_loaded(cubin);
  if (thread.call) thread.loads.push_back(load);
}

void Recorder::destroying(CUcontext context) {
  const ContextState* state = handles_.known_context(context);
  if (state == nullptr) return;
  const InRecorder guard(this_thread());
  Operation operation{.stack = current_stack().id, .context = state->id, .body = ContextDestroy{}};
  handles_.forget_context(context);
  live_objects_.remove_all(state->id);
  host_watcher_.remove_all(state->id);
  record_now(std::move(operation));
}

void Recorder::fail(const char* reason) noexcept {
  writer_.stop(StopReason::recorder_failed);
  // With no string to build, this works even when memory has run out.
  if (!failed_.exchange(true)) dprintf(STDERR_FILENO, "culprit: stopped recording: %s\n", reason);
}

}  // namespace culprit
