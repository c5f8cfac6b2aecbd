#pragma once

#include "replay/probe/probe.h"

namespace culprit {

// The recorded code, all loaded before the first run: a load in the middle of one would wait for the GPU.
class Modules {
 public:
  explicit Modules(const Model& model);

  void launch(const Launch& launch, std::span<std::byte> arguments, CUstream stream) const;
  Address address_of(const Global& global) const;

  bool uses_shared_memory(const Launch& launch) const;
  // Queues the copies that give every module variable the value that it had when loaded.
  void restore_variables() const;

  const std::unordered_map<KernelId, LoadedKernel>& kernels() const { return kernels_; }
  // A variable whose address the program never asked for is given one that nothing else can have.
  std::vector<WatchedRange> variable_ranges(const Model& model) const;

 private:
  struct Variable {
    CUdeviceptr address = 0;
    size_t size = 0;
    // Where its first value is kept.
    CUdeviceptr initial = 0;
  };

  CUmodule load(const Trace& trace, CodeId code);
  void prepare(const Trace& trace, const Launch& launch);
  void save_variables();

  std::unordered_map<CodeId, CUmodule> modules_;
  std::unordered_map<KernelId, LoadedKernel> kernels_;
  std::unordered_map<KernelId, uint32_t> shared_bytes_allowed_;
  std::set<KernelId> with_static_shared_memory_;
  std::vector<Variable> variables_;
  std::optional<DeviceBuffer> initial_values_;
};

}  // namespace culprit
