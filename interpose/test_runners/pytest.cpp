// pytest names its test in an environment variable. The recorder cannot read that at each call, since getenv
// may crash while another thread sets a variable. So it watches the interpreter set it.

#include "interpose/test_runners/pytest.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <new>
#include <string_view>
#include <vector>

#include "interpose/pools/loaded_library.h"
#include "interpose/test_runners/variables.h"

namespace culprit {
namespace {

// A name is never freed, as another thread may be reading it. Nor does setenv free its copy.
std::atomic<const std::string*> current = nullptr;
std::atomic<bool> tearing_down = false;

void note(std::string_view value) noexcept {
  tearing_down = value.ends_with(" (teardown)");
  const std::string_view name = value.substr(0, value.rfind(" ("));
  if (const std::string* last = current; last != nullptr && *last == name) return;
  try {
    current = name.empty() ? nullptr : new std::string(name);
  } catch (const std::bad_alloc&) {
    current = nullptr;
  }
}

int on_setenv(const char* name, const char* value, int overwrite) {
  const int result = setenv(name, value, overwrite);
  if (result == 0 && name == std::string_view(pytest_variable)) note(value);
  return result;
}

// A test that clears its environment goes on all the same.
int on_unsetenv(const char* name) {
  const int result = unsetenv(name);
  if (result == 0 && name == std::string_view(pytest_variable) && tearing_down) current = nullptr;
  return result;
}

void watch_the_interpreter() {
  const void* python = dlsym(RTLD_DEFAULT, "Py_IsInitialized");
  if (python == nullptr) return;
  std::vector<CallSlot> slots;
  for_each_library([&](const LoadedLibrary& library) {
    // An executable that takes these functions' addresses lends them to everyone, so a hook would call
    // itself.
    const bool lends =
        library.holds(reinterpret_cast<void*>(setenv)) || library.holds(reinterpret_cast<void*>(unsetenv));
    if (library.holds(python) && !lends) slots = library.call_slots();
  });
  for (const CallSlot& slot : slots) {
    if (slot.symbol == "setenv") overwrite_slot(slot.address, reinterpret_cast<void*>(on_setenv));
    if (slot.symbol == "unsetenv") overwrite_slot(slot.address, reinterpret_cast<void*>(on_unsetenv));
  }
}

}  // namespace

// It reads the environment only here, where the driver and the recorder's settings read it too.
void follow_pytest() {
  watch_the_interpreter();
  const char* value = std::getenv(pytest_variable);
  const char* outer = std::getenv(outer_test_variable);
  if (value != nullptr && (outer == nullptr || std::string_view(outer) != value)) note(value);
}

const std::string* current_pytest_test() { return current; }

}  // namespace culprit
