"""The manual's commands work, its flags are the program's, and its links lead somewhere."""

import re
import shutil

import console
import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", ROOT / "NOTICE.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = [
    line
    for page in PAGES
    for block in console.blocks(page, "sh")
    for line in block.splitlines()
    # Those need a cluster's folder, or a hunt that found something.
    if line.startswith("culprit ") and "/mnt/traces" not in line and "--verify" not in line
]


def path_for(shell):
    return f"{shell.program.parent}:{shell.environment['PATH']}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if console.steps(page, False)], ids=lambda page: page.stem
)
def test_a_page_shows_what_its_commands_print(shell, page):
    commands = console.steps(page, needs_gpu=False)
    (shell.folder / "tests").symlink_to(ROOT / "tests")
    console.compare(commands, shell.run("bash", "-c", console.script(commands), PATH=path_for(shell)).stdout)


@pytest.mark.parametrize("line", EXAMPLES)
def test_an_example_is_accepted(shell, line):
    for program in ("your-program", "tests"):
        (shell.folder / program).symlink_to(shutil.which("true"))
    shutil.copy(shell.trace("missing_wait"), shell.folder / "app.culprit")
    (shell.folder / "known.txt").write_text("kernel:gather\n")
    done = shell.run("bash", "-c", f"{line}\necho $?", PATH=path_for(shell))
    # With no GPU, most of them cannot tell.
    assert done.stdout.splitlines()[-1] in ("0", "3"), done.stderr


def test_the_manual_and_the_help_have_the_same_flags(shell):
    manual = "".join(page.read_text() for page in PAGES)
    commands = re.findall(r"(?m)^  ([a-z]+)  ", shell.culprit("--help").stdout)
    assert {"hunt", "minimize", "doctor"} <= set(commands)
    for command in commands:
        flags = set(re.findall(r"--[a-z-]+", shell.culprit(command, "--help").stdout))
        if command == "fuzz":
            flags.update(re.findall(r"--[a-z-]+", shell.culprit(command, "--help", "--").stdout))
        assert {flag for flag in flags - {"--help", "--output"} if flag not in manual} == set()
        for usage in re.findall(rf"(?m)^culprit {command} (.*?)(?: -- .*)?$", manual):
            assert set(re.findall(r"--[a-z-]+", usage)) <= flags, usage


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
