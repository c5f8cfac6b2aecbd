#pragma once

#include "interpose/translate/step.h"

// What a launch and a graph's kernel node share.

namespace culprit {

Launch describe_launch(Call& call, CUfunction function, Dimensions grid, Dimensions block,
                       unsigned shared_bytes, void** each, void** extra);

// `shape` is any struct that names the dimensions as CUlaunchConfig does.
Launch describe_launch(Call& call, CUfunction function, const auto& shape, void** each, void** extra) {
  return describe_launch(call, function, {shape.gridDimX, shape.gridDimY, shape.gridDimZ},
                         {shape.blockDimX, shape.blockDimY, shape.blockDimZ}, shape.sharedMemBytes, each,
                         extra);
}

void add_attribute(Launch& launch, const CUlaunchAttribute& attribute);

}  // namespace culprit
