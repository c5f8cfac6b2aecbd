#include "diagnose/symbols.h"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/search.h"
#include "diagnose/names.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

bool is_installed(const std::string& path) {
  return path.find("-packages/") != std::string::npos || starts_with_any(path, {"/lib", "/usr/lib"});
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

void drop_interpreter_frames(std::vector<SourceFrame>& frames) {
  const auto is_interpreters = [](const SourceFrame& frame) {
    return starts_with_any(frame.binary, {"python", "libpython"});
  };
  frames.erase(std::ranges::find_if(frames, is_interpreters), frames.end());
}

}  // namespace

bool SourceFrame::is_users_script() const {
  return managed && source.line != 0 && source.file.find("-packages/") == std::string::npos;
}

std::string SourceFrame::place() const {
  const std::string_view file = std::string_view(source.file).substr(source.file.rfind('/') + 1);
  if (managed && source.line == 0) return std::string(file);
  if (source.file.empty()) return std::format("{}{}{:#x}", binary, binary.empty() ? "" : "+", offset);
  return std::format("{}:{}", file, source.line);
}

std::string SourceFrame::text() const {
  const std::string where = place();
  return source.function + (source.function.empty() || where.empty() ? "" : " ") + where;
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

std::vector<SourceLine> Symbolizer::lines_of(const Stack& stack, uint32_t index) {
  const Frame frame = stack.frames[index];
  const auto [entry, added] = lines_.try_emplace(frame, 1);
  const DebugInfo* info = added && frame.binary ? debug_info(frame.binary) : nullptr;
  // A return address may already be on the next line.
  if (info != nullptr) entry->second = info->lines_at(frame.offset - 1);

  std::vector<SourceLine> saved;
  for (const FrameName& name : stack.names) {
    if (name.frame == index) saved.push_back(name.source);
  }
  const auto detail = [](const SourceLine& line) {
    return std::pair(!line.file.empty(), !line.function.empty());
  };
  return !saved.empty() && detail(saved.front()) > detail(entry->second.front()) ? saved : entry->second;
}

std::vector<SourceFrame> Symbolizer::resolve(StackId id) {
  const Stack& stack = trace_.stacks.at(id);
  std::vector<SourceFrame> frames;
  for (uint32_t index = 0; const Frame frame : stack.frames) {
    const std::string path = frame.binary ? trace_.binaries.at(frame.binary).path : "";
    for (SourceLine& line : lines_of(stack, index++))
      frames.push_back({std::move(line), fs::path(path).filename(), frame.offset, false, is_installed(path)});
  }
  return frames;
}

Stack Symbolizer::named(StackId id) {
  const Stack& stack = trace_.stacks.at(id);
  Stack copy = stack;
  copy.names.clear();
  for (uint32_t index = 0; index < stack.frames.size(); ++index) {
    for (SourceLine& line : lines_of(stack, index)) {
      if (line != SourceLine{}) copy.names.push_back({index, std::move(line)});
    }
  }
  return copy;
}

bool Symbolizer::stack_matches(const Operation& operation, const std::string& glob) {
  const auto matches = [&](const std::string& text) { return fnmatch(glob.c_str(), text.c_str(), 0) == 0; };
  return std::ranges::any_of(stack(operation), [&](const SourceFrame& frame) {
    return matches(frame.source.function) || matches(fs::path(frame.source.file).filename()) ||
           matches(frame.source.file) || matches(frame.place());
  });
}

const SourceFrame* Symbolizer::caller(const Operation& operation) {
  const std::vector<SourceFrame>& frames = stack(operation);
  if (const SourceFrame* own = first_with(frames, true, &SourceFrame::is_users_script)) return own;
  return frames.empty() ? nullptr : &frames.front();
}

const std::vector<SourceFrame>& Symbolizer::stack(const Operation& operation) {
  const auto* launch = operation.as<Launch>();
  const auto [entry, added] =
      stacks_.try_emplace({operation.stack, launch != nullptr ? launch->kernel : KernelId{}});
  if (added && operation.stack) {
    entry->second = resolve(operation.stack);
    drop_cuda_frames(entry->second, launch != nullptr ? full_name(trace_, operation) : "");
    drop_start_up_frames(entry->second);
    const std::vector<SourceLine>& managed = trace_.stacks.at(operation.stack).managed;
    if (!managed.empty()) drop_interpreter_frames(entry->second);
    for (const SourceLine& line : managed) entry->second.push_back({.source = line, .managed = true});
  }
  return entry->second;
}

}  // namespace culprit
