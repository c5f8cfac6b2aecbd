#include "capture_format/operation.h"

#include <algorithm>
#include <cstring>

namespace culprit {
namespace {

// In the order of Body.
constexpr std::array<std::string_view, std::variant_size_v<Body>> body_names{
    "failed-call",   "gap",           "alloc",  "free",       "copy",  "memset", "launch",
    "host-function", "host-function", "stream", "stream",     "event", "sync",   "global",
    "limit",         "context",       "graph",  "host-write", "block"};
// One with nothing to replay, which is kept for its site or for what was injected at it.
constexpr std::string_view other_call = "call";
constexpr std::string_view block_of_tensor = "tensor";

}  // namespace

bool creates(const Operation& operation) {
  if (const auto* call = operation.as<EventCall>()) return call->action == EventCall::Action::create;
  return operation.is<Alloc, StreamCreate, Global>();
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
  // Such as a prefetch, which moves nothing that a replay needs but orders streams as any work does.
  if (operation.is<BareCall>()) return operation.stream && operation.succeeded();
  return operation.stream &&
         operation.is<Alloc, Free, Copy, Memset, Launch, HostFunction, EventCall, Gap, GraphLaunch>();
}

bool is_work(const Operation& operation) {
  return operation.stream && operation.is<Copy, Memset, Launch, Gap>();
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
  return operation.is<BareCall>() && operation.succeeded() ? other_call
                                                           : body_names.at(operation.body.index());
}

std::vector<std::string> kind_names() {
  std::vector<std::string> distinct(body_names.begin(), body_names.end());
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  distinct.emplace_back(block_of_tensor);
  distinct.emplace_back(other_call);
  return distinct;
}

}  // namespace culprit
