#include <cstdlib>

extern "C" {
#pragma GCC visibility push(default)

// The program's, as a registry of plugins would be.
void plugin_loads();
__attribute__((constructor)) static void announce() { plugin_loads(); }

void plugin_frees(void* block) { std::free(block); }

#ifdef TAKES_ADDRESS
void* plugin_deleter() { return reinterpret_cast<void*>(std::free); }
#endif

#pragma GCC visibility pop
}
