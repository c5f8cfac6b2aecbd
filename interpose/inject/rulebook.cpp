#include "interpose/inject/rulebook.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "base/units.h"

namespace culprit {
namespace {

constexpr std::chrono::milliseconds between_looks{100};

void say_warnings(const RuleFile& file) {
  for (const std::string& warning : file.warnings())
    say(std::format("{}: {}", file.path().string(), warning));
}

}  // namespace

Rulebook::Rulebook(FaultSettings settings)
    : seed_(settings.seed),
      may_name_runtime_calls_(!settings.files.empty() ||
                              std::ranges::any_of(settings.rules, &Rule::names_runtime_call)),
      may_delay_(settings.shake ||
                 std::ranges::any_of(settings.rules,
                                     [](const Rule& rule) { return rule.fault.kind == Fault::Kind::delay; })),
      given_(std::move(settings.rules), settings.seed),
      shake_(settings.shake) {
  for (const RuleFile& file : settings.files) {
    files_.push_back({file, matcher_for(file.contents())});
    say_warnings(file);
  }
}

// The program's own calls do this, so the recorder needs no thread.
void Rulebook::reload_changed_files() {
  if (files_.empty() || std::chrono::steady_clock::now() < next_look_) return;
  next_look_ = std::chrono::steady_clock::now() + between_looks;
  for (auto& [file, matcher] : files_) {
    if (!file.contents().reloads || !file.has_changed()) continue;
    try {
      file.read();
      matcher = matcher_for(file.contents());
      say(std::format("read {} from {}", counted(file.contents().rules.size(), "rule", "rules"),
                      file.path().string()));
      say_warnings(file);
    } catch (const BadInput& problem) {
      say(std::format("{}; the earlier rules stay", problem.what()));
    }
  }
}

std::vector<Hit> Rulebook::match(const Subject& subject) {
  const std::scoped_lock lock(mutex_);
  reload_changed_files();
  std::vector<Hit> hits = given_.match(subject);
  for (auto& [file, matcher] : files_) {
    for (Hit& hit : matcher.match(subject)) {
      if (file.contents().logs)
        say(std::format("injecting into {}, by the rule \"{}\"", subject.driver.plain, hit.rule));
      hits.push_back(std::move(hit));
    }
  }
  if (auto delay = shake_ ? shake_->match(subject) : std::nullopt) hits.push_back(std::move(*delay));
  return hits;
}

std::optional<uint64_t> Rulebook::memory_cap() {
  const std::scoped_lock lock(mutex_);
  reload_changed_files();
  std::optional<uint64_t> least = given_.memory_cap();
  for (const FileRules& rules : files_) {
    if (const auto cap = rules.matcher.memory_cap()) least = std::min(*cap, least.value_or(*cap));
  }
  return least;
}

std::vector<std::string> Rulebook::unused_rules() {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> unused = given_.unused_rules();
  for (const FileRules& rules : files_)
    std::ranges::move(rules.matcher.unused_rules(), std::back_inserter(unused));
  return unused;
}

}  // namespace culprit
