#pragma once

// Small uses of the driver, callable from C, Python's ctypes and JNI. Each starts CUDA if need be, and works
// on the calling thread's default stream. An int result is the first CUDA error, or 0.

#include <cstdint>

#pragma GCC visibility push(default)
extern "C" {

// Launches the kernel `step` with the arguments `first`, `first + 1` and so on, then waits. After each launch
// it stores how many have returned in `returned`, unless that is null.
int scenario_launch(uint64_t count, uint64_t first, uint64_t* returned);

// Launches the kernel `count`, and gives how often it ran. `results`, unless null, gets each launch's result.
uint64_t scenario_count(uint64_t count, int* results);

// Allocates, fills, uploads, downloads and frees. `sum` gets the sum of the bytes that came back.
int scenario_round_trip(uint64_t bytes, uint64_t* sum);

// Launches the kernel `padded` with `unused` in every byte of its arguments and attributes that has no
// meaning.
int scenario_padding(unsigned char unused);

// Launches the kernel `wild_store` on memory that was freed, then waits.
int scenario_fault();

// Launches this kernel and then `step` twice, in a new stream, and waits for them.
int scenario_spin(const char* kernel);

// Keeps the entry point in a variable, as a CUDA runtime does.
void scenario_look_up_batch_copy();
}
#pragma GCC visibility pop
