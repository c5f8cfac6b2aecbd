// Does a lookup and then dies as under the out-of-memory killer: no handler or destructor runs.
#include <csignal>

#include "handover.cuh"

int main() {
  cudaStream_t stream = sample::new_stream();
  const sample::Lookup lookup;
  sample::produce(lookup, stream);
  sample::report(sample::consume_and_check(lookup, stream));
  std::fflush(stdout);
  return std::raise(SIGKILL);
}
