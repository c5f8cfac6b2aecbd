// Makes one launch at each of several moments among NVTX's ranges. A launch's argument is its moment.

#include <nvtx3/nvToolsExt.h>

#include <string>
#include <thread>

#include "scenarios.h"

namespace {

void launch(uint64_t moment) { scenario_launch(1, moment, nullptr); }

nvtxEventAttributes_t named(nvtxDomainHandle_t domain, const char* name) {
  nvtxEventAttributes_t event{.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, name);
  return event;
}

void in_domains() {
  nvtxDomainHandle_t tables = nvtxDomainCreateA("tables");
  const nvtxEventAttributes_t join = named(tables, "join");
  nvtxRangePushA("query");
  nvtxDomainRangePushEx(tables, &join);
  nvtxRangePushW(L"wide");
  launch(1);
  nvtxDomainRangePop(nvtxDomainCreateW(L"tables"));
  launch(2);
  nvtxDomainRangePop(tables);
  nvtxRangePop();
  launch(3);
  const nvtxRangeId_t started = nvtxDomainRangeStartEx(tables, &join);
  launch(4);
  nvtxDomainRangeEnd(tables, started);
  nvtxRangePop();
}

void across_threads() {
  const nvtxRangeId_t first = nvtxRangeStartA("first");
  const nvtxRangeId_t second = nvtxRangeStartW(L"second");
  std::thread([&] {
    launch(5);
    nvtxRangeEnd(first);
  }).join();
  const nvtxRangeId_t third = nvtxRangeStartA("third");
  nvtxRangeEnd(first);
  launch(6);
  nvtxRangeEnd(second);
  nvtxRangeEnd(third);
  launch(7);
}

void past_the_limits() {
  constexpr int many = 100;
  const std::string name(70, 'x');
  nvtxRangeId_t ids[many];
  nvtxRangePushA("outer");
  for (nvtxRangeId_t& id : ids) id = nvtxRangeStartA(name.c_str());
  launch(8);
  for (int depth = 0; depth < many; ++depth) nvtxRangePushA(name.c_str());
  launch(9);
  for (const nvtxRangeId_t id : ids) {
    nvtxRangeEnd(id);
    nvtxRangePop();
  }
  launch(10);
}

void in_a_test() {
  nvtxRangePushA("test: sorts");
  const nvtxRangeId_t load = nvtxRangeStartA("load");
  launch(11);
  nvtxRangeEnd(load);
}

}  // namespace

int main() {
  in_domains();
  across_threads();
  past_the_limits();
  in_a_test();
}
