#include "diagnose/origin.h"

#include <algorithm>
#include <ranges>
#include <regex>
#include <set>
#include <span>

#include "base/search.h"
#include "diagnose/names.h"

namespace culprit {
namespace {

using Frames = std::span<const SourceFrame>;

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

// Outside installed packages, the language's own library and what torch.compile generates.
bool is_users_script(const SourceLine& line) {
  return line.line > 0 &&
         !has_any(line.file, {"-packages/", "/lib/python3", "/lib64/python3", "/torchinductor_"}) &&
         !starts_with_any(line.file, {"<frozen", "<eval_with_key"}) &&
         !starts_with_any(line.function, {"java.", "jdk.", "sun.", "scala.", "org.apache.spark.",
                                          "org.junit.", "ai.rapids.cudf."});
}

// A library's templates are compiled into the program, so only their names and headers give them away.
bool may_be_users_code(const SourceFrame& frame) {
  return !frame.managed && !frame.installed &&
         !starts_with_any(frame.binary, {"libc.so", "libstdc++", "libgcc", "libgomp", "libffi"}) &&
         !has_any(frame.source.file, {"-packages/", "/usr/include/", "/include/c++/", "/include/cudf/"}) &&
         !starts_with_any(bare_name(frame.source.function),
                          {"std::", "__gnu_cxx::", "cuda::", "thrust::", "cub::", "rmm::", "at::", "c10::",
                           "pybind11::", "testing::"});
}

// The recorder puts this warning among Java's frames.
bool is_sampling_mark(const SourceFrame& frame) {
  return frame.managed && frame.source.file.empty() && frame.source.function.starts_with('(');
}

std::vector<const SourceFrame*> those(Frames stack, const auto& test) {
  std::vector<const SourceFrame*> chosen;
  for (const SourceFrame& frame : stack) {
    if (test(frame)) chosen.push_back(&frame);
  }
  return chosen;
}

std::vector<const SourceFrame*> users_frames(Frames stack) {
  auto with_lines = those(stack, [](const SourceFrame& frame) {
    return frame.managed ? is_users_script(frame.source)
                         : !frame.source.file.empty() && may_be_users_code(frame);
  });
  if (!with_lines.empty() || contains(stack, true, &SourceFrame::managed)) return with_lines;
  // In a program that was built without -g, the executable's own frames are all there is to go by.
  return those(stack, [](const SourceFrame& frame) {
    return !frame.binary.empty() && !has_any(frame.binary, {".so"}) && may_be_users_code(frame);
  });
}

bool says_something(const SourceFrame& frame) {
  const std::string name = bare_name(frame.source.function);
  const std::string_view last = std::string_view(name).substr(name.find_last_of(".:") + 1);
  return !last.empty() && !last.starts_with('_') && !is_sampling_mark(frame) &&
         !starts_with_any(name, {"std::", "pybind11::", "ffi_", "THP", "operator"});
}

// For a job that runs wholly in installed packages, or a library's own thread.
std::vector<const SourceFrame*> most_telling_frames(Frames stack) {
  auto frames = those(stack, [](const SourceFrame& frame) { return frame.managed && frame.source.line > 0; });
  if (frames.empty()) frames = those(stack, says_something);
  return frames.empty() ? those(stack, [](const SourceFrame&) { return true; }) : frames;
}

// The outermost operator, which is the one that the program asked for. The dispatcher's entry to it is named
// at::_ops::NAME_OVERLOAD::call.
std::string pytorch_operator(Frames frames) {
  constexpr size_t longest_entry = 128;
  for (const SourceFrame& frame : frames | std::views::reverse) {
    const std::string& function = frame.source.function;
    if (!function.starts_with("at::_ops::") || function.size() > longest_entry) continue;
    // Nothing marks where the overload's name begins, so the common ones are listed. A rare one stays on.
    static const std::regex entry(
        "at::_ops::(\\w+?)(_(out|dims?|dtype|int|float|device|self|other|stable|vec|src|values?|start|"
        "correction|"
        "generator|grad_input|memory_format|[A-Z][a-zA-Z]*)(_\\w+)?)?::(call|redispatch)");
    if (std::smatch match; std::regex_match(function, match, entry)) return "aten::" + match.str(1);
  }
  return "";
}

std::string public_call(Frames folded) {
  if (folded.empty()) return "";
  if (std::string name = pytorch_operator(folded); !name.empty()) return name;
  const SourceFrame* entry = first_where(
      folded, [](const SourceFrame& frame) { return frame.source.function.starts_with("Java_"); });
  if (entry == nullptr) entry = first_where(folded | std::views::reverse, says_something);
  return entry != nullptr ? bare_name(entry->source.function) : folded.front().binary;
}

bool is_autograds(Frames stack) {
  return !contains(stack, true, &SourceFrame::managed) &&
         std::ranges::any_of(stack, [](const SourceFrame& frame) {
           return frame.source.function.starts_with("torch::autograd::Engine::");
         });
}

// backward() makes the first gradient on the caller's thread, and then waits. That is therefore the last that
// the user's script did, unless it brought its own gradient.
const Operation* start_of_backward(const Trace& trace, const Operation& operation) {
  const auto is_before = [&](const Operation& other) { return other.entered < operation.entered; };
  // In the report of a fault, an operation's number may be greater than its place.
  const std::span so_far =
      std::span(trace.operations).first(std::min(operation.id.value, trace.operations.size()));
  for (const Operation& earlier : so_far | std::views::reverse | std::views::filter(is_before)) {
    if (earlier.thread == operation.thread || !earlier.stack) continue;
    const std::vector<SourceLine>& script = trace.stacks.at(earlier.stack).managed;
    if (std::ranges::none_of(script, is_users_script)) continue;
    const auto in_autograd = [](const SourceLine& line) {
      return line.file.ends_with("torch/autograd/__init__.py");
    };
    return std::ranges::any_of(script, in_autograd) ? &earlier : nullptr;
  }
  return nullptr;
}

// Triton, CuPy and Numba also launch the user's own kernels, but not from a file named lib*.so.
bool is_librarys_own(Frames stack, const Origin& origin) {
  return origin.is_users && !origin.in_backward && origin.folded != 0 &&
         stack.front().binary.starts_with("lib") && !stack.front().binary.starts_with("libffi");
}

bool is_same_place(const Origin& one, const Origin& other) {
  const auto place = [](const SourceFrame* frame) { return std::tie(frame->source, frame->offset); };
  return one.call == other.call && std::ranges::equal(one.frames, other.frames, {}, place, place);
}

// A trace does not say when a library returns. A loop around the user's line shows as a stack that comes
// again, and anything else that the thread does shows as another origin.
bool is_one_call(const Trace& trace, Symbolizer& symbols, const Operation& first, const Operation& last) {
  const Origin origin = origin_of(trace, symbols, first);
  const auto on_thread = std::views::filter(
      [&](const Operation& operation) { return operation.thread == first.thread && operation.stack; });
  const auto from_there = [&](const Operation& operation) {
    return is_same_place(origin, origin_of(trace, symbols, operation));
  };
  const std::span all(trace.operations);
  const auto place = [&](const Operation& operation) {
    return static_cast<size_t>(&operation - all.data()) + 1;
  };
  std::set<StackId> before;
  for (const Operation& operation : all.first(place(first)) | std::views::reverse | on_thread) {
    if (!before.contains(operation.stack) && !from_there(operation)) break;
    before.insert(operation.stack);
  }
  return std::ranges::all_of(
      all.first(place(last)).subspan(place(first)) | on_thread,
      [&](const Operation& later) { return !before.contains(later.stack) && from_there(later); });
}

}  // namespace

const SourceFrame* Origin::lead() const {
  if (frames.empty()) return nullptr;
  const auto* script = first_where(frames, [](const SourceFrame* frame) { return frame->managed; });
  return script != nullptr ? *script : frames.front();
}

Origin origin_of(const Trace& trace, Symbolizer& symbols, const Operation& operation) {
  const Frames stack = symbols.stack(operation);
  Origin origin{users_frames(stack)};
  if (const Operation* start =
          origin.frames.empty() && is_autograds(stack) ? start_of_backward(trace, operation) : nullptr) {
    return {users_frames(symbols.stack(*start)), true, pytorch_operator(stack), stack.size(), true};
  }
  origin.is_users = !origin.frames.empty();
  if (!origin.is_users) origin.frames = most_telling_frames(stack);
  if (origin.frames.empty()) return origin;
  origin.folded = static_cast<size_t>(origin.frames.front() - stack.data());
  origin.call = origin.is_users || origin.frames.front()->managed ? public_call(stack.first(origin.folded))
                                                                  : pytorch_operator(stack);
  origin.sampling_mark = first_where(stack, is_sampling_mark);
  return origin;
}

std::string familiar_name(const Trace& trace, Symbolizer& symbols, const Operation& operation) {
  const std::string call = operation.is<Launch>() ? origin_of(trace, symbols, operation).call : "";
  return call.starts_with("aten::") ? call : short_name(trace, operation);
}

std::string enclosing_library_call(const Trace& trace, Symbolizer& symbols, const Finding& finding) {
  // A fault or a stray pointer in one operation may well come from what the user passed in.
  const size_t least = finding.kind == FindingKind::kernel_race ? 1 : 2;
  if (finding.kind >= FindingKind::fault || finding.operations.size() < least) return "";
  const auto [first, last] =
      std::ranges::minmax(finding.operations | std::views::transform(&Involved::operation));
  const Origin origin = origin_of(trace, symbols, trace[first]);
  const bool all_there = std::ranges::all_of(finding.operations, [&](const Involved& involved) {
    const Operation& operation = trace[involved.operation];
    const Origin its = origin_of(trace, symbols, operation);
    return operation.thread == trace[first].thread && is_librarys_own(symbols.stack(operation), its) &&
           is_same_place(origin, its);
  });
  return all_there && is_one_call(trace, symbols, trace[first], trace[last]) ? origin.call : "";
}

}  // namespace culprit
