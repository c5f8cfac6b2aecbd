"""The samples, and what culprit must say of each."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Launch:
    """A kernel, launched directly from `function`."""

    kernel: str
    function: str = "main"


@dataclass(frozen=True)
class Node:
    """A kernel that main adds to a graph by hand, as the variable KERNEL_node."""

    kernel: str


@dataclass(frozen=True)
class Call:
    """A driver call whose name starts with `prefix`, with `function` somewhere in its stack."""

    prefix: str
    function: str = "main"


@dataclass(frozen=True)
class Bug:
    name: str
    shape: str
    kinds: tuple[str, ...]  # The finding must be of one of these.
    operations: dict[str, Launch | Node | Call]  # By role.
    passes: bool = True  # In a plain run.
    says: str = ""  # Somewhere in the report.
    note: str = ""  # The start of a note.
    bystander: str = ""  # A kernel that the finding must leave out.
    fix: str = "0 of 5"  # In the fix of a race; by default, that replays with it passed.


@dataclass(frozen=True)
class Script:
    """A bug in a Python sample, whose plain run passes."""

    name: str
    shape: str
    kind: str
    ranges: dict[str, str] = field(default_factory=dict)  # By role: its NVTX range, or "" for any or none.
    lines: dict[str, str] = field(default_factory=dict)  # By role: text of a line in its stack.
    kernel: str = ""  # In the name of the access.


@dataclass(frozen=True)
class KernelRace:
    """A race between the threads of one launch, whose plain run passes."""

    name: str
    kernel: str
    accesses: tuple[str, str]  # Text of the line of each.


RACE = ("race",)
HOST_BUFFER_RACE = ("host-buffer-race",)
USE_AFTER_FREE = ("use-after-free",)
UNINITIALIZED_READ = ("uninitialized-read",)
OUT_OF_BOUNDS = ("out-of-bounds",)
INVALID_POINTER = ("invalid-pointer",)
KERNEL_RACE = ("kernel-race",)

BUGS = [
    Bug(
        "staging_reused",
        "Host source reused",
        HOST_BUFFER_RACE,
        {"copy": Call("cuMemcpyHtoDAsync", "send_batch"), "witness": Call("cuStreamSynchronize")},
    ),
    Bug(
        "batch_source_reused",
        "Host source reused",
        HOST_BUFFER_RACE,
        {"copy": Call("cuMemcpyBatchAsync", "send_table"), "witness": Call("cuStreamSynchronize")},
    ),
    Bug(
        "batch_source_freed",
        "Host source freed",
        HOST_BUFFER_RACE,
        {"copy": Call("cuMemcpyBatchAsync", "send_middle"), "free": Call("free")},
    ),
    Bug(
        "free_on_wrong_stream",
        "Free on the wrong stream",
        USE_AFTER_FREE,
        {"access": Launch("twice"), "free": Call("cuMemFreeAsync"), "allocation": Call("cuMemAllocAsync")},
    ),
    Bug(
        "buffer_dies_early",
        "Free on the wrong stream",
        USE_AFTER_FREE,
        {
            "access": Launch("twice"),
            "free": Call("cuMemFreeAsync", "Buffer::~Buffer"),
            "allocation": Call("cuMemAllocAsync", "Buffer::Buffer"),
        },
    ),
    Bug(
        "graph_memory_plain_free",
        "Free on the wrong stream",
        USE_AFTER_FREE,
        {"access": Launch("twice"), "free": Call("cuMemFree")},
    ),
    Bug(
        "dangling_pointer",
        "Dangling pointer",
        USE_AFTER_FREE,
        {"access": Launch("twice"), "free": Call("cuMemFree"), "allocation": Call("cuMemAlloc")},
    ),
    Bug(
        "pool_wrong_stream", "Pool reuse", RACE, {"first": Launch("twice"), "second": Launch("fill", "load")}
    ),
    Bug(
        "pool_copy_pending",
        "Pool reuse",
        RACE,
        {"first": Call("cuMemcpyDtoHAsync"), "second": Launch("fill", "load")},
    ),
    Bug(
        "missing_wait",
        "Missing wait",
        RACE,
        {"first": Launch("build_index", "Loader::stage"), "second": Launch("gather", "Join::probe")},
    ),
    Bug(
        "one_of_eight",
        "Missing wait",
        RACE,
        {"first": Launch("build_index", "Partition::stage"), "second": Launch("gather", "Join::probe")},
    ),
    Bug("event_too_early", "Missing wait", RACE, {"first": Launch("fill"), "second": Launch("twice")}),
    Bug("never_joined", "Missing wait", RACE, {"first": Launch("fill"), "second": Call("cuMemcpyDtoHAsync")}),
    Bug("graph_missing_edge", "Missing wait", RACE, {"first": Node("fill"), "second": Node("twice")}),
    Bug(
        "per_thread_handle",
        "Default streams",
        RACE,
        {"first": Launch("fill"), "second": Launch("twice", "consume")},
    ),
    Bug("legacy_memset", "Default streams", RACE, {"first": Call("cuMemset"), "second": Launch("add")}),
    Bug(
        "unwritten_tail",
        "Unwritten memory",
        UNINITIALIZED_READ,
        {"access": Launch("sum"), "allocation": Call("cuMemAlloc")},
    ),
    Bug(
        "beta_zero",
        "Unwritten memory",
        UNINITIALIZED_READ,
        {"access": Launch("axpby"), "allocation": Call("cuMemAlloc")},
    ),
    Bug(
        "over_read",
        "Small over-read",
        OUT_OF_BOUNDS,
        {"access": Launch("to_upper"), "allocation": Call("cuMemAlloc", "upload")},
    ),
    Bug(
        "async_copy_over_read",
        "Small over-read",
        OUT_OF_BOUNDS,
        {"access": Launch("add_staged"), "allocation": Call("cuMemAlloc", "upload")},
    ),
    Bug(
        "graph_stale_pointer",
        "Stale pointer in a graph",
        USE_AFTER_FREE,
        {"access": Launch("twice"), "free": Call("cuMemFree"), "allocation": Call("cuMemAlloc")},
    ),
    Bug(
        "index_overflow",
        "32-bit overflow",
        INVALID_POINTER,
        {"access": Launch("read_partition")},
        passes=False,
    ),
    Bug(
        "scratch_over_counters",
        "Shared workspace",
        INVALID_POINTER + OUT_OF_BOUNDS,
        {"access": Launch("append_row"), "writer": Launch("scale_into_scratch")},
        passes=False,
        bystander="fill",
    ),
    Bug("missing_barrier", "Race in one kernel", KERNEL_RACE, {"guilty": Launch("weigh")}),
    Bug("divisor_read_early", "Race in one kernel", KERNEL_RACE, {"guilty": Launch("count_matches")}),
    Bug(
        "pinned_pool_fallback",
        "Host pointer in a kernel",
        INVALID_POINTER,
        {"access": Launch("fill", "run_batch")},
        passes=False,
        says="host heap",
    ),
    Bug(
        "empty_group",
        "Guilty kernel beside a bystander",
        OUT_OF_BOUNDS + INVALID_POINTER,
        {"access": Launch("group_max", "Aggregation::start")},
        passes=False,
        bystander="sort_keys",
    ),
    Bug(
        "host_null_mask",
        "Host pointer in a table",
        INVALID_POINTER,
        {"access": Launch("sum_columns"), "carrier": Call("cuMemcpyHtoDAsync", "send_table")},
        passes=False,
        says="host heap",
    ),
    Bug(
        "false_lead",
        "Kernel race behind a false lead",
        KERNEL_RACE,
        {"guilty": Launch("decode_page")},
        note="uninitialized-read",
        bystander="replace_nulls",
    ),
]

# No readback of a whole replay shows these.
HIDDEN = [
    Bug(
        "race_into_atomics",
        "Missing wait",
        RACE,
        {"first": Launch("fill"), "second": Launch("sum_roots")},
        says="from the same state",
    ),
    Bug(
        "result_never_copied",
        "Missing wait",
        RACE,
        {"first": Launch("fill"), "second": Launch("twice")},
        says="memory that the host reads",
    ),
    Bug(
        "chained_without_wait",
        "Programmatic launch",
        RACE,
        {"first": Launch("project"), "second": Call("activate(")},
        fix="cudaGridDependencySynchronize",
    ),
    Bug(
        "chained_load_before_wait",
        "Programmatic launch",
        RACE,
        {"first": Launch("project"), "second": Call("add_bias(")},
        says="reads 16 KiB",
        fix="cudaGridDependencySynchronize",
    ),
    Bug(
        "lost_update",
        "Missing wait",
        RACE,
        {"first": Launch("add_one"), "second": Launch("add_two")},
        says="from the same state",
    ),
    Bug(
        "barrier_into_managed",
        "Race in one kernel",
        KERNEL_RACE,
        {"guilty": Launch("scale_hashes")},
        says="memory that the host reads",
    ),
    Bug(
        "overrun_after_atomics",
        "Small overrun",
        OUT_OF_BOUNDS,
        {"access": Launch("fill"), "allocation": Call("cuMemAlloc")},
    ),
]

# Apart from the rest, because it takes far longer.
NEEDLE = Bug(
    "needle", "Missing wait", RACE, {"first": Launch("fill"), "second": Launch("twice")}, bystander="tick"
)

# Each stray access here stays inside live allocations.
IN_LIVE_MEMORY = [
    Bug(
        "nvtx_pool_overrun",
        "Overrun inside a pool",
        OUT_OF_BOUNDS,
        {"access": Launch("fill"), "allocation": Call("", "NvtxPool::take")},
    ),
    Bug(
        "nvtx_pool_dangling",
        "Dangling pointer inside a pool",
        USE_AFTER_FREE,
        {
            "access": Launch("twice"),
            "free": Call("", "NvtxPool::give_back"),
            "allocation": Call("", "NvtxPool::take"),
        },
    ),
    Bug(
        "overrun_into_neighbour",
        "Overrun into a neighbour",
        OUT_OF_BOUNDS,
        {"access": Launch("fill"), "allocation": Call("cuMemAlloc")},
    ),
]

# Two kernels stray in the same way, and either may come first.
OFFSET_WRAPS = Bug("offset_wraps", "Jump into another allocation", OUT_OF_BOUNDS, {})

# For some of the bugs: each access that the finding must name, with the file and the text of its line.
FILL = ("write", "column.cuh", "void fill(")
TWICE = ("read", "column.cuh", "void twice(")
ACCESSES = {
    "missing_wait": [("write", "lookup.cuh", "index[row] = "), ("read", "lookup.cuh", "values[index[row]]")],
    "never_joined": [FILL],
    "graph_missing_edge": [FILL, TWICE],
    "dangling_pointer": [TWICE],
    "free_on_wrong_stream": [TWICE],
    "unwritten_tail": [("read", "unwritten_tail.cu", "so_far += ")],
    "over_read": [("read", "over_read.cu", "const uint32_t word = ")],
    "index_overflow": [("read", "index_overflow.cu", "partition[wanted - start]")],
    "host_null_mask": [("read", "host_null_mask.cu", ".null_mask[row / 32]")],
    "overrun_into_neighbour": [FILL],
    "nvtx_pool_dangling": [TWICE],
}

RACES_IN_KERNELS = [
    KernelRace("group_barrier", "select_top", ("atomicAdd(&histogram[", "__ldcg(")),
    KernelRace("nms_keep", "suppress_parallel", ("decided[better]", "keep[column::row()] = kept")),
    KernelRace("changed_flag", "spread_labels", ("*again = spreads", "*again = spreads")),
    KernelRace("total_not_atomic", "add_matches", ("*total += count", "*total += count")),
    KernelRace("block_scope_atomic", "count_keys", ("atomicAdd_block(", "atomicAdd_block(")),
    KernelRace("counter_zeroed_late", "count_matches", ("count = 0", "atomicAdd(&count")),
    KernelRace(
        "histogram_cleared_late", "weigh_bins", ("histogram[threadIdx.x] = 0", "atomicAdd(&histogram[")
    ),
    KernelRace("async_scales", "scaled_tile", ("__pipeline_memcpy_async(", "scale[slot]")),
    KernelRace("bulk_buffer_reused", "add_tiles", ("(&values[step", "sum += tile[")),
    KernelRace("stmatrix_missing_barrier", "swap_fragments", ("stmatrix.sync", "tile[slot]")),
    KernelRace("cluster_missing_barrier", "swap_tables", ("remote[threadIdx.x] =", "table[slot]")),
]

# The threads of each of these share memory within a kernel, and do it rightly.
CORRECT_SHARING = [
    "async_copy_pipeline",
    "bulk_copy_pipeline",
    "cub_radix_sort",
    "grid_barrier",
    "labels_converge",
    "last_block_sums",
    "spin_lock",
]

SCRIPTS = [
    Script("torch_missing_wait_stream", "Missing wait", "race", {"first": "produce", "second": "consume"}),
    Script(
        "torch_missing_record_stream",
        "Pool reuse",
        "race",
        {"first": "consume", "second": "reuse", "allocation": "produce", "free": "release", "reuse": "reuse"},
    ),
    Script("torch_pinned_rewritten", "Host source reused", "host-buffer-race", {"copy": "send"}),
    Script(
        "torch_graph_input_freed",
        "Stale pointer in a graph",
        "use-after-free",
        {"access": "", "allocation": "produce", "free": "release"},
    ),
]

# Apart from the rest, because it trains a real model.
PREFETCH = Script("torch_prefetch", "Pool reuse", "race")

UNMASKED_STORE = Script(
    "torch_unmasked_store",
    "Overrun inside a pool",
    "out-of-bounds",
    lines={"access": "swiglu[", "allocation": "out = torch.empty("},
    kernel="swiglu",
)

SCRIPTS_IN_POOLS = [
    Script(
        "torch_empty_read",
        "Unwritten memory inside a pool",
        "uninitialized-read",
        lines={"access": "totals.add_(", "allocation": "torch.empty("},
    ),
    UNMASKED_STORE,
    Script(
        "torch_short_scratch",
        "Overrun inside a pool",
        "out-of-bounds",
        lines={"access": "expand_rows[", "allocation": "scratch = torch.empty("},
        kernel="expand_rows",
    ),
    Script(
        "torch_wait_hidden_by_pool",
        "Missing wait behind a query",
        "race",
        lines={"first": "master.add_(gradient)", "second": "weights.sub_(master)"},
    ),
    Script(
        "torch_wait_hidden_by_pinned_pool",
        "Missing wait behind a query",
        "race",
        lines={"first": "values.copy_(", "second": "total.add_(values)"},
    ),
    Script(
        "torch_graph_workspace_regrown",
        "Stale pointer in a graph",
        "use-after-free",
        lines={"access": "out=self.workspace", "allocation": "torch.empty(", "free": "torch.empty("},
    ),
    Script(
        "torch_graph_input_reused",
        "Stale pointer in a graph",
        "use-after-free",
        lines={"access": "torch.add(", "allocation": "bias = torch.zeros(", "free": "bias = torch.ones("},
    ),
    Script(
        "cupy_overrun",
        "Overrun inside a pool",
        "out-of-bounds",
        lines={"access": "square_rows((", "allocation": "cupy.empty("},
        kernel="square_rows",
    ),
]

# The axes of the sample `scale`, each with a small count. speed.py also times ten times as much.
SCALE = {
    "launches": 20_000,
    "readbacks": 2_000,
    "threads": 8,
    "streams": 100,
    "graph": 200,
    "kernels": 20,
    "allocations": 5_000,
    "stream-ordered": 5_000,
    "memory": 1_000,
    "gather": 10_000_000,
    "upload": 500,
}

CORRECT = [
    "atomic_append",
    "atomics_from_two_streams",
    "block_reduction",
    "chained_layers",
    "compacts_from_a_pool",
    "cub_scan",
    "device_heap_kept",
    "every_graph_feature",
    "every_launch_kind",
    "every_memory_kind",
    "every_operation",
    "float_atomics",
    "half_of_a_struct",
    "hash_table",
    "ids_from_atomics",
    "interleaved_writes",
    "ordered_across_threads",
    "ordered_by_host_function",
    "ordered_by_legacy_stream",
    "ordered_by_polling",
    "ordered_by_waiting_calls",
    "overwritten_unread",
    "padding_copied_back",
    "pageable_source_dies",
    "pinned_ring",
    "polled_flag",
    "pool_with_events",
    "prefetch_in_legacy",
    "printf_and_global",
    "progress_counter",
    "same_value_twice",
    "stale_shared_padding",
    "table_cleared_in_kernel",
    "zfill_past_the_end",
    "zfill_tail",
]
