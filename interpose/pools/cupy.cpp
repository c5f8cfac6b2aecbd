// CuPy's pools tell each `cupy.cuda.MemoryHook` of their blocks. But a hook is registered for one thread, and
// a block that another thread took would look freed. So the recorder replaces the two functions by which the
// pools ask for the thread's hooks. Cython keeps them in variables, and publishes their addresses and
// signatures. The program's own hooks work as before, and it cannot see the recorder's.

#include "interpose/pools/cupy.h"

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_set>
#include <utility>
#include <vector>

namespace culprit {
namespace {

struct Object;

// CPython's PyMethodDef.
struct Method {
  const char* name = nullptr;
  Object* (*function)(Object* self, Object* arguments, Object* keywords) = nullptr;
  int flags = 3;  // METH_VARARGS | METH_KEYWORDS
  const char* doc = nullptr;
};

// Python's C API. All but the thread's current state is in the stable ABI.
struct Python {
  bool complete = true;

  template <class Type>
  Type* find(const char* name, const char* older_name = nullptr) {
    void* found = dlsym(RTLD_DEFAULT, name);
    if (found == nullptr && older_name != nullptr) found = dlsym(RTLD_DEFAULT, older_name);
    complete = complete && found != nullptr;
    return reinterpret_cast<Type*>(found);
  }

  int (*is_initialized)() = find<int()>("Py_IsInitialized");
  void* (*own_state)() = find<void*()>("PyGILState_GetThisThreadState");
  void* (*current_state)() = find<void*()>("PyThreadState_GetUnchecked", "_PyThreadState_UncheckedGet");
  Object* (*modules)() = find<Object*()>("PyImport_GetModuleDict");
  Object* (*new_module)(const char*) = find<Object*(const char*)>("PyModule_New");
  int (*add_functions)(Object*, Method*) = find<int(Object*, Method*)>("PyModule_AddFunctions");
  Object* (*module_dict)(Object*) = find<Object*(Object*)>("PyModule_GetDict");
  Object* (*new_function)(Method*, Object*,
                          Object*) = find<Object*(Method*, Object*, Object*)>("PyCFunction_NewEx");
  Object* (*new_dict)() = find<Object*()>("PyDict_New");
  Object* (*item)(Object*, const char*) = find<Object*(Object*, const char*)>("PyDict_GetItemString");
  int (*set_item)(Object*, Object*, Object*) = find<int(Object*, Object*, Object*)>("PyDict_SetItem");
  int (*update)(Object*, Object*) = find<int(Object*, Object*)>("PyDict_Update");
  void* (*in_capsule)(Object*, const char*) = find<void*(Object*, const char*)>("PyCapsule_GetPointer");
  void* (*as_word)(Object*) = find<void*(Object*)>("PyLong_AsVoidPtr");
  Object* (*error)() = find<Object*()>("PyErr_Occurred");
  void (*clear_error)() = find<void()>("PyErr_Clear");
  void (*hold)(Object*) = find<void(Object*)>("Py_IncRef");
  void (*release)(Object*) = find<void(Object*)>("Py_DecRef");
  Object* none = find<Object>("_Py_NoneStruct");

  bool holds_gil() const {
    return is_initialized() != 0 && own_state() != nullptr && own_state() == current_state();
  }
  Object* held(Object* object) const {
    hold(object);
    return object;
  }
  // Imports nothing, and runs no Python code.
  Object* global(const char* module_name, const char* name) const {
    Object* module = item(modules(), module_name);
    Object* globals = module != nullptr ? module_dict(module) : nullptr;
    return globals != nullptr ? item(globals, name) : nullptr;
  }
  // Null unless the Cython module exports a function of this name and signature.
  void* exported(const char* module_name, const char* name, const char* signature) const {
    Object* exports = global(module_name, "__pyx_capi__");
    Object* capsule = exports != nullptr ? item(exports, name) : nullptr;
    return capsule != nullptr ? in_capsule(capsule, signature) : nullptr;
  }
};

// The GIL guards all of this. It is never destroyed, because arrays are freed until the process ends.
struct State {
  const Python python;
  Recorder& recorder;
  int (*has_own_hooks)(int) = nullptr;
  Object* (*own_hooks)(int) = nullptr;
  intptr_t (*current_stream)() = nullptr;
  // The program's hooks may touch a block, so it is made before they run, and freed after.
  Object* first_hook = nullptr;
  Object* last_hook = nullptr;
  bool gave_up = false;
  // A block that is older than the hooks was never reported, so its free is not either.
  std::unordered_set<const void*> live;
};
State* state = nullptr;

void give_up() {
  if (std::exchange(state->gave_up, true)) return;
  state->recorder.guarded([] { state->recorder.block({Block::Event::unknown_layout, Pool::cupy}); });
}

std::optional<void*> number(Object* keywords, const char* name) {
  const Python& python = state->python;
  Object* value = keywords != nullptr ? python.item(keywords, name) : nullptr;
  void* word = value != nullptr ? python.as_word(value) : nullptr;
  if (value != nullptr && python.error() == nullptr) return word;
  python.clear_error();
  give_up();
  return std::nullopt;
}

std::optional<void*> current_stream() {
  if (state->current_stream == nullptr) return std::nullopt;
  void* stream = reinterpret_cast<void*>(state->current_stream());
  if (state->python.error() == nullptr) return stream;
  state->python.clear_error();
  return std::nullopt;
}

Object* ignore(Object*, Object*, Object*) { return state->python.held(state->python.none); }

// The address is null if the size is zero, or the allocation failed.
Object* on_malloc(Object*, Object*, Object* keywords) {
  const auto address = number(keywords, "mem_ptr");
  const auto size = number(keywords, "size");
  if (address && size && *address != nullptr && !state->gave_up) {
    const BlockReport made{Block::Event::made, Pool::cupy, *address, reinterpret_cast<uintptr_t>(*size),
                           current_stream()};
    state->recorder.guarded([&] {
      state->live.insert(made.address);
      state->recorder.block(made);
    });
  }
  return state->python.held(state->python.none);
}

Object* on_free(Object*, Object*, Object* keywords) {
  const auto address = number(keywords, "mem_ptr");
  if (address && !state->gave_up && state->live.erase(*address) != 0) {
    state->recorder.guarded([&] { state->recorder.block({Block::Event::freed, Pool::cupy, *address}); });
  }
  return state->python.held(state->python.none);
}

// Whatever else a release calls on a hook does nothing.
Object* other_method(Object*, Object*, Object*) {
  static Method nothing{"ignore", ignore};
  return state->python.new_function(&nothing, nullptr, nullptr);
}

// A module is the simplest object that has native methods.
Object* new_hook(Method* methods) {
  const Python& python = state->python;
  Object* hook = python.new_module("culprit");
  if (hook != nullptr && python.add_functions(hook, methods) == 0) return hook;
  python.release(hook);
  return nullptr;
}

int has_hooks(int) { return 1; }

// Like the function that it replaces, it fails only if Python is out of memory.
Object* all_hooks(int skip_dispatch) {
  static std::array first{Method{"malloc_postprocess", on_malloc}, Method{"__getattr__", other_method},
                          Method{}};
  static std::array last{Method{"free_preprocess", on_free}, Method{"__getattr__", other_method}, Method{}};
  const Python& python = state->python;
  if (state->first_hook == nullptr) state->first_hook = new_hook(first.data());
  if (state->first_hook != nullptr && state->last_hook == nullptr) state->last_hook = new_hook(last.data());
  Object* hooks = state->last_hook != nullptr ? python.new_dict() : nullptr;
  if (hooks == nullptr) return nullptr;

  const auto add = [&](Object* hook) { return python.set_item(hooks, hook, hook) == 0; };
  const auto add_own = [&] {
    if (state->has_own_hooks(skip_dispatch) == 0) return true;
    Object* own = python.error() == nullptr ? state->own_hooks(skip_dispatch) : nullptr;
    const bool added = own != nullptr && python.update(hooks, own) == 0;
    python.release(own);
    return added;
  };
  if (add(state->first_hook) && add_own() && add(state->last_hook)) return hooks;
  python.release(hooks);
  return nullptr;
}

bool redirect(const LoadedLibrary& library) {
  const Python& python = state->python;
  constexpr const char* module = "cupy.cuda.memory_hook";
  void* has = python.exported(module, "_has_memory_hooks", "int (int __pyx_skip_dispatch)");
  void* get = python.exported(module, "get_memory_hooks", "PyObject *(int __pyx_skip_dispatch)");
  if (has == nullptr || get == nullptr || library.pin() == nullptr) return false;
  const std::vector<void**> has_variables = library.variables_holding(has);
  const std::vector<void**> get_variables = library.variables_holding(get);
  if (has_variables.size() != 1 || get_variables.size() != 1) return false;

  state->has_own_hooks = reinterpret_cast<int (*)(int)>(has);
  state->own_hooks = reinterpret_cast<Object* (*)(int)>(get);
  state->current_stream = reinterpret_cast<intptr_t (*)()>(
      python.exported("cupy_backends.cuda.stream", "get_current_stream_ptr", "intptr_t (void)"));
  return overwrite_slot(get_variables[0], reinterpret_cast<void*>(all_hooks)) &&
         overwrite_slot(has_variables[0], reinterpret_cast<void*>(has_hooks));
}

}  // namespace

bool has_cupys_pools(const LoadedLibrary& library) {
  return library.name().find("cupy/cuda/memory.") != std::string::npos;
}

bool hook_cupy(Recorder& recorder, const LoadedLibrary& library) {
  if (state == nullptr) state = new State{{}, recorder};
  const Python& python = state->python;
  // Only a free-threaded build has that function, and there is no GIL to guard the state.
  if (!python.complete || dlsym(RTLD_DEFAULT, "_Py_DecRefShared") != nullptr) {
    give_up();
    return true;
  }
  // Waiting for the GIL could deadlock: its holder may be waiting for the driver.
  if (!python.holds_gil() || python.error() != nullptr) return false;
  const bool redirected = redirect(library);
  const bool imported = python.global("cupy", "get_default_memory_pool") != nullptr;
  python.clear_error();
  if (!redirected && imported) give_up();
  return redirected || imported;
}

}  // namespace culprit
