#include "capture_format/hash.h"

#include <xxhash.h>

#include <new>

namespace culprit {

Hash hash_of(Bytes bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

uint64_t seeded_draw(uint64_t seed, uint64_t key) { return XXH64(&key, sizeof key, seed); }

Hasher::Hasher() : state_(XXH3_createState(), [](XXH3_state_t* state) { XXH3_freeState(state); }) {
  if (!state_) throw std::bad_alloc();
  XXH3_128bits_reset(state_.get());
}

void Hasher::add(Bytes bytes) { XXH3_128bits_update(state_.get(), bytes.data(), bytes.size()); }

Hash Hasher::result() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  return {hash.low64, hash.high64};
}

}  // namespace culprit
