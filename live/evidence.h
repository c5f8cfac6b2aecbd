#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

// Judging runs of a live program, which may fail by chance.

namespace culprit {

struct Rate {
  uint64_t failed = 0;
  uint64_t runs = 0;

  void add(bool failure) {
    failed += failure ? 1 : 0;
    ++runs;
  }
};

// Whether chance alone would make the first this much higher less than once in a hundred (Fisher's exact
// test). Five of five against none of five is enough.
bool is_clearly_higher(Rate changed, Rate control);

// A part of `all` that fails, and from which nothing can be left out. Of two that would do, it takes the
// later ones: delaying any of a stream's earlier work delays the operation that matters too.
std::vector<std::string> fewest_that_fail(const std::vector<std::string>& all,
                                          const std::function<bool(const std::vector<std::string>&)>& fails);

}  // namespace culprit
