#include "faults/shake.h"

#include <algorithm>

#include "base/error.h"
#include "base/units.h"

namespace culprit {
namespace {

// Every remainder of every modulus from 2 to 16. Two streams are soon told apart, however many there are.
constexpr uint64_t stream_choices = 135;
constexpr uint64_t delays_before_thinning = 32;

}  // namespace

ShakeSettings ShakeSettings::parse(std::string_view text) {
  const size_t colon = text.find(':');
  const auto seed = parse_count(text.substr(0, colon));
  const auto delay =
      colon == std::string_view::npos ? ShakeSettings{}.delay : parse_duration(text.substr(colon + 1));
  if (!seed || !delay)
    throw BadInput(std::format("'{}' is not a seed such as 7, or 7:250ms with a delay", text));
  if (*delay > longest_delay) throw BadInput(std::format("a delay is at most {} s", longest_delay.count()));
  return {*seed, *delay};
}

std::string ShakeSettings::text() const { return std::format("{}:{}", seed, format_duration(delay)); }

Shake::Shake(ShakeSettings settings) : settings_(settings), remainder_(settings.seed % stream_choices) {
  while (remainder_ >= modulus_) remainder_ -= modulus_++;
}

// The odds fall for a site's later visits, and for later sites, so a long program gets delays all along.
std::optional<Hit> Shake::match(const Subject& subject) {
  const bool is_gpu_work =
      subject.kind == CallKind::copy || subject.kind == CallKind::memset || subject.kind == CallKind::launch;
  if (!is_gpu_work || !subject.has_context || delays_ == most_delays) return std::nullopt;
  const SiteKey site = subject.site();
  Visits& visits = visits_[site];
  const uint64_t skip = visits.all++;
  if (!chooses(subject.call.stream)) return std::nullopt;

  const uint64_t visit = ++visits.on_chosen_streams;
  const uint64_t draw = seeded_draw(seeded_draw(settings_.seed, site.value), visit);
  if (draw % visit != 0 || seeded_draw(draw, 0) % ++offered_ >= delays_before_thinning) return std::nullopt;
  ++delays_;
  return Hit{{Fault::Kind::delay, settings_.delay},
             rule_for_one_call(subject.kind, site, skip, "delay:" + format_duration(settings_.delay))};
}

uint64_t shake_seed_for(uint64_t number, const std::set<StreamId>& busy_streams) {
  std::vector<uint64_t> useful;
  std::set<std::vector<StreamId>> seen;
  for (uint64_t choice = 0; choice < stream_choices; ++choice) {
    const Shake shake({choice});
    std::vector<StreamId> chosen;
    std::ranges::copy_if(busy_streams, std::back_inserter(chosen),
                         [&](StreamId stream) { return shake.chooses(stream); });
    if (!chosen.empty() && seen.insert(std::move(chosen)).second) useful.push_back(choice);
  }
  if (useful.empty()) return number;
  const uint64_t round = number / useful.size() % (UINT64_MAX / stream_choices);
  return round * stream_choices + useful[number % useful.size()];
}

}  // namespace culprit
