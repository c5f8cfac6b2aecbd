#include "diagnose/symbols.h"

#include <algorithm>
#include <cctype>

#include "capture_format/error.h"
#include "diagnose/names.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool is_cudas_own(const SourceFrame& frame) {
  const std::string& function = frame.source.function;
  const std::string file = fs::path(frame.source.file).filename();
  // The static runtime has no line tables, which tells its cudaMalloc from a program's cudaMallocChecked.
  const bool runtime_call = file.empty() && function.size() > 4 && function.starts_with("cuda") &&
                            std::isupper(static_cast<unsigned char>(function[4])) != 0;
  return runtime_call || file == "cuda_runtime.h" || file.ends_with(".stub.c") ||
         function.find("__device_stub_") != std::string::npos ||
         starts_with_any(function, {"__cuda", "libcudart_static_"}) ||
         starts_with_any(frame.binary, {"libculprit", "libcupti.so", "libcuda.so", "libcudart"});
}

std::string last_component(std::string_view function) {
  const std::string name = without_templates(function);
  return name.substr(name.rfind(':') + 1);
}

void drop_cuda_frames(std::vector<SourceFrame>& frames, const std::string& kernel) {
  auto own = frames.begin();
  // Nameless frames between two of CUDA's are its internals.
  for (auto frame = frames.begin(); frame != frames.end(); ++frame) {
    if (is_cudas_own(*frame)) {
      own = frame + 1;
    } else if (!frame->source.function.empty()) {
      break;
    }
  }
  // The host function that stands for the kernel has the kernel's name and line.
  if (own != frames.end() && !kernel.empty() &&
      last_component(own->source.function) == last_component(kernel)) {
    ++own;
  }
  frames.erase(frames.begin(), own);
}

void drop_start_up_frames(std::vector<SourceFrame>& frames) {
  const auto main =
      std::ranges::find(frames, "main", [](const SourceFrame& frame) { return frame.source.function; });
  if (main != frames.end()) frames.erase(main + 1, frames.end());
  while (!frames.empty() && starts_with_any(frames.back().binary, {"libc.so", "libpthread.so"})) {
    frames.pop_back();
  }
}

}  // namespace

std::string SourceFrame::place() const {
  if (source.file.empty()) return std::format("{}{}{:#x}", binary, binary.empty() ? "" : "+", offset);
  return std::format("{}:{}", fs::path(source.file).filename().string(), source.line);
}

std::string SourceFrame::text() const {
  return source.function.empty() ? place() : source.function + ' ' + place();
}

void require_folders(const std::vector<fs::path>& folders) {
  for (const fs::path& folder : folders) {
    std::error_code ignored;
    if (!fs::is_directory(folder, ignored)) {
      throw BadInput(std::format("--symbols: {} is not a folder", folder.string()));
    }
  }
}

Symbolizer::Symbolizer(const Trace& trace, std::vector<fs::path> folders)
    : trace_(trace), unindexed_(std::move(folders)) {
  require_folders(unindexed_);
}

void Symbolizer::index_folders() {
  for (const fs::path& folder : std::exchange(unindexed_, {})) {
    for (const auto& entry :
         fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
      if (auto id = DebugInfo(entry.path()).build_id(); !id.empty()) {
        indexed_.emplace_back(std::move(id), entry.path());
      }
    }
  }
}

const DebugInfo* Symbolizer::debug_info(BinaryId id) {
  const auto [entry, added] = binaries_.try_emplace(id);
  std::optional<DebugInfo>& best = entry->second;
  if (added) {
    index_folders();
    const Binary& binary = trace_.binaries.at(id);
    std::vector<fs::path> files;
    for (const auto& [build_id, file] : indexed_) {
      if (build_id == binary.build_id) files.push_back(file);
    }
    files.emplace_back(binary.path);
    for (const fs::path& file : files) {
      DebugInfo info(file);
      if (info.build_id() == binary.build_id && (!best || (!best->has_lines() && info.has_lines()))) {
        best = std::move(info);
      }
    }
  }
  return best ? &*best : nullptr;
}

std::vector<SourceFrame> Symbolizer::resolve(StackId stack) {
  std::vector<SourceFrame> frames;
  for (const Frame frame : trace_.stacks.at(stack).frames) {
    const auto [entry, added] = lines_.try_emplace(frame, 1);
    const DebugInfo* info = added && frame.binary ? debug_info(frame.binary) : nullptr;
    // A return address may already be on the next line.
    if (info != nullptr) entry->second = info->lines_at(frame.offset - 1);
    const std::string binary = frame.binary ? fs::path(trace_.binaries.at(frame.binary).path).filename() : "";
    for (const SourceLine& line : entry->second) frames.push_back({line, binary, frame.offset});
  }
  return frames;
}

const std::vector<SourceFrame>& Symbolizer::stack(const Operation& operation) {
  const auto* launch = operation.as<Launch>();
  const auto [entry, added] =
      stacks_.try_emplace({operation.stack, launch != nullptr ? launch->kernel : KernelId{}});
  if (added && operation.stack) {
    entry->second = resolve(operation.stack);
    drop_cuda_frames(entry->second, launch != nullptr ? full_name(trace_, operation) : "");
    drop_start_up_frames(entry->second);
  }
  return entry->second;
}

}  // namespace culprit
