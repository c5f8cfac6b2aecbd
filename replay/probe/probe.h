#pragma once

#include <set>

#include "replay/model/chains.h"
#include "replay/probe/blind_spots.h"
#include "replay/probe/locator.h"
#include "replay/probe/marshal.h"
#include "replay/probe/sanitizer_api.h"
#include "replay/probe/shadow_memory.h"
#include "replay/probe/strong_accesses.h"
#include "replay/probe/tracer.h"
#include "replay/probe/zero_fill.h"

namespace culprit {

struct LoadedKernel {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
};

// Measures what launches touch, and jitters their warps. Launches must run one at a time.
class Probe {
 public:
  // `sanitizer` is null where the API is absent; `why_not` then says why. Throws SanitizerUnavailable.
  Probe(const Model& model, const SanitizerApi* sanitizer, std::string why_not,
        const std::filesystem::path& private_files, CUcontext context,
        const std::unordered_map<KernelId, LoadedKernel>& kernels, std::vector<WatchedRange> ranges);

  Warps& warps() { return marshal_; }

  void begin_run(const Plan& plan);
  // Between these two, launches answer the inquiries that the footprints raise. Gives the last that will.
  OpId begin_tracing(Footprints& footprints);
  void end_tracing(Result fault);
  void launch(const Operation& operation, CUstream stream, const std::function<void()>& queue_it);
  void jitter(const Operation& operation, const Sleep& sleep, CUstream stream,
              const std::function<void()>& queue_it);
  // For a launch that the locator asks about.
  void watch(const Operation& operation, Locator& locator, const Relocate& relocate, CUstream stream,
             const std::function<void()>& queue_it);
  // `running` is what was running when the fault came, if one did.
  Footprints end_run(Result fault, std::span<const OpId> running);
  // Whether the latest run lost a footprint because a launch had far more edges than the earlier ones of its
  // shape. Another run knows better.
  bool has_crowded_out() const { return has_crowded_out_; }

 private:
  // A launch that has been queued, and whose footprint is still on the GPU.
  struct Pending {
    OpId launch;
    uint32_t salt = 0;
    bool is_blind = false;
    // What its arguments lead to, and the part of that which is compared before and after it.
    std::vector<Range> reached;
    std::vector<Range> compared;
  };
  using Shape = std::tuple<KernelId, Dimensions, Dimensions>;

  Shape shape_of(OpId launch) const;
  void collect();
  void keep(const Pending& pending, ShadowMemory::Harvest harvest);
  probe::StrongAccesses send_strong_accesses(KernelId kernel, CUstream stream);
  void queue_with(const probe::LaunchState& state, CUstream stream, const std::function<void()>& queue_it);
  probe::StrongAccesses send_early_accesses(const Operation& operation, CUstream stream);
  void measure(const Operation& operation, CUstream stream, const std::function<void()>& queue_it);
  uint64_t first_pc_of(KernelId kernel) const;
  // The kernel, then the functions that it may call.
  std::vector<LoadedCode> code_of(KernelId id) const;
  probe::ZeroFillTable send_zero_fill_table(const Operation& operation, CUstream stream);
  // Gives those that there was room for.
  std::vector<Range> save_copies(const std::vector<Range>& ranges, CUstream stream);

  const Model& model_;
  const SanitizerApi* sanitizer_;
  std::string why_not_;
  const std::unordered_map<KernelId, LoadedKernel>& kernels_;
  ShadowMemory shadow_;
  std::optional<DeviceBuffer> saved_copies_;
  uint32_t salt_ = 0;

  Plan plan_;
  Footprints footprints_;
  uint64_t accesses_kept_ = 0;
  BlindSpots blind_spots_;
  ZeroFills zero_fills_;
  Chains chains_{model_};
  std::optional<DeviceBuffer> zero_fill_table_;
  std::optional<StrongInstructions> strong_instructions_;
  std::optional<DeviceBuffer> strong_table_;
  std::optional<Tracer> tracer_;
  Marshal marshal_;
  std::vector<Pending> pending_;
  uint64_t expected_edges_ = 0;
  bool has_crowded_out_ = false;
  // The most that a launch of each shape has had.
  std::map<Shape, uint64_t> edges_by_shape_;
  OpId last_begun_;
  // Pages outside the recorded memory that launches touched without a fault: the driver's own.
  std::set<Address> harmless_pages_;
};

}  // namespace culprit
