"""The installed folder can move, and its libraries can load into any process on an old Linux."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from conftest import BUILD

GLIBC = re.compile(r"lib(c|m|dl|rt|pthread)\.so\.\d|ld-linux.*")
SHIM = "lib/libculprit.so"
RECORDER = "lib/culprit/libculprit_recorder.so"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install").resolve()
    cmake = os.environ.get("CULPRIT_CMAKE", "cmake")
    subprocess.run([cmake, "--install", BUILD, "--prefix", folder / "first"], check=True)
    return (folder / "first").rename(folder / "moved")


def readelf(option, path):
    tool = os.environ.get("CULPRIT_READELF", "readelf")
    return subprocess.check_output([tool, "--wide", option, path], text=True)


def needed_beyond_glibc(path):
    names = re.findall(r"\(NEEDED\).*\[(.*)\]", readelf("--dynamic", path))
    assert "libc.so.6" in names
    return {name for name in names if not GLIBC.fullmatch(name)}


def exports(path):
    rows = [line.split() for line in readelf("--dyn-syms", path).splitlines()]
    return {
        row[7] for row in rows if len(row) >= 8 and row[4] in ("GLOBAL", "WEAK", "UNIQUE") and row[6] != "UND"
    }


def binaries(prefix):
    private = [path for path in (prefix / "lib/culprit").iterdir() if path.suffix != ".fatbin"]
    return [prefix / "bin/culprit", prefix / SHIM, *private]


def test_the_moved_folder_finds_its_own_parts(shell, prefix):
    program = prefix / "bin/culprit"
    explained = shell.run(program, "explain", shell.trace("late_error"), "--symbols", shell.symbols, exits=1)
    assert "late_error.cu:29" in explained.stdout
    # Only the worker can say this.
    assert "needs a GPU" in shell.run(program, "replay", shell.trace("missing_wait"), exits=3).stdout
    assert shell.run(program, "record", "--", "printenv", "LD_PRELOAD").stdout == f"{prefix / SHIM}\n"


def test_the_moved_shim_loads_its_recorder(shell, prefix):
    script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).InitializeInjection()"
    # Only the recorder reads this setting, and it stops there, with or without a driver.
    result = shell.run(sys.executable, "-c", script, prefix / SHIM, CULPRIT_MAX_SIZE="lots")
    assert "not recording: CULPRIT_MAX_SIZE" in result.stderr


@pytest.fixture
def in_environment(prefix, tmp_path):
    """A copy of the installed folder, to put wheels' files into."""
    return shutil.copytree(prefix, tmp_path / "environment", copy_function=os.link)


@pytest.mark.parametrize(
    "wheel",
    [
        "lib/python3.12/site-packages/nvidia/cu13",
        "lib/python3.9/dist-packages/nvidia/cuda_cupti",
        "nvidia/cu13",
    ],
)
def test_the_recorder_finds_the_libcupti_of_a_wheel(stand_in, in_environment, wheel):
    # A release that no toolkit on this machine can have.
    stand_in.environment["STAND_IN_CUDA_VERSION"] = "99000"
    cupti = in_environment / wheel / "lib/libcupti.so.99"
    cupti.parent.mkdir(parents=True)
    shutil.copy(stand_in.environment.pop("CULPRIT_CUPTI"), cupti)
    log = stand_in.run(stand_in.scenario, "launches", LD_PRELOAD=in_environment / SHIM, CULPRIT_LOG=1).stderr
    assert f"using {cupti}\n" in log
    assert stand_in.steps(*stand_in.traces()) == [1]


@pytest.mark.parametrize(
    ("folder", "has_racecheck"),
    [("cu13/lib", False), ("cuda_sanitizer_api/lib", False), ("cu13/compute-sanitizer", True)],
)
def test_doctor_loads_the_sanitizer_api_of_a_wheel(shell, in_environment, folder, has_racecheck):
    toolkits = re.search(r"ok +check +(.*) loads", shell.culprit("doctor", exits=3).stdout)[1]
    folder = in_environment / "lib/python3.12/site-packages/nvidia" / folder
    for part in (folder, folder.parent / "bin"):
        part.mkdir(parents=True)
        (part / "compute-sanitizer").touch(0o700)
    library = shutil.copy(toolkits, folder)
    text = shell.run(in_environment / "bin/culprit", "doctor", exits=3, PATH="", CUDA_HOME="/gone").stdout
    assert re.search(rf"ok +check +{re.escape(library)} loads", text)
    if not os.path.exists("/usr/local/cuda/bin/compute-sanitizer"):
        assert bool(re.search(r"ok +racecheck", text)) == has_racecheck


def test_the_probes_gpu_code_travels_along(prefix):
    assert (prefix / "lib/culprit/patches.fatbin").stat().st_size > 0


def test_every_library_but_glibc_travels_along(prefix):
    bundled = {path.name for path in (prefix / "lib/culprit").iterdir()}
    for path in binaries(prefix):
        assert needed_beyond_glibc(path) <= bundled, path
    assert "$ORIGIN/../lib/culprit" in readelf("--dynamic", prefix / "bin/culprit")
    assert "$ORIGIN" in readelf("--dynamic", prefix / RECORDER)


def test_nothing_needs_a_glibc_past_2_28(prefix):
    for path in binaries(prefix):
        minors = re.findall(r"Name: GLIBC_2\.(\d+)", readelf("--version-info", path))
        assert max(map(int, minors)) <= 28, path


def test_the_shim_needs_only_glibc_and_the_recorder_no_cpp_runtime(prefix):
    assert needed_beyond_glibc(prefix / SHIM) == set()
    assert needed_beyond_glibc(prefix / RECORDER) == {"libunwind.so.8"}
    assert not any(re.match(r"libstdc|libgcc", name) for name in needed_beyond_glibc(unwinder(prefix)))


def test_only_the_entries_are_exported(prefix):
    assert exports(prefix / RECORDER) == {"InitializeInjection"}
    assert exports(prefix / SHIM) == {
        "__asan_default_options",
        "InitializeInjection",
        "InitializeInjectionNvtx2",
        "InitializeInjectionNvtxExtension",
        "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE",
    }


def unwinder(prefix):
    return prefix / "lib/culprit/libunwind.so.8"


def test_libunwind_cannot_take_over_a_programs_exceptions(prefix):
    names = exports(unwinder(prefix))
    assert "unw_backtrace" in names
    assert [name for name in names if name.startswith("_Unwind_")] == []
