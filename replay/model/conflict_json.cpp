#include "replay/model/conflict_json.h"

#include "base/error.h"
#include "capture_format/memory/access.h"

namespace culprit {
namespace {

using namespace json_fields;

constexpr auto keys =
    names("first", "second", "address", "microseconds", "shared", "equal_values", "lands_late");

Json party_json(const Party& party) { return {party.offset, party.kind, party.block, party.thread}; }

uint32_t read_count(const Json& value, uint64_t most = UINT32_MAX) {
  return static_cast<uint32_t>(number(value, most));
}

Party read_party(const Json& list) {
  if (!list.is_array() || list.size() != 4) reject(list, "an offset, a kind of access, a block and a thread");
  return {read_count(list[0]), read_count(list[1], static_cast<uint64_t>(AccessKind::atomic)),
          read_count(list[2]), read_count(list[3])};
}

}  // namespace

Json conflict_json(const Conflict& conflict) {
  return {{"first", party_json(conflict.first)}, {"second", party_json(conflict.second)},
          {"address", conflict.address},         {"microseconds", conflict.microseconds},
          {"shared", conflict.is_shared},        {"equal_values", conflict.has_equal_values},
          {"lands_late", conflict.lands_late}};
}

Conflict read_conflict(const Json& object) {
  Conflict conflict;
  for_each_field(object, keys, [&](std::string_view key, const Json& value) {
    if (key == "first") conflict.first = read_party(value);
    if (key == "second") conflict.second = read_party(value);
    if (key == "address") conflict.address = number(value, uint64_t{1} << 60);
    if (key == "microseconds") conflict.microseconds = read_count(value);
    if (key == "shared") conflict.is_shared = truth(value);
    if (key == "equal_values") conflict.has_equal_values = truth(value);
    if (key == "lands_late") conflict.lands_late = truth(value);
  });
  if (conflict.address % sizeof(uint32_t) != 0) throw BadInput("its address must be a multiple of 4");
  return conflict;
}

}  // namespace culprit
