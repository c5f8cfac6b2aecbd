#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace culprit {

// A library that the program has loaded, with chosen symbols from its file, the private ones included.
// The file may have been replaced since the load, so a symbol is a claim to check.
class Library {
 public:
  struct Symbol {
    std::string name;
    uintptr_t address = 0;
    uint64_t size = 0;
  };

  // Null if it is not loaded. It takes the loader's lock, and keeps the library loaded for good.
  static std::unique_ptr<Library> find(const char* soname, std::string_view part_of_names);

  bool holds(const void* address) const;
  void* exported(const char* name) const;
  bool imports(std::string_view name) const;
  const Symbol* symbol_at(uintptr_t address) const;
  // The first whose name begins and ends so, and which lies in the library's memory.
  const Symbol* symbol(std::string_view begin, std::string_view end) const;
  // The slot of a vtable that holds a function whose name the test accepts.
  void** slot_in(const Symbol& vtable, const std::function<bool(std::string_view)>& is_wanted) const;

 private:
  void* handle_ = nullptr;
  uintptr_t load_bias_ = 0;
  // By address.
  std::vector<Symbol> symbols_;
  std::vector<std::string> imports_;
};

}  // namespace culprit
