#pragma once

#include <atomic>
#include <map>
#include <set>
#include <shared_mutex>
#include <unordered_map>

#include "capture_format/file/trace_writer.h"
#include "driver/driver.h"

namespace culprit {

// CUPTI's number for one load of a module.
using ModuleLoad = Strong<struct ModuleLoadTag, uint32_t>;

// Finds the cubin behind a function handle. CUPTI reports each cubin with no handle, and kernel names repeat
// across modules, so a cubin is tied to the module of the call during which it was loaded.
class CodeRegistry {
 public:
  explicit CodeRegistry(TraceWriter& writer) : writer_(writer) {}

  void loaded(ModuleLoad load, CUcontext context, Bytes cubin);
  void unloading(ModuleLoad load);

  // `loads` are those of one call, which concerned `module`.
  void tie(CUmodule module, std::span<const ModuleLoad> loads);

  // `handle` may be a CUkernel. Asking can load its module, which CUPTI then adds to `loads`.
  // Null if the driver does not answer; else it is never freed.
  const Kernel* kernel(CUfunction handle, CUcontext context, const std::vector<ModuleLoad>& loads);
  // Stands for such a kernel, with what CUPTI calls it.
  const Kernel& unknown_kernel(const char* symbol);

  // Rises when handles may have been given to other kernels.
  uint64_t version() const { return version_; }

  // From here on, modules are unloaded because the process ends.
  void begin_exit() { is_exiting_ = true; }
  bool is_exiting() const { return is_exiting_; }

  // None if it cannot be told. `symbol` is one that the module defines.
  CodeId code_of(CUmodule module, CUcontext context, std::string_view symbol);

  // Those of every module that has been used, which the program or its kernels may have changed.
  std::vector<Global> variables();

  // Until the program sets a cluster size on a function, no launch needs to ask for one.
  void expect_cluster_sizes() { has_cluster_sizes_ = true; }
  bool has_cluster_sizes() const { return has_cluster_sizes_; }
  // Before any code is loaded. That CUPTI does not report the calls that later releases added.
  void expect_code_newer_than(int cupti_release) { old_cupti_release_ = cupti_release; }
  // From now on no kernel can be replayed, whatever its code.
  void add_gap_to_all(std::string reason);
  // Why no kernel of this code can be replayed; empty if they can.
  std::string gap_in(CodeId code);

  // A kernel's first launch loads it, which waits for the GPU and so would undo a delay. From now on the
  // first launch from a module loads all of its kernels.
  void load_whole_modules() { loads_whole_modules_ = true; }

 private:
  struct Cubin {
    CodeId id;
    CUcontext context = nullptr;
    Hash contents;
    // Hashes of the names, sorted.
    std::vector<size_t> symbols;
    CUmodule module = nullptr;
    std::vector<std::string> variables;

    bool defines(std::string_view symbol) const;
  };

  std::vector<Cubin*> untied_defining(CUcontext context, std::string_view symbol);
  const Kernel& intern(Kernel kernel);

  TraceWriter& writer_;
  // Never held across a driver call, since the driver reports loads with locks of its own held.
  std::shared_mutex mutex_;
  uint32_t last_code_ = 0;
  std::atomic<uint64_t> version_ = 0;
  std::atomic<bool> has_cluster_sizes_ = false;
  std::atomic<bool> has_gaps_ = false;
  std::atomic<bool> is_exiting_ = false;
  int old_cupti_release_ = 0;
  bool loads_whole_modules_ = false;
  std::map<CodeId, std::string> gaps_;
  std::string gap_in_all_;
  std::map<ModuleLoad, Cubin> cubins_;
  std::unordered_map<CUmodule, CodeId> modules_;
  std::map<std::pair<CodeId, std::string>, Kernel> kernels_;
  std::map<std::pair<CUfunction, CUcontext>, const Kernel*> by_handle_;
};

// For these, `handle` may be a CUkernel.
CUfunction as_function(CUfunction handle);
// Null on failure.
CUmodule module_of(CUfunction handle);

}  // namespace culprit
