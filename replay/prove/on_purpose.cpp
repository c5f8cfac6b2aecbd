#include "replay/prove/on_purpose.h"

#include "replay/prove/touched.h"

namespace culprit {
namespace {

// Null unless it copies one word, which is then as indivisible as a volatile access.
const Transfer* word_copied_by(const Operation& operation) {
  const auto* copy = operation.as<Copy>();
  const bool is_word =
      copy != nullptr && copy->transfers.size() == 1 && copy->transfers[0].from.bytes() <= sizeof(uint64_t);
  return is_word ? copy->transfers.data() : nullptr;
}

bool is_update(const Access& access) { return access.kind == AccessKind::atomic; }

}  // namespace

bool OnPurpose::may_be_strong(OpId operation, std::span<const Access> contested) const {
  const auto* launch = model_.trace()[operation].as<Launch>();
  if (launch == nullptr) return word_copied_by(model_.trace()[operation]) != nullptr;
  return std::ranges::none_of(contested, is_assumed, &Access::kind) &&
         (std::ranges::all_of(contested, is_update) || instructions_.may_have_any(launch->kernel));
}

// One early copy of a word that a kernel adds to is a result that is read too soon. It is a poll only if the
// program copies that word again while the kernel may be running.
bool OnPurpose::is_poll(const Operation& copy, OpId launch) const {
  const Precedence& precedence = model_.precedence();
  const Tick complete = precedence.known_complete_at(launch);
  for (const Operation& other : model_.operations().subspan(launch.value)) {
    if (other.entered > complete) break;
    const Transfer* word = model_.runs(other.id) ? word_copied_by(other) : nullptr;
    if (word != nullptr && other.id != copy.id && word->from.address == word_copied_by(copy)->from.address &&
        word->to.on_host() && !precedence.ordered(launch, other.id))
      return true;
  }
  return false;
}

bool OnPurpose::touches_plainly(OpId launch, std::span<const Access> contested) {
  if (!plain_) {
    Plan plan = probe_plan(control_);
    plan.task = task::Measure{.plain_only = true};
    plain_ = footprints_under(bench_, plan);
  }
  bool touches = !plain_->has(launch);
  Touched(contested).for_each_shared(plain_->of(launch).accesses,
                                     [&](const Span&, AccessKind, AccessKind) { touches = true; });
  return touches;
}

bool OnPurpose::covers(OpId first, OpId second) {
  const Trace& trace = model_.trace();
  const auto could_be = [&](OpId id) {
    return footprints_.has(id) && (trace[id].is<Launch>() || word_copied_by(trace[id]) != nullptr);
  };
  if (!could_be(first) || !could_be(second) || !footprints_.without_sanitizer.empty()) return false;
  if (!trace[first].is<Launch>()) std::swap(first, second);
  if (!trace[first].is<Launch>()) return false;

  std::vector<Access> of_first;
  std::vector<Access> of_second;
  Touched(footprints_.accesses_of(model_, trace[first]))
      .for_each_shared(footprints_.accesses_of(model_, trace[second]),
                       [&](const Span& bytes, AccessKind own, AccessKind theirs) {
                         if (!conflict(own, theirs)) return;
                         of_first.push_back({bytes, own});
                         of_second.push_back({bytes, theirs});
                       });
  if (of_first.empty() || !may_be_strong(first, of_first) || !may_be_strong(second, of_second)) return false;
  if (trace[second].is<Launch>())
    return !touches_plainly(first, of_first) && !touches_plainly(second, of_second);
  return (std::ranges::none_of(of_first, is_update) || is_poll(trace[second], first)) &&
         !touches_plainly(first, of_first);
}

}  // namespace culprit
