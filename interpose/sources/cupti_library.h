#pragma once

#include <cupti.h>

#include <string>

namespace culprit {

struct Cupti {
  decltype(&cuptiSubscribe) subscribe = nullptr;
  decltype(&cuptiUnsubscribe) unsubscribe = nullptr;
  decltype(&cuptiEnableCallback) enable_callback = nullptr;
  decltype(&cuptiGetCallbackName) callback_name = nullptr;
  decltype(&cuptiGetResultString) result_string = nullptr;
  // The CUDA release in its file's name; zero if that has none.
  int major = 0;
};

// Uses the libcupti that the process has, else `preferred`, else the one beside the program's other CUDA
// libraries, else the toolkit's, else a wheel's. Throws std::runtime_error.
Cupti load_cupti(const std::string& preferred, int driver_cuda_version);

}  // namespace culprit
