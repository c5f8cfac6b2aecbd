#include "replay/model/instruction_json.h"

#include <algorithm>
#include <format>

namespace culprit {

using json_fields::Json;

Json instructions_json(std::span<const Instruction> instructions) {
  Json list = Json::array();
  for (const Instruction& instruction : instructions) {
    Json& json = list.emplace_back(Json{{"operation", instruction.launch.value},
                                        {"access", access_nouns.at(static_cast<size_t>(instruction.access))},
                                        {"function", instruction.function},
                                        {"offset", instruction.offset},
                                        {"block", instruction.block},
                                        {"thread", instruction.thread}});
    if (!instruction.file.empty()) json.update({{"file", instruction.file}, {"line", instruction.line}});
    if (instruction.bad_address) json["address"] = std::format("{:#x}", *instruction.bad_address);
  }
  return list;
}

std::vector<Instruction> read_instructions(const Json& list) {
  std::vector<Instruction> instructions;
  for (const Json& json : list) {
    const auto* noun = std::ranges::find(access_nouns, json.at("access").get<std::string>());
    if (noun == access_nouns.end()) json_fields::reject(json["access"], "a kind of access");
    instructions.push_back({.launch = OpId{json_fields::number(json.at("operation"))},
                            .access = static_cast<AccessKind>(noun - access_nouns.begin()),
                            .function = json.at("function"),
                            .offset = json.at("offset"),
                            .file = json.value("file", ""),
                            .line = json.value("line", 0),
                            .block = json.at("block"),
                            .thread = json.at("thread")});
    if (json.contains("address"))
      instructions.back().bad_address = Address{json_fields::number(json["address"])};
  }
  return instructions;
}

}  // namespace culprit
