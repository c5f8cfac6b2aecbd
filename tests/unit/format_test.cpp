// What is written to a trace is what is read from it.

#include <algorithm>
#include <cstring>
#include <set>
#include <thread>

#include "capture_format/cubin.h"
#include "capture_format/file/compact.h"
#include "capture_format/file/outline.h"
#include "capture_format/order/graph_expansion.h"
#include "checks.h"
#include "tests/support/files.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

void add_framework_operations(TraceBuilder& b, StreamId stream, const Transfer& upload,
                              const Launch& launch) {
  const Region managed = b.alloc(MemoryKind::managed, 8192);
  b.call("", HostWrite{{managed.extent()}, {{managed.address + 4096, b.blob(bytes_of("a piece"))}}});
  b.call("", Block{Block::Event::held_back, Pool::cupy, {managed.address + 512, 1024}, StreamId{1}, true});
  b.trace().nvtx_ranges[NvtxId{5}] = {NvtxId{5}, "step > forward"};
  b.trace().graphs[GraphId{6}] = {GraphId{6},
                                  {{{}, {}, Copy{{{upload.from, upload.to}}, CallMode::async, true}},
                                   {{}, {}, Memset{managed, 3, 1}},
                                   {StackId{4}, {0, 1}, launch}}};
  const Transfer saved{upload.from, upload.to, b.blob(bytes_of(std::string(64, 'g')))};
  const GraphLaunch graph{GraphId{6}, GraphExecId{7}, {{saved}, CallMode::async, true}};
  b[b.call("cuGraphLaunch", graph, stream)].nvtx_range = NvtxId{5};
  b.free(managed);
}

// Every kind of operation and definition, with no two fields alike.
Trace one_of_everything() {
  TraceBuilder b;
  Trace& trace = b.trace();
  trace.process = {"executor", "node-7", 41, 1'700'000'000'000'000'000, 13010, "580.1", true};
  trace.contexts.begin()->second.gpu = {"H200", {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}, 90};
  trace.binaries[BinaryId{3}] = {BinaryId{3}, "/opt/libcudf.so", {0xde, 0xad}};
  trace.stacks[StackId{4}] = {StackId{4},
                              {{BinaryId{3}, 0x1234}, {BinaryId{}, 0x7f00}},
                              {{1, {"probe", "join.cu", 7}}},
                              {{"Task.run", "Task.java", 8}},
                              StackKey{9}};
  trace.health[ContextId{1}] = {
      ContextId{1}, "lost", 1, std::nullopt, 3, true, std::vector<uint32_t>{31, 43}};
  trace.host_memory.ranges = {{{Address{0x5500}, 64}, HostRange::Use::heap},
                              {{Address{0x7ff0}, 32}, HostRange::Use::stack},
                              {{Address{0x4000}, 16}, HostRange::Use::binary}};

  const StreamId stream = b.stream(StreamKind::per_thread);
  std::get<StreamCreate>(b[b.last()].body).priority = -2;
  const Region device = b.alloc(MemoryKind::pool, 4096, stream);
  const Region pinned = b.alloc(MemoryKind::registered, 4096);
  const Region rows{device.address, Space::device, 16, 4, 64};
  const Transfer upload{
      {pinned.address, Space::pinned, 16, 4, 32}, rows, b.blob(bytes_of(std::string(64, 'u'))), true};
  const OpId batch =
      b.call("cuMemcpyBatchAsync", Copy{{upload, {device, pinned}}, CallMode::plain, true}, stream);
  b.copy(stream, pageable(1 << 20), b.alloc(MemoryKind::device, 1 << 20));
  b.call("cuMemsetD2D32", Memset{rows, 0xfeedf00d, 4, CallMode::synchronous}, stream);

  const OpId launch = b.leave_breadcrumb(b.on_thread(9).launch(stream, "_Z6gatherPi", {device.address}));
  auto& body = std::get<Launch>(b[launch].body);
  body = {body.kernel, {2, 3, 4}, {5, 6, 7}, 8, body.arguments, {{6, {std::byte{1}}}}};
  body.attributes[0].value.back() = std::byte{9};
  b[launch].stack = StackId{4};
  b[launch].nanoseconds = 123456789;
  b[launch].injected = {Injection::Effect::data, "on=launch,do=drop"};
  b.call("", Gap{"it hides nothing", false});

  const OpId function = b.host_function(stream);
  b.start(function);
  b.end(function);
  b.join(stream, stream);
  const OpId sync =
      b.saw_finished(b.call("cuEventElapsedTime", Sync{SyncScope::event, {EventId{1}, EventId{2}}}), launch);
  b.saw(sync, batch, Sighting::changed_source, "later bytes");
  b.saw(sync, batch, Sighting::readback, "result");
  b[sync].sightings.back().transfer = 1;
  b[sync].checkpoint = {{Address{0x2000}, b.blob(bytes_of("a page"))}};
  b.call("cuModuleGetGlobal", Global{CodeId{1}, "table", {Address{0x1000}, 24}});
  b.call("cuCtxSetLimit", SetLimit{2, 1 << 20});
  add_framework_operations(b, stream, upload, Launch(*b[launch].as<Launch>()));
  b.gap("cuStreamWaitValue32 cannot be replayed", stream);
  b.fail(b.call("cuMemGetInfo", BareCall{}));
  b.free(pinned);
  b.call("cuMemUnmap", Free{MemoryKind::device, Address{4096}, true});
  b.destroy(stream);
  b.call("cuCtxDestroy", ContextDestroy{});
  b.trace().attachments["findings"] = b.blob(bytes_of("{}"));
  return b.build();
}

void expect_same(const Trace& read, Trace written) {
  const StreamId last_stream = std::ranges::max(written.operations, {}, &Operation::stream).stream;
  Numbering numbering(written.graphs);
  for (Operation& operation : std::exchange(written.operations, {})) {
    const Numbering::Place place = numbering.next(outline_of(operation).graph);
    append_numbered(written, std::move(operation), place);
  }
  expand_graphs(written, last_stream);
  ASSERT_EQ(read.operations.size(), written.operations.size());
  for (const Operation& operation : written.operations) {
    EXPECT_TRUE(read[operation.id] == operation) << kind_name(operation) << " #" << operation.id.value;
    const auto* copy = operation.as<Copy>();
    if (copy == nullptr || !copy->transfers[0].source) continue;
    const Hash source = *copy->transfers[0].source;
    EXPECT_EQ(hash_of(read.blobs.get(source)), source);
  }
  EXPECT_TRUE(read.process == written.process);
  EXPECT_TRUE(read.contexts == written.contexts);
  EXPECT_TRUE(read.apis == written.apis);
  EXPECT_TRUE(read.binaries == written.binaries);
  EXPECT_TRUE(read.stacks == written.stacks);
  EXPECT_TRUE(read.code == written.code);
  EXPECT_TRUE(read.kernels == written.kernels);
  EXPECT_TRUE(read.graphs == written.graphs);
  EXPECT_TRUE(read.nvtx_ranges == written.nvtx_ranges);
  EXPECT_TRUE(read.host_memory == written.host_memory);
  EXPECT_TRUE(read.health == written.health);
  EXPECT_EQ(read.attachment("findings"), written.attachment("findings"));
}

Operation numbered(uint64_t number, Body body) {
  return {.entered = Tick{2 * number - 1},
          .returned = Tick{2 * number},
          .stream = StreamId{1},
          .body = std::move(body)};
}

void append_upload(TraceWriter::Appender& appender, uint64_t number, std::string_view bytes) {
  const Region to{Address{0x1000}, Space::device, bytes.size()};
  appender.append(numbered(number, Copy{{{pageable(bytes.size()), to, appender.save(bytes_of(bytes))}}}));
}

class Format : public ::testing::Test {
 protected:
  // An allocation and two uploads, then a new segment with two more of the same bytes.
  void write_two_segments() {
    const Operation alloc = numbered(1, Alloc{MemoryKind::pool, {Address{0x1000}, 64}});
    TraceWriter writer = new_writer(path, {.file_size = 1 << 30, .segment_operations = 3},
                                    [&](const auto& take) { take(alloc); });
    TraceWriter::Appender appender(writer);
    appender.append(alloc);
    for (uint64_t number = 2; number <= 5; ++number) {
      append_upload(appender, number, "the same bytes");
    }
  }

  ScratchFolder folder;
  std::filesystem::path path = folder / "app.culprit";
};

TEST_F(Format, EveryOperationAndDefinitionRoundTrips) {
  const Trace written = one_of_everything();
  std::set<size_t> kinds;
  for (const Operation& operation : written.operations) kinds.insert(operation.body.index());
  ASSERT_EQ(kinds.size(), std::variant_size_v<Body>) << "add the new kind to one_of_everything";
  static_assert(std::variant_size_v<Definition> == 12, "add the new kind to one_of_everything");
  write_trace(written, path);
  expect_same(read_trace(path), one_of_everything());
}

TEST_F(Format, ManyThreadsLoseNothingWhileSegmentsTurnOver) {
  constexpr uint64_t threads = 8;
  constexpr uint64_t each = 1000;
  const auto bytes_for = [](uint64_t number) { return std::string(number % 50 * 40 + 1, 'x'); };
  TraceWriter writer = new_writer(path, {.file_size = 1 << 30, .segment_operations = 499});
  {
    std::vector<std::jthread> writers;
    writers.reserve(threads);
    for (uint64_t thread = 1; thread <= threads; ++thread) {
      writers.emplace_back([&, thread] {
        TraceWriter::Appender appender(writer);
        for (uint64_t number = thread; number <= threads * each; number += threads) {
          append_upload(appender, number, bytes_for(number));
        }
      });
    }
  }
  const Trace trace = read_trace(path);
  ASSERT_EQ(trace.operations.size(), threads * each);
  for (const Operation& operation : trace.operations) {
    ASSERT_EQ(operation.returned.value, 2 * operation.id.value);
    ASSERT_EQ(operation.as<Copy>()->transfers[0].source, hash_of(bytes_of(bytes_for(operation.id.value))));
  }
}

TEST_F(Format, ABlobIsStoredOncePerSegment) {
  write_two_segments();
  std::vector<SegmentId> segments;
  scan_records(MappedFile(path).bytes(), [&](const Record& record) {
    if (record.kind == RecordKind::blob) segments.push_back(record.segment);
  });
  EXPECT_EQ(segments, (std::vector{SegmentId{1}, SegmentId{2}}));
}

TEST_F(Format, ALiveObjectIsNotReadTwice) {
  write_two_segments();
  const Trace trace = read_trace(path);
  EXPECT_EQ(trace.operations.size(), 5U);
  EXPECT_EQ(first_gap(trace), nullptr);
}

TEST_F(Format, ASegmentOpensWithItsLiveObjectsOnceTheOneBeforeIsReclaimed) {
  write_two_segments();
  std::string file = read_file(path);
  ChunkHeader chunk;
  for (size_t offset = sizeof(FileHeader); offset < file.size(); offset += chunk.capacity) {
    std::memcpy(&chunk, &file[offset], sizeof chunk);
    if (chunk.segment != SegmentId{1}) continue;
    chunk.segment = reclaimed;
    chunk.committed = GuardedSize::of(chunk.committed.size(), chunk.owner());
    std::memset(&file[offset], 0xee, chunk.capacity);
    std::memcpy(&file[offset], &chunk, sizeof chunk);
  }
  write_file(path, file);

  const Trace trace = read_trace(path);
  std::vector<std::string_view> kinds;
  std::ranges::transform(trace.operations, std::back_inserter(kinds), kind_name);
  ASSERT_EQ(kinds, (std::vector<std::string_view>{"gap", "alloc", "copy", "copy"}));
  EXPECT_TRUE(has(first_gap(trace)->as<Gap>()->reason, "reclaimed"));
  EXPECT_TRUE(trace.blobs.contains(hash_of(bytes_of("the same bytes"))));
}

TEST_F(Format, UploadsMayPassTheLimitByTheDeviceMemoryInUse) {
  constexpr uint64_t limit = 1 << 20;
  constexpr uint64_t room = 8 << 20;
  const auto size_when_full = [&](uint64_t in_use, uint64_t upload) {
    std::filesystem::remove(path);
    TraceWriter writer = new_writer(path, {.file_size = limit, .room_for_uploads = room});
    writer.note_device_memory(in_use);
    TraceWriter::Appender appender(writer);
    for (uint64_t number = 1; writer.saves_data(); ++number)
      append_upload(appender, number, upload != 0 ? std::string(upload + number, 'x') : "the same bytes");
    return writer.size();
  };
  constexpr uint64_t weights = 3 << 20;
  EXPECT_LE(size_when_full(0, 150'000), limit);
  for (const uint64_t in_use : {weights, 2 * room}) {
    const uint64_t size = size_when_full(in_use, 150'000);
    EXPECT_GT(size, std::min(in_use, room));
    EXPECT_LE(size, std::min(in_use, room) + limit);
  }
  // Operations alone get no more room, since each takes memory to read.
  EXPECT_LE(size_when_full(weights, 0), limit + 100);
}

TEST_F(Format, AtTheSizeLimitTheStartIsKeptAndTheEndGoesIntoARingThatCompactionKeeps) {
  constexpr uint64_t limit = 64 << 10;
  constexpr uint64_t uploads = 1000;
  uint64_t kept = 0;
  {
    TraceWriter writer = new_writer(path, {limit});
    TraceWriter::Appender appender(writer);
    for (uint64_t number = 1; number <= uploads; ++number) {
      append_upload(appender, number, std::string(5000 + number, 'x'));
      if (writer.saves_data()) kept = number;
    }
  }
  ASSERT_GT(kept, 0U);
  const uint64_t size = file_size(path);
  EXPECT_LE(size, limit);
  for (int pass = 0; pass < 2; ++pass) {
    const Trace trace = read_trace(path);
    ASSERT_EQ(first_gap(trace), &trace.operations.at(kept));
    EXPECT_TRUE(has(first_gap(trace)->as<Gap>()->reason, "size limit"));
    EXPECT_TRUE(trace.operations.front().as<Copy>()->transfers[0].source);
    EXPECT_EQ(trace.operations.back().returned, Tick{2 * uploads});
    EXPECT_FALSE(trace.operations.back().as<Copy>()->transfers[0].source);
    compact_trace(path);
  }
  EXPECT_LT(file_size(path), size);
}

TEST_F(Format, CompactionKeepsEverything) {
  const Trace written = one_of_everything();
  write_trace(written, path);
  const uint64_t size = file_size(path);
  const TraceId id = read_trace(path).id;
  compact_trace(path);
  EXPECT_LT(file_size(path), size / 10);
  EXPECT_EQ(status(path).permissions(), std::filesystem::perms{0600});
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(path.parent_path()), {}), 1);
  EXPECT_EQ(read_trace(path).id, id);
  expect_same(read_trace(path), one_of_everything());
}

TEST_F(Format, CompactionLeavesATraceThatIsStillBeingWritten) {
  TraceWriter writer = new_writer(path);
  TraceWriter::Appender appender(writer);
  append_upload(appender, 1, std::string(1 << 20, 'x'));
  compact_trace(path);
  append_upload(appender, 2, "more");
  EXPECT_EQ(read_trace(path).operations.size(), 2U);
}

TEST_F(Format, ACubinTellsWhichCudaCompiledIt) {
  const Trace trace = read_trace(CULPRIT_FIXTURES "/missing_wait.culprit");
  EXPECT_EQ(cuda_release_of(trace.blobs.get(trace.code.begin()->second.cubin)), 13);
  EXPECT_EQ(cuda_release_of(bytes_of("Cuda compilation tools, release ")), 0);
}

TEST_F(Format, EachStoredTraceOpensWhole) {
  const std::map<std::string, size_t> expected{{"collective", 9},
                                               {"every_operation", 91},
                                               {"freed_source", 7},
                                               {"late_error", 61},
                                               {"late_error_flight", 61},
                                               {"missing_wait", 19},
                                               {"missing_wait_minimized", 9},
                                               {"one_of_eight", 145},
                                               {"ordered_across_threads", 153},
                                               {"ordered_by_host_function", 77},
                                               {"packed_launches", 3006},
                                               {"private_rows", 20},
                                               {"three_phases_window", 22},
                                               {"two_suspects", 15},
                                               {"uses_graph", 30}};
  std::map<std::string, size_t> found;
  std::set<uint32_t> versions;
  for (const auto& entry : std::filesystem::directory_iterator(CULPRIT_FIXTURES)) {
    if (entry.path().extension() != ".culprit") continue;
    const Trace trace = read_trace(entry.path());
    const std::string name = entry.path().stem();
    versions.insert(read_file_header(trace.file.bytes()).version);
    found[name] = trace.operations.size();
    EXPECT_EQ(first_gap(trace) != nullptr, name == "uses_graph" || name == "three_phases_window") << name;
    for (const auto& [id, code] : trace.code) EXPECT_EQ(hash_of(trace.blobs.get(code.cubin)), code.cubin);
  }
  EXPECT_EQ(found, expected);
  EXPECT_EQ(versions.size(), format_version) << "store a trace of the new version";
}

}  // namespace
}  // namespace culprit::testing
