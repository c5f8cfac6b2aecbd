#include "capture_format/operation.h"

#include <algorithm>
#include <cstring>

#include "base/search.h"

namespace culprit {
namespace {

struct Traits {
  std::string_view name;
  // It makes a new address or handle.
  bool creates = false;
  // Given a stream, it takes a place there; and it can touch memory on the GPU.
  bool is_queued = false;
  bool is_work = false;
  bool is_routine = false;
};

consteval Traits routine_work(std::string_view name) {
  return {.name = name, .is_queued = true, .is_work = true, .is_routine = true};
}

// A kind of Body that is missing here does not compile.
template <class Kind>
constexpr Traits traits_of = Kind::needs_traits;
template <>
constexpr Traits traits_of<BareCall>{.name = "failed-call", .is_queued = true, .is_routine = true};
template <>
constexpr Traits traits_of<Gap>{.name = "gap", .is_queued = true, .is_work = true};
template <>
constexpr Traits traits_of<Alloc>{.name = "alloc", .creates = true, .is_queued = true};
template <>
constexpr Traits traits_of<Free>{.name = "free", .is_queued = true};
template <>
constexpr Traits traits_of<Copy> = routine_work("copy");
template <>
constexpr Traits traits_of<Memset> = routine_work("memset");
template <>
constexpr Traits traits_of<Launch> = routine_work("launch");
template <>
constexpr Traits traits_of<HostFunction>{.name = "host-function", .is_queued = true};
template <>
constexpr Traits traits_of<HostFunctionRun>{.name = "host-function"};
template <>
constexpr Traits traits_of<StreamCreate>{.name = "stream", .creates = true};
template <>
constexpr Traits traits_of<StreamDestroy>{.name = "stream"};
template <>
constexpr Traits traits_of<EventCall>{.name = "event", .is_queued = true, .is_routine = true};
template <>
constexpr Traits traits_of<Sync>{.name = "sync", .is_routine = true};
template <>
constexpr Traits traits_of<Global>{.name = "global", .creates = true};
template <>
constexpr Traits traits_of<SetLimit>{.name = "limit"};
template <>
constexpr Traits traits_of<ContextDestroy>{.name = "context"};
template <>
constexpr Traits traits_of<GraphLaunch>{.name = "graph", .is_queued = true, .is_routine = true};
template <>
constexpr Traits traits_of<HostWrite>{.name = "host-write", .is_routine = true};
template <>
constexpr Traits traits_of<Block>{.name = "block", .is_routine = true};

template <class... Kinds>
consteval auto traits_of_each(const std::variant<Kinds...>*) {
  return std::array{traits_of<Kinds>...};
}
constexpr auto all_traits = traits_of_each(static_cast<const Body*>(nullptr));

const Traits& traits(const Operation& operation) { return all_traits.at(operation.body.index()); }

// One with nothing to replay, which is kept for its site or for what was injected at it.
constexpr std::string_view other_call = "call";
constexpr std::string_view block_of_tensor = "tensor";

}  // namespace

bool creates(const Operation& operation) {
  if (const auto* call = operation.as<EventCall>()) return call->action == EventCall::Action::create;
  return traits(operation).creates;
}

Tick issued_at(const Operation& operation) {
  return creates(operation) ? operation.returned : operation.entered;
}

bool is_fatal(const Operation& operation) {
  const Injection::Effect effect = operation.injected.effect;
  return operation.result && is_fatal(operation.result) && effect != Injection::Effect::error &&
         effect != Injection::Effect::data;
}

bool is_queued(const Operation& operation) {
  // A bare call that succeeded, such as a prefetch, moves nothing that a replay needs but orders streams as
  // any work does.
  if (operation.is<BareCall>() && !operation.succeeded()) return false;
  return operation.stream && traits(operation).is_queued;
}

bool is_work(const Operation& operation) { return operation.stream && traits(operation).is_work; }

bool is_opaque(const Operation& operation) {
  const auto* copy = operation.as<Copy>();
  return copy != nullptr && std::ranges::any_of(copy->transfers, [](const Transfer& transfer) {
           return transfer.from.is_outside() || transfer.to.is_outside();
         });
}

bool is_routine(const Operation& operation) {
  return operation.succeeded() && !operation.injected && traits(operation).is_routine;
}

Site site_of(const Operation& operation) {
  const auto* launch = operation.as<Launch>();
  return {operation.stack, operation.api, launch != nullptr ? launch->kernel : KernelId{}};
}

std::vector<Address> argument_words(const Launch& launch) {
  std::vector<Address> words(launch.arguments.size() / sizeof(Address));
  for (size_t index = 0; index < words.size(); ++index) {
    std::memcpy(&words[index].value, &launch.arguments[index * sizeof(Address)], sizeof(Address));
  }
  return words;
}

std::string_view kind_name(const Operation& operation) {
  if (const auto* block = operation.as<Block>(); block != nullptr && holds_tensors(block->pool))
    return block_of_tensor;
  return operation.is<BareCall>() && operation.succeeded() ? other_call : traits(operation).name;
}

std::vector<std::string> kind_names() {
  std::vector<std::string> distinct;
  distinct.reserve(all_traits.size());
  for (const Traits& kind : all_traits) distinct.emplace_back(kind.name);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  distinct.emplace_back(block_of_tensor);
  distinct.emplace_back(other_call);
  return distinct;
}

bool may_be_routine(std::string_view kind) {
  const Traits* named = first_with(all_traits, kind, &Traits::name);
  return kind != traits_of<BareCall>.name && (named == nullptr || named->is_routine);
}

}  // namespace culprit
