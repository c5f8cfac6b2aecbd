"""A suite's tests get results of their own, under pytest and ctest."""

import shutil
import sys
from xml.etree import ElementTree

import pytest

TORCH_SUITE = """
import pytest, torch

@pytest.mark.parametrize("size", [64, 4096])
def test_sum(size):
    assert torch.ones(size, device="cuda").sum().item() == size

def test_side_stream():
    side, x = torch.cuda.Stream(), torch.ones(1 << 16, device="cuda")
    torch.cuda.synchronize()
    y = x * 3
    with torch.cuda.stream(side):
        total = y.sum()
    torch.cuda.synchronize()
    total.item()

def test_sort():
    assert torch.arange(9, -1, -1, device="cuda").sort().values[0].item() == 0
"""


def not_passed(path):
    cases = ElementTree.parse(path).findall(".//testcase")
    return len(cases), {case.get("name"): case[0].tag for case in cases if case[0].tag != "system-out"}


@pytest.mark.skipif(not shutil.which("ctest"), reason="there is no ctest")
def test_under_ctest_a_bug_and_a_gap_cost_only_their_own_tests(bench):
    names = ["cub_scan", "missing_wait", "uses_texture", "float_atomics"]
    lines = [f'add_test({name} "{bench.samples / name}")\n' for name in names]
    (bench.folder / "CTestTestfile.cmake").write_text("".join(lines))
    bench.hunt(["ctest"], "--junit", "junit.xml", exits=1)
    assert not_passed(bench.folder / "junit.xml") == (4, {"missing_wait": "failure", "uses_texture": "error"})
    bench.hunt(["ctest"], "--baseline", "hunt", "--skip", "uses_texture", into="again")


def test_under_pytest_only_the_racy_test_fails_and_a_baseline_lets_it_pass(bench):
    pytest.importorskip("torch")
    (bench.folder / "test_ops.py").write_text(TORCH_SUITE)
    command = [sys.executable, "-m", "pytest", "-q", "test_ops.py"]
    bench.hunt(command, "--junit", "junit.xml", exits=1)
    assert not_passed(bench.folder / "junit.xml") == (4, {"test_ops.py::test_side_stream": "failure"})
    bench.hunt(command, "--baseline", "hunt", into="again")
