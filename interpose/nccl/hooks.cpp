#include "interpose/nccl/hooks.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>

#include "interpose/nccl/driver_calls.h"
#include "interpose/pools/loaded_library.h"
#include "interpose/recorder.h"

namespace culprit {
namespace {

// These follow nccl.h, in which they have not changed since NCCL 2.
using Comm = void*;
constexpr int nccl_success = 0;
constexpr int nccl_in_progress = 7;
// By ncclDataType_t.
constexpr std::array<uint64_t, 12> element_sizes{1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};

// All are set before the first hook is.
std::atomic<Recorder*> the_recorder = nullptr;
int (*count_ranks)(Comm, int*) = nullptr;
int (*rank_in)(Comm, int*) = nullptr;
int (*device_of)(Comm, int*) = nullptr;

// NCCL's functions call each other, and only the outermost call is the program's.
constinit thread_local bool is_in_nccl = false;
constinit thread_local int open_groups = 0;

struct Buffer {
  const void* start = nullptr;
  // It has `count` elements for each rank.
  bool per_rank = false;
  bool only_at_root = false;
};

struct Arguments {
  Buffer sent;
  Buffer received;
  size_t count = 0;
  int type = 0;
  Comm comm = nullptr;
  CUstream stream = nullptr;
  int root = 0;
  // Done in place, it leaves this rank's own elements as they are.
  bool only_moves = false;
};

Arguments all_reduce(const void* from, void* to, size_t count, int type, int, Comm comm, CUstream stream) {
  return {{from}, {to}, count, type, comm, stream};
}
Arguments reduce(const void* from, void* to, size_t count, int type, int, int root, Comm comm,
                 CUstream stream) {
  return {{from}, {to, false, true}, count, type, comm, stream, root};
}
Arguments reduce_scatter(const void* from, void* to, size_t count, int type, int, Comm comm,
                         CUstream stream) {
  return {{from, true}, {to}, count, type, comm, stream};
}
Arguments broadcast(const void* from, void* to, size_t count, int type, int root, Comm comm,
                    CUstream stream) {
  return {{from, false, true}, {to}, count, type, comm, stream, root, true};
}
Arguments broadcast_in_place(void* buffer, size_t count, int type, int root, Comm comm, CUstream stream) {
  return broadcast(buffer, buffer, count, type, root, comm, stream);
}
Arguments all_gather(const void* from, void* to, size_t count, int type, Comm comm, CUstream stream) {
  return {{from}, {to, true}, count, type, comm, stream, 0, true};
}
Arguments all_to_all(const void* from, void* to, size_t count, int type, Comm comm, CUstream stream) {
  return {{from, true}, {to, true}, count, type, comm, stream};
}
Arguments gather(const void* from, void* to, size_t count, int type, int root, Comm comm, CUstream stream) {
  return {{from}, {to, true, true}, count, type, comm, stream, root, true};
}
Arguments scatter(const void* from, void* to, size_t count, int type, int root, Comm comm, CUstream stream) {
  return {{from, true, true}, {to}, count, type, comm, stream, root, true};
}
Arguments send_to(const void* from, size_t count, int type, int, Comm comm, CUstream stream) {
  return {{from}, {}, count, type, comm, stream};
}
Arguments receive_from(void* to, size_t count, int type, int, Comm comm, CUstream stream) {
  return {{}, {to}, count, type, comm, stream};
}

// Nothing if NCCL is about to refuse the communicator.
std::optional<Collective> collective_of(const char* name, const Arguments& call) {
  int ranks = 0;
  int rank = 0;
  int device = 0;
  if (call.comm == nullptr || count_ranks(call.comm, &ranks) != nccl_success ||
      rank_in(call.comm, &rank) != nccl_success || device_of(call.comm, &device) != nccl_success)
    return std::nullopt;
  Collective collective{name, Communicator{reinterpret_cast<uintptr_t>(call.comm)}, device, call.stream,
                        ranks > 1 && call.count != 0};
  const auto type = static_cast<size_t>(call.type);
  // No GPU holds that many, and the sizes below could overflow.
  collective.is_understood = type < element_sizes.size() && call.count < uint64_t{1} << 40;
  if (!collective.is_understood) return collective;

  const auto range_of = [&](Buffer buffer) {
    if (buffer.start == nullptr || (buffer.only_at_root && rank != call.root)) return Range{};
    return Range{Address{reinterpret_cast<uintptr_t>(buffer.start)},
                 call.count * element_sizes.at(type) * static_cast<uint64_t>(buffer.per_rank ? ranks : 1)};
  };
  const auto add = [](std::vector<Range>& ranges, Address begin, Address end) {
    if (begin < end) ranges.push_back({begin, end - begin});
  };
  const Range read = range_of(call.sent);
  const Range written = range_of(call.received);
  add(collective.read, read.begin, read.end());
  if (call.only_moves && read.overlaps(written)) {
    add(collective.written, written.begin, read.begin);
    add(collective.written, read.end(), written.end());
  } else {
    add(collective.written, written.begin, written.end());
  }
  return collective;
}

// What a function of NCCL's means to the recorder. Each has the parameters of the real one.
template <auto describe, class... Ignored>
struct Declares;
template <class... Parameters, Arguments (*describe)(Parameters...), class... Ignored>
struct Declares<describe, Ignored...> {
  static void before(const char* name, Parameters... parameters, Ignored...) {
    Recorder& recorder = *the_recorder;
    recorder.guarded([&] {
      if (auto collective = collective_of(name, describe(parameters...)))
        recorder.this_thread().collectives.push_back(std::move(*collective));
    });
  }
};

void starting_group(const char*) { ++open_groups; }
void ending_group(const char*) { open_groups = std::max(open_groups - 1, 0); }

void dropping_group(const char* name, void*) {
  ending_group(name);
  Recorder& recorder = *the_recorder;
  if (open_groups == 0) recorder.guarded([&] { recorder.this_thread().collectives.clear(); });
}

// From here on, peers and the program's own kernels may reach that memory with no call.
void registering_window(const char* name, Comm, void*, size_t, void*, int) {
  constexpr const char* reason = "other ranks can write to an NCCL window at any time";
  Recorder& recorder = *the_recorder;
  recorder.guarded([&] {
    recorder.record_gap(name, reason);
    // A capture window that opens later must have the gap too.
    recorder.code().add_gap_to_all(reason);
  });
}

template <auto before>
struct Hook;
template <class... Parameters, void (*before)(const char*, Parameters...)>
struct Hook<before> {
  static inline const char* name = nullptr;
  static inline void* real = nullptr;

  static int call(Parameters... parameters) {
    const auto function = reinterpret_cast<int (*)(Parameters...)>(real);
    if (std::exchange(is_in_nccl, true)) return function(parameters...);
    before(name, parameters...);
    const int result = function(parameters...);
    is_in_nccl = false;
    Recorder& recorder = *the_recorder;
    if (open_groups == 0)
      recorder.guarded(
          [&] { end_collectives(recorder, result == nccl_success || result == nccl_in_progress); });
    return result;
  }
};

class Redirector {
 public:
  Redirector(const LoadedLibrary& nccl, void* handle) : nccl_(nccl), handle_(handle) {}

  // An older NCCL lacks some.
  template <auto before>
  void add(const char* name) {
    void* real = dlsym(handle_, name);
    if (!nccl_.holds(real)) return;
    Hook<before>::name = name;
    Hook<before>::real = real;
    hooks_[real] = reinterpret_cast<void*>(&Hook<before>::call);
  }

  // Newer releases have a second form of it, with settings that leave its buffers as they are.
  template <auto describe>
  void add_collective(const char* name, const char* with_config) {
    add<Declares<describe>::before>(name);
    add<Declares<describe, const void*>::before>(with_config);
  }

  // NCCL's own table serves dlsym and every later binding. The slots are those that are bound already.
  void redirect() const {
    for (const auto [real, hook] : hooks_) nccl_.redirect_export(real, hook);
    for_each_library([&](const LoadedLibrary& library) {
      for (const CallSlot& slot : library.call_slots()) {
        const auto hook = hooks_.find(*slot.address);
        if (hook != hooks_.end() && !library.awaits_protection(slot.address))
          overwrite_slot(slot.address, hook->second);
      }
    });
  }

 private:
  const LoadedLibrary& nccl_;
  void* handle_;
  std::map<void*, void*> hooks_;
};

void hook(Recorder& recorder, const LoadedLibrary& library) {
  void* handle = library.pin();
  const auto find = [&](const char* name) {
    return reinterpret_cast<int (*)(Comm, int*)>(dlsym(handle, name));
  };
  // Its plugins have names like its own.
  if (handle == nullptr || !library.holds(dlsym(handle, "ncclCommCuDevice"))) return;
  if (the_recorder.exchange(&recorder) != nullptr) return;
  count_ranks = find("ncclCommCount");
  rank_in = find("ncclCommUserRank");
  device_of = find("ncclCommCuDevice");

  Redirector hooks(library, handle);
  hooks.add<starting_group>("ncclGroupStart");
  hooks.add<ending_group>("ncclGroupEnd");
  hooks.add<dropping_group>("ncclGroupSimulateEnd");
  hooks.add<registering_window>("ncclCommWindowRegister");
  hooks.add_collective<all_reduce>("ncclAllReduce", "ncclAllReduceConfig");
  hooks.add_collective<reduce>("ncclReduce", "ncclReduceConfig");
  hooks.add_collective<reduce_scatter>("ncclReduceScatter", "ncclReduceScatterConfig");
  hooks.add_collective<broadcast>("ncclBroadcast", "ncclBroadcastConfig");
  hooks.add<Declares<broadcast_in_place>::before>("ncclBcast");
  hooks.add_collective<all_gather>("ncclAllGather", "ncclAllGatherConfig");
  hooks.add_collective<all_to_all>("ncclAlltoAll", "ncclAlltoAllConfig");
  hooks.add_collective<gather>("ncclGather", "ncclGatherConfig");
  hooks.add_collective<scatter>("ncclScatter", "ncclScatterConfig");
  hooks.add<Declares<send_to>::before>("ncclSend");
  hooks.add<Declares<receive_from>::before>("ncclRecv");
  hooks.redirect();
}

}  // namespace

void look_for_nccl(Recorder& recorder) {
  static std::atomic<uint64_t> loads_seen = 0;
  if (is_nccl_hooked() || recorder.is_calling_driver()) return;
  if (const uint64_t loads = count_loads(); loads == loads_seen || loads_seen.exchange(loads) == loads)
    return;
  std::vector<LoadedLibrary> found;
  for_each_library([&](const LoadedLibrary& library) {
    if (is_nccls(std::string_view(library.name()).substr(library.name().rfind('/') + 1)))
      found.push_back(library);
  });
  for (const LoadedLibrary& library : found) hook(recorder, library);
}

bool is_nccl_hooked() { return the_recorder != nullptr; }

}  // namespace culprit
