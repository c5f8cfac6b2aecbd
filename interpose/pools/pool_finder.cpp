#include "interpose/pools/pool_finder.h"

#include <utility>
#include <vector>

#include "interpose/pools/cupy.h"
#include "interpose/pools/nvtx_regions.h"
#include "interpose/pools/rmm.h"
#include "interpose/stacks/binaries.h"

namespace culprit {

PoolFinder::PoolFinder(Recorder& recorder, ShimHooks& hooks) : recorder_(recorder), hooks_(hooks) {
  static Recorder& the_recorder = recorder;
  static NvtxRegions& regions = *new NvtxRegions;
  hooks.region = [](const RegionCall& call) {
    the_recorder.guarded([&] {
      for (const BlockReport& report : regions.apply(call)) the_recorder.block(report);
    });
  };
}

void PoolFinder::look() {
  // The recorder may hold locks around its own calls, and the loader's must not be taken under those.
  if (recorder_.is_calling_driver()) return;
  if (hooks_.met_unknown_nvtx_memory && !told_of_unknown_nvtx_.exchange(true))
    recorder_.block({Block::Event::unknown_layout, Pool::nvtx});
  const uint64_t loads = count_loads();
  if (loads == loads_seen_ && !cupy_is_waiting_) return;
  // The thread that has the lock may be waiting for a library, whose constructor this call comes from.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  if (loads_seen_.exchange(loads) != loads) look_at_new_libraries();
  if (cupy_ && hook_cupy(recorder_, *cupy_)) cupy_.reset();
  cupy_is_waiting_ = cupy_.has_value();
}

void PoolFinder::look_at_new_libraries() {
  std::vector<std::pair<LoadedLibrary, std::vector<std::string>>> with_rmm;
  for_each_library([&](const LoadedLibrary& library) {
    if (!seen_.insert(library.name()).second) return;
    if (has_cupys_pools(library)) cupy_ = library;
    if (auto symbols = rmm_symbols(library); !symbols.empty())
      with_rmm.emplace_back(library, std::move(symbols));
  });
  for (const auto& [library, symbols] : with_rmm) hook_rmm(recorder_, library, symbols);
}

}  // namespace culprit
