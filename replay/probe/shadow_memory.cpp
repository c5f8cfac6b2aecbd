#include "replay/probe/shadow_memory.h"

#include <algorithm>
#include <bit>

#include "base/assertion.h"
#include "base/search.h"

namespace culprit {
namespace {

using namespace probe;

constexpr uint64_t edge_capacity = 2 * ShadowMemory::most_edges;
// Enough for a launch that touches 8 GiB.
constexpr uint64_t most_slots = 4096;
constexpr auto pinned = DeviceBuffer::Where::pinned;
constexpr std::string_view measuring = "measuring footprints";

template <class... Arguments>
void launch(CUfunction kernel, CUstream stream, Arguments... arguments) {
  const CUlaunchConfig config{512, 1, 1, 256, 1, 1, 0, stream};
  std::array<void*, sizeof...(arguments)> pointers{static_cast<void*>(&arguments)...};
  check(cuda().cuLaunchKernelEx(&config, kernel, pointers.data(), nullptr), measuring);
}

// A run that starts or ends inside a line is a solid range all the same, and joins its neighbours.
void append(std::vector<Access>& accesses, Access access) {
  Span& span = access.span;
  const int low = std::countr_zero(span.mask);
  if (span.range.size == line_bytes && std::countr_one(span.mask >> low) == std::popcount(span.mask)) {
    span = {{span.first(), span.bytes()}};
  }
  if (!accesses.empty() && accesses.back().kind == access.kind && accesses.back().span.mask == span.mask &&
      accesses.back().span.range.end() == span.range.begin) {
    accesses.back().span.range.size += span.range.size;
  } else {
    accesses.push_back(access);
  }
}

}  // namespace

std::vector<ShadowMemory::Place> ShadowMemory::lay_out(std::vector<WatchedRange> ranges) {
  std::ranges::sort(ranges, {}, [](const WatchedRange& range) { return range.actual.begin; });
  std::vector<Place> places;
  uint64_t next = block_bytes;
  for (const WatchedRange& range : ranges) {
    // A mask's bits stand for the recorded address modulo the line.
    places.push_back({range, next + range.recorded.value % line_bytes});
    next = rounded_out({Address{places.back().shadow_byte}, range.actual.size}, block_bytes).end().value +
           block_bytes;
  }
  return places;
}

uint32_t ShadowMemory::slots() const {
  const uint64_t end = places_.empty() ? 0 : places_.back().shadow_byte + places_.back().range.actual.size;
  return static_cast<uint32_t>(std::min(end / (uint64_t{page_lines} * line_bytes) + 1, most_slots));
}

ShadowMemory::ShadowMemory(std::vector<WatchedRange> ranges, const std::filesystem::path& kernels)
    : places_(lay_out(std::move(ranges))),
      state_(sizeof(State)),
      shadowed_((places_.size() + 1) * sizeof(ShadowedRange)),
      slot_pages_(slots() * sizeof(uint32_t)),
      shadow_(blocks() * block_lines * planes * sizeof(Word)),
      is_dirty_(blocks() * sizeof(uint32_t)),
      dirty_list_(blocks() * sizeof(uint32_t)),
      writers_(writer_slots * sizeof(Word)),
      edges_(edge_capacity * sizeof(Edge), pinned),
      foreign_(foreign_slots * sizeof(ForeignAccess), pinned),
      results_(most_uncollected * sizeof(LaunchResult), pinned) {
  std::vector<ShadowedRange> shadowed;
  for (const auto& [range, shadow_byte] : places_) {
    by_recorded_[range.recorded] = shadowed.size();
    shadowed.push_back({range.actual.begin.value, range.actual.end().value, shadow_byte});
  }
  const State state{{},
                    shadowed_.as<ShadowedRange>(),
                    static_cast<uint32_t>(shadowed.size()),
                    slot_pages_.as<uint32_t>(),
                    slots(),
                    shadow_.as<Word>(),
                    is_dirty_.as<uint32_t>(),
                    dirty_list_.as<uint32_t>(),
                    writers_.as<Word>(),
                    foreign_.as<ForeignAccess>()};
  check(cuda().cuMemcpyHtoD(shadowed_.address(), shadowed.data(), shadowed.size() * sizeof(ShadowedRange)),
        measuring);
  check(cuda().cuMemcpyHtoD(state_.address(), &state, sizeof state), measuring);

  constexpr std::string_view loading = "loading the probe's kernels";
  CUmodule module = nullptr;
  check(cuda().cuModuleLoad(&module, kernels.c_str()), loading);
  check(cuda().cuModuleGetFunction(&harvest_, module, "culprit_harvest"), loading);
  check(cuda().cuModuleGetFunction(&clear_, module, "culprit_clear"), loading);
  check(cuda().cuModuleGetFunction(&compare_, module, "culprit_compare"), loading);
  wait_for_gpu();
}

void ShadowMemory::begin_launch(const LaunchState& launch, CUstream stream) {
  check(cuda().cuMemcpyAsync(state_.address(), reinterpret_cast<CUdeviceptr>(&launch), sizeof launch, stream),
        measuring);
}

const ShadowMemory::Place& ShadowMemory::place_of(Address recorded) const {
  return places_[last_up_to(by_recorded_, recorded)->second];
}

CUdeviceptr ShadowMemory::locate(Address recorded) const {
  const WatchedRange& range = place_of(recorded).range;
  return (range.actual.begin + (recorded - range.recorded)).value;
}

void ShadowMemory::compare(Range recorded, CUdeviceptr before, uint32_t unit, CUstream stream) const {
  const Place& place = place_of(recorded.begin);
  launch(compare_, stream, state(), locate(recorded.begin), before, recorded.size,
         place.shadow_byte + (recorded.begin - place.range.recorded), unit);
}

void ShadowMemory::harvest(CUstream stream) {
  ensure(uncollected_ < most_uncollected, "harvests are collected in time");
  if (uncollected_ == 0)
    check(cuda().cuMemsetD8Async(state() + offsetof(State, edge_count), 0, sizeof(Word), stream), measuring);
  launch(harvest_, stream, state(), edges_.address(), edge_capacity);
  launch(clear_, stream, state(), results_.as<LaunchResult>() + uncollected_++);
}

std::vector<ShadowMemory::Harvest> ShadowMemory::collect() {
  std::vector<Harvest> harvests;
  uint64_t begin = 0;
  for (LaunchResult& result : std::span(results_.as<LaunchResult>(), std::exchange(uncollected_, 0))) {
    if (std::exchange(result.has_ended, 0) == 0) break;
    Harvest& harvest =
        harvests.emplace_back(Harvest{.observed = result.observed, .edges = result.edges_end - begin});
    if (harvest.edges <= most_edges && (result.observed & out_of_slots) == 0) {
      harvest.is_crowded_out = result.edges_end > edge_capacity;
      if (!harvest.is_crowded_out) harvest.accesses = decode({edges_.as<Edge>() + begin, harvest.edges});
    }
    begin = result.edges_end;
  }
  return harvests;
}

std::vector<Access> ShadowMemory::decode(std::span<Edge> edges) const {
  // Where a run crosses into the next page, its end there comes before its new start.
  std::ranges::sort(edges, {},
                    [](const Edge& edge) { return std::tuple(edge.word % planes, edge.word, edge.mask); });
  std::vector<Access> accesses;
  for (size_t index = 0; index + 1 < edges.size(); ++index) {
    const auto [word, mask] = edges[index];
    if (mask == 0) continue;
    const uint64_t shadow_byte = word / planes * line_bytes;
    const Place& place = *last_up_to(places_, shadow_byte + line_bytes - 1, &Place::shadow_byte);
    const Range range{place.range.recorded + (shadow_byte - place.shadow_byte),
                      (edges[index + 1].word - word) / planes * line_bytes};
    append(accesses, {{range, mask}, static_cast<AccessKind>(word % planes)});
  }
  return accesses;
}

std::vector<std::pair<uint32_t, Access>> ShadowMemory::take_foreign_accesses() {
  std::vector<std::pair<uint32_t, Access>> accesses;
  for (ForeignAccess& slot : std::span(foreign_.as<ForeignAccess>(), foreign_slots)) {
    if (const auto [address, size, plane, salt] = std::exchange(slot, {}); size != 0)
      accesses.emplace_back(salt, Access{{{Address{address}, size}}, static_cast<AccessKind>(plane)});
  }
  return accesses;
}

}  // namespace culprit
