#pragma once

#include <cstdint>

#include "base/range.h"

namespace culprit {

// One process-wide counter, advanced at each call's entry and again at its return.
using Tick = Strong<struct TickTag, uint64_t>;
// An operation's place in the order of issue, from 1. Reports write it as #41.
using OpId = Strong<struct OpTag, uint64_t>;
using TraceId = Strong<struct TraceTag, uint64_t>;
using SegmentId = Strong<struct SegmentTag, uint64_t>;

// CUDA reuses handles; these are never reused.
using ContextId = Strong<struct ContextTag, uint32_t>;
using StreamId = Strong<struct StreamTag, uint32_t>;
using EventId = Strong<struct EventTag, uint64_t>;
using ThreadId = Strong<struct ThreadTag, uint32_t>;
using GraphExecId = Strong<struct GraphExecTag, uint32_t>;

// A GPU's place among those that a trace has work on, from 1.
using GpuId = Strong<struct GpuTag, uint32_t>;

// Keys of the shared table.
using ApiId = Strong<struct ApiTag, uint32_t>;
using BinaryId = Strong<struct BinaryTag, uint32_t>;
using CodeId = Strong<struct CodeTag, uint32_t>;
using GraphId = Strong<struct GraphTag, uint32_t>;
using NvtxId = Strong<struct NvtxTag, uint32_t>;
using KernelId = Strong<struct KernelTag, uint32_t>;
using StackId = Strong<struct StackTag, uint32_t>;

// Names a stack alike in every run of one build.
using StackKey = Strong<struct StackKeyTag, uint64_t>;
// Likewise a call site: its stack, its driver call and its kernel.
using SiteKey = Strong<struct SiteKeyTag, uint64_t>;

// The GPU maps memory in pages of this size, and small allocations share one.
constexpr uint64_t gpu_page_size = uint64_t{2} << 20;

}  // namespace culprit
