"""The commands of the README and the walk-throughs."""

import console
import pytest
from locations import CUDF, MANUAL

PAGES = [
    page for page in [MANUAL / "README.md", *sorted(MANUAL.glob("docs/*.md"))] if console.steps(page, True)
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_shows_what_its_commands_print(bench, page):
    commands = console.steps(page, needs_gpu=True)
    if "torch" in console.script(commands):
        pytest.importorskip("torch")
    if "cudf_jobs" in console.script(commands) and not CUDF.exists():
        pytest.skip("the jobs on libcudf are not built")
    for name, sample in (
        {sample.name: sample for sample in bench.samples.iterdir()} | {"cudf": CUDF}
    ).items():
        (bench.folder / name).symlink_to(sample)
    done = bench.run("bash", "-c", console.script(commands), KVIKIO_COMPAT_MODE="ON")
    console.compare(commands, done.stdout)
