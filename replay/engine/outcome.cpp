#include "replay/engine/outcome.h"

#include <nlohmann/json.hpp>

#include "replay/model/conflict_json.h"
#include "replay/model/instruction_json.h"

namespace culprit {

using json_fields::Json;

std::string encode_reply(const Reply& reply) {
  Json json;
  if (const auto* refusal = std::get_if<Refusal>(&reply)) {
    json = {{"refusal", refusal->kind}, {"message", refusal->message}};
  } else {
    const auto& outcome = std::get<Outcome>(reply);
    json = {{"fault", outcome.fault.value},         {"running", Json::array()},
            {"readbacks", Json::array()},           {"seconds", outcome.seconds},
            {"spent_worker", outcome.spent_worker}, {"peeked", outcome.peeked.size()}};
    for (const OpId id : outcome.running) json["running"].push_back(id.value);
    json["effects"] = Json::array();
    for (const auto& [reach, at, bytes, error, nanoseconds, varies, witness, untried] : outcome.effects) {
      json["effects"].push_back({reach, at.value, bytes, error.value, nanoseconds, varies,
                                 witness ? conflict_json(*witness) : Json(), untried});
    }
    json["instructions"] = Json::array();
    for (const auto& answers : outcome.instructions)
      json["instructions"].push_back(instructions_json(answers));
    for (const auto& hash : outcome.readbacks) {
      json["readbacks"].push_back(hash ? Json{hash->low, hash->high} : Json());
    }
  }
  // Peeked bytes and footprints are binary, and follow the one line of JSON.
  const auto* ran = std::get_if<Outcome>(&reply);
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n' +
         (ran != nullptr ? ran->peeked + ran->footprints : "");
}

Reply decode_reply(std::string_view message) {
  const size_t line_end = message.find('\n');
  const Json json = Json::parse(message.substr(0, line_end));
  if (json.contains("refusal")) return Refusal{json["refusal"], json["message"]};
  const size_t peeked = json["peeked"];
  Outcome outcome{.fault = Result{json["fault"].get<int32_t>()},
                  .seconds = json["seconds"],
                  .footprints = std::string(message.substr(line_end + 1 + peeked)),
                  .peeked = std::string(message.substr(line_end + 1, peeked)),
                  .spent_worker = json["spent_worker"]};
  for (const Json& id : json["running"]) outcome.running.emplace_back(id.get<uint64_t>());
  for (const Json& effect : json["effects"]) {
    outcome.effects.push_back(
        {effect[0], OpId{effect[1].get<uint64_t>()}, effect[2], Result{effect[3].get<int32_t>()}, effect[4],
         effect[5], effect[6].is_null() ? std::nullopt : std::optional(read_conflict(effect[6])), effect[7]});
  }
  for (const Json& answers : json["instructions"]) outcome.instructions.push_back(read_instructions(answers));
  for (const Json& hash : json["readbacks"]) {
    outcome.readbacks.push_back(hash.is_null() ? std::nullopt : std::optional(Hash{hash[0], hash[1]}));
  }
  return outcome;
}

}  // namespace culprit
