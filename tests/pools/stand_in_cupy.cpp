// The native part of the stand-in for CuPy. Cython keeps each function that it imports in such a variable.

extern "C" {
__attribute__((visibility("default"))) void* has_memory_hooks = nullptr;
__attribute__((visibility("default"))) void* get_memory_hooks = nullptr;
}
