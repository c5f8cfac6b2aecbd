#include "pretend_gpu.h"

#include <cstring>

#include "base/search.h"
#include "checks.h"
#include "replay/model/footprint_file.h"
#include "replay/model/schedule.h"
#include "replay/model/validate.h"
#include "replay/probe/tracer.h"

namespace culprit::testing {
namespace {

constexpr uint64_t word_bytes = sizeof(uint32_t);
// Where the instructions of every kernel lie.
constexpr Range kernel_pcs{Address{0x5000}, 0x1000};

struct Faulted : std::exception {};

bool splits_at_waits(const Plan& plan) {
  return plan.is<task::Measure>() && !plan.as<task::Measure>()->around_waits.empty();
}

}  // namespace

void Thread::fault() { throw Faulted(); }

uint32_t Thread::digest(const Region& region) {
  uint64_t sum = 0;
  for (uint64_t word = 0; word < region.bytes() / word_bytes; ++word)
    sum = seeded_draw(sum, load(region, word));
  return static_cast<uint32_t>(sum);
}

void Thread::fill(const Region& region, uint32_t value) {
  for (uint64_t word = 0; word < region.bytes() / word_bytes; ++word) store(region, word, value);
}

// One launch, which keeps its own footprint.
class PretendGpu::Running : public Thread {
 public:
  Running(PretendGpu& gpu, std::string name, bool jittered)
      : gpu_(gpu), name_(std::move(name)), jittered_(jittered) {}

  uint32_t load(const Region& region, uint64_t word) override {
    return get(touch(region, word, gpu_.has_sanitizer_api ? AccessKind::read : AccessKind::assumed_read));
  }
  uint8_t load_byte(const Region& region, uint64_t offset) override {
    return static_cast<uint8_t>(get(touch(part(region, offset, 1), 0, AccessKind::read, 1)));
  }
  void load_wide(const Region& region, uint64_t word) override {
    touch(region, word, AccessKind::read, 2 * word_bytes);
  }
  void store(const Region& region, uint64_t word, uint32_t value) override {
    set(touch(region, word, AccessKind::write), value);
  }
  void add_atomically(const Region& region, uint64_t word, uint32_t value) override {
    if (!gpu_.has_sanitizer_api) return store(region, word, load(region, word) + value);
    footprint.may_vary = true;
    const Address address =
        plain_only ? region.address + word * word_bytes : touch(region, word, AccessKind::atomic);
    set(address, get(address) + value);
  }
  uint32_t load_volatile(const Region& region, uint64_t word) override {
    return plain_only ? get(region.address + word * word_bytes) : load(region, word);
  }
  void store_volatile(const Region& region, uint64_t word, uint32_t value) override {
    plain_only ? set(region.address + word * word_bytes, value) : store(region, word, value);
  }
  void wait_for_dependency() override { has_waited_ = true; }
  uint32_t& shared() override { return gpu_.shared_; }
  uint32_t chance() override {
    footprint.may_vary = gpu_.has_sanitizer_api;
    return static_cast<uint32_t>(seeded_draw(gpu_.seed, ++gpu_.draws_));
  }
  bool is_jittered() override {
    footprint.uses_shared_memory = gpu_.has_sanitizer_api;
    return jittered_;
  }
  bool swaps(const Conflict& conflict, bool is_ordered) override {
    gpu_.conflicts_.push_back(conflict);
    if (is_ordered || !gpu_.held_ || gpu_.held_->first != conflict) return false;
    gpu_.meetings_.back() = true;
    return gpu_.held_->second == probe::Lead::second;
  }
  bool loses_race() override {
    gpu_.racy_kernels_.insert(name_);
    return is_jittered() || gpu_.unlucky_runs.contains(gpu_.runs);
  }
  void at(uint64_t offset, Dimensions block, Dimensions thread) override {
    hit_.pc = kernel_pcs.begin.value + offset;
    std::ranges::copy(block, hit_.block);
    std::ranges::copy(thread, hit_.thread);
  }

  Footprint footprint;
  bool plain_only = false;
  bool around_wait = false;
  std::optional<Inquiry> inquiry;
  std::vector<Contact> sightings;
  std::vector<probe::Watch> watches;

 private:
  Address touch(const Region& region, uint64_t word, AccessKind kind, uint32_t size = word_bytes) {
    const Address address = region.address + word * word_bytes;
    if (inquiry) trace(region.address.value + (writes(kind) ? 1 : 0), address, size, reads(kind));
    watch(address, size, kind);
    if (around_wait) {
      if (has_waited_ && kind == AccessKind::write) return address;
      if (has_waited_ || kind == AccessKind::atomic) {
        kind = AccessKind::write;
      } else if (kind == AccessKind::write) {
        kind = AccessKind::atomic;
      }
    }
    std::vector<Access>& accesses = footprint.accesses;
    if (!accesses.empty() && accesses.back().kind == kind && accesses.back().span.range.end() == address) {
      accesses.back().span.range.size += size;
    } else {
      accesses.push_back({{{address, size}}, kind});
    }
    return address;
  }
  void trace(uint64_t instruction, Address address, uint32_t size, bool loads) {
    const PackedInquiry packed(inquiry.value_or(Inquiry{}));
    probe::trace_access(
        packed.table_at(packed.words().data()), instruction, address.value, size, loads,
        [&](uint64_t place) {
          return get(Address{place}) | uint64_t{get(Address{place + word_bytes})} << 32;
        },
        [&](uint64_t by, uint32_t territory) { sightings.push_back({by, territory}); });
  }
  void watch(Address address, uint32_t size, AccessKind kind) {
    const auto is_wild = [&](uint64_t place) {
      return std::ranges::none_of(gpu_.model().allocations(), [&](const Allocation& allocation) {
        return rounded_out(allocation.range, gpu_page_size).contains(Address{place});
      });
    };
    for (const probe::Watch& watch : watches) {
      hit_.address = address.value;
      hit_.query = watch.query;
      hit_.plane = static_cast<uint32_t>(kind);
      const auto is_logged = [&](const probe::Hit& hit) {
        return hit.pc == hit_.pc && hit.query == hit_.query && hit.plane == hit_.plane;
      };
      if (probe::is_watched(watch, address.value, size, is_wild) &&
          std::ranges::none_of(gpu_.hits_, is_logged))
        gpu_.hits_.push_back(hit_);
    }
  }
  uint32_t get(Address address) {
    uint32_t value = 0;
    std::memcpy(&value, gpu_.read({address, word_bytes}).data(), word_bytes);
    return value;
  }
  void set(Address address, uint32_t value) { gpu_.write(address, std::as_bytes(std::span(&value, 1))); }

  PretendGpu& gpu_;
  std::string name_;
  bool jittered_;
  probe::Hit hit_{.pc = kernel_pcs.begin.value, .is_whole = 1};
  bool has_waited_ = false;
};

OpId PretendGpu::run_kernel(StreamId stream, const std::string& name, Behaviour behaviour,
                            const std::vector<Address>& arguments) {
  const OpId id = launch(stream, name, arguments);
  behaviours_[id] = std::move(behaviour);
  return id;
}

Bench PretendGpu::bench() {
  return {.model = model(),
          .runner = *this,
          .sanitize = [this](const Plan&, const std::vector<std::string>& options) {
            return racecheck(options);
          }};
}

Ledger PretendGpu::checked(const CheckScope& scope) { return check(bench(), scope); }

std::optional<SanitizerRun> PretendGpu::racecheck(const std::vector<std::string>& options) const {
  if (!has_racecheck) return std::nullopt;
  const bool has_error = std::ranges::any_of(
      racy_kernels_, [&](const std::string& name) { return contains(options, "kne=" + name); });
  if (!has_error) return SanitizerRun{.log = "= RACECHECK SUMMARY: 0 hazards displayed\n"};
  return SanitizerRun{.log =
                          "= Error: Race reported between Write access at k()+0x70 in a.cu:13\n"
                          "=     and Read access at k()+0x90 in a.cu:16 [32 hazards]\n"
                          "= RACECHECK SUMMARY: 1 hazard displayed\n"};
}

Outcome PretendGpu::run(const Plan& plan) {
  if (!std::exchange(is_recorded_, true)) run_pass(control_of({}), nullptr);
  if (runs++ >= most_runs) throw OutOfTime();
  // The worker gets each plan as a file would hold it.
  EXPECT_EQ(parse_plan(to_json(plan)), plan);
  if (!plan.is<task::Peek>() && !plan.is<task::Provenance>() && !plan.is<task::Locate>() &&
      !splits_at_waits(plan))
    validate(model(), plan);
  if (!plan.is<task::Experiments>()) return run_pass(plan, nullptr);

  Experimenter experimenter(model(), first_footprints_.at(plan.memory.restore_checkpoints),
                            *plan.as<task::Experiments>(), *this, *this);
  Outcome outcome;
  try {
    while (!outcome.fault && experimenter.begin_pass()) outcome = run_pass(plan, &experimenter);
  } catch (const Hung&) {
    outcome.spent_worker = true;
  }
  outcome.effects = experimenter.effects(outcome.fault, outcome.spent_worker);
  return outcome;
}

Outcome PretendGpu::run_pass(const Plan& plan, Experimenter* experimenter) {
  pages_.clear();
  hits_.clear();
  shared_ = 0;
  held_.reset();
  fill_ = plan.memory.fill;
  measured_ = blank_footprints(model());
  if (!has_sanitizer_api) measured_.without_sanitizer = "it is not installed";
  Outcome outcome;
  outcome.readbacks.resize(model().readbacks().size());
  const std::vector<Step> steps = schedule(model(), plan).value();
  for (const Step step : steps) {
    const Operation& operation = model().trace()[step.operation];
    if (const auto* peek = plan.as<task::Peek>(); peek != nullptr && peek->before == operation.id) {
      for (const Range range : peek->ranges) {
        for (const std::byte byte : read(range)) outcome.peeked += static_cast<char>(byte);
      }
      break;
    }
    if ((step.kind == Step::Kind::run) == is_queued(operation)) {
      for (const auto& [before, bytes, value] : plan.changes.overwrites) {
        if (before == operation.id) Delta::filled({&bytes, 1}, value).write(*this);
      }
    }
    if (step.kind == Step::Kind::return_from) return_from(plan, operation, experimenter);
    if (step.kind == Step::Kind::return_from || !is_work(operation)) continue;
    const Work work = [&](const Sleep& sleep) { take(plan, operation, sleep, outcome); };
    try {
      experimenter != nullptr ? experimenter->run(operation, work) : work({});
    } catch (const Faulted&) {
      outcome.fault = measured_.fault = illegal_address;
      outcome.running = {measured_.faulted = measured_.last_measured = operation.id};
    }
    if (outcome.fault || (experimenter != nullptr && experimenter->has_finished_pass())) break;
  }
  if (const auto* queries = plan.as<task::Locate>()) {
    outcome.instructions = answers_from(*queries, hits_, code_);
    return std::get<Outcome>(decode_reply(encode_reply(outcome)));
  }
  if (!plan.is<task::Measure>() && !plan.is<task::Provenance>()) return outcome;
  measured_.readbacks = outcome.readbacks;
  outcome.footprints = serialize(measured_, model());
  first_footprints_.try_emplace(plan.memory.restore_checkpoints, measured_);
  return outcome;
}

void PretendGpu::return_from(const Plan& plan, const Operation& call, Experimenter* experimenter) {
  if (model().checkpoints().contains(call.id)) {
    const Pages& recorded = checkpoints_.try_emplace(call.id, pages_).first->second;
    if (plan.memory.restore_checkpoints) pages_ = recorded;
    if (plan.memory.restore_checkpoints && experimenter != nullptr) experimenter->note_checkpoint(call.id);
  }
  if (experimenter != nullptr) experimenter->note(call);
}

void PretendGpu::hold_in_next_launch(const Conflict& conflict, probe::Lead lead) {
  held_.emplace(conflict, lead);
  meetings_.push_back(false);
}

void PretendGpu::take_checkpoint() { (*this)[sync_context()].checkpoint.resize(1); }

void PretendGpu::take(const Plan& plan, const Operation& operation, const Sleep& sleep, Outcome& outcome) {
  if (const auto* memset = operation.as<Memset>())
    return write(memset->to.address, std::vector<std::byte>(memset->to.bytes()));
  if (const auto* copy = operation.as<Copy>()) {
    for (uint32_t index = 0; index < copy->transfers.size(); ++index)
      transfer(plan, operation, index, outcome);
    return;
  }
  Running running(*this, model().trace().kernels.at(operation.as<Launch>()->kernel).name,
                  sleep.nanoseconds != 0 || contains(plan.changes.jitter.launches, operation.id));
  running.plain_only = plan.is<task::Measure>() && plan.as<task::Measure>()->plain_only;
  running.around_wait = splits_at_waits(plan);
  shared_ = plan.memory.shared_fill.value_or(shared_);
  if (plan.is<task::Provenance>())
    running.inquiry =
        Inquiries(model(), first_footprints_.at(plan.memory.restore_checkpoints)).about(operation);
  if (const auto* queries = plan.as<task::Locate>(); queries != nullptr && has_sanitizer_api) {
    running.watches = watches_for(*queries, operation.id, std::identity());
    code_[operation.id] = {{model().trace().kernels.at(operation.as<Launch>()->kernel).name, kernel_pcs}};
  }
  behaviours_.at(operation.id)(running);
  held_.reset();
  if (running.inquiry) running.footprint.jumps = running.inquiry->jumps(running.sightings);
  measured_.launches[operation.id.value] = running.footprint;
}

void PretendGpu::transfer(const Plan& plan, const Operation& operation, uint32_t index, Outcome& outcome) {
  const Transfer& transfer = operation.as<Copy>()->transfers[index];
  if (!transfer.from.on_device()) {
    const HostSources& sources = model().host_sources();
    const auto sent = contains(plan.changes.late_sources, operation.id)
                          ? sources.changes().at({operation.id, index}).later_bytes
                          : sources.bytes_for(operation, index);
    const std::vector gone(transfer.from.bytes(), std::byte{0xff});
    return write(transfer.to.address, sent ? model().trace().blobs.get(*sent) : gone);
  }
  const auto& recorded =
      recorded_bytes_.try_emplace(operation.id, read(transfer.from.extent())).first->second;
  if (plan.changes.restore_readbacks && saves_readbacks) write(transfer.from.address, recorded);
  std::vector<std::byte> bytes = read(transfer.from.extent());
  if (!transfer.to.is_outside()) write(transfer.to.address, bytes);
  std::ranges::replace(bytes, std::byte{plan.memory.ignored_byte}, std::byte{0});
  if (const Readback* readback = first_with(model().readbacks(), operation.id, &Readback::copy)) {
    outcome.readbacks[static_cast<size_t>(readback - model().readbacks().data())] =
        bytes == recorded ? readback->recorded : hash_of(bytes);
  }
}

std::vector<std::byte> PretendGpu::read(Range range) {
  std::vector bytes(range.size, std::byte{fill_});
  for (auto page = pages_.lower_bound(rounded_out(range, 4096).begin);
       page != pages_.end() && page->first < range.end(); ++page) {
    const Range common = intersection({range}, {{page->first, 4096}}).value_or(Span{{range.begin, 0}}).range;
    std::memcpy(bytes.data() + (common.begin - range.begin),
                page->second.data() + (common.begin - page->first), common.size);
  }
  return bytes;
}

void PretendGpu::write(Address address, Bytes bytes) {
  for (uint64_t done = 0; done < bytes.size();) {
    const Range page = rounded_out({address + done, 1}, 4096);
    const auto [entry, added] = pages_.try_emplace(page.begin);
    if (added) entry->second.fill(std::byte{fill_});
    const uint64_t count = std::min(page.end() - (address + done), bytes.size() - done);
    std::memcpy(entry->second.data() + (address + done - page.begin), &bytes[done], count);
    done += count;
  }
}

bool PretendGpu::watch(std::span<const Range> ranges) {
  watched_.assign(ranges.begin(), ranges.end());
  uint64_t bytes = 0;
  for (const Range range : ranges) bytes += range.size;
  for (std::vector<uint32_t>& words : saved_) words.resize(bytes / word_bytes);
  return true;
}

void PretendGpu::step(probe::OutputStep step) {
  const probe::SavedWords saved{saved_[0].data(), saved_[1].data(), saved_[2].data(), saved_[3].data()};
  comparison_ = {.ranges = watched_};
  for (uint64_t index = 0; const Range range : watched_) {
    std::vector<uint32_t> words(range.size / word_bytes);
    std::memcpy(words.data(), read(range).data(), range.size);
    for (uint32_t& word : words) word = probe::step_word(step, word, saved, index++, comparison_.counts);
    write(range.begin, std::as_bytes(std::span(words)));
  }
}

}  // namespace culprit::testing
