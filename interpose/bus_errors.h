#pragma once

namespace culprit {

// Makes a write to a trace that has been truncated harmless on this thread. Such a write raises SIGBUS, so
// the recorder's handler must come first; it passes every other SIGBUS on as the program has asked.
//
// A program can replace the handler, or block the signal, at any time. So call this again now and then.
void catch_bus_errors();

}  // namespace culprit
