"""The commands of the README and the walk-throughs."""

import console
import pytest
from locations import MANUAL

PAGES = [
    page for page in [MANUAL / "README.md", *sorted(MANUAL.glob("docs/*.md"))] if console.steps(page, True)
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_shows_what_its_commands_print(bench, page):
    commands = console.steps(page, needs_gpu=True)
    if "torch" in console.script(commands):
        pytest.importorskip("torch")
    for sample in bench.samples.iterdir():
        (bench.folder / sample.name).symlink_to(sample)
    console.compare(commands, bench.run("bash", "-c", console.script(commands)).stdout)
