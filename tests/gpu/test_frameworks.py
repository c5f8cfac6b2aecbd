"""Programs whose kernels come from other people's libraries."""

import importlib.util
import sys

import pytest


@pytest.mark.skipif(importlib.util.find_spec("cupy") is None, reason="CuPy is not installed")
def test_cupy_records_replays_fuzzes_and_checks_clean(bench, record_property):
    script = bench.samples / "cupy_sort_reduce_matmul.py"
    cache = bench.folder / "kernel-cache"
    done = bench.culprit("record", "-o", bench.trace, "--", sys.executable, script, CUPY_CACHE_DIR=cache)
    assert done.stdout == "PASS\n"
    assert bench.operations("--kind", "gap") == []
    record_property("launches", len(bench.kernels()))
    record_property("trace bytes", bench.trace.stat().st_size)

    for flags in ([], ["--sync"]):
        assert bench.assert_clean("replay", *flags)["readbacks"]["same"] >= 3
    bench.assert_clean("fuzz")
    bench.assert_clean("check")
