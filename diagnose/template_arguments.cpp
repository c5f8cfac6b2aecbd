#include "diagnose/template_arguments.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/search.h"

namespace culprit {
namespace {

using namespace std::string_view_literals;

// A name from a trace may nest without end.
constexpr int most_wrappers = 8;

// PyTorch's and CUB's adaptors, which hold the functor that does the work.
constexpr std::array wrappers{"AUnaryFunctor"sv,   "BUnaryFunctor"sv,          "BinaryFunctor"sv,
                              "ReduceOp"sv,        "func_wrapper_t"sv,         "gpu_index_kernel"sv,
                              "gpu_kernel_impl"sv, "gpu_kernel_impl_nocast"sv, "op_wrapper_t"sv};
// Parts of the names of types that say how a kernel is tuned and finds its data, and not what it does.
constexpr std::array plumbing{"std::array<"sv, "OffsetCalculator"sv, "memory::Load"sv, "memory::Store"sv,
                              "olicy"sv,       "iterator"sv,         "_ptr<"sv,        "__wrap_iter"sv,
                              "TileState"sv,   "NullType"sv,         "identity"sv,     "always_true"sv};
constexpr std::array scalars{"bool"sv,   "char"sv,   "short"sv,    "int"sv,     "long"sv,         "float"sv,
                             "double"sv, "signed"sv, "unsigned"sv, "void"sv,    "true"sv,         "false"sv,
                             "Half"sv,   "__half"sv, "BFloat16"sv, "complex"sv, "__nv_bfloat16"sv};

// "ns::f<int, g<2> >(int)::{lambda()#1}" has the name "ns::f" and the arguments "int" and "g<2>".
struct Type {
  std::string_view name;
  std::vector<std::string_view> arguments;

  std::string_view word() const { return name.substr(name.rfind(':') + 1); }
  // A number, an enumerator, which is written "(type)1", or a scalar type.
  bool is_plain() const {
    return name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 || name[0] == '-' ||
           contains(scalars, word().substr(0, word().find_first_of(" *")));
  }
};

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

Type parsed(std::string_view text) {
  const size_t open = text.find_first_of("<(");
  Type type{text.substr(0, open)};
  if (open == std::string_view::npos || text[open] == '(') return type;
  int depth = 1;
  for (size_t start = open + 1, index = start; index < text.size() && depth > 0; ++index) {
    if ("<({"sv.find(text[index]) != std::string_view::npos) ++depth;
    if (">)}"sv.find(text[index]) != std::string_view::npos) --depth;
    if (depth == 0 || (depth == 1 && text[index] == ',')) {
      type.arguments.push_back(trimmed(text.substr(start, index - start)));
      start = index + 1;
    }
  }
  return type;
}

bool is_functor(std::string_view argument) {
  const Type type = parsed(argument);
  const std::string_view head = argument.substr(0, type.name.size() + 1);
  return !type.is_plain() && std::ranges::none_of(plumbing, [&](std::string_view part) {
    return head.find(part) != std::string_view::npos;
  });
}

std::string functor_name(std::string_view argument) {
  Type type = parsed(argument);
  for (int depth = 0; depth < most_wrappers && contains(wrappers, type.word()); ++depth) {
    const std::string_view* inner = first_where(type.arguments, is_functor);
    if (inner == nullptr) break;
    type = parsed(*inner);
  }
  std::string name(type.word());
  if (type.arguments.empty()) return name;
  const Type element = parsed(type.arguments.front());
  return element.is_plain() && !element.name.empty() ? name + '<' + std::string(element.word()) + '>' : name;
}

}  // namespace

std::vector<std::string> telling_arguments(std::string_view kernel) {
  const Type type = parsed(kernel);
  std::vector<std::string> functors;
  std::vector<std::string> plain;
  for (const std::string_view argument : type.arguments) {
    const Type given = parsed(argument);
    if (given.is_plain()) {
      plain.emplace_back(given.name.empty() ? argument.substr(argument.rfind(')') + 1) : given.word());
    } else if (is_functor(argument) && !contains(functors, functor_name(argument))) {
      functors.push_back(functor_name(argument));
    }
  }
  return functors.empty() ? plain : functors;
}

}  // namespace culprit
