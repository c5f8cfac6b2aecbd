#include "replay/model/plan.h"

#include <algorithm>

#include "base/error.h"
#include "base/json_fields.h"
#include "base/mapped_file.h"
#include "base/spelling.h"
#include "base/units.h"
#include "replay/model/conflict_json.h"
#include "replay/model/injections.h"

namespace culprit {
namespace {

using namespace json_fields;

constexpr uint64_t plan_version = 1;
constexpr uint64_t longest_jitter_nanoseconds = 10'000'000;
constexpr uint64_t address_limit = uint64_t{1} << 60;

constexpr auto keys = std::to_array<std::string_view>({"version",       "trace",
                                                       "order",         "seed",
                                                       "seeded_steps",  "waits",
                                                       "inject",        "fill",
                                                       "unmap_freed",   "overwrites",
                                                       "late_sources",  "jitter",
                                                       "ignored_byte",  "probe",
                                                       "control_waits", "control_fill",
                                                       "peek",          "restore_readbacks",
                                                       "experiments",   "restore_checkpoints",
                                                       "shared_fill",   "probe_plain_only",
                                                       "provenance",    "locate",
                                                       "around_waits"});
constexpr auto query_keys = names("launch", "sought", "bytes");
constexpr auto peek_keys = std::to_array<std::string_view>({"before", "ranges"});
constexpr auto wait_keys = std::to_array<std::string_view>({"operation", "after"});
constexpr auto overwrite_keys =
    std::to_array<std::string_view>({"before", "address", "size", "mask", "value"});
constexpr auto experiment_keys =
    names("at", "change", "other", "bytes", "poison", "offsets", "group", "conflict");
constexpr auto jitter_keys = std::to_array<std::string_view>({"launches", "nanoseconds", "offsets"});

Json written(OpId id) { return id.value; }
Json written(Wait wait) { return {{"operation", wait.operation.value}, {"after", wait.after.value}}; }

Json written(const Overwrite& overwrite) {
  const auto [range, mask] = overwrite.bytes;
  Json json{{"before", overwrite.before.value},
            {"address", std::format("{:#x}", range.begin)},
            {"size", range.size},
            {"value", overwrite.value}};
  if (mask != Span::all) json["mask"] = std::format("{:#x}", mask);
  return json;
}

Json written(Range range) { return {range.begin.value, range.size}; }

Json written(const Span& span) { return {span.range.begin.value, span.range.size, span.mask}; }

Json written(const Experiment& experiment) {
  Json json{{"at", experiment.at.value}, {"change", name_of(experiment.change)}};
  if (experiment.other) json["other"] = experiment.other.value;
  for (const Span& span : experiment.bytes) json["bytes"].push_back(written(span));
  if (experiment.poison != 0) json["poison"] = experiment.poison;
  if (!experiment.offsets.empty()) json["offsets"] = experiment.offsets;
  if (experiment.conflict) json["conflict"] = conflict_json(*experiment.conflict);
  if (experiment.group != 0) json["group"] = experiment.group;
  return json;
}

Json written(const Query& query) {
  Json json{{"launch", query.launch.value}, {"sought", name_of(query.sought)}};
  for (const Span& span : query.bytes) json["bytes"].push_back(written(span));
  return json;
}

template <class Item>
Json written(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(written(item));
  return list;
}

template <class Read>
auto read_list(const Json& list, const Read& read) {
  std::vector<decltype(read(list))> items;
  for (const Json& item : as_list(list)) items.push_back(read(item));
  return items;
}

uint8_t read_byte(const Json& value) { return static_cast<uint8_t>(number(value, UINT8_MAX)); }
OpId read_id(const Json& value) { return OpId{number(value)}; }

Wait read_wait(const Json& item) {
  Wait wait;
  for_each_field(item, wait_keys, [&](std::string_view key, const Json& value) {
    (key == "operation" ? wait.operation : wait.after) = read_id(value);
  });
  if (!wait.operation || !wait.after) throw BadInput("each needs 'operation' and 'after', numbered from 1");
  return wait;
}

Overwrite read_overwrite(const Json& item) {
  Overwrite overwrite;
  for_each_field(item, overwrite_keys, [&](std::string_view key, const Json& value) {
    if (key == "before") overwrite.before = read_id(value);
    if (key == "address") overwrite.bytes.range.begin = Address{number(value, address_limit)};
    if (key == "size") overwrite.bytes.range.size = number(value, address_limit);
    if (key == "mask") overwrite.bytes.mask = number(value);
    if (key == "value") overwrite.value = read_byte(value);
  });
  if (!overwrite.before || overwrite.bytes.range.size == 0) {
    throw BadInput("each needs 'before', 'address' and 'size'");
  }
  return overwrite;
}

std::vector<uint64_t> read_offsets(const Json& list) {
  return read_list(list, [](const Json& offset) { return number(offset); });
}

Span read_span(const Json& triple) {
  if (!triple.is_array() || triple.size() != 3) reject(triple, "an address, a size and a mask");
  return {{Address{number(triple[0], address_limit)}, number(triple[1], address_limit)}, number(triple[2])};
}

Experiment read_experiment(const Json& item) {
  Experiment experiment;
  bool has_change = false;
  for_each_field(item, experiment_keys, [&](std::string_view key, const Json& value) {
    if (key == "at") experiment.at = read_id(value);
    if (key == "change") experiment.change = enum_named<Experiment::Change>(text(value), "a change");
    if (key == "other") experiment.other = read_id(value);
    if (key == "bytes") experiment.bytes = read_list(value, read_span);
    if (key == "poison") experiment.poison = read_byte(value);
    if (key == "offsets") experiment.offsets = read_offsets(value);
    if (key == "conflict") experiment.conflict = read_conflict(value);
    if (key == "group") experiment.group = number(value);
    has_change |= key == "change";
  });
  if (!experiment.at || !has_change) throw BadInput("each needs 'at' and 'change'");
  return experiment;
}

Query read_query(const Json& item) {
  Query query;
  for_each_field(item, query_keys, [&](std::string_view key, const Json& value) {
    if (key == "launch") query.launch = read_id(value);
    if (key == "sought") query.sought = enum_named<Query::Sought>(text(value), "a sort of access");
    if (key == "bytes") query.bytes = read_list(value, read_span);
  });
  return query;
}

Jitter read_jitter(const Json& object) {
  Jitter jitter;
  for_each_field(object, jitter_keys, [&](std::string_view key, const Json& value) {
    if (key == "launches") jitter.launches = read_list(value, read_id);
    if (key == "nanoseconds") jitter.nanoseconds = number(value, longest_jitter_nanoseconds);
    if (key == "offsets") jitter.offsets = read_offsets(value);
  });
  if (jitter.launches.empty() || jitter.nanoseconds == 0) {
    throw BadInput("it needs 'launches' and 'nanoseconds'");
  }
  return jitter;
}

Range read_range(const Json& pair) {
  if (!pair.is_array() || pair.size() != 2) reject(pair, "an address and a size");
  return {Address{number(pair[0], address_limit)}, number(pair[1], address_limit)};
}

task::Peek read_peek(const Json& object) {
  task::Peek peek;
  for_each_field(object, peek_keys, [&](std::string_view key, const Json& value) {
    if (key == "before") peek.before = read_id(value);
    if (key == "ranges") peek.ranges = read_list(value, read_range);
  });
  return peek;
}

Order read_order(const Json& value) { return enum_named<Order>(text(value), "an order"); }

TraceId read_trace_id(const Json& value) {
  const auto id = parse_count("0x" + std::string(trimmed(text(value))));
  if (!id) reject(value, "a trace's id");
  return TraceId{*id};
}

void set_task(Plan& plan, auto task) {
  if (!plan.is<task::Replay>())
    throw BadInput(
        "a plan has only one of 'experiments', 'locate', 'peek', 'probe', 'probe_plain_only' and "
        "'provenance'");
  plan.task = std::move(task);
}

void read_field(Plan& plan, std::string_view key, const Json& value) {
  if (key == "version" && number(value) > plan_version) throw BadInput("this plan is from a newer culprit");
  if (key == "trace") plan.trace = read_trace_id(value);
  if (key == "order") plan.order = read_order(value);
  if (key == "seed") plan.seed = number(value);
  if (key == "seeded_steps") plan.seeded_steps = number(value);
  if (key == "waits") plan.waits = read_list(value, read_wait);
  if (key == "inject") {
    plan.changes.inject =
        read_list(value, [](const Json& rule) { return parse_rule_for_replay(text(rule)).text; });
  }
  if (key == "fill") plan.memory.fill = read_byte(value);
  if (key == "shared_fill") plan.memory.shared_fill = read_byte(value);
  if (key == "restore_checkpoints") plan.memory.restore_checkpoints = truth(value);
  if (key == "unmap_freed") plan.memory.unmap_freed = truth(value);
  if (key == "overwrites") plan.changes.overwrites = read_list(value, read_overwrite);
  if (key == "late_sources") plan.changes.late_sources = read_list(value, read_id);
  if (key == "jitter") plan.changes.jitter = read_jitter(value);
  if (key == "ignored_byte") plan.memory.ignored_byte = read_byte(value);
  if (key == "peek") set_task(plan, read_peek(value));
  if (key == "restore_readbacks") plan.changes.restore_readbacks = truth(value);
  if (key == "experiments" && !as_list(value).empty()) set_task(plan, read_list(value, read_experiment));
  if (key == "probe" && truth(value)) set_task(plan, task::Measure{});
  if (key == "probe_plain_only" && truth(value)) set_task(plan, task::Measure{.plain_only = true});
  if (key == "around_waits") set_task(plan, task::Measure{.around_waits = read_list(value, read_id)});
  if (key == "provenance" && truth(value)) set_task(plan, task::Provenance{});
  if (key == "locate") set_task(plan, read_list(value, read_query));
  if (key == "control_waits") plan.control.waits = read_list(value, read_wait);
  if (key == "control_fill") plan.control.fill = read_byte(value);
}

}  // namespace

Plan plan_for_experiments(const Plan& like, task::Experiments experiments, uint8_t fill) {
  return {.trace = like.trace,
          .order = Order::sync,
          .memory = {.fill = fill, .restore_checkpoints = like.memory.restore_checkpoints},
          .task = std::move(experiments)};
}

Plan control_of(const Plan& plan) {
  Plan control{.trace = plan.trace,
               .order = Order::sync,
               .waits = plan.control.waits,
               .memory = {.fill = plan.control.fill,
                          .unmap_freed = plan.memory.unmap_freed,
                          .restore_checkpoints = plan.memory.restore_checkpoints,
                          .ignored_byte = plan.memory.ignored_byte},
               .changes = {.overwrites = plan.changes.overwrites}};
  // Where the change is the order, the control keeps the poison, and shows that it is harmless in the order
  // of issue.
  if (plan.memory.ignored_byte != 0) {
    for (Overwrite& overwrite : control.changes.overwrites) overwrite.value = 0;
  }
  return control;
}

std::string to_json(const Plan& plan) {
  Json json{{"version", plan_version},
            {"trace", std::format("{:016x}", plan.trace)},
            {"order", name_of(plan.order)}};
  if (plan.order == Order::seeded || plan.seed != 0) json["seed"] = plan.seed;
  if (plan.seeded_steps) json["seeded_steps"] = *plan.seeded_steps;
  if (!plan.waits.empty()) json["waits"] = written(plan.waits);
  if (!plan.changes.inject.empty()) json["inject"] = plan.changes.inject;
  if (plan.memory.fill != 0) json["fill"] = plan.memory.fill;
  if (plan.memory.shared_fill) json["shared_fill"] = *plan.memory.shared_fill;
  if (plan.memory.restore_checkpoints) json["restore_checkpoints"] = true;
  if (plan.memory.unmap_freed) json["unmap_freed"] = true;
  if (!plan.changes.overwrites.empty()) json["overwrites"] = written(plan.changes.overwrites);
  if (!plan.changes.late_sources.empty()) json["late_sources"] = written(plan.changes.late_sources);
  if (const Jitter& jitter = plan.changes.jitter; !jitter.launches.empty()) {
    json["jitter"] = {{"launches", written(jitter.launches)},
                      {"nanoseconds", jitter.nanoseconds},
                      {"offsets", jitter.offsets}};
  }
  if (plan.memory.ignored_byte != 0) json["ignored_byte"] = plan.memory.ignored_byte;
  if (const auto* measure = plan.as<task::Measure>(); measure != nullptr && !measure->around_waits.empty()) {
    json["around_waits"] = written(measure->around_waits);
  } else if (measure != nullptr) {
    json[measure->plain_only ? "probe_plain_only" : "probe"] = true;
  }
  if (plan.is<task::Provenance>()) json["provenance"] = true;
  if (const auto* queries = plan.as<task::Locate>()) json["locate"] = written(*queries);
  if (const auto* peek = plan.as<task::Peek>())
    json["peek"] = {{"before", peek->before.value}, {"ranges", written(peek->ranges)}};
  if (plan.changes.restore_readbacks) json["restore_readbacks"] = true;
  if (const auto* experiments = plan.as<task::Experiments>()) json["experiments"] = written(*experiments);
  if (!plan.control.waits.empty()) json["control_waits"] = written(plan.control.waits);
  if (plan.control.fill != 0) json["control_fill"] = plan.control.fill;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Plan parse_plan(std::string_view json) {
  Plan plan;
  bool has_seed = false;
  for_each_field(parse_json(json), keys, [&](std::string_view key, const Json& value) {
    read_field(plan, key, value);
    has_seed |= key == "seed";
  });
  if (plan.order == Order::seeded && !has_seed) throw BadInput("seed: the order 'seeded' needs one");
  if (plan.seeded_steps && plan.order != Order::seeded) {
    throw BadInput("seeded_steps: it needs the order 'seeded'");
  }
  if (const auto* experiments = plan.as<task::Experiments>()) {
    if (plan != plan_for_experiments(plan, *experiments, plan.memory.fill))
      throw BadInput(
          "experiments: they need the order 'sync', and go with no other key but 'fill' and "
          "'restore_checkpoints'");
  }
  if (plan.order == Order::recorded) {
    for (const auto& [key, used] : {std::pair("overwrites", !plan.changes.overwrites.empty()),
                                    std::pair("probe", plan.is<task::Measure>()),
                                    std::pair("jitter", !plan.changes.jitter.launches.empty())}) {
      if (used) throw BadInput(std::format("{}: it needs the order 'sync' or 'seeded'", key));
    }
  }
  return plan;
}

Plan read_plan(const std::filesystem::path& path) {
  try {
    const MappedFile file(path);
    return parse_plan({reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()});
  } catch (const BadInput& problem) {
    throw BadInput(std::format("cannot use the plan {}: {}", path.string(), problem.what()));
  }
}

}  // namespace culprit
