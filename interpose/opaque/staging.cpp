#include "interpose/opaque/staging.h"

#include <sys/mman.h>

#include <utility>

#include "driver/driver.h"

namespace culprit {
namespace {

constexpr uint64_t chunk_unit = uint64_t{16} << 20;
constexpr uint64_t alignment = 256;

}  // namespace

std::shared_ptr<std::byte> Staging::take(ContextId context, uint64_t size) {
  if (size > most_bytes) return nullptr;
  size = rounded_out({{}, size}, alignment).size;
  const std::scoped_lock lock(mutex_);
  const std::shared_ptr<Chunk> chunk = chunk_with_room(context, size);
  if (!chunk) return nullptr;
  return {chunk, chunk->memory.get() + std::exchange(chunk->used, chunk->used + size)};
}

std::shared_ptr<Staging::Chunk> Staging::chunk_with_room(ContextId context, uint64_t size) {
  for (const std::shared_ptr<Chunk>& chunk : chunks_) {
    if (chunk.use_count() == 1) chunk->used = 0;
    if (chunk->context == context && size <= chunk->size - chunk->used) return chunk;
  }
  size = rounded_out({{}, size}, chunk_unit).size;
  if (size > most_bytes - bytes_) return nullptr;
  // As with breadcrumbs, a shared mapping outlasts its context and keeps its pages across a fork.
  Mapping memory = map_memory(size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS);
  const RelaxedCapture relaxed;
  if (cuda().cuMemHostRegister(memory.get(), size, CU_MEMHOSTREGISTER_PORTABLE) != CUDA_SUCCESS)
    return nullptr;
  bytes_ += size;
  return chunks_.emplace_back(std::make_shared<Chunk>(context, std::move(memory), size));
}

}  // namespace culprit
