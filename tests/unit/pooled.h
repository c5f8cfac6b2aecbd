#pragma once

#include "earned.h"

namespace culprit::testing {

// A program whose memory comes from one pool.
class Pooled : public Earned {
 protected:
  // It holds a value that a kernel has written, in `one`.
  Region filled(uint64_t offset, uint64_t bytes, uint32_t value = 5) {
    const Region block = part(segment, offset, bytes);
    made[offset] = make_block(block, pool);
    run_kernel(one, "set_up", [=](Thread& thread) { thread.fill(block, value); }, {block.address});
    return block;
  }
  OpId write_words(const Region& block, uint64_t count, const std::vector<Address>& more_arguments = {}) {
    return run_kernel(
        one, "write", [=](Thread& thread) { thread.fill(part(block, 0, 4 * count), 9); },
        with(block, more_arguments));
  }
  // Brings a digest of so many words to the host.
  OpId sum_words(const Region& block, uint64_t count, const std::vector<Address>& more_arguments = {}) {
    std::vector<Address> arguments = with(block, more_arguments);
    arguments.push_back(result.address);
    const OpId sum = run_kernel(
        one, "sum",
        [=, this](Thread& thread) { thread.store(result, 0, thread.digest(part(block, 0, 4 * count))); },
        arguments);
    read_back(one, result);
    return sum;
  }
  static std::vector<Address> with(const Region& block, std::vector<Address> arguments) {
    arguments.insert(arguments.begin(), block.address);
    return arguments;
  }

  Pool pool = Pool::pytorch;
  Region segment = zeroed(1 << 16);
  // By offset in the segment.
  std::map<uint64_t, OpId> made;
};

}  // namespace culprit::testing
