#include "diagnose/describe.h"

#include "base/overloaded.h"
#include "base/search.h"
#include "base/units.h"
#include "capture_format/order/graph_expansion.h"
#include "diagnose/names.h"

namespace culprit {
namespace {

std::string dimensions(const Dimensions& size) {
  if (size[1] == 1 && size[2] == 1) return std::to_string(size[0]);
  return size[2] == 1 ? std::format("({},{})", size[0], size[1])
                      : std::format("({},{},{})", size[0], size[1], size[2]);
}

std::string place(const Region& region) {
  return std::format("{} {:#x}", name_of(region.space), region.address);
}

std::string amount(const Region& region) {
  const std::string row = format_size(region.width);
  return region.height == 1 ? row : std::format("{} rows of {}", region.height, row);
}

std::string transfer_details(const Transfer& transfer) {
  const std::string size = amount(transfer.from);
  if (transfer.to.is_outside()) return std::format("sends {} from {:#x}", size, transfer.from.address);
  if (transfer.from.is_outside()) return std::format("receives {} at {:#x}", size, transfer.to.address);
  return std::format("{}, {} -> {}", size, place(transfer.from), place(transfer.to));
}

std::string copy_details(const Copy& copy) {
  if (copy.transfers.empty()) return "nothing";
  std::string text = transfer_details(copy.transfers.front());
  size_t shown = 1;
  // A collective has what it sends first, and what it receives last.
  if (copy.transfers.front().to.is_outside() && copy.transfers.back().from.is_outside()) {
    text += ", " + transfer_details(copy.transfers.back());
    ++shown;
  }
  return copy.transfers.size() == shown ? text
                                        : std::format("{}, and {} more", text, copy.transfers.size() - shown);
}

std::string launch_details(const Kernel& kernel, const Launch& launch) {
  constexpr size_t most_shown = 8;
  std::string text;
  for (size_t index = 0; const Parameter parameter : kernel.parameters) {
    if (!text.empty()) text += ", ";
    if (++index > most_shown) return text + "...";
    if (parameter.size > 8 || uint64_t{parameter.offset} + parameter.size > launch.arguments.size()) {
      text += std::format("{{{}}}", format_size(parameter.size));
      continue;
    }
    uint64_t value = 0;
    std::copy_n(launch.arguments.begin() + parameter.offset, parameter.size,
                reinterpret_cast<std::byte*>(&value));
    text += value < 1 << 24 ? std::to_string(value) : std::format("{:#x}", value);
  }
  return text;
}

std::string block_details(const Block& block) {
  const Address address = block.range.begin;
  switch (block.event) {
    case Block::Event::made:
      return std::format("{} at {:#x} allocated from {}{}", format_size(block.range.size), address,
                         name_of(block.pool), block.for_graph ? ", for a graph" : "");
    case Block::Event::held_back: return std::format("{:#x} freed, and held back for other streams", address);
    case Block::Event::freed: return std::format("{:#x} freed", address);
    case Block::Event::resized:
      return std::format("{:#x} resized to {}", address, format_size(block.range.size));
    case Block::Event::unknown_layout: break;
  }
  return std::format("the blocks of {} cannot be read in this release of it", name_of(block.pool));
}

std::string sync_details(const Sync& sync) {
  if (sync.scope != SyncScope::event) {
    return sync.scope == SyncScope::stream ? "the stream" : "the whole context";
  }
  std::string text;
  for (const EventId event : sync.events) text += std::format("{}event {}", text.empty() ? "" : ", ", event);
  return text;
}

std::string freed_sources(const Trace& trace, const Operation& call) {
  const BufferSighting* freed = first_with(call.sightings, Sighting::freed_source, &BufferSighting::what);
  if (freed == nullptr) return "";
  const Operation* copy = trace.entered_at(freed->copy);
  return copy != nullptr ? std::format("the pending source of #{}", copy->id) : "a pending source";
}

}  // namespace

std::string headline(const Trace& trace, const Operation& operation) {
  std::string name = short_name(trace, operation);
  const auto* launch = operation.as<Launch>();
  if (launch == nullptr) return name;
  const std::string shared = launch->shared_bytes == 0 ? "" : std::format(",{}", launch->shared_bytes);
  return std::format("{}<<<{},{}{}>>>", name, dimensions(launch->grid), dimensions(launch->block), shared);
}

std::string details(const Trace& trace, const Operation& operation) {
  return std::visit(
      Overloaded{
          [](const Gap& gap) { return gap.reason; },
          [](const Alloc& alloc) {
            return std::format("{}, {} {:#x}", format_size(alloc.range.size), name_of(alloc.kind),
                               alloc.range.begin);
          },
          [](const Free& free) { return std::format("{} {:#x}", name_of(free.kind), free.address); },
          [](const Copy& copy) { return copy_details(copy); },
          [](const Memset& memset) {
            return std::format("{}, {:#x} -> {}", amount(memset.to), memset.value, place(memset.to));
          },
          [&](const Launch& launch) { return launch_details(trace.kernels.at(launch.kernel), launch); },
          [&](const HostFunctionRun& run) {
            const Operation* queued = trace.entered_at(run.queued);
            return std::format("#{} {}", queued != nullptr ? queued->id : OpId{},
                               run.ended ? "ended" : "started");
          },
          [](const StreamCreate& create) { return std::string(name_of(create.kind)); },
          [](const EventCall& call) {
            if (is_graph_edge(call.event)) return std::string("wait for the graph's earlier launches");
            return std::format("{} event {}", name_of(call.action), call.event);
          },
          [](const Sync& sync) {
            if (sync.basis >= Sync::Basis::librarys_query) return sync_details(sync) + ", asked by a library";
            return sync_details(sync) + (sync.basis == Sync::Basis::pools_query ? ", asked by a pool" : "");
          },
          [](const Global& global) {
            return std::format("{}, {} at {:#x}", demangle(global.name), format_size(global.range.size),
                               global.range.begin);
          },
          [](const SetLimit& limit) { return std::format("limit {} = {}", limit.limit, limit.value); },
          [&](const ContextDestroy&) { return std::format("context {} destroyed", operation.context); },
          [](const GraphLaunch& launch) {
            return std::format("graph {}, version {}, {}", launch.exec, launch.graph,
                               launch.ends ? "ends" : "begins");
          },
          [](const HostWrite& write) {
            return std::format("{} of host memory saved for the next operation",
                               counted(write.changed.size(), "page", "pages"));
          },
          [](const Block& block) { return block_details(block); },
          [&](const BareCall&) { return freed_sources(trace, operation); },
          [](const OneOf<HostFunction, StreamDestroy> auto&) { return std::string(); },
      },
      operation.body);
}

std::string mention(const Trace& trace, OpId operation) {
  return std::format("#{} {}", operation, short_name(trace, trace[operation]));
}

std::string uuid_text(const Gpu& gpu) {
  std::string text = "GPU";
  for (size_t index = 0; index < gpu.uuid.size(); ++index) {
    const bool starts_group = index == 0 || index == 4 || index == 6 || index == 8 || index == 10;
    text += std::format("{}{:02x}", starts_group ? "-" : "", gpu.uuid.at(index));
  }
  return text;
}

std::string describe(const Gpu& gpu, const Process& process) {
  return std::format("{}, {}, driver {}{}for CUDA {}.{}", gpu.model, uuid_text(gpu), process.driver,
                     process.driver.empty() ? "" : " ", process.cuda_version / 1000,
                     process.cuda_version % 1000 / 10);
}

}  // namespace culprit
