// Keeps each thread's stack of NVTX ranges as one line of text. Ranges open before CUDA starts, so this
// cannot wait for the recorder.

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <cstring>

#include "interpose/shim/hooks.h"

namespace culprit {
namespace {

constexpr size_t deepest = 16;

struct OpenRanges {
  char text[256];
  // The text's length before each push. Deeper ranges are counted, and not shown.
  size_t lengths[deepest];
  size_t depth;
};
thread_local OpenRanges open_ranges;

// Both return what NVTX does with no tool attached.
int push(const char* name) {
  OpenRanges& open = open_ranges;
  if (open.depth++ < deepest) {
    const size_t length = open.lengths[open.depth - 1] = std::strlen(open.text);
    if (name != nullptr) {
      std::snprintf(open.text + length, sizeof open.text - length, "%s%s", length == 0 ? "" : " > ", name);
    }
  }
  return NVTX_NO_PUSH_POP_TRACKING;
}

int pop() {
  OpenRanges& open = open_ranges;
  if (open.depth == 0) return NVTX_NO_PUSH_POP_TRACKING;
  --open.depth;
  if (open.depth < deepest) open.text[open.lengths[open.depth]] = '\0';
  return NVTX_NO_PUSH_POP_TRACKING;
}

int push_event(const nvtxEventAttributes_t* event) {
  const bool has_text = event != nullptr && (event->messageType == NVTX_MESSAGE_TYPE_ASCII ||
                                             event->messageType == NVTX_MESSAGE_TYPE_REGISTERED);
  return push(has_text ? event->message.ascii : nullptr);
}

int push_wide(const wchar_t*) { return push(nullptr); }
int push_in_domain(nvtxDomainHandle_t, const nvtxEventAttributes_t* event) { return push_event(event); }
int pop_in_domain(nvtxDomainHandle_t) { return pop(); }

// The handle is the text, which NVTX lets a program use for ever.
char* register_string(nvtxDomainHandle_t, const char* text) {
  return text != nullptr ? strdup(text) : nullptr;
}

void install(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module, unsigned id,
             auto* function) {
  NvtxFunctionTable table = nullptr;
  unsigned last = 0;
  if (callbacks.GetModuleFunctionTable(module, &table, &last) != 0 && id <= last && table[id] != nullptr) {
    *table[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  }
}

}  // namespace

const char* open_nvtx_ranges() { return open_ranges.text; }

}  // namespace culprit

// Each library that uses NVTX calls this once.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t export_table) {
  using namespace culprit;
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;
  install(*callbacks, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushA, push);
  install(*callbacks, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushW, push_wide);
  install(*callbacks, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushEx, push_event);
  install(*callbacks, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePop, pop);
  install(*callbacks, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePushEx, push_in_domain);
  install(*callbacks, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePop, pop_in_domain);
  install(*callbacks, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringA, register_string);
  return 1;
}
