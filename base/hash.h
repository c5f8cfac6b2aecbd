#pragma once

#include <memory>

#include "base/range.h"

namespace culprit {

// XXH3, 128 bits. It names blobs, guards records and compares readbacks.
struct Hash {
  uint64_t low = 0;
  uint64_t high = 0;
  friend auto operator<=>(const Hash&, const Hash&) = default;
};

Hash hash_of(Bytes bytes);
inline Hash hash_of_text(std::string_view text) { return hash_of(std::as_bytes(std::span(text))); }

// A well-mixed number that depends on its arguments alone, on every machine and in every release.
uint64_t seeded_draw(uint64_t seed, uint64_t key);

// Gives the same result as hash_of for bytes that arrive in pieces.
class Hasher {
 public:
  Hasher();
  ~Hasher();
  void add(Bytes bytes);
  Hash result() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace culprit

template <>
struct std::hash<culprit::Hash> {
  size_t operator()(const culprit::Hash& value) const noexcept { return value.low; }
};
