"""A pool that asks for its hooks and calls them as CuPy's does. Importing it makes CuPy seem imported."""

import ctypes
import os
import sys
import threading
import types
from ctypes import PYFUNCTYPE, c_char_p, c_int, c_void_p, py_object

HasHooks = PYFUNCTYPE(c_int, c_int)
GetHooks = PYFUNCTYPE(py_object, c_int)
new_capsule = PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))

local = threading.local()
stream = c_void_p()
has_hooks = HasHooks(lambda _: hasattr(local, "hooks"))
get_hooks = GetHooks(lambda _: local.hooks)
get_stream = PYFUNCTYPE(c_void_p)(lambda: stream.value)
# A capsule does not keep its name alive.
GET_SIGNATURE = b"PyObject *(int __pyx_skip_dispatch)"
STREAM_SIGNATURE = b"intptr_t (void)"
HAS_SIGNATURE = os.environb.get(b"HAS_SIGNATURE", b"int (int __pyx_skip_dispatch)")
SIZE_KEYWORD = os.environ.get("SIZE_KEYWORD", "size")


def add_module(name, **attributes):
    sys.modules[name] = types.ModuleType(name)
    vars(sys.modules[name]).update(attributes)


add_module("cupy", get_default_memory_pool=None)
add_module(
    "cupy.cuda.memory_hook",
    __pyx_capi__={
        "_has_memory_hooks": new_capsule(has_hooks, HAS_SIGNATURE, None),
        "get_memory_hooks": new_capsule(get_hooks, GET_SIGNATURE, None),
    },
)
add_module(
    "cupy_backends.cuda.stream",
    __pyx_capi__={"get_current_stream_ptr": new_capsule(get_stream, STREAM_SIGNATURE, None)},
)

native = ctypes.CDLL(os.environ["STAND_IN_CUPY"])
has_variable = c_void_p.in_dll(native, "has_memory_hooks")
get_variable = c_void_p.in_dll(native, "get_memory_hooks")
has_variable.value = ctypes.cast(has_hooks, c_void_p).value
get_variable.value = ctypes.cast(get_hooks, c_void_p).value


def tell_hooks(method, **keywords):
    if HasHooks(has_variable.value)(0):
        for hook in GetHooks(get_variable.value)(0).values():
            getattr(hook, method)(device_id=0, **keywords)


def malloc(address, size):
    sizes = {SIZE_KEYWORD: size, "mem_size": -(-size // 512) * 512}
    tell_hooks("malloc_preprocess", **sizes)
    tell_hooks("malloc_postprocess", mem_ptr=address, **sizes)


def free(address):
    tell_hooks("free_preprocess", mem_ptr=address)
    tell_hooks("free_postprocess", mem_ptr=address)
