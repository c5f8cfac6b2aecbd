"""The blocks of RMM, CuPy and NVTX heaps, as `show` lists them. The programs are in tests/pools."""

import re
import sys

import pytest
from conftest import BUILD, ROOT

POOLS = BUILD / "tests/pools"


def record(stand_in, *command, **variables):
    """Gives the program's output after its first line, which is the address of its pool."""
    result = stand_in.culprit("record", "-o", "t.culprit", "--", *command, **variables)
    base, *output = result.stdout.splitlines()
    stand_in.base = int(base, 0)
    return output


def operations(stand_in, *kinds):
    listed = stand_in.json("show", "t.culprit")["operations"]
    return [operation for operation in listed if operation["kind"] in kinds]


def story(stand_in, *other_kinds):
    """Each block's event with its offset in the pool, and the kinds of the other operations among them."""

    def offset(address):
        return f"+{int(address[0], 0) - stand_in.base}"

    return [
        re.sub(r"0x\w+", offset, operation["details"]) if operation["kind"] == "block" else operation["kind"]
        for operation in operations(stand_in, "block", *other_kinds)
    ]


def streams_of_new_blocks(stand_in):
    listing = stand_in.run(BUILD / "tests/cli/list_trace", "t.culprit").stdout
    return [int(line.split()[5]) for line in listing.splitlines() if line.startswith("block made")]


def created_stream(stand_in):
    [created] = [
        call
        for call in stand_in.json("show", "t.culprit")["operations"]
        if call.get("api") == "cuStreamCreate"
    ]
    assert created["stream"]
    return created["stream"]


def unknown(pool):
    return [f"the blocks of {pool} cannot be read in this release of it"]


# ctypes would bind every function at once.
USE_BUFFERS = """
import ctypes, os, sys
dlopen = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int)(("dlopen", ctypes.CDLL(None)))
if sys.argv[1] == "late":
    ctypes.CDLL("libscenarios.so").scenario_launch(0, 0, None)
threw = [ctypes.CDLL(path, handle=dlopen(path.encode(), os.RTLD_LAZY)).use_buffers() for path in sys.argv[2:]]
print(*threw)
"""


def use_buffers(stand_in, when, *libraries, **variables):
    paths = [POOLS / f"lib{library}.so" for library in libraries]
    output = record(stand_in, sys.executable, "-c", USE_BUFFERS, when, *paths, **variables)
    assert output[-1].split() == ["1"] * len(libraries)


@pytest.mark.skipif(not (POOLS / "libreal_rmm.so").exists(), reason="needs the wheel librmm-cu13")
@pytest.mark.parametrize("when", ["early", "late"])
def test_a_real_rmm_buffers_block_is_its_capacity(stand_in, when):
    use_buffers(stand_in, when, "real_rmm")
    # The resource's memset stands for the return of the memory.
    assert story(stand_in, "copy", "memset") == [
        *("256 bytes at +0 allocated from RMM", "copy"),
        *("300 bytes at +4096 allocated from RMM", "copy", "+0 freed", "memset"),
        *("400 bytes at +8192 allocated from RMM", "copy", "+4096 freed", "memset"),
        *("20 bytes at +12288 allocated from RMM", "copy", "+8192 freed", "memset"),
        *("+12288 freed", "memset"),
    ]
    assert streams_of_new_blocks(stand_in) == [created_stream(stand_in)] * 4


# The first buffer was under way when the hooks came, so its free is left out too.
TWO_BUFFERS = [
    "100 bytes at +4096 allocated from RMM",
    "200 bytes at +8192 allocated from RMM",
    "+8192 freed",
    "+4096 freed",
]


@pytest.mark.parametrize("when", ["early", "late"])
def test_a_later_rmm_needs_no_rebuild(stand_in, when):
    use_buffers(stand_in, when, "rmm_later")
    assert story(stand_in) == TWO_BUFFERS
    assert streams_of_new_blocks(stand_in) == [created_stream(stand_in)] * 2


def test_a_rearranged_rmm_with_read_only_slots_gives_blocks_but_no_stream(stand_in):
    use_buffers(stand_in, "early", "rmm_rearranged")
    assert story(stand_in) == TWO_BUFFERS
    assert not any(streams_of_new_blocks(stand_in))


def test_two_releases_of_rmm_share_a_process(stand_in):
    use_buffers(stand_in, "early", "rmm_later", "rmm_rearranged")
    assert [line.split(" at ")[0] for line in story(stand_in) if "RMM" in line] == [
        "100 bytes",
        "200 bytes",
    ] * 2
    assert len(story(stand_in)) == 8


@pytest.mark.parametrize(
    "libraries",
    [
        ["rmm_without_sizes"],
        ["rmm_bound_early"],
        ["rmm_in_headers"],
        ["rmm_without_sizes", "rmm_bound_early"],
    ],
)
def test_an_unknown_rmm_is_named_once_and_left_alone(stand_in, libraries):
    use_buffers(stand_in, "early", *libraries)
    assert story(stand_in) == unknown("RMM")


def test_a_hook_is_in_no_stack(stand_in):
    use_buffers(stand_in, "early", "rmm_later")
    # The stand-in's resource makes these calls, under the hook.
    listing = stand_in.culprit("show", "t.culprit", "--kind", "memset", "--stacks").stdout
    assert "use_buffers" in listing
    assert "libculprit" not in listing
    assert "rmm.cpp" not in listing.replace("stand_in_rmm.cpp", "")


# A PyDLL keeps the GIL during its calls, and a CDLL does not.
CUPY = """
import ctypes, sys, threading
from ctypes import byref, c_uint64
def start(library):
    library("libscenarios.so").scenario_launch(0, 0, None)
    base = c_uint64()
    library("libcuda.so.1").cuMemAlloc_v2(byref(base), 1 << 16)
    print(hex(base.value))
    return base.value
def on_another_thread(function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.start()
    thread.join()
"""


def use_cupy(stand_in, script, **variables):
    return record(
        stand_in,
        *(sys.executable, "-B", "-c", CUPY + script),
        PYTHONPATH=ROOT / "tests/pools",
        STAND_IN_CUPY=POOLS / "cupy/cuda/memory.stand_in.so",
        **variables,
    )


def test_cupys_blocks_are_seen_on_every_thread(stand_in):
    script = """
import stand_in_cupy as pool
base = start(ctypes.PyDLL)
ctypes.CDLL("libcuda.so.1").cuStreamCreate(byref(pool.stream), 1)
pool.malloc(base, 100)
pool.malloc(0, 0)
pool.malloc(0, 1 << 40)
on_another_thread(pool.free, base)
on_another_thread(pool.malloc, base, 7)
pool.free(base)
"""
    use_cupy(stand_in, script)
    assert story(stand_in) == [
        *("100 bytes at +0 allocated from CuPy's pool", "+0 freed"),
        *("7 bytes at +0 allocated from CuPy's pool", "+0 freed"),
    ]
    assert streams_of_new_blocks(stand_in) == [created_stream(stand_in)] * 2


def test_the_programs_own_cupy_hooks_run_within_a_blocks_life(stand_in):
    script = """
import stand_in_cupy as pool
base = start(ctypes.PyDLL)
class Poison:
    def __getattr__(self, name):
        def method(**keywords):
            print(name)
            if name in ("malloc_postprocess", "free_preprocess"):
                ctypes.CDLL("libcuda.so.1").cuMemsetD8_v2(c_uint64(base), 0, c_uint64(1))
        return method
pool.local.hooks = {"poison": Poison()}
pool.malloc(base, 100)
pool.free(base)
print(*pool.local.hooks)
"""
    calls = ["malloc_preprocess", "malloc_postprocess", "free_preprocess", "free_postprocess"]
    assert use_cupy(stand_in, script) == [*calls, "poison"]
    assert story(stand_in, "memset") == [
        "100 bytes at +0 allocated from CuPy's pool",
        "memset",
        "memset",
        "+0 freed",
    ]


def test_a_late_cupy_is_hooked_at_the_first_call_with_the_gil(stand_in):
    script = """
base = start(ctypes.PyDLL)
import stand_in_cupy as pool
ctypes.CDLL("libcuda.so.1").cuCtxSynchronize()
pool.malloc(base, 100)
ctypes.PyDLL("libcuda.so.1").cuCtxSynchronize()
pool.free(base)
pool.malloc(base, 200)
"""
    use_cupy(stand_in, script)
    assert story(stand_in) == ["200 bytes at +0 allocated from CuPy's pool"]


@pytest.mark.parametrize("change", [{"HAS_SIGNATURE": "int (void)"}, {"SIZE_KEYWORD": "bytes"}])
def test_an_unknown_cupy_is_named_once_and_left_alone(stand_in, change):
    script = """
import stand_in_cupy as pool
base = start(ctypes.PyDLL)
for _ in range(2):
    pool.malloc(base, 100)
    pool.free(base)
    ctypes.PyDLL("libcuda.so.1").cuCtxSynchronize()
"""
    use_cupy(stand_in, script, **change)
    assert story(stand_in) == unknown("CuPy's pool")


def test_cupy_is_not_imported_for_a_program(stand_in):
    assert use_cupy(stand_in, "start(ctypes.PyDLL); print('cupy' in sys.modules)") == ["False"]
    assert story(stand_in) == []


def test_nvtx_regions_are_blocks(stand_in):
    record(stand_in, POOLS / "nvtx_regions")

    def made(size, offset):
        return f"{size} bytes at +{offset} allocated from an NVTX heap"

    assert story(stand_in) == [
        *(made(10, 0), made(20, 256), made(30, 512), made(40, 2048)),
        *("+0 resized to 15 bytes", made(5, 768)),
        *("+0 freed", "+256 freed"),
        *("+768 freed", "+512 freed"),
        *(made(50, 512), "+2048 freed"),
    ]


def test_an_unknown_version_of_nvtxs_memory_api_is_named_once(stand_in):
    record(stand_in, POOLS / "nvtx_regions", "later")
    assert story(stand_in) == unknown("an NVTX heap")


def test_flight_mode_has_no_blocks(stand_in):
    record(stand_in, POOLS / "nvtx_regions", CULPRIT_MODE="flight")
    assert story(stand_in, "alloc") == ["alloc"]
