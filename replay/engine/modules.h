#pragma once

#include "driver/driver.h"
#include "replay/model/model.h"

namespace culprit {

// The recorded code, all loaded before the first run: a load in the middle of one would wait for the GPU.
class Modules {
 public:
  explicit Modules(const Model& model);

  void launch(const Launch& launch, std::span<std::byte> arguments, CUstream stream) const;
  Address address_of(const Global& global) const;

  // Gives every module variable the value that it had when loaded.
  void restore_variables() const;

 private:
  struct Variable {
    CUdeviceptr address = 0;
    std::vector<std::byte> initial;
  };

  CUmodule load(const Trace& trace, CodeId code);
  void prepare(const Trace& trace, const Launch& launch);

  struct Function {
    CUfunction handle = nullptr;
    uint32_t shared_bytes = 0;
  };

  std::unordered_map<CodeId, CUmodule> modules_;
  std::unordered_map<KernelId, Function> functions_;
  std::vector<Variable> variables_;
};

}  // namespace culprit
