#include "replay/reduce/export_program.h"

#include <cuda.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <set>
#include <sstream>

#include "base/error.h"
#include "base/overloaded.h"
#include "base/printable.h"
#include "diagnose/names.h"

namespace culprit {
namespace {

constexpr const char* support_header =
#include <export_support.inc>
    ;

// A backslash at a line's end would make the next line part of the comment.
std::string comment(std::string_view text) {
  std::string line = "// " + printable(text);
  if (line.find_last_not_of(' ') == line.rfind('\\')) line += '.';
  return line;
}

std::string literal(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    quoted +=
        std::isalnum(code) != 0 || letter == '_' ? std::string(1, letter) : std::format("\\{:03o}", code);
  }
  return quoted + '"';
}

std::string shape_of(const Region& to, uint64_t from_pitch) {
  return to.height == 1 ? std::format("{{{}}}", to.width)
                        : std::format("{{{}, {}, {}, {}}}", to.width, to.height, to.pitch, from_pitch);
}

class Exporter {
 public:
  Exporter(const Model& model, std::span<const Taint> taints, const Plan& plan)
      : model_(model), trace_(model.trace()), plan_(plan) {
    for (size_t index = 0; index < taints.size(); ++index) {
      if (taints[index].may_vary)
        unstable_.emplace(model.readbacks()[index].copy, model.readbacks()[index].transfer);
    }
  }

  void add(const Operation& operation, const std::string& place) {
    if (!place.empty() && !operation.is<Block>())
      body_ += std::format("\n  {}\n", comment(std::format("#{} {}, from {}", operation.id,
                                                           short_name(trace_, operation), place)));
    provoke(operation);
    if (!operation.is<Alloc, Free, Block>()) overwrite(operation);
    std::visit(
        Overloaded{
            [&](const Alloc& alloc) { allocate(operation, alloc); },
            [&](const Free& free) { release(operation, free); },
            [&](const Launch& launch) { launch_kernel(operation, launch); },
            [&](const Copy& copy) { copy_bytes(operation, copy); },
            [&](const Memset& set) {
              line("set({}, {:#x}, {}, {}, {});", address(set.to.address), set.value, set.element_size,
                   shape_of(set.to, 0), stream(operation));
            },
            [&](const EventCall& call) {
              line("{}(event({}), {});", call.action == EventCall::Action::record ? "record" : "wait",
                   call.event, stream(operation));
            },
            [&](const Sync& sync) {
              sync.scope == SyncScope::stream ? line("finish({});", stream(operation)) : line("finish();");
            },
            [&](const SetLimit& set) {
              setup_ += std::format("  CHECK(cuCtxSetLimit(CUlimit({}), {}));\n", set.limit, set.value);
            },
            [&](const Global& global) {
              name(operation, global.range, "variable",
                   std::format("variable({}, {})", module(global.code), literal(global.name)));
            },
            [&](const HostWrite& write) {
              for (const SavedPiece& piece : write.changed)
                line("write_on_host({}, {});", address(piece.address), data(piece.contents));
            },
            [](const Block&) {},
            [&](const OneOf<BareCall, Gap, HostFunction, HostFunctionRun, StreamCreate, StreamDestroy,
                            ContextDestroy, GraphLaunch> auto&) {
              throw CannotTell(std::format("#{} is of a kind that cannot be exported", operation.id));
            },
        },
        operation.body);
    if (operation.is<Alloc, Free, Block>()) overwrite(operation);
  }

  std::map<std::string, std::string> finish(std::string_view report) && {
    std::string text;
    std::istringstream lines{std::string(report)};
    for (std::string line; std::getline(lines, line);) text += comment(line) + '\n';
    text += std::format("//\n// {} && ./repro{}\n\n", export_build_command,
                        has_fix_ ? "\n// ./repro --fixed adds the missing wait, and passes." : "");
    text += std::format("#include \"support.cuh\"\n\nvoid run() {{\n{}{}{}}}\n\n", setup_, loading_, body_);
    text += std::format(
        "int main(int argc, char** argv) {{\n  return reproduce(argc, argv, run, {:#x}, {:#x}, {{\n{}  "
        "}});\n}}\n",
        plan_.control.fill, plan_.memory.fill, memory());
    files_["repro.cu"] = std::move(text);
    files_["support.cuh"] = support_header;
    return std::move(files_);
  }

 private:
  template <class... Values>
  void line(std::format_string<Values...> form, Values&&... values) {
    body_ += "  " + std::format(form, std::forward<Values>(values)...) + '\n';
  }

  static std::string stream(const Operation& operation) {
    return std::format("stream({})", operation.stream);
  }

  void name(const Operation& maker, Range range, std::string_view stem, std::string_view value) {
    const std::string name = std::format("{}_{}", stem, maker.id);
    line("[[maybe_unused]] const Address {} = {};  // {} bytes", name, value, range.size);
    names_.emplace_back(range, name);
  }

  std::string address(Address address) const {
    const auto named = std::find_if(names_.rbegin(), names_.rend(),
                                    [&](const auto& entry) { return entry.first.contains(address); });
    if (named == names_.rend())
      return address.value < 10 ? std::format("{}", address) : std::format("{:#x}", address);
    return address == named->first.begin
               ? named->second
               : std::format("{} + {}", named->second, address - named->first.begin);
  }

  std::string data(Hash blob) {
    const Bytes bytes = trace_.blobs.get(blob);
    if (std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{0}; }))
      return std::format("zeros({})", bytes.size());
    const std::string path =
        std::format("data-{}.bin", data_.try_emplace(blob, data_.size() + 1).first->second);
    files_[path].assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return std::format("file(\"{}\")", path);
  }

  std::string module(CodeId code) {
    const auto [file, added] = files_.try_emplace(std::format("code-{}.cubin", code));
    if (added) {
      const Bytes cubin = trace_.blobs.get(trace_.code.at(code).cubin);
      file->second.assign(reinterpret_cast<const char*>(cubin.data()), cubin.size());
      loading_ += std::format("  CUmodule code_{} = load(\"{}\");\n", code, file->first);
    }
    return std::format("code_{}", code);
  }

  // A wait for a later operation flips a pair. Time does that here, so that the fix can be an ordinary wait.
  void provoke(const Operation& operation) {
    for (const Wait wait : plan_.waits) {
      const bool flips = wait.operation < wait.after;
      if (wait.operation == operation.id) {
        flips ? line("hold({});", stream(operation))
              : line("wait_for({}, {});", stream(trace_[wait.after]), stream(operation));
      } else if (wait.after == operation.id && flips) {
        has_fix_ = true;
        is_queued(operation)
            ? line("if (fixed) wait_for({}, {});", stream(trace_[wait.operation]), stream(operation))
            : line("if (fixed) finish({});", stream(trace_[wait.operation]));
      }
    }
  }

  void overwrite(const Operation& operation) {
    for (const Overwrite& overwrite : plan_.changes.overwrites) {
      if (overwrite.before != operation.id) continue;
      const auto [range, mask] = overwrite.bytes;
      const std::string value = std::format("{}{:#x}{}", plan_.memory.ignored_byte != 0 ? "provoking ? " : "",
                                            overwrite.value, plan_.memory.ignored_byte != 0 ? " : 0" : "");
      line("poison({}, {}, {:#x}, {}, {});", address(range.begin), range.size, mask, value,
           stream(operation));
      if (!is_queued(operation)) line("finish({});", stream(operation));
    }
  }

  void allocate(const Operation& operation, const Alloc& alloc) {
    name(operation, alloc.range, "buffer",
         alloc.kind == MemoryKind::registered ? std::format("pinned({})", alloc.range.size)
                                              : std::format("{:#x}", alloc.range.begin));
  }

  void release(const Operation& operation, const Free& free) {
    if (operation.stream || free.kind == MemoryKind::pool) {
      line("// {} goes back to its pool here.", address(free.address));
      return;
    }
    if (!free.unmaps) line("finish();");
    const auto shares_pages = [&](const Allocation& other) {
      return std::ranges::any_of(model_.allocations(), [&](const Allocation& freed) {
        return freed.ended_by == operation.id && other.made_by != freed.made_by &&
               rounded_out(freed.range, gpu_page_size).overlaps(other.range);
      });
    };
    if (plan_.memory.unmap_freed && free.kind != MemoryKind::registered &&
        std::ranges::none_of(model_.allocations(), shares_pages))
      line("unmap({});", address(free.address));
  }

  void launch_kernel(const Operation& operation, const Launch& launch) {
    const Kernel& kernel = trace_.kernels.at(launch.kernel);
    if (kernels_.insert(launch.kernel).second) {
      const std::string code = module(kernel.code);
      loading_ +=
          std::format("  CUfunction kernel_{} = kernel({}, {});\n", kernel.id, code, literal(kernel.name));
    }
    std::vector<Address> words((launch.arguments.size() + 7) / 8);
    std::ranges::copy(launch.arguments, reinterpret_cast<std::byte*>(words.data()));
    while (!words.empty() && !words.back()) words.pop_back();
    std::string arguments;
    for (const Address word : words) arguments += (arguments.empty() ? "" : ", ") + address(word);
    std::string attributes;
    for (const LaunchAttribute& attribute : launch.attributes) {
      if (attribute.id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION &&
          attribute.id != CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
        continue;
      Dimensions value{};
      std::memcpy(value.data(), attribute.value.data(), sizeof value);
      attributes += std::format("{{{}, {}, {}, {}}}, ", attribute.id, value[0], value[1], value[2]);
    }
    const auto [grid, block] = std::pair(launch.grid, launch.block);
    line("launch(kernel_{}, {{{}, {}, {}}}, {{{}, {}, {}}}, {}, {}, {}, {{{}}}{});", kernel.id, grid[0],
         grid[1], grid[2], block[0], block[1], block[2], launch.shared_bytes, stream(operation),
         launch.arguments.size(), arguments, attributes.empty() ? "" : ", {" + attributes + "}");
  }

  void copy_bytes(const Operation& operation, const Copy& copy) {
    for (uint32_t index = 0; index < copy.transfers.size(); ++index) {
      const auto& [from, to, source, read_during_call] = copy.transfers[index];
      const auto change = model_.host_sources().changes().find({operation.id, index});
      const auto saved = model_.host_sources().bytes_for(operation, index);
      if (!to.is_replayed()) {
        if (!from.on_host() && !unstable_.contains({operation.id, index}))
          line("read_back({}, {}, {});", address(from.address),
               shape_of({{}, {}, to.width, to.height, to.width}, from.pitch), stream(operation));
      } else if (!saved) {
        line("copy({}, {}, {}, {});", address(to.address), address(from.address), shape_of(to, from.pitch),
             stream(operation));
      } else if (change == model_.host_sources().changes().end() ||
                 std::ranges::count(plan_.changes.late_sources, operation.id) == 0) {
        line("copy({}, staged({}), {}, {});", address(to.address), data(*saved), shape_of(to, from.width),
             stream(operation));
      } else {
        has_fix_ = true;
        const std::string buffer = std::format("source_{}_{}", operation.id, index);
        const std::optional<Hash>& later = change->second.later_bytes;
        line("const Address {} = staged({});", buffer, data(*saved));
        line("hold({});", stream(operation));
        line("copy({}, {}, {}, {});", address(to.address), buffer, shape_of(to, from.width),
             stream(operation));
        line("if (fixed) finish({});", stream(operation));
        line("write_on_host({}, {});", buffer,
             later ? data(*later) : std::format("Bytes({}, '\\xff')", from.bytes()));
      }
    }
  }

  // Allocations that share a page share a mapping.
  std::string memory() const {
    std::vector<std::pair<Range, bool>> mappings;
    for (const Allocation& allocation : model_.allocations()) {
      if (allocation.kind != MemoryKind::registered)
        mappings.emplace_back(rounded_out(allocation.range, gpu_page_size), host_can_write(allocation.kind));
    }
    std::ranges::sort(mappings, {}, [](const auto& mapping) { return mapping.first.begin; });
    std::string text;
    for (auto next = mappings.begin(); next != mappings.end();) {
      auto [range, on_host] = *next;
      for (++next; next != mappings.end() && next->first.overlaps(range); ++next) {
        range.size = std::max(range.end(), next->first.end()) - range.begin;
        on_host |= next->second;
      }
      text += std::format("      {{{:#x}, {:#x}, {}}},\n", range.begin, range.size,
                          on_host ? "on_host" : "on_device");
    }
    return text;
  }

  const Model& model_;
  const Trace& trace_;
  const Plan& plan_;
  std::set<std::pair<OpId, uint32_t>> unstable_;
  std::string setup_;
  std::string loading_;
  std::string body_;
  bool has_fix_ = false;
  std::vector<std::pair<Range, std::string>> names_;
  std::set<KernelId> kernels_;
  std::map<Hash, size_t> data_;
  std::map<std::string, std::string> files_;
};

}  // namespace

std::map<std::string, std::string> export_program(
    const Model& model, std::span<const Taint> taints, const Finding& finding, const Plan& plan,
    std::string_view report, const std::function<std::string(const Operation&)>& place_of) {
  if ((plan.is_instrumented() && !(plan.is<task::Measure>() && finding.error)) ||
      plan.order == Order::seeded || plan.memory.restore_checkpoints) {
    throw CannotTell(
        std::format("this {} shows only in culprit's own replay, so no plain program fails with it; send "
                    "what `culprit minimize` gives",
                    name_of(finding.kind)));
  }
  Plan exported = plan;
  exported.memory.unmap_freed = model.plain_plan().memory.unmap_freed;
  Exporter exporter(model, taints, exported);
  for (const Operation& operation : model.operations()) {
    if (model.runs(operation.id)) exporter.add(operation, place_of(operation));
  }
  return std::move(exporter).finish(report);
}

}  // namespace culprit
