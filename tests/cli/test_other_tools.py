"""Where another tool holds CUPTI or the Sanitizer API, culprit names it and says what to do."""

import re
import shutil
import sys

from conftest import unwrapped


def refusal(stand_in, *preloads, **variables):
    preloads = ":".join(str(stand_in.parts / name) for name in preloads)
    (line,) = stand_in.unchanged(stand_in.scenario, "launches", LD_PRELOAD=preloads, **variables)
    assert line.startswith("not recording: ")
    return line


def test_a_preloaded_profiler_is_named(stand_in):
    line = refusal(stand_in, "libcupti.so.13", "libprofiler.so")
    assert line.endswith("probably libprofiler.so, which uses CUPTI; take it out of LD_PRELOAD")


def test_a_user_of_the_sanitizer_api_is_named_before_a_library_that_only_links_cupti(stand_in):
    line = refusal(stand_in, "libprofiler.so", "libstream_checker.so", STAND_IN_CUPTI_HELD=1)
    assert line.endswith(
        "probably libstream_checker.so, which uses the Sanitizer API; take it out of LD_PRELOAD"
    )


def test_a_library_that_the_program_loaded_is_named_in_a_hunts_report(stand_in):
    script = """
import ctypes, sys
for name in ("libcupti.so.13", "libprofiler.so", "libscenarios.so"):
    library = ctypes.CDLL(f"{sys.argv[1]}/{name}", ctypes.RTLD_GLOBAL)
library.scenario_padding(0)
"""
    text = stand_in.culprit("hunt", "--", sys.executable, "-c", script, stand_in.parts, exits=3).stdout
    assert "probably libprofiler.so, which uses CUPTI; turn its profiling or checking off" in unwrapped(text)


def test_a_tool_that_starts_the_program_is_named_by_the_library_that_it_injects(stand_in):
    injected = shutil.copy(stand_in.parts / "libprofiler.so", stand_in.folder / "libsanitizer-collection.so")
    line = refusal(stand_in, injected, STAND_IN_CUPTI_HELD=1)
    assert line.endswith("compute-sanitizer holds CUPTI; run the program without it")


def test_doctor_names_the_preload_that_holds_the_real_sanitizer_api(shell):
    library = re.search(r"ok +check +(.*) loads", shell.culprit("doctor", exits=3).stdout)[1]
    preloads = f"{library}:{shell.build}/tests/stand_in/libstream_checker.so"
    text = shell.culprit("doctor", exits=3, LD_PRELOAD=preloads).stdout
    assert re.search(
        r"limited +check .*another tool holds it, .*libstream_checker\.so; run culprit without", text
    )
