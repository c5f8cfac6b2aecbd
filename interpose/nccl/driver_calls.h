#pragma once

#include "interpose/call.h"
#include "interpose/call_table.h"

// What becomes of the driver calls that NCCL makes. Its streams and events are recorded like any others,
// since they order the program's work. Its own memory is left out, and its kernels become opaque copies.

namespace culprit {

// Of a file's name.
inline bool is_nccls(std::string_view file) { return file.starts_with("libnccl"); }
// For each new stack, with the innermost frame first. False where NCCL allocates for the program.
bool is_nccls_own_call(std::span<const Located> frames);

// Before the call is translated.
bool is_about_nccls_memory(Call& call, const DriverFunction& function);
// After it has been.
void account_for_nccls_work(Call& call);

// When the thread leaves NCCL with no group open. An accepted collective with no kernel yet becomes a gap.
void end_collectives(Recorder& recorder, bool accepted);

// For a query by NCCL or by PyTorch's watchdog, which tells the program nothing.
std::optional<Sync::Basis> basis_of_librarys_query(Call& call);

}  // namespace culprit
