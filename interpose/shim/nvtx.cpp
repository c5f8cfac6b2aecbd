// Takes NVTX's calls for ranges, domains and registered strings, in all their forms.

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cstring>

#include "interpose/shim/nvtx_ranges.h"

namespace culprit {
namespace {

// A name in any of NVTX's forms, as narrow text. Null if there is none.
class Name {
 public:
  explicit Name(const char* text) : text_(text) {}
  explicit Name(const wchar_t* text) { narrow(text); }
  explicit Name(const nvtxEventAttributes_t* event) {
    const int type = event != nullptr ? event->messageType : NVTX_MESSAGE_UNKNOWN;
    if (type == NVTX_MESSAGE_TYPE_ASCII || type == NVTX_MESSAGE_TYPE_REGISTERED) text_ = event->message.ascii;
    if (type == NVTX_MESSAGE_TYPE_UNICODE) narrow(event->message.unicode);
  }
  Name(const Name&) = delete;

  const char* text() const { return text_; }

 private:
  // Converting more than ASCII would depend on the program's locale.
  void narrow(const wchar_t* wide) {
    if (wide == nullptr) return;
    size_t length = 0;
    for (; wide[length] != 0 && length + 1 < sizeof buffer_; ++length)
      buffer_[length] = wide[length] > 0 && wide[length] < 128 ? static_cast<char>(wide[length]) : '?';
    buffer_[length] = '\0';
    text_ = buffer_;
  }

  const char* text_ = nullptr;
  char buffer_[256];
};

// The handle of a domain or a registered string is a copy of its text, which a program may use for ever.
template <class Text>
char* new_handle(Text text) {
  const Name name(text);
  return name.text() != nullptr ? strdup(name.text()) : nullptr;
}

template <class Text>
char* register_string(const char* /*domain*/, Text text) {
  return new_handle(text);
}

// Pushes and pops return what NVTX does with no tool attached.
template <class Text>
int push_in(const char* domain, Text text) {
  push_range(domain, Name(text).text());
  return NVTX_NO_PUSH_POP_TRACKING;
}

int pop_in(const char* domain) {
  pop_range(domain);
  return NVTX_NO_PUSH_POP_TRACKING;
}

template <class Text>
nvtxRangeId_t start_in(const char* domain, Text text) {
  return start_range(domain, Name(text).text());
}

void end_in(const char* /*domain*/, nvtxRangeId_t id) { end_range(id); }

template <class Text>
int push(Text text) {
  return push_in(nullptr, text);
}

int pop() { return pop_in(nullptr); }

template <class Text>
nvtxRangeId_t start(Text text) {
  return start_in(nullptr, text);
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

}  // namespace culprit

// Each library that uses NVTX calls this once.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t export_table) {
  using namespace culprit;
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;
  using Event = const nvtxEventAttributes_t*;
  const auto core = [&](unsigned id, auto* function) {
    install(*callbacks, NVTX_CB_MODULE_CORE, id, function);
  };
  core(NVTX_CBID_CORE_RangePushA, &push<const char*>);
  core(NVTX_CBID_CORE_RangePushW, &push<const wchar_t*>);
  core(NVTX_CBID_CORE_RangePushEx, &push<Event>);
  core(NVTX_CBID_CORE_RangePop, &pop);
  core(NVTX_CBID_CORE_RangeStartA, &start<const char*>);
  core(NVTX_CBID_CORE_RangeStartW, &start<const wchar_t*>);
  core(NVTX_CBID_CORE_RangeStartEx, &start<Event>);
  core(NVTX_CBID_CORE_RangeEnd, &end_range);
  const auto domains = [&](unsigned id, auto* function) {
    install(*callbacks, NVTX_CB_MODULE_CORE2, id, function);
  };
  domains(NVTX_CBID_CORE2_DomainCreateA, &new_handle<const char*>);
  domains(NVTX_CBID_CORE2_DomainCreateW, &new_handle<const wchar_t*>);
  domains(NVTX_CBID_CORE2_DomainRegisterStringA, &register_string<const char*>);
  domains(NVTX_CBID_CORE2_DomainRegisterStringW, &register_string<const wchar_t*>);
  domains(NVTX_CBID_CORE2_DomainRangePushEx, &push_in<Event>);
  domains(NVTX_CBID_CORE2_DomainRangePop, &pop_in);
  domains(NVTX_CBID_CORE2_DomainRangeStartEx, &start_in<Event>);
  domains(NVTX_CBID_CORE2_DomainRangeEnd, &end_in);
  return 1;
}
