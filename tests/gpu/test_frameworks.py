"""Programs whose kernels come from other people's libraries."""

import contextlib
import importlib.util
import sys
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

import pytest

# Below the limit on a command, so that a slow check still reports how far it came.
CHECK_BUDGET_SECONDS = 300


@dataclass(frozen=True)
class Program:
    name: str
    file: str
    needs: str = "torch"  # A Python module, if the file is a script.
    variables: dict[str, str] = field(default_factory=dict)
    most_trace_bytes: int | None = None
    also_fuzzed: bool = False
    uses_tensor_maps: bool = False


# The slowest come first, so that a parallel run ends sooner.
PROGRAMS = [
    # JAX reserves its pool as it does by default, but leaves room for the other tests.
    Program(
        "jax",
        "jax_training.py",
        "jax",
        {"XLA_PYTHON_CLIENT_PREALLOCATE": "true", "XLA_PYTHON_CLIENT_MEM_FRACTION": ".10"},
    ),
    Program("resnet", "torch_resnet.py", "torchvision"),
    Program("compile", "torch_compile.py", variables={"TORCHINDUCTOR_COMPILE_THREADS": "1"}),
    Program("generate", "transformers_generate.py", "transformers", {"HF_HUB_OFFLINE": "1"}),
    Program("transformer", "torch_transformer.py", uses_tensor_maps=True),
    Program("math_libraries", "torch_math_libraries.py"),
    Program(
        "expandable_segments",
        "torch_training_loop.py",
        variables={"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"},
    ),
    Program(
        "malloc_async",
        "torch_training_loop.py",
        variables={"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"},
    ),
    Program("untouched_pool", "torch_untouched_pool.py", most_trace_bytes=256 << 20),
    Program("cupy", "cupy_sort_reduce_matmul.py", "cupy", also_fuzzed=True),
    Program("numba", "numba_kernel.py", "numba"),
    Program("cudf_style", "cudf_style"),
]


def command_for(bench, program):
    path = bench.samples / program.file
    if path.suffix != ".py":
        if not path.exists():
            pytest.skip(f"{program.file} was not built")
        return [path]
    if importlib.util.find_spec(program.needs) is None:
        pytest.skip(f"{program.needs} is not installed")
    return [sys.executable, path]


def runs_in(folder, pid):
    try:
        return Path(f"/proc/{pid}/cwd").readlink() == folder.resolve()
    except OSError:
        return False


@contextlib.contextmanager
def gpu_memory_watched(folder):
    """Yields a growing list of the bytes that processes in `folder` hold. It is empty if NVML cannot tell."""
    seen = []
    stop = threading.Event()

    def watch():
        import pynvml

        with contextlib.suppress(pynvml.NVMLError):
            pynvml.nvmlInit()
            gpu = pynvml.nvmlDeviceGetHandleByIndex(0)
            while not stop.wait(0.02):
                processes = pynvml.nvmlDeviceGetComputeRunningProcesses(gpu)
                seen.extend(each.usedGpuMemory or 0 for each in processes if runs_in(folder, each.pid))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield seen
    finally:
        stop.set()
        watcher.join()


class Steps:
    """Measures each step and goes on after one that fails, so that one recording tells all that it can."""

    def __init__(self, folder, record_property, watch_memory):
        self.folder = folder
        self.record_property = record_property
        self.watch_memory = watch_memory and importlib.util.find_spec("pynvml") is not None
        self.failures = []

    @contextlib.contextmanager
    def step(self, name):
        started = time.monotonic()
        with gpu_memory_watched(self.folder) if self.watch_memory else contextlib.nullcontext([]) as memory:
            try:
                yield
            except (AssertionError, OSError, pytest.fail.Exception) as failure:
                self.failures.append(f"{name}: {failure}")
        self.record_property(f"{name} seconds", round(time.monotonic() - started, 1))
        if memory:
            self.record_property(f"{name} peak MiB", max(memory) >> 20)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name)
def test_it_records_with_no_gap_replays_the_same_and_checks_clean(bench, record_property, program):
    command = command_for(bench, program)
    # Empty caches, so that every run compiles and tunes alike.
    caches = ("CUPY_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")
    variables = {name: bench.folder / name.lower() for name in caches} | program.variables
    steps = Steps(bench.folder, record_property, watch_memory=program.name == "resnet")

    with steps.step("record"):
        done = bench.culprit("record", "-o", bench.trace, "--", *command, **variables)
        assert done.stdout.splitlines()[-1:] == ["PASS"]
    with steps.step("show"):
        size = bench.trace.stat().st_size
        record_property("trace bytes", size)
        assert [gap["name"] for gap in bench.operations("--kind", "gap")] == []
        assert program.most_trace_bytes is None or size <= program.most_trace_bytes
    with steps.step("replay"):
        report = bench.report("replay", exits=(0, 1, 3))
        record_property("operations", report["operations"])
        record_property("replay readbacks", report["readbacks"])
        assert (report["verdict"], report["readbacks"]["differ"]) == ("clean", 0)
        assert report["readbacks"]["same"] > 0
    with steps.step("check"):
        report = bench.assert_clean("check", "--budget", CHECK_BUDGET_SECONDS)
        record_property("check readbacks", report["readbacks"])
        if program.uses_tensor_maps:
            # Such a note would mean that the probe took a matrix product's output for unwritten.
            assert not any(note.startswith("uninitialized-read") for note in report["notes"])
    if program.also_fuzzed:
        with steps.step("fuzz"):
            bench.assert_clean("fuzz")

    assert not steps.failures, "\n".join(steps.failures)
