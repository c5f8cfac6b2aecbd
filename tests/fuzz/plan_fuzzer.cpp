// Any text is either a plan or BadInput, and a plan that is valid for a trace can be laid out.

#include "base/error.h"
#include "replay/model/injections.h"
#include "replay/model/schedule.h"
#include "replay/model/validate.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace culprit;
  static const Model model(read_trace(CULPRIT_FIXTURES "/missing_wait.culprit"));
  Plan plan;
  try {
    plan = parse_plan({reinterpret_cast<const char*>(data), size});
    validate(model, plan);
    choose_injections(model, plan);
  } catch (const BadInput&) {
    return 0;
  }
  if (!schedule(model, plan)) std::abort();
  // The worker gets it as text.
  if (to_json(parse_plan(to_json(plan))) != to_json(plan)) std::abort();
  return 0;
}
