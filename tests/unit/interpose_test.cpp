// The parts of the recorder that need no driver.

#include <sys/mman.h>

#include <algorithm>
#include <thread>

#include "checks.h"
#include "interpose/call_table.h"
#include "interpose/host/buffers.h"
#include "interpose/host/memory.h"
#include "interpose/stacks/stacks.h"
#include "interpose/state/code.h"
#include "tests/support/files.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

TEST(CallTable, VariantsCollapse) {
  const DriverFunction plain = classify("cuMemcpyHtoDAsync_v2");
  const DriverFunction per_thread = classify("cuMemcpyHtoDAsync_v2_ptsz");
  EXPECT_EQ(per_thread.name, "cuMemcpyHtoDAsync");
  EXPECT_EQ(per_thread.translation, plain.translation);
  EXPECT_FALSE(plain.per_thread_default);
  EXPECT_TRUE(per_thread.per_thread_default);
  EXPECT_TRUE(classify("cuMemcpyHtoD_v2_ptds").per_thread_default);
}

TEST(CallTable, TranslatesWhatAReplayNeeds) {
  for (const char* name : {"cuMemAlloc_v2",
                           "cuMemAllocAsync_ptsz",
                           "cuMemHostAlloc",
                           "cuMemFree_v2",
                           "cuMemcpy2D_v2_ptds",
                           "cuMemcpyBatchAsync_v2_ptsz",
                           "cuMemsetD8Async",
                           "cuLaunchKernel",
                           "cuLaunchKernelEx_ptsz",
                           "cuLaunchHostFunc",
                           "cuStreamWaitEvent",
                           "cuEventQuery",
                           "cuStreamQuery_ptsz",
                           "cuCtxSynchronize",
                           "cuCtxSynchronize_v2",
                           "cuModuleGetGlobal_v2",
                           "cuMemAllocManaged",
                           "cuMemCreate",
                           "cuMemMap",
                           "cuMemUnmap",
                           "cuGraphLaunch_ptsz",
                           "cuGraphInstantiateWithFlags",
                           "cuGraphExecUpdate_v2",
                           "cuGraphExecKernelNodeSetParams_v2",
                           "cuGraphNodeSetEnabled"}) {
    EXPECT_EQ(classify(name).call_class, CallClass::translated) << name;
    EXPECT_NE(classify(name).translation, nullptr) << name;
  }
}

TEST(CodeRegistry, CodeFromALaterCudaThanCuptisIsAGap) {
  const Trace trace = read_trace(CULPRIT_FIXTURES "/missing_wait.culprit");
  const Bytes from_cuda_13 = trace.blobs.get(trace.code.begin()->second.cubin);
  const auto gap_under = [&](int cupti_release) {
    const ScratchFolder folder;
    TraceWriter writer = new_writer(folder / "app.culprit");
    CodeRegistry code(writer);
    code.expect_code_newer_than(cupti_release);
    code.loaded(ModuleLoad{1}, nullptr, from_cuda_13);
    return code.gap_in(CodeId{1});
  };
  EXPECT_TRUE(gap_under(12).starts_with("the program has code from CUDA 13"));
  EXPECT_EQ(gap_under(13), "");
}

TEST(CallTable, QuestionsAreHarmless) {
  for (const char* name :
       {"cuCtxGetDevice_v2", "cuDevicePrimaryCtxGetState", "cuStreamIsCapturing_ptsz", "cuGraphCreate"}) {
    EXPECT_EQ(classify(name).call_class, CallClass::harmless) << name;
  }
}

TEST(CallTable, WithoutAReplayCallsAboutCodeAreOnlyWatchedForFaults) {
  for (const char* name : {"cuKernelGetAttribute", "cuKernelGetFunction", "cuFuncSetAttribute"}) {
    const DriverFunction function = without_replay(classify(name));
    EXPECT_EQ(function.call_class, CallClass::harmless) << name;
    EXPECT_TRUE(function.reports_faults) << name;
  }
  // A report needs the variables, to say where a pointer lies.
  for (const char* name : {"cuLibraryGetGlobal", "cuModuleGetGlobal_v2", "cuLaunchKernel"})
    EXPECT_EQ(without_replay(classify(name)).call_class, CallClass::translated) << name;
  EXPECT_FALSE(without_replay(classify("cuStreamWriteValue64_v2")).reports_faults);
}

TEST(CallTable, ACallNewerThanTheTableIsUnknown) {
  EXPECT_EQ(classify("cuSomethingNew").call_class, CallClass::unknown);
  EXPECT_EQ(classify("cuSomethingNew").translation, nullptr);
}

TEST(CallTable, NoCallIsHarmlessForLookingLikeOneThatIs) {
  for (const char* name : {"cuGraphSomethingNew", "cuMemPoolSomethingNew", "cuStreamGetSomethingNew",
                           "cuMemPrefetchSomethingNew", "cuDevicePrimaryCtxSomethingNew"})
    EXPECT_EQ(classify(name).call_class, CallClass::unknown) << name;
}

TEST(CallTable, CallsThatOnlyOrderWorkAreTranslated) {
  for (const char* name :
       {"cuMemPrefetchAsync", "cuMemPrefetchAsync_v2_ptsz", "cuMemPrefetchBatchAsync",
        "cuStreamAttachMemAsync_ptsz", "cuGraphUpload", "cuModuleUnload", "cuLibraryUnload"})
    EXPECT_EQ(without_replay(classify(name)).call_class, CallClass::translated) << name;
}

TEST(CallTable, WhatHidesWorkIsAGap) {
  // cuMemAlloc with no _v2 is the 32-bit call, with other parameters.
  for (const char* name :
       {"cuMemAlloc", "cuMemcpyAsync_v9", "cuGraphLaunch_v9_ptsz", "cuGraphicsMapResources",
        "cuGraphExecHostNodeSetParams", "cuGraphExecUpdate_v9", "cuMemcpy3DPeerAsync",
        "cuMemPoolImportPointer", "cuStreamWaitValue32_v2", "cuCtxWaitEvent", "cuIpcOpenEventHandle",
        "cuIpcGetEventHandle", "cuIpcGetMemHandle", "cuMemcpyPeer"}) {
    EXPECT_EQ(classify(name).call_class, CallClass::unsupported) << name;
  }
}

// Makes calls as the recorder does, with the test standing in for the GPU.
class Buffers : public ::testing::Test {
 protected:
  Buffers() { fill("original"); }

  void fill(std::string_view text) { std::ranges::copy(bytes_of(text), page.get()); }
  Region host(Space space = Space::pinned) {
    return {Address{reinterpret_cast<uintptr_t>(page.get())}, space, 8};
  }

  Operation entered(StreamId stream, Body body) {
    return {.entered = Tick{++ticks}, .context = ContextId{1}, .stream = stream, .body = std::move(body)};
  }
  Operation call(StreamId stream, Body body) {
    Operation operation = entered(stream, std::move(body));
    buffers.returned(operation, buffers.entered(operation), appender);
    return operation;
  }
  Operation copy(const Region& from, const Region& to) { return call(one, Copy{{{from, to}}}); }
  std::vector<BufferSighting> sync(StreamId stream) {
    return call(stream, Sync{SyncScope::stream}).sightings;
  }

  bool is_idle_since(uint64_t tick) {
    bool idle = false;
    buffers.while_gpu_is_idle(Tick{tick}, [&] { idle = true; });
    return idle;
  }

  static Hash hash(std::string_view text) { return hash_of(bytes_of(text)); }
  static std::vector<BufferSighting> sighting(const Operation& copy, Sighting what, std::string_view text) {
    return {{copy.entered, 0, what, hash(text)}};
  }
  bool is_saved(std::string_view text) {
    return read_trace(folder / "app.culprit").blobs.contains(hash(text));
  }

  ScratchFolder folder;
  TraceWriter writer = new_writer(folder / "app.culprit");
  TraceWriter::Appender appender{writer};
  HostBuffers buffers;
  Mapping page = map_memory(4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
  Region device{Address{0x1000}, Space::device, 8};
  StreamId one{1};
  StreamId other{2};
  uint64_t ticks = 0;
};

TEST_F(Buffers, ASourceIsSavedWhenQueuedAndMayChangeAfterItsProof) {
  EXPECT_EQ(copy(host(), device).as<Copy>()->transfers[0].source, hash("original"));
  EXPECT_TRUE(is_saved("original"));
  EXPECT_TRUE(sync(one).empty());
  fill("reused..");
  EXPECT_TRUE(sync(one).empty());
}

TEST_F(Buffers, APinnedSourceThatChangesBeforeItsProofIsSavedAgain) {
  const Operation upload = copy(host(), device);
  fill("changed.");
  EXPECT_TRUE(sync(other).empty());
  EXPECT_EQ(sync(one), sighting(upload, Sighting::changed_source, "changed."));
  EXPECT_TRUE(is_saved("changed."));
}

TEST_F(Buffers, APageableSourceMayChangeAtOnceUnlessItIsInABatch) {
  copy(host(Space::pageable), device);
  const Operation batch = call(other, Copy{{{host(Space::pageable), device}}, CallMode::async, true});
  fill("changed.");
  EXPECT_TRUE(sync(one).empty());
  EXPECT_EQ(sync(other), sighting(batch, Sighting::changed_source, "changed."));
}

TEST_F(Buffers, TheGpuIsIdleOnlyOnceEveryStreamsWorkIsKnownToBeComplete) {
  call(other, Memset{device});
  copy(device, host());
  sync(one);
  const uint64_t after_readback = ++ticks;
  EXPECT_FALSE(is_idle_since(after_readback));
  sync(other);
  EXPECT_TRUE(is_idle_since(after_readback));
  // Another thread's work, which would then be in the checkpoint before its turn.
  call(other, Memset{device});
  sync(other);
  EXPECT_FALSE(is_idle_since(after_readback));
}

TEST_F(Buffers, TheGpuIsNotIdleUntilAHostFunctionHasEnded) {
  const Tick queued = call(other, HostFunction{}).entered;
  call(other, HostFunctionRun{queued, false});
  EXPECT_FALSE(is_idle_since(++ticks));
  call(other, HostFunctionRun{queued, true});
  EXPECT_TRUE(is_idle_since(++ticks));
}

TEST_F(Buffers, RowsAreSavedWithoutTheirPadding) {
  fill("ab..cd..");
  const Operation upload =
      copy({host().address, Space::pinned, 2, 2, 4}, {device.address, Space::device, 2, 2, 2});
  EXPECT_EQ(upload.as<Copy>()->transfers[0].source, hash("abcd"));
  fill("ab!!cd!!");
  EXPECT_TRUE(sync(one).empty());
}

TEST_F(Buffers, ABufferThatIsGoneCausesNoFault) {
  copy(host(), device);
  copy(device, host());
  ASSERT_EQ(mprotect(page.get(), 4096, PROT_NONE), 0);
  const auto seen = sync(one);
  ASSERT_EQ(seen.size(), 1U);
  EXPECT_EQ(seen[0].what, Sighting::unreadable_source);
}

TEST_F(Buffers, ASourceIsLookedAtBeforeItIsFreedAndNeverAfter) {
  const Operation upload = copy(host(), device);
  fill("changed.");
  Operation free = entered({}, Free{MemoryKind::pinned, host().address});
  buffers.releasing(host().extent(), free, appender);
  page.reset();
  buffers.returned(free, buffers.entered(free), appender);
  EXPECT_EQ(free.sightings, sighting(upload, Sighting::changed_source, "changed."));
}

TEST_F(Buffers, AReadbackThatWaitsIsHashedAtItsReturn) {
  const Operation download = copy(device, host(Space::pageable));
  EXPECT_EQ(download.sightings, sighting(download, Sighting::readback, "original"));
  EXPECT_TRUE(sync(one).empty());
}

TEST_F(Buffers, AnAsyncReadbackIsHashedOnceAtItsFirstProof) {
  const Operation download = copy(device, host());
  EXPECT_TRUE(download.sightings.empty());
  call(one, EventCall{EventCall::Action::record, EventId{1}});
  fill("arrived.");
  EXPECT_EQ(call({}, Sync{SyncScope::event, {EventId{1}}}).sightings,
            sighting(download, Sighting::readback, "arrived."));
  EXPECT_TRUE(sync(one).empty());
}

TEST_F(Buffers, AReadbackThatIsOverwrittenBeforeItsProofIsNotHashed) {
  copy(device, host());
  const Operation second = copy(device, host());
  EXPECT_EQ(sync(one), sighting(second, Sighting::readback, "original"));
}

TEST_F(Buffers, ASyncEnteredDuringACopysCallDoesNotProveIt) {
  Operation download = entered(one, Copy{{{device, host()}}});
  const Frontier awaited_by_copy = buffers.entered(download);
  Operation early = entered(one, Sync{SyncScope::stream});
  const Frontier awaited_by_sync = buffers.entered(early);
  buffers.returned(download, awaited_by_copy, appender);
  buffers.returned(early, awaited_by_sync, appender);
  EXPECT_TRUE(early.sightings.empty());
  EXPECT_EQ(sync(one), sighting(download, Sighting::readback, "original"));
}

TEST_F(Buffers, AHostFunctionProvesTheReadbackBeforeItAndFillsTheSourceBehindIt) {
  const Operation download = copy(device, host());
  const Operation function = call(one, HostFunction{});
  const Operation upload = copy(host(), device);
  fill("arrived.");
  EXPECT_EQ(call(one, HostFunctionRun{function.entered}).sightings,
            sighting(download, Sighting::readback, "arrived."));
  fill("computed");
  EXPECT_EQ(call(one, HostFunctionRun{function.entered, true}).sightings,
            sighting(upload, Sighting::changed_source, "computed"));
}

// Threads that open it together close each other's, and one of them dies of SIGPIPE.
TEST(Unwinding, TheUnwindersPipeIsOpenBeforeAnyThreadNeedsIt) {
  const auto open_pipes = [] {
    return std::ranges::count_if(std::filesystem::directory_iterator("/proc/self/fd"),
                                 [](const auto& entry) { return entry.is_fifo(); });
  };
  const ScratchFolder folder;
  TraceWriter writer = new_writer(folder / "app.culprit");
  Stacks stacks(writer, false, [](auto) { return Caller::program; });
  const auto at_start = open_pipes();
  std::jthread([&] {
    Stacks::PerThread thread;
    stacks.current(thread);
  }).join();
  EXPECT_EQ(open_pipes(), at_start);
}

TEST(HostMemory, TheTracesOwnMappingIsNotTheProgramsMemory) {
  const ScratchFolder folder;
  constexpr uint64_t limit = uint64_t{37} << 30;
  const TraceWriter writer = new_writer(folder / "a.culprit", {limit});
  const HostMemory memory = describe_host_memory();
  const auto holding = [&](auto test) {
    return std::ranges::count_if(memory.ranges, test, &HostRange::range);
  };
  EXPECT_EQ(
      holding([&](Range range) { return range.contains(Address{reinterpret_cast<uintptr_t>(&writer)}); }), 1);
  EXPECT_EQ(holding([](Range range) { return range.size == limit; }), 0);
}

}  // namespace
}  // namespace culprit::testing
