// Writes a trace of a fault in which every string holds terminal escapes.

#include "tests/support/files.h"
#include "tests/support/trace_builder.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): an abort fails the test
  using namespace culprit;
  if (argc != 2) return 2;
  // Clear the screen, set the title, an 8-bit CSI, bytes that are not UTF-8, a forged line, markup, and a
  // path.
  const std::string escapes =
      "\x1b[2J\x1b]0;title\x07\xc2\x9b\xff\r\nclean: forged"
      "\"'><script>alert(1)</script>$(touch planted)/../../planted";
  testing::TraceBuilder b;
  Trace& trace = b.trace();
  trace.process = {.program = escapes, .host = escapes, .driver = escapes};
  trace.contexts.begin()->second.gpu.model = escapes;
  trace.binaries[BinaryId{1}] = {BinaryId{1}, escapes, {1}};
  trace.stacks[StackId{1}] = {StackId{1}, {{BinaryId{1}, 16}}};
  b[b.launch(b.stream(), escapes)].stack = StackId{1};
  b.call(escapes, Global{CodeId{1}, escapes});
  b.gap(escapes);
  b.fail(b.call(escapes, BareCall{}), Result{1});
  b.fail(b.call(escapes, BareCall{}));
  testing::write_trace(trace, argv[1]);
}
