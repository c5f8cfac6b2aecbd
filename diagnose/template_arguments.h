#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace culprit {

// Those of a demangled kernel's template arguments that tell it from its siblings, each cut down to a word.
// Where there are functors, they are all that counts: PyTorch's multiplication gives "MulFunctor<float>".
std::vector<std::string> telling_arguments(std::string_view kernel);

}  // namespace culprit
