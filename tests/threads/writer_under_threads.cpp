// 64 threads write one trace at once, for ThreadSanitizer to watch. It fails if the trace then lacks anything
// that the mode promises to keep.

#include <sys/mman.h>

#include <algorithm>
#include <iostream>
#include <thread>

#include "capture_format/file/trace_writer.h"
#include "capture_format/trace.h"

namespace culprit {
namespace {

constexpr uint32_t threads = 64;
constexpr uint32_t each = 500;

void write_share(TraceWriter& writer, std::atomic<uint64_t>& ticks, uint32_t thread) {
  TraceWriter::Appender appender(writer);
  for (uint32_t step = 0; step < each; ++step) {
    const StackId stack{thread * each + step / 50};
    if (step % 50 == 0) writer.define(Stack{stack});
    const std::string bytes(step % 7 + 1, 'x');
    const Region region{Address{0x1000}, Space::pinned, bytes.size()};
    const Tick entered{++ticks};
    const Copy upload{{{region, region, appender.save(std::as_bytes(std::span(bytes)))}}};
    appender.append({.entered = entered,
                     .returned = Tick{++ticks},
                     .thread = ThreadId{thread},
                     .stack = stack,
                     .stream = StreamId{thread},
                     .body = upload});
  }
}

bool keeps_what_it_should(std::string_view mode) {
  const Descriptor file(memfd_create("trace", 0));
  const WriterLimits limits{.file_size = mode == "full" ? 1U << 30 : 1U << 20,
                            .mode = mode == "flight" ? Mode::flight : Mode::full,
                            .segment_operations = 1000};
  std::atomic<uint64_t> ticks = 2;
  TraceWriter writer(Descriptor(dup(file.get())), TraceId{1}, limits, [](const auto& take) {
    take(Operation{
        .entered = Tick{1}, .returned = Tick{2}, .body = Alloc{MemoryKind::pinned, {Address{0x1000}, 64}}});
  });
  {
    std::vector<std::jthread> writers;
    for (uint32_t thread = 1; thread <= threads; ++thread)
      writers.emplace_back(write_share, std::ref(writer), std::ref(ticks), thread);
  }
  const Trace trace = read_trace(std::format("/proc/self/fd/{}", file.get()));
  const auto copies = std::ranges::count_if(
      trace.operations, [](const Operation& kept) { return kept.is<Copy>() && kept.stack; });
  const bool has_the_last =
      std::ranges::find(trace.operations, Tick{ticks}, &Operation::returned) != trace.operations.end();
  std::cout << copies << " copies kept\n";
  return has_the_last && (mode == "full" ? copies == int64_t{threads} * each : copies > 1000);
}

}  // namespace
}  // namespace culprit

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): that fails the test, as it should
  return argc == 2 && culprit::keeps_what_it_should(argv[1]) ? 0 : 1;
}
