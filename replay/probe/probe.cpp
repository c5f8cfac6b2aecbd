#include "replay/probe/probe.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/log.h"
#include "base/search.h"
#include "capture_format/cubin.h"

namespace culprit {
namespace {

constexpr uint64_t most_saved_bytes = uint64_t{1} << 30;
// About a gigabyte. Past it, only launches with few accesses are kept exactly.
constexpr uint64_t most_accesses = uint64_t{32} << 20;
constexpr uint64_t few_accesses = 64;
// Bulk and tensor-map copies are aligned to this, and move multiples of it.
constexpr uint32_t bulk_copy_unit = 16;

Address page_of(const Access& access) { return rounded_out(access.span.range, gpu_page_size).begin; }

}  // namespace

Probe::Probe(const Model& model, const SanitizerApi* sanitizer, std::string why_not,
             const std::filesystem::path& private_files, CUcontext context,
             const std::unordered_map<KernelId, LoadedKernel>& kernels, std::vector<WatchedRange> ranges)
    : model_(model),
      sanitizer_(sanitizer),
      why_not_(std::move(why_not)),
      kernels_(kernels),
      shadow_(std::move(ranges), private_files / "harvest.fatbin"),
      blind_spots_(model),
      zero_fills_(model) {
  if (sanitizer == nullptr) return;
  sanitizer->add_patches(private_files / "patches.fatbin", context);
  std::set<CUmodule> patched;
  for (const auto& [id, kernel] : kernels) {
    if (patched.insert(kernel.module).second) sanitizer->patch(kernel.module);
    sanitizer->set_patch_data(kernel.function, shadow_.state());
  }
}

void Probe::begin_run(const Plan& plan) {
  plan_ = plan;
  std::ranges::sort(plan_.changes.jitter.launches);
  footprints_ = {
      .without_sanitizer = why_not_,
      .launches = std::vector<Footprint>(plan.is<task::Measure>() ? model_.operations().size() + 1 : 0)};
  accesses_kept_ = 0;
  has_crowded_out_ = false;
  last_begun_ = {};
  shadow_.begin_launch({}, nullptr);
  wait_for_gpu();
}

OpId Probe::begin_tracing(Footprints& footprints) {
  return tracer_.emplace(model_, footprints).last_launch();
}

void Probe::end_tracing(Result fault) {
  if (tracer_) tracer_->finish(static_cast<bool>(fault));
  tracer_.reset();
}

// The patches stay in every kernel, so they are switched off again for the launches that follow.
void Probe::queue_with(const probe::LaunchState& state, CUstream stream,
                       const std::function<void()>& queue_it) {
  shadow_.begin_launch(state, stream);
  queue_it();
  shadow_.begin_launch({}, stream);
}

void Probe::launch(const Operation& operation, CUstream stream, const std::function<void()>& queue_it) {
  if (plan_.is<task::Measure>()) {
    measure(operation, stream, queue_it);
  } else if (const auto meeting = marshal_.begin_launch(stream)) {
    if (sanitizer_ == nullptr) throw CannotTell("racing threads needs the Sanitizer API: " + why_not_);
    queue_with({.measuring = probe::racing_threads,
                .kernel_pc = first_pc_of(operation.as<Launch>()->kernel),
                .meeting = *meeting},
               stream, queue_it);
  } else if (const auto tracing = tracer_ ? tracer_->begin_launch(operation, stream) : std::nullopt) {
    queue_with({.salt = ++salt_, .measuring = probe::provenance, .tracing = *tracing}, stream, queue_it);
  } else if (std::ranges::binary_search(plan_.changes.jitter.launches, operation.id)) {
    jitter(operation, {plan_.changes.jitter.nanoseconds, plan_.seed, plan_.changes.jitter.offsets}, stream,
           queue_it);
  } else {
    queue_it();
  }
}

void Probe::jitter(const Operation& operation, const Sleep& sleep, CUstream stream,
                   const std::function<void()>& queue_it) {
  if (sanitizer_ == nullptr) throw CannotTell("jitter needs the Sanitizer API: " + why_not_);
  const KernelId kernel = operation.as<Launch>()->kernel;
  probe::LaunchState state{.jitter_nanoseconds = static_cast<uint32_t>(sleep.nanoseconds),
                           .jitter_seed = seeded_draw(sleep.seed, operation.id.value),
                           .kernel_pc = first_pc_of(kernel)};
  for (const uint64_t offset : sleep.offsets) {
    if (state.jitter_sites < probe::most_jitter_sites) {
      state.jitter_offsets[state.jitter_sites++] = static_cast<uint32_t>(offset);
    }
  }
  queue_with(state, stream, queue_it);
}

uint64_t Probe::first_pc_of(KernelId kernel) const {
  return sanitizer_->first_pc(kernels_.at(kernel).module, model_.trace().kernels.at(kernel).name);
}

std::vector<LoadedCode> Probe::code_of(KernelId id) const {
  const Trace& trace = model_.trace();
  const Kernel& kernel = trace.kernels.at(id);
  std::vector<LoadedCode> loaded;
  for (const auto& [name, code] :
       CallGraph(trace.blobs.get(trace.code.at(kernel.code).cubin)).reached_from(kernel.name)) {
    if (code.empty()) continue;
    try {
      Range pcs = sanitizer_->pcs_of(kernels_.at(id).module, std::string(name));
      // The kernel's section also holds the compiler's private copies of what it calls.
      pcs.size = name == kernel.name ? code.size() : std::min<uint64_t>(pcs.size, code.size());
      loaded.push_back({std::string(name), pcs});
    } catch (const SanitizerUnavailable& problem) {
      debug_log("accesses in {} get no line: {}", name, problem.what());
    }
  }
  return loaded;
}

void Probe::watch(const Operation& operation, Locator& locator, const Relocate& relocate, CUstream stream,
                  const std::function<void()>& queue_it) {
  if (sanitizer_ == nullptr) return queue_it();
  queue_with({.measuring = probe::watched_accesses,
              .zero_fill = send_zero_fill_table(operation, stream),
              .watch_list = locator.begin_launch(operation.id, code_of(operation.as<Launch>()->kernel),
                                                 relocate, stream)},
             stream, queue_it);
}

probe::ZeroFillTable Probe::send_zero_fill_table(const Operation& operation, CUstream stream) {
  const KernelId kernel = operation.as<Launch>()->kernel;
  const std::vector<uint64_t>* whole_copies = zero_fills_.whole_copies_of(kernel);
  if (sanitizer_ == nullptr || whole_copies == nullptr) return {};
  std::vector<uint64_t> words = zero_fills_.ends_at(operation);
  if (words.empty()) return {};
  const auto end_count = static_cast<uint32_t>(words.size());
  const uint64_t first_pc = first_pc_of(kernel);
  for (const uint64_t offset : *whole_copies) words.push_back(first_pc + offset);

  const uint64_t* sent = send(words, zero_fill_table_, stream);
  return {sent, sent + end_count, end_count, static_cast<uint32_t>(whole_copies->size())};
}

probe::StrongAccesses Probe::send_strong_accesses(KernelId kernel, CUstream stream) {
  if (sanitizer_ == nullptr) return {};
  if (!strong_instructions_) strong_instructions_.emplace(model_);
  const std::vector<uint64_t> words = strong_instructions_->table_of(kernel, first_pc_of(kernel));
  if (words.empty()) return {};
  return {send(words, strong_table_, stream), static_cast<uint32_t>(words.size())};
}

probe::StrongAccesses Probe::send_early_accesses(const Operation& operation, CUstream stream) {
  std::vector<uint64_t> words = chains_.link_of(operation.id).early_offsets;
  if (sanitizer_ == nullptr || words.empty()) return {};
  const uint64_t first_pc = first_pc_of(operation.as<Launch>()->kernel);
  for (uint64_t& word : words) word += first_pc;
  return {send(words, strong_table_, stream), static_cast<uint32_t>(words.size())};
}

Probe::Shape Probe::shape_of(OpId launch) const {
  const Launch& body = *model_.trace()[launch].as<Launch>();
  return {body.kernel, body.grid, body.block};
}

void Probe::measure(const Operation& operation, CUstream stream, const std::function<void()>& queue_it) {
  last_begun_ = operation.id;
  const std::vector<OpId>& around_waits = plan_.as<task::Measure>()->around_waits;
  if (!around_waits.empty() && !std::ranges::binary_search(around_waits, operation.id)) {
    shadow_.begin_launch({}, stream);
    return queue_it();
  }
  const KernelId kernel = operation.as<Launch>()->kernel;
  Pending& pending =
      pending_.emplace_back(Pending{.launch = operation.id,
                                    .salt = ++salt_,
                                    .is_blind = sanitizer_ == nullptr || blind_spots_.hides_accesses(kernel),
                                    .reached = blind_spots_.ranges_of(operation)});
  if (pending.is_blind) pending.compared = save_copies(pending.reached, stream);

  const bool plain_only = plan_.as<task::Measure>()->plain_only;
  probe::LaunchState state{
      .salt = salt_,
      .measuring = plain_only ? probe::plain_accesses : probe::every_access,
      .zero_fill = send_zero_fill_table(operation, stream),
      .strong = plain_only ? send_strong_accesses(kernel, stream) : probe::StrongAccesses{}};
  if (!around_waits.empty()) {
    state.measuring = probe::around_wait;
    state.strong = send_early_accesses(operation, stream);
  }
  shadow_.begin_launch(state, stream);
  queue_it();
  for (uint64_t offset = 0; const Range range : pending.compared) {
    shadow_.compare(range, saved_copies_->address() + offset, sanitizer_ != nullptr ? bulk_copy_unit : 1,
                    stream);
    offset += range.size;
  }
  shadow_.harvest(stream);

  // On a shared GPU each wait costs a turn of every other process, so launches are collected together for as
  // long as their edges are likely to fit.
  const uint64_t* edges = value_at(edges_by_shape_, shape_of(operation.id));
  expected_edges_ += edges != nullptr ? 2 * *edges : ShadowMemory::most_edges;
  if (expected_edges_ >= ShadowMemory::most_edges || pending_.size() == ShadowMemory::most_uncollected) {
    wait_for_gpu();
    collect();
    for (const auto& [salt, access] : shadow_.take_foreign_accesses())
      harmless_pages_.insert(page_of(access));
  }
}

// Leaves pending only the launches that a fault has kept from ending.
void Probe::collect() {
  auto pending = pending_.begin();
  for (ShadowMemory::Harvest& harvest : shadow_.collect()) keep(*pending++, std::move(harvest));
  pending_.erase(pending_.begin(), pending);
  expected_edges_ = 0;
}

void Probe::keep(const Pending& pending, ShadowMemory::Harvest harvest) {
  auto& [accesses, observed, edges, is_crowded_out] = harvest;
  has_crowded_out_ |= is_crowded_out;
  uint64_t& most_edges = edges_by_shape_[shape_of(pending.launch)];
  most_edges = std::max(most_edges, edges);
  if (accesses && plan_.as<task::Measure>()->plain_only) accesses = without_polling(*accesses);
  if (accesses && accesses_kept_ > most_accesses && accesses->size() > few_accesses) accesses.reset();

  Footprint& footprint = footprints_.launches[pending.launch.value];
  footprint = {.accesses = accesses.value_or(std::vector<Access>{}),
               .uses_shared_memory = (observed & probe::shared_write) != 0,
               .may_vary = (observed & (probe::any_atomic | probe::read_across_blocks)) != 0,
               .partly_blind = pending.is_blind || !accesses};
  accesses_kept_ += footprint.accesses.size();
  if (!footprint.partly_blind) return;
  for (const Range range : pending.reached) {
    footprint.accesses.push_back({{range}, AccessKind::assumed_read});
    if (!accesses || !contains(pending.compared, range)) {
      footprint.accesses.push_back({{range}, AccessKind::assumed_write});
    }
  }
}

std::vector<Range> Probe::save_copies(const std::vector<Range>& ranges, CUstream stream) {
  std::vector<Range> saved;
  uint64_t total = 0;
  for (const Range range : ranges) {
    if (total + range.size > most_saved_bytes) continue;
    saved.push_back(range);
    total += range.size;
  }
  if (total != 0 && (!saved_copies_ || saved_copies_->size() < total)) {
    saved_copies_.emplace(std::bit_ceil(total));
  }
  for (uint64_t offset = 0; const Range range : saved) {
    check(cuda().cuMemcpyAsync(saved_copies_->address() + offset, shadow_.locate(range.begin), range.size,
                               stream),
          "measuring footprints");
    offset += range.size;
  }
  return saved;
}

Footprints Probe::end_run(Result fault, std::span<const OpId> running) {
  collect();
  footprints_.fault = fault;
  footprints_.last_measured = OpId{model_.operations().size()};
  if (fault)
    footprints_.faulted = footprints_.last_measured = running.empty() ? last_begun_ : running.front();

  const Pending* faulted = first_with(pending_, footprints_.faulted, &Pending::launch);
  for (const auto& [salt, access] : shadow_.take_foreign_accesses()) {
    if (faulted == nullptr || salt != faulted->salt) {
      harmless_pages_.insert(page_of(access));
    } else if (!harmless_pages_.contains(page_of(access))) {
      footprints_.foreign.push_back(access);
    }
  }
  return std::move(footprints_);
}

}  // namespace culprit
