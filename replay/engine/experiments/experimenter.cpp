#include "replay/engine/experiments/experimenter.h"

#include <algorithm>
#include <utility>

#include "base/search.h"
#include "replay/engine/transfers.h"
#include "replay/model/kernel_code.h"
#include "replay/model/territories.h"

namespace culprit {
namespace {

using Change = Experiment::Change;
using Stage = Trial::Stage;

constexpr uint64_t most_changed_bytes = uint64_t{256} << 20;

// A change that has passed through so many launches is in use. Unwritten bytes get further, since they count
// only where they arrive.
constexpr uint64_t most_hops = 32;
constexpr uint64_t most_hops_of_unwritten = 1024;
// Following also stops at this cost; before a few hops, that shows nothing.
constexpr uint64_t most_fetched_bytes = uint64_t{1} << 30;
constexpr uint64_t fewest_hops = 4;
// After those few, so much changed output shows that the change is in use.
constexpr uint64_t telling_bytes = uint64_t{128} << 20;

// A changed run may write where the measured one did not, most likely near what its arguments point to.
constexpr uint64_t reach_of_pointer = 1 << 20;
constexpr uint64_t reach_where_blind = 64 << 20;
// Watching a gap this wide costs less than another range.
constexpr uint64_t watch_unit = 4096;

// About what a delta of its bytes takes of the host's memory.
uint64_t size_of(const Experiment& experiment) {
  std::vector<Range> pages;
  pages.reserve(experiment.bytes.size());
  for (const Span& span : experiment.bytes) pages.push_back(rounded_out(span.range, watch_unit));
  uint64_t size = 0;
  for (const Range range : joined(std::move(pages))) size += range.size;
  return size;
}

}  // namespace

Experimenter::Experimenter(const Model& model, const Footprints& footprints,
                           std::span<const Experiment> experiments, Lab& lab, Warps& warps)
    : model_(model),
      footprints_(footprints),
      lab_(lab),
      warps_(warps),
      trials_(experiments, model.guarantees()),
      heap_users_(kernels_using_heap(model)) {
  for (Trial& trial : trials_.all()) {
    if (size_of(*trial.experiment) > most_changed_bytes)
      trials_.end(trial, Reach::too_large, trial.experiment->at);
  }
  for (const Trial& trial : trials_.all()) {
    if (trial.stage == Stage::waiting && trial.experiment->change == Change::later_bytes) {
      last_to_rehearse_ = std::max(last_to_rehearse_, trial.experiment->other);
    }
  }
}

bool Experimenter::begin_pass() {
  if (pass_ == Pass::real) return false;
  pass_ = pass_ == Pass::none && last_to_rehearse_ ? Pass::rehearsal : Pass::real;
  return true;
}

// A change that seemed harmless may have written where nothing was saved, which only the rest of the pass
// shows.
bool Experimenter::has_finished_pass() const {
  return pass_ == Pass::rehearsal ? !last_to_rehearse_ : trials_.have_ended_without_refuting();
}

void Experimenter::run(const Operation& operation, const Work& work) {
  current_ = operation.id;
  pass_ == Pass::rehearsal ? rehearse(operation, work) : run_for_real(operation, work);
}

// Nothing, and the trial has ended, if there is no room for them.
std::optional<Delta> Experimenter::current_bytes(Trial& trial) {
  if (!trials_.charge(trial, size_of(*trial.experiment), current_)) return std::nullopt;
  return Delta::filled(trial.experiment->bytes, 0).current(lab_);
}

void Experimenter::keep(Trial& trial, Delta bytes) {
  if (trial.stage != Stage::waiting) return;
  trial.has_bytes = true;
  trial.delta = std::move(bytes);
  // Nothing can supersede a later write's bytes.
  if (trial.experiment->change != Change::later_bytes) trials_.index(trial, trial.delta);
}

void Experimenter::rehearse(const Operation& operation, const Work& work) {
  std::vector<std::pair<Trial*, Delta>> before;
  for (Trial* trial : trials_.taking_from(operation.id)) {
    if (trial->experiment->change != Change::later_bytes) continue;
    if (auto bytes = current_bytes(*trial)) before.emplace_back(trial, std::move(*bytes));
  }
  work({});
  // Only the bytes that it changed, since the rest may hold other noise in the real pass.
  for (auto& [trial, bytes] : before) {
    Delta after = bytes.current(lab_);
    after.erase_equal(bytes);
    keep(*trial, std::move(after));
  }
  if (operation.id == last_to_rehearse_) last_to_rehearse_ = {};
}

void Experimenter::run_for_real(const Operation& operation, const Work& work) {
  const std::vector<Trial*> takers = trials_.taking_from(operation.id);
  const std::vector<Trial*> starters = trials_.starting_at(operation.id);
  if (operation.id > footprints_.last_measured ||
      (takers.empty() && starters.empty() && !trials_.has_deltas())) {
    return work({});
  }

  std::vector<std::pair<Trial*, Delta>> before;
  for (Trial* trial : takers) {
    if (trial->experiment->change == Change::later_bytes) continue;
    if (auto bytes = current_bytes(*trial)) before.emplace_back(trial, std::move(*bytes));
  }
  const std::vector<Access> accesses = footprints_.accesses_of(model_, operation);
  const std::set<Trial*> near = trials_.near(accesses);
  std::vector<Reader> readers = readers_of(operation, accesses, near);
  if (operation.is<Launch>() && !readers.empty()) {
    launch(operation, readers, work);
  } else {
    work({});
    for (Reader& reader : readers) copy(operation, reader);
  }

  for (Trial* trial : near) {
    if (trial->stage == Stage::waiting && !supersedes(operation.id, *trial->experiment)) continue;
    for (const Access& access : accesses) {
      if (writes(access.kind) && !is_assumed(access.kind)) trial->delta.erase(access.span);
      if (access.kind != AccessKind::assumed_write) trial->unread.erase(access.span);
    }
  }
  for (const Reader& reader : readers) follow(*reader.trial, reader.output, operation);
  for (Trial* trial : near) {
    if (trial->stage == Stage::following && trial->delta.empty()) trials_.end_quietly(*trial, operation.id);
  }
  for (Trial* trial : starters) {
    if (trial->stage == Stage::waiting) let_other_write_win(*trial, operation);
  }
  for (auto& [trial, bytes] : before) {
    Delta after = bytes.current(lab_);
    const Change change = trial->experiment->change;
    if (change != Change::undone_writes) bytes.erase_equal(after);
    keep(*trial, change == Change::other_write ? std::move(after) : std::move(bytes));
  }
}

// Whether, in every order, a write between the two of a race hides the bytes that the experiment took from
// the first.
bool Experimenter::supersedes(OpId writer, const Experiment& experiment) const {
  if (writer == experiment.at || experiment.change == Change::undone_writes) return false;
  return experiment.change == Change::earlier_bytes ? model_.guarantees().ordered(writer, experiment.at)
                                                    : model_.guarantees().ordered(experiment.other, writer);
}

void Experimenter::let_other_write_win(Trial& trial, const Operation& operation) {
  const ChangedOutput output{.bytes = starting_input(trial)};
  if (output.bytes.empty()) return trials_.end(trial, Reach::same_bytes, operation.id);
  follow(trial, output, operation);
}

// The bytes that the change makes other than they are.
Delta Experimenter::starting_input(Trial& trial) {
  const Experiment& experiment = *trial.experiment;
  const bool is_poison = experiment.change == Change::unwritten || experiment.change == Change::freed;
  Delta input =
      is_poison ? Delta::filled(experiment.bytes, experiment.poison) : std::exchange(trial.delta, {});
  const Delta current = input.current(lab_);
  if (experiment.change == Change::unwritten) trial.unpoisoned = current.values();
  input.erase_equal(current);
  trial.stage = Stage::following;
  return input;
}

std::vector<Experimenter::Reader> Experimenter::readers_of(const Operation& operation,
                                                           std::span<const Access> accesses,
                                                           const std::set<Trial*>& near) {
  std::vector<Reader> readers;
  for (Trial* trial : near) {
    if (trial->stage != Stage::following) continue;
    Reader reader{trial};
    for (const Access& access : accesses) {
      if (reads(access.kind)) reader.input.add(trial->delta, access.span);
    }
    if (!reader.input.empty() && !trials_.makes_way(*trial)) readers.push_back(std::move(reader));
  }

  for (Trial* trial : trials_.starting_at(operation.id)) {
    const Experiment& experiment = *trial->experiment;
    const bool takes_bytes = experiment.takes_bytes();
    if (takes_bytes && !trial->has_bytes) {
      trials_.end(*trial, Reach::not_run, operation.id);
    } else if (experiment.change != Change::other_write &&
               (takes_bytes || trials_.charge(*trial, size_of(experiment), operation.id))) {
      Delta input = starting_input(*trial);
      if (input.empty() && !experiment.is_timing() && experiment.change != Change::late_source) {
        trials_.end(*trial, Reach::same_bytes, operation.id);
      } else {
        readers.push_back({trial, std::move(input)});
      }
    }
  }
  return readers;
}

std::vector<Range> Experimenter::ranges_to_watch(const Operation& launch,
                                                 std::span<const Reader> readers) const {
  const Footprint& footprint = footprints_.of(launch.id);
  std::vector<Range> ranges;
  for (const auto& [span, kind] : footprint.accesses) {
    if (is_assumed(kind) ? span.range.size <= reach_where_blind : writes(kind)) ranges.push_back(span.range);
  }
  const Tenants::View allocations = model_.memory().allocations().before(launch.id);
  for (const Address pointer : argument_words(*launch.as<Launch>())) {
    const Allocation* allocation = allocations.last_at(pointer);
    if (allocation == nullptr) continue;
    const uint64_t reach = footprint.partly_blind ? reach_where_blind : reach_of_pointer;
    ranges.push_back({pointer, std::min(reach, allocation->range.end() - pointer)});
  }
  for (const Reader& reader : readers) std::ranges::copy(reader.input.ranges(), std::back_inserter(ranges));
  for (Range& range : ranges) range = rounded_out(range, watch_unit);
  return joined(std::move(ranges));
}

void Experimenter::launch(const Operation& operation, std::vector<Reader>& readers, const Work& work) {
  // The device heap cannot be put back, so a second run would find it fuller, or free a block twice.
  if (heap_users_.contains(operation.as<Launch>()->kernel)) {
    for (const Reader& reader : readers) trials_.end(*reader.trial, Reach::disturbed, operation.id);
    return work({});
  }
  if (!lab_.watch(ranges_to_watch(operation, readers))) {
    for (Reader& reader : readers) reader.output.too_large = true;
    return work({});
  }
  Reader* racer = first_where(readers, [&](const Reader& reader) {
    return reader.trial->experiment->change == Change::thread_order && reader.input.empty();
  });
  if (racer != nullptr && !race_threads(operation, *racer->trial, work)) {
    if (readers.size() == 1) return;
    lab_.step(probe::OutputStep::restore_before);
  }
  launch_.emplace(lab_, footprints_.of(operation.id), work);
  for (Reader& reader : readers) {
    trying_ = reader.trial;
    if (reader.trial->stage == Stage::ended || &reader == racer) continue;
    if (reader.input.empty()) {
      jitter(operation, reader);
    } else {
      // Noise would spoil a change that has stood out so far, and so can still be proved.
      const Trial& trial = *reader.trial;
      reader.output =
          launch_->given(reader.input, {.ignores_rounding = trial.experiment->change == Change::unwritten,
                                        .fetches = trial.effect.bytes == 0 || trial.noise_from});
    }
  }
  launch_->finish();
  launch_.reset();
  if (racer != nullptr && search_) racer->output = search_->changed_output();
}

// False if the launch has no conflict, and so has simply run.
bool Experimenter::race_threads(const Operation& operation, Trial& trial, const Work& work) {
  if (code_.empty()) code_ = code_of_launched_kernels(model_);
  trying_ = &trial;
  RaceSearch& search = search_.emplace(
      lab_, warps_, manners_.emplace(code_[operation.as<Launch>()->kernel], model_.gpu()->compute_capability),
      work, trial.effect);
  const bool has_conflicts = search.survey(trial.experiment->conflict);
  if (const auto reach = has_conflicts ? search.try_conflicts() : Reach::same_bytes)
    trials_.end(trial, *reach, operation.id);
  return has_conflicts;
}

void Experimenter::jitter(const Operation& operation, Reader& reader) {
  Trial& trial = *reader.trial;
  const std::vector<uint64_t>& offsets = trial.experiment->offsets;
  // Atomics may rightly give any order under any jitter, and the probe does not see those of a bulk copy.
  // Such a change is worth following only where racecheck has pointed.
  const Footprint& footprint = footprints_.of(operation.id);
  const bool may_reorder = footprint.may_vary || footprint.partly_blind;
  const bool is_followed = !may_reorder || !offsets.empty();
  const auto sleep = launch_->jittered(offsets, is_followed ? &reader.output : nullptr);
  if (!sleep) return;
  trial.effect.nanoseconds = sleep->nanoseconds;
  if (!is_followed) return trials_.end(trial, Reach::reordered, operation.id);
  const probe::WordCounts counts = launch_->jittered_again(*sleep);
  trial.effect.varies_without_jitter = counts.noisy != 0 && counts.moved == 0;
  if (may_reorder && counts.noisy != 0) trials_.end(trial, Reach::varies, operation.id);
}

Delta Experimenter::later_source(const Operation& copy, uint32_t transfer, uint8_t poison) const {
  const HostSources& sources = model_.host_sources();
  const auto* change = value_at(sources.changes(), {copy.id, transfer});
  const auto queued = change != nullptr ? sources.bytes_for(copy, transfer) : std::nullopt;
  Delta packed;
  if (!queued) return packed;
  const Bytes sent = model_.trace().blobs.get(*queued);
  const std::vector<std::byte> gone(change->later_bytes ? 0 : sent.size(), std::byte{0xff});
  const Bytes later = change->later_bytes ? model_.trace().blobs.get(*change->later_bytes) : gone;
  packed.add_differences({}, later.first(std::min(later.size(), sent.size())), sent);
  if (poison != 0) packed.fill(poison);
  return packed;
}

// A copy's output follows from its input, so it need not run again.
void Experimenter::copy(const Operation& operation, Reader& reader) {
  const auto* body = operation.as<Copy>();
  const Experiment& experiment = *reader.trial->experiment;
  const bool is_late = experiment.change == Change::late_source && experiment.at == operation.id;
  for (uint32_t index = 0; body != nullptr && index < body->transfers.size(); ++index) {
    const Region& to = body->transfers[index].to;
    const Region from = is_late ? packed_like(to, nullptr) : body->transfers[index].from;
    const Delta late = is_late ? later_source(operation, index, experiment.poison) : Delta{};
    const bool by_rows = from.has_padding() || to.has_padding();
    Delta carried;
    for (uint64_t row = 0; row < (by_rows ? rows_to_walk(from, operation.id) : 1); ++row) {
      carried.add_moved(is_late ? late : reader.input, {by_rows ? from.row(row) : from.extent()},
                        to.row(row).begin);
    }
    if (to.on_device()) {
      reader.output.bytes.add(carried);
    } else if (!carried.empty() && !is_padding(*reader.trial, reader.input, from.extent())) {
      if (reader.trial->effect.bytes == 0) reader.trial->effect.bytes = carried.bytes();
      return trials_.end(*reader.trial, Reach::readback, operation.id);
    }
  }
}

// Padding passes through unchanged, whatever it holds: poison where there was poison, and else what was
// there. Poison that wins a maximum arrives unchanged too, but the plain run has its own result in that
// place.
bool Experimenter::is_padding(const Trial& trial, const Delta& changed, Range within) const {
  if (trial.experiment->change != Change::unwritten) return false;
  Delta bytes;
  bytes.add(changed, {within});
  return bytes.values().reset(trial.experiment->poison).none() &&
         (bytes.current(lab_).values() & ~trial.unpoisoned).none();
}

bool Experimenter::reaches_host_memory(const Trial& trial, const Delta& bytes) const {
  for (const Range range : bytes.ranges()) {
    for (const Holding allocation : model_.memory().allocations().before(current_).last_within(range)) {
      const Span visible{allocation.range};
      if (host_can_write(allocation.owner->kind) && bytes.overlaps(visible) &&
          !is_padding(trial, bytes, visible.range))
        return true;
    }
  }
  return false;
}

void Experimenter::follow(Trial& trial, const ChangedOutput& output, const Operation& writer) {
  if (trial.stage == Stage::ended) return;
  trial.lost_in_noise |= output.is_noise && output.bytes.empty();
  if (output.is_noise && !output.bytes.empty() && !trial.noise_from) trial.noise_from = writer.id;
  const bool has_spread = trial.hops >= fewest_hops;
  if (output.too_large) return trials_.end(trial, has_spread ? Reach::spreads : Reach::too_large, writer.id);
  trial.delta.erase(output.overwritten);
  trial.was_read |= output.bytes.empty();
  if (output.bytes.empty()) {
    if (trial.delta.empty()) trials_.end_quietly(trial, writer.id);
    return;
  }

  if (trial.effect.bytes == 0) trial.effect.bytes = output.bytes.bytes();
  if (!trials_.charge(trial, 2 * output.bytes.footprint(), writer.id)) return;
  trial.delta.add(output.bytes);
  trial.unread.add(output.bytes);
  trials_.index(trial, output.bytes);
  trial.hops += writer.is<Launch>() ? 1 : 0;
  trial.fetched += output.bytes.footprint();
  if (reaches_host_memory(trial, output.bytes)) return trials_.end(trial, Reach::host_memory, writer.id);
  const bool is_in_use = trial.experiment->change == Change::unwritten
                             ? trial.hops > most_hops_of_unwritten
                             : trial.hops > most_hops || (has_spread && trial.fetched > telling_bytes);
  if (is_in_use || trial.fetched > most_fetched_bytes) {
    trials_.end(trial, has_spread ? Reach::spreads : Reach::too_large, writer.id);
  }
}

void Experimenter::note_checkpoint(OpId call) {
  for (Trial& trial : trials_.all()) {
    if (trial.stage == Stage::following && !trial.noise_from) trial.noise_from = call;
  }
}

// A change ends with the allocation that it is in. In a pool it ends once the bytes have a new owner, to whom
// they are unwritten.
void Experimenter::note(const Operation& call) {
  const auto* free = call.as<Free>();
  const Allocation* ended = free != nullptr
                                ? model_.memory().allocations().before(call.id).last_at(free->address)
                                : unwritten_block_made_by(model_, call);
  if (ended == nullptr) return;
  const Access whole{{ended->range}, AccessKind::write};
  for (Trial* trial : trials_.near({&whole, 1})) {
    if (trial->stage != Stage::following) continue;
    trial->left_unread |= free != nullptr && trial->unread.overlaps(whole.span);
    trial->delta.erase(whole.span);
    trial->unread.erase(whole.span);
    if (trial->delta.empty()) trials_.end_quietly(*trial, call.id);
  }
}

std::vector<Effect> Experimenter::effects(Result fault, bool hung) {
  if ((launch_ && launch_->is_changed_run()) || (search_ && search_->is_holding())) {
    trying_->effect.error = fault;
    trials_.end(*trying_, hung ? Reach::timed_out : Reach::fault, current_);
  }
  const bool is_complete = !fault && !hung && footprints_.last_measured.value == model_.operations().size();
  std::vector<Effect> effects;
  for (Trial& trial : trials_.all()) {
    if (is_complete && trial.stage == Stage::following) trials_.end_quietly(trial, {});
    effects.push_back(trial.effect);
  }
  return effects;
}

}  // namespace culprit
