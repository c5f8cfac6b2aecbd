#pragma once

#include <string>
#include <string_view>

namespace culprit {

// The test that the process is running, under ctest, pytest or GoogleTest. A process may have only one.
class CurrentTest {
 public:
  void start();

  // The open NVTX ranges, with the test around them if there is one. `scratch` may hold the result.
  std::string_view around(std::string_view ranges, std::string& scratch) const;

 private:
  std::string ctest_;
};

}  // namespace culprit
