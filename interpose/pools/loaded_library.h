#pragma once

#include <link.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace culprit {

// An entry of the global offset table, through which a library calls a function that another could replace.
struct CallSlot {
  std::string_view symbol;
  void** address = nullptr;
  // The library may also read it, as the function's address.
  bool is_also_pointer = false;
};

// A binary's tables as they lie in memory, because its file may be gone. The executable counts too.
class LoadedLibrary {
 public:
  explicit LoadedLibrary(const dl_phdr_info& binary);

  // As the loader has it: empty for the executable.
  const std::string& name() const { return name_; }
  bool holds(const void* address) const;
  // The names of the symbols that it exports or imports, of those that have this text in them.
  std::vector<std::string> symbols_with(std::string_view text) const;
  std::vector<CallSlot> call_slots() const;
  // The places in its writable data that have this value.
  std::vector<void**> variables_holding(const void* value) const;

  // Whether the loader has yet to make this slot read-only, as it does once the library is relocated.
  bool awaits_protection(void** slot) const;

  // Makes every name under which it exports this function lead to the hook, for dlsym and the loader.
  void redirect_export(const void* function, const void* hook) const;

  // Waits until the library is wholly loaded, and keeps it so for ever. Gives a handle for dlsym, or null.
  void* pin() const;

 private:
  const ElfW(Phdr) * segment_holding(const void* address) const;
  uint64_t dynamic_value(int64_t tag) const;
  template <class Entry>
  std::span<const Entry> table(int64_t address_tag, uint64_t bytes) const;

  std::string name_;
  uintptr_t load_bias_;
  std::span<const ElfW(Phdr)> segments_;
};

// None can be unloaded while `visit` runs, but one may be only partly loaded. `visit` must not call the
// loader.
void for_each_library(const std::function<void(const LoadedLibrary&)>& visit);

// For a slot of a vtable or a global offset table, which the loader may have made read-only. False if the
// system does not allow it.
bool overwrite_slot(void** slot, void* function);

}  // namespace culprit
