// Reads the running test from GoogleTest's own state. Its function for that will not do: the linker drops it
// from most static builds, and it takes a lock that a listener may hold and that is destroyed at exit.
//
// Fields move between releases, so they are found by their contents. Every read is one that cannot fault, and
// an unknown layout gives no name.

#include "interpose/test_runners/gtest.h"

#include <array>
#include <cstring>
#include <format>
#include <mutex>
#include <optional>
#include <vector>

#include "base/search.h"
#include "interpose/host/memory.h"
#include "interpose/pools/library.h"

namespace culprit {
namespace {

constexpr const char* get_instance = "_ZN7testing8UnitTest11GetInstanceEv";
constexpr uint64_t longest_name = 4096;
// libstdc++'s std::string begins with a pointer and a size.
constexpr uint64_t size_of_string = 32;

// The start of UnitTestImpl, which reaches beyond its current_test_suite_ and current_test_info_.
using State = std::array<uint64_t, 80>;

struct Gtest {
  uint64_t state_address = 0;
  std::mutex mutex;
  State last_state{};
  // A name is never freed, as another thread may be reading it.
  const std::string* name = nullptr;
};
// Never destroyed: programs call CUDA from their exit handlers.
Gtest* gtest = nullptr;

std::optional<std::vector<std::byte>> bytes_at(uint64_t address, uint64_t size) {
  return read_if_mapped({.address = Address{address}, .space = Space::pageable, .width = size});
}

// Zeros where there is no memory.
template <size_t count>
std::array<uint64_t, count> words_at(uint64_t address) {
  std::array<uint64_t, count> words{};
  const auto bytes = address != 0 ? bytes_at(address, sizeof words) : std::nullopt;
  if (bytes) std::memcpy(words.data(), bytes->data(), sizeof words);
  return words;
}

std::string string_at(uint64_t address) {
  const auto [text, size] = words_at<2>(address);
  const auto bytes = size != 0 && size <= longest_name ? bytes_at(text, size + 1) : std::nullopt;
  if (!bytes) return {};
  const auto* letters = reinterpret_cast<const char*>(bytes->data());
  return strnlen(letters, bytes->size()) == size ? letters : "";
}

// The two fields are neighbours. A TestSuite has its name after its vtable, and a TestInfo begins with that
// name and then its own.
std::string test_in(const State& state) {
  for (size_t index = 1; index < state.size(); ++index) {
    const std::string suite = string_at(state[index]);
    if (suite.empty() || suite != string_at(state[index - 1] + sizeof(void*))) continue;
    if (const std::string test = string_at(state[index] + size_of_string); !test.empty())
      return std::format("{}.{}", suite, test);
  }
  return {};
}

}  // namespace

void follow_gtest() {
  const auto program = Library::find("", get_instance);
  if (!program) return;
  // A static copy is in the executable's symbol table, and a shared one is exported.
  const Library::Symbol* own = program->symbol(get_instance, get_instance);
  void* function = own != nullptr ? reinterpret_cast<void*>(own->address) : program->exported(get_instance);
  if (function == nullptr) return;
  const auto unit_test = reinterpret_cast<uintptr_t>(reinterpret_cast<void* (*)()>(function)());
  // UnitTestImpl points back at its UnitTest, just after its vtable.
  const auto fields = words_at<9>(unit_test);
  const uint64_t* state =
      first_where(fields, [&](uint64_t field) { return words_at<2>(field)[1] == unit_test; });
  if (state != nullptr) gtest = new Gtest{*state};
}

const std::string* current_gtest_test() {
  if (gtest == nullptr) return nullptr;
  const State state = words_at<State{}.size()>(gtest->state_address);
  const std::scoped_lock lock(gtest->mutex);
  if (state == gtest->last_state) return gtest->name;
  gtest->last_state = state;
  const std::string name = test_in(state);
  if (gtest->name == nullptr || *gtest->name != name)
    gtest->name = name.empty() ? nullptr : new std::string(name);
  return gtest->name;
}

}  // namespace culprit
