#include "replay/prove/plan_store.h"

#include <fstream>
#include <sstream>

#include "diagnose/explain.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

std::string contents_of(const fs::path& path) {
  std::ostringstream text;
  if (fs::is_regular_file(path)) text << std::ifstream(path).rdbuf();
  return text.str();
}

// Empty if the folder cannot be written.
fs::path save_in(const fs::path& folder, const std::string& stem, const std::string& json) {
  for (int number = 1;; ++number) {
    fs::path path = folder / std::format("{}-{}.json", stem, number);
    // "x" creates the file or fails, so two commands at once cannot take the same name.
    if (std::FILE* file = std::fopen(path.c_str(), "wx")) {
      const bool written = std::fputs(json.c_str(), file) >= 0;
      if (std::fclose(file) == 0 && written) return path;
      fs::remove(path);
      return {};
    }
    if (errno != EEXIST) return {};
    if (contents_of(path) == json) return path;
  }
}

}  // namespace

void attach_plan(Finding& finding, const Trace& trace, const Plan& plan) {
  const std::string stem = std::format("{}.{}", trace.path.stem().string(), name_of(finding.kind));
  const std::string json = to_json(plan);
  for (const fs::path& folder : {trace.path.parent_path(), fs::path(), fs::temp_directory_path()}) {
    finding.plan = save_in(folder, stem, json);
    if (finding.plan.empty()) continue;
    finding.command = command_for("replay", trace, {"--plan", finding.plan});
    return;
  }
  finding.facts.push_back({"plan", "it could not be saved anywhere: " + json});
}

}  // namespace culprit
