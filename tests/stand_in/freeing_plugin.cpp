#include <cstdlib>

extern "C" __attribute__((visibility("default"))) void plugin_frees(void* block) { std::free(block); }
