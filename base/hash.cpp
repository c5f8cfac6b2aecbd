#include "base/hash.h"

// Recording hashes a few short inputs for each call, and inlined that takes far less code.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace culprit {

Hash hash_of(Bytes bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

uint64_t seeded_draw(uint64_t seed, uint64_t key) { return XXH64(&key, sizeof key, seed); }

struct Hasher::State {
  XXH3_state_t xxh3;
};

Hasher::Hasher() : state_(std::make_unique<State>()) { XXH3_128bits_reset(&state_->xxh3); }
Hasher::~Hasher() = default;

void Hasher::add(Bytes bytes) { XXH3_128bits_update(&state_->xxh3, bytes.data(), bytes.size()); }

Hash Hasher::result() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(&state_->xxh3);
  return {hash.low64, hash.high64};
}

}  // namespace culprit
