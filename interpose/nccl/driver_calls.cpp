#include "interpose/nccl/driver_calls.h"

#include <sys/prctl.h>

#include <algorithm>
#include <ranges>

#include "base/search.h"
#include "diagnose/names.h"
#include "faults/sites.h"
#include "interpose/nccl/hooks.h"
#include "interpose/translate/regions.h"

namespace culprit {
namespace {

bool is_from_nccl(Call& call) {
  return is_nccl_hooked() && call.recorder.stack_of(call).caller == Caller::nccl;
}

// NCCL launches all that a group asks of one communicator in one of the streams that were given for it, after
// making that wait for the others.
std::vector<Collective*> collectives_in(const Call& launch) {
  CUdevice device = 0;
  cuda().cuCtxGetDevice(&device);
  std::set<Communicator> communicators;
  for (const Collective& collective : launch.thread.collectives) {
    if (collective.device == device &&
        key_of(collective.stream, launch.operation.context, launch.thread.id) == launch.stream_key)
      communicators.insert(collective.communicator);
  }
  std::vector<Collective*> found;
  for (Collective& collective : launch.thread.collectives) {
    if (communicators.contains(collective.communicator)) found.push_back(&collective);
  }
  return found;
}

// With several of each, a kernel could be given buffers whose stream it does not wait for.
bool is_ambiguous(std::span<Collective* const> collectives) {
  const auto differ_in = [&](auto field) {
    return std::ranges::any_of(
        collectives, [&](const Collective* other) { return other->*field != collectives[0]->*field; });
  };
  return differ_in(&Collective::communicator) && differ_in(&Collective::stream);
}

// All that is sent comes first, since a collective may work in place.
Copy opaque_copy_for(std::span<Collective* const> collectives) {
  Copy copy;
  RegionMaker maker;
  for (const bool sends : {true, false}) {
    for (const Collective* collective : collectives) {
      for (const Range range : sends ? collective->read : collective->written) {
        const Region near = maker.region(range.begin, Side::device, range.size);
        copy.transfers.push_back(sends ? Transfer{near, outside_like(near)}
                                       : Transfer{outside_like(near), near});
      }
    }
  }
  return copy;
}

// A group may take several kernels. Each stands for the whole of it, and the last leaves the final bytes.
void make_opaque(Call& launch) {
  const std::vector<Collective*> collectives = collectives_in(launch);
  for (Collective* collective : collectives) collective->was_launched = true;
  // A graph with such a kernel is a gap.
  if (launch.keep != Call::Keep::always || !launch.recorder.saves_data()) return;
  launch.gap = "NCCL launched a kernel whose buffers are not known";
  if (collectives.empty() || is_ambiguous(collectives) ||
      contains(collectives, false, &Collective::is_understood))
    return;
  Copy copy = opaque_copy_for(collectives);
  if (std::ranges::any_of(copy.transfers,
                          [](const Transfer& one) { return one.from.on_host() || one.to.on_host(); })) {
    launch.gap = "a collective on host memory cannot be replayed";
    return;
  }
  const char* name = collectives.front()->name;
  const bool are_alike =
      std::ranges::all_of(collectives, [&](const Collective* other) { return other->name == name; });
  copy.launch_site =
      site_key(launch.recorder.stack_of(launch).key,
               launch.recorder.functions()[launch.operation.api.value].name, launch.kernel->name);
  launch.operation.api = launch.recorder.api_named(are_alike ? name : "ncclGroupEnd");
  // A send or receive of no bytes still has a kernel.
  launch.operation.body = copy.transfers.empty() ? Body{BareCall{}} : Body{std::move(copy)};
  launch.gap.clear();
}

bool names_programs_memory(const Call& call) {
  const auto is_programs = [&](const Region& region) {
    return region.on_device() && call.recorder.live_objects().holder_of(region.address);
  };
  if (const auto* memset = call.operation.as<Memset>()) return is_programs(memset->to);
  return std::ranges::any_of(call.operation.as<Copy>()->transfers, [&](const Transfer& transfer) {
    return is_programs(transfer.from) || is_programs(transfer.to);
  });
}

bool is_pytorchs_watchdog() {
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  return std::string_view(name.data()) == "pt_nccl_watchdg";
}

}  // namespace

bool is_nccls_own_call(std::span<const Located> frames) {
  if (!is_nccl_hooked()) return false;
  auto in_nccl =
      frames |
      std::views::drop_while([](const Located& frame) { return file_name(frame).starts_with("libcudart"); }) |
      std::views::take_while([](const Located& frame) { return is_nccls(file_name(frame)); });
  return in_nccl.begin() != in_nccl.end() && std::ranges::none_of(in_nccl, [](const Located& frame) {
           // Each has a second name, with a prefix, for profilers.
           const std::string function = exported_function_at(frame.address);
           return function.ends_with("ncclMemAlloc") || function.ends_with("ncclMemFree");
         });
}

bool is_about_nccls_memory(Call& call, const DriverFunction& function) {
  return is_nccl_hooked() && !function.queues_work &&
         starts_with_any(function.name, {"cuMem", "cuIpc", "cuMulticast", "cuFlushGPUDirectRDMAWrites"}) &&
         is_from_nccl(call);
}

void account_for_nccls_work(Call& call) {
  if (!call.operation.is<Launch, Copy, Memset>() || !is_from_nccl(call)) return;
  if (call.operation.is<Launch>()) return make_opaque(call);
  if (call.keep != Call::Keep::always || names_programs_memory(call)) return;
  // It keeps its place in the stream, and moves nothing that a replay has.
  call.operation.body = BareCall{};
}

void end_collectives(Recorder& recorder, bool accepted) {
  for (const Collective& collective : std::exchange(recorder.this_thread().collectives, {})) {
    if (accepted && collective.needs_kernel && !collective.was_launched) {
      return recorder.record_gap(
          collective.name,
          std::format("{} launched no kernel during the call, so its bytes could not be saved",
                      collective.name));
    }
  }
}

std::optional<Sync::Basis> basis_of_librarys_query(Call& call) {
  if (is_from_nccl(call)) return Sync::Basis::librarys_query;
  // The watchdog also lets go of tensors, which only their blocks in the trace can show to be safe.
  if (is_nccl_hooked() && call.recorder.pytorch().device_pool().is_recorded() && is_pytorchs_watchdog())
    return Sync::Basis::watchdogs_query;
  return std::nullopt;
}

}  // namespace culprit
