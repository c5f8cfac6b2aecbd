// list_exchanges TRACE GPU: prints each side of an opaque copy as a replay of that GPU would have it, and the
// cut. What was sent is only a hash, so it shows only where the trace has those bytes for another reason.

#include <format>
#include <iostream>

#include "replay/model/model.h"

using namespace culprit;

namespace {

void print(const Trace& trace, const Operation& copy, std::string_view verb, const Region& near,
           Hash contents) {
  std::cout << std::format("{} {} {} {} ", trace.api_name(copy), verb, near.address.value, near.bytes());
  if (!trace.blobs.contains(contents)) std::cout << '?';
  for (const std::byte byte : trace.blobs.contains(contents) ? trace.blobs.get(contents) : Bytes{})
    std::cout << std::format("{:02x}", static_cast<int>(byte));
  std::cout << '\n';
}

}  // namespace

int main(int, char** argv) try {
  const Model model(read_trace(argv[1]), GpuId{static_cast<uint32_t>(std::stoul(argv[2]))});
  for (const Operation& copy : model.operations()) {
    if (!is_opaque(copy)) continue;
    const std::vector<Transfer>& transfers = copy.as<Copy>()->transfers;
    for (const Readback& sent : model.readbacks()) {
      if (sent.copy == copy.id)
        print(model.trace(), copy, "sends", transfers[sent.transfer].from, sent.recorded);
    }
    for (const Transfer& transfer : transfers) {
      if (transfer.source) print(model.trace(), copy, "receives", transfer.to, *transfer.source);
    }
  }
  if (const auto& cut = model.cut()) std::cout << "cut " << cut->reason << '\n';
} catch (const std::exception& problem) {
  std::cerr << problem.what() << '\n';
  return 1;
}
