"""The tarball and the wheel, each installed outside the checkout."""

import re
import subprocess
import sys
import zipfile

import pytest
from conftest import ROOT


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    subprocess.run([ROOT / "dev", "package", folder], check=True)
    return folder


@pytest.fixture(params=["tarball", "wheel"])
def prefix(request, shell, packages):
    if request.param == "tarball":
        (tarball,) = packages.glob("*.tar.gz")
        shell.run("tar", "-xzf", tarball)
        return shell.folder / tarball.name.removesuffix(".tar.gz")
    shell.run(sys.executable, "-m", "venv", "environment")
    shell.run("environment/bin/pip", "install", "--no-index", *packages.glob("*.whl"))
    return shell.folder / "environment"


def test_a_package_explains_records_and_starts_its_worker(stand_in, prefix):
    program = prefix / "bin/culprit"
    assert (
        "reset_row caused" in stand_in.run(program, "explain", stand_in.trace("late_error"), exits=1).stdout
    )
    assert "guilty" in stand_in.run(program, "record", "--", stand_in.scenario, "fault", exits=1).stderr
    stand_in.run(
        prefix / "share/culprit/surefire/bin/java", "-jar", stand_in.parts / "stand_in.jar", "count", 1
    )
    assert len(list(stand_in.folder.glob("target/culprit/*.culprit"))) == 1
    replayed = stand_in.run(program, "replay", stand_in.trace("missing_wait"), exits=3, LD_LIBRARY_PATH="")
    assert "needs a GPU" in replayed.stdout


def test_a_package_needs_nothing_of_the_checkout_and_has_a_notice_for_each_library(shell, prefix):
    private = prefix / "lib/culprit"
    own = [prefix / "bin/culprit", prefix / "lib/libculprit.so", *private.glob("*culprit*")]
    assert len(own) == 5
    for binary in own:
        assert str(ROOT) not in shell.run("ldd", binary).stdout, binary
    notice = (prefix / "share/doc/culprit/NOTICE.md").read_text()
    libraries = {re.match(r"lib\w+", path.name)[0] for path in private.glob("lib*")} - {"libculprit_recorder"}
    assert "libdw" in libraries
    assert {name for name in libraries if f"`{name}`" not in notice} == set()
    for licence in re.findall(r"\((licenses/.*?|LICENSE)\)", notice):
        assert (prefix / "share/doc/culprit" / licence).stat().st_size > 500


@pytest.mark.parametrize(("extra", "suffix"), [("cu12", "-cu12"), ("cu13", "")])
def test_the_wheels_extras_ask_for_nvidias_libraries(packages, extra, suffix):
    (wheel,) = packages.glob("*.whl")
    (metadata,) = (
        part / "METADATA" for part in zipfile.Path(wheel).iterdir() if part.name.endswith(".dist-info")
    )
    wanted = re.findall(rf"(?m)^Requires-Dist: ([\w-]+).*extra == .{extra}.$", metadata.read_text())
    assert sorted(wanted) == [f"nvidia-cuda-cupti{suffix}", f"nvidia-cuda-sanitizer-api{suffix}"]


def test_the_links_in_a_packages_manual_lead_to_its_own_files(prefix):
    links = [
        page.parent / target
        for page in (prefix / "share/doc/culprit").rglob("*.md")
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    ]
    assert len(links) > 20
    assert [link for link in links if not link.exists()] == []
