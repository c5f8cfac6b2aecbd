#include "replay/model/provenance.h"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "base/search.h"

namespace culprit {
namespace {

constexpr std::array<int64_t, 5> element_sizes{1, 2, 4, 8, 16};
// An instruction of its own, such as the one for a loop's last element, overruns by no more than this.
constexpr uint64_t short_overrun = 256;

template <class Word>
void for_each_word(Bytes bytes, const auto& visit) {
  for (size_t offset = 0; offset + sizeof(Word) <= bytes.size(); offset += sizeof(Word)) {
    Word word{};
    std::memcpy(&word, &bytes[offset], sizeof word);
    visit(word);
  }
}

// From each base to the target, in elements of each size.
void for_each_offset(std::span<const Address> bases, Address target, const auto& visit) {
  for (const Address base : bases) {
    const auto distance = static_cast<int64_t>(target - base);
    for (const int64_t size : element_sizes) {
      if (distance % size == 0) visit(distance / size);
    }
  }
}

// One element too many also lands where the count of elements leads. A kernel that means to reach the next
// block uses as much of it as of the first.
bool is_only_grazed(const Visit& visit, const Visit& before) {
  return visit.runs_on_from(before) && visit.bytes() < std::min(visit.territory.range.size, before.bytes());
}

void follow_offsets(Inquiry& inquiry, const Launch& launch) {
  std::vector<Address> bases = argument_words(launch);
  std::erase_if(bases, [&](Address word) {
    return std::ranges::none_of(inquiry.visits,
                                [&](const Visit& visit) { return visit.territory.is_led_to_by(word); });
  });
  std::set<int64_t> numbers;
  const Bytes arguments = launch.arguments;
  for (size_t offset = 0; offset < arguments.size(); offset += sizeof(Address)) {
    const Bytes word = arguments.subspan(offset, std::min(sizeof(Address), arguments.size() - offset));
    bool is_base = false;
    for_each_word<uint64_t>(word, [&](uint64_t value) {
      is_base = contains(bases, Address{value});
      numbers.insert(static_cast<int64_t>(value));
    });
    if (!is_base) for_each_word<int32_t>(word, [&](int32_t half) { numbers.insert(half); });
  }

  for (uint32_t index = 0; index < inquiry.visits.size(); ++index) {
    Visit& visit = inquiry.visits[index];
    if (visit.is_led || visit.territory.kind != Territory::Kind::owned ||
        (index != 0 && is_only_grazed(visit, inquiry.visits[index - 1])))
      continue;
    const auto first_of = [](const Access& access) { return access.span.first(); };
    // An argument may lead to a view. A loaded index that is merely wrong leads to the first byte too.
    const Address first = std::ranges::min(visit.accesses | std::views::transform(first_of));
    const Address begin = visit.territory.range.begin;
    for (const Address target : {begin, first})
      for_each_offset(bases, target, [&](int64_t offset) { visit.is_led |= numbers.contains(offset); });
    if (visit.is_led || first != begin) continue;
    for_each_offset(bases, begin,
                    [&](int64_t offset) { inquiry.offsets.emplace(static_cast<uint64_t>(offset), index); });
  }
}

}  // namespace

bool Visit::touches(Address byte) const {
  return std::ranges::any_of(
      accesses, [&](const Access& access) { return intersection(access.span, {{byte, 1}}).has_value(); });
}

uint64_t Visit::bytes() const {
  std::array<uint64_t, names_of(AccessKind{}).size()> by_kind{};
  for (const auto& [span, kind] : accesses) by_kind.at(static_cast<size_t>(kind)) += span.bytes();
  return std::ranges::max(by_kind);
}

bool Visit::runs_on_from(const Visit& before) const {
  const Address border = territory.range.begin;
  return before.territory.range.end() == border && touches(border) &&
         before.touches(Address{border.value - 1});
}

std::vector<Visit> visits_of(const Model& model, const Operation& operation,
                             std::span<const Access> accesses) {
  Territories territories(model, operation);
  std::map<Address, Visit> by_address;
  for (const auto& [span, kind] : accesses) {
    if (is_assumed(kind)) continue;
    territories.for_each(span, [&](const Territory& territory, const Span& bytes) {
      if (territory.kind == Territory::Kind::unjudged) return;
      by_address.try_emplace(territory.range.begin, Visit{territory})
          .first->second.accesses.push_back({bytes, kind});
    });
  }
  const std::vector<Address> pointers = pointers_of(operation);
  std::vector<Visit> visits;
  visits.reserve(by_address.size());
  for (auto& [address, visit] : by_address) {
    visit.is_led =
        std::ranges::any_of(pointers, [&](Address pointer) { return visit.territory.is_led_to_by(pointer); });
    visits.push_back(std::move(visit));
  }
  return visits;
}

std::vector<Jump> Inquiry::jumps(std::span<const Contact> sightings) const {
  std::set<const Allocation*> loaded_blocks;
  std::set<uint32_t> led;
  std::map<uint64_t, std::set<uint32_t>> by_instruction;
  for (const auto [instruction, index] : sightings) {
    (instruction == 0 ? led : by_instruction[instruction]).insert(index);
    const Territory& territory = visits.at(index).territory;
    if (instruction == 0 && territory.kind == Territory::Kind::owned) loaded_blocks.insert(territory.owner);
  }
  // A block is several territories where another pool has carved blocks out of it.
  for (uint32_t index = 0; index < visits.size(); ++index) {
    if (visits[index].is_led || loaded_blocks.contains(visits[index].territory.owner)) led.insert(index);
  }

  // An instruction that touches nothing which is led to has a pointer that was not recognised, such as a
  // convolution's base, which lies before its block.
  std::map<uint32_t, uint32_t> origins;
  for (const auto& [instruction, touched] : by_instruction) {
    std::set<uint32_t> homes;
    std::ranges::set_intersection(touched, led, std::inserter(homes, homes.end()));
    for (const uint32_t index : homes.empty() ? homes : touched) {
      const uint32_t* below = last_up_to(homes, index);
      if (!led.contains(index)) origins.try_emplace(index, below != nullptr ? *below : *homes.begin());
    }
  }
  for (uint32_t index = 1; index < visits.size(); ++index) {
    if (!led.contains(index) && led.contains(index - 1) && is_only_grazed(visits[index], visits[index - 1]) &&
        visits[index].bytes() <= short_overrun)
      origins[index] = index - 1;
  }
  std::vector<Jump> found;
  found.reserve(origins.size());
  for (const auto [into, from] : origins)
    found.push_back({visits[into].territory.range, visits[from].territory.range.begin});
  return found;
}

Inquiries::Inquiries(const Model& model, const Footprints& footprints)
    : model_(model), footprints_(footprints) {
  for (const Operation& operation : model.operations()) {
    const auto* copy = model.runs(operation.id) ? operation.as<Copy>() : nullptr;
    for (uint32_t index = 0; copy != nullptr && index < copy->transfers.size(); ++index) {
      const Allocation* variable =
          model.memory().variables().before(operation.id).live_at(copy->transfers[index].to.address);
      const auto sent = variable != nullptr ? copy->transfers[index].source : std::nullopt;
      if (!sent) continue;
      std::set<Address>& pointers = uploaded_pointers_[model.trace()[variable->made_by].as<Global>()->code];
      for_each_word<uint64_t>(model.trace().blobs.get(*sent), [&](uint64_t word) { pointers.emplace(word); });
    }
  }
}

std::optional<Inquiry> Inquiries::about(const Operation& operation) const {
  const auto* launch = operation.as<Launch>();
  // Where the probe is blind, it would not see a pointer being loaded either.
  if (launch == nullptr || !footprints_.has(operation.id) || footprints_.of(operation.id).partly_blind)
    return std::nullopt;
  Inquiry inquiry{visits_of(model_, operation, footprints_.of(operation.id).accesses)};
  std::erase_if(inquiry.visits,
                [](const Visit& visit) { return visit.territory.kind == Territory::Kind::padding; });
  const auto is_settled = [&] {
    return inquiry.visits.size() < 2 || std::ranges::all_of(inquiry.visits, &Visit::is_led);
  };
  if (is_settled()) return std::nullopt;

  if (const auto* uploaded = value_at(uploaded_pointers_, model_.trace().kernels.at(launch->kernel).code)) {
    for (Visit& visit : inquiry.visits) {
      const auto pointer = uploaded->lower_bound(visit.territory.range.begin);
      visit.is_led |= pointer != uploaded->end() && visit.territory.is_led_to_by(*pointer);
    }
  }
  // With no argument to start from, it can have loaded a pointer only from memory such as a variable.
  const Territories territories(model_, operation);
  if (!contains(inquiry.visits, true, &Visit::is_led) &&
      std::ranges::none_of(footprints_.of(operation.id).accesses, [&](const Access& access) {
        return reads(access.kind) && territories.at(access.span.first()).kind == Territory::Kind::unjudged;
      }))
    return std::nullopt;
  follow_offsets(inquiry, *launch);
  return is_settled() ? std::nullopt : std::optional(std::move(inquiry));
}

OpId Inquiries::last() const {
  for (const Operation& operation : std::views::reverse(model_.operations())) {
    if (about(operation)) return operation.id;
  }
  return {};
}

}  // namespace culprit
