// print_waits TRACE: for a trace of the sample which_calls_wait, whether the ordering rules say that each of
// its calls waited.

#include <iostream>

#include "capture_format/order/precedence.h"
#include "capture_format/trace.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): any failure fails the test
  using namespace culprit;
  if (argc != 2) return 2;
  const Trace trace = read_trace(argv[1]);
  const Precedence precedence(trace.operations);
  OpId slow;
  for (const Operation& operation : trace.operations) {
    const auto* launch = operation.as<Launch>();
    if (launch == nullptr) continue;
    const std::string& kernel = trace.kernels.at(launch->kernel).name;
    if (kernel.starts_with("_Z4slow")) slow = operation.id;
    if (kernel.starts_with("_Z10afterwards"))
      std::cout << (precedence.ordered(slow, operation.id) ? "waits\n" : "does not wait\n");
  }
}
