"""The HTML report, the timeline, and suppressions."""

import json
import os
import re
import shutil
import xml.etree.ElementTree as ET
from html.parser import HTMLParser

import pytest

TAGS = re.compile(
    "html|head|meta|title|style|body|article|footer|h1|h2|p|pre|span|b|code|div|dl|dt|dd|details|summary|"
    "table|tbody|tr|td|svg|g|rect|text|line|path|polygon"
)


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.markup, self.tags, self.attributes, self.text = markup, set(), set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data + " "

    def assert_inert(self):
        assert [tag for tag in self.tags if not TAGS.fullmatch(tag)] == []
        assert not any(name.startswith("on") or name in ("src", "href") for name in self.attributes)

    def picture(self):
        return ET.fromstring(re.search(r"(?s)<svg.*?</svg>", self.markup)[0])


def page_of(shell, *arguments, exits=1):
    shell.culprit(*arguments, "--html", "page.html", exits=exits)
    page = Page((shell.folder / "page.html").read_text())
    page.assert_inert()
    return page


def test_a_race_has_its_proof_lanes_stacks_and_allocation(shell):
    page = page_of(shell, "explain", shell.trace("missing_wait_minimized"))
    order = [
        "race:",
        "make stream 3 wait",
        "missing_wait.cu:10",
        "missing_wait.cu:20",
        "lookup.cuh:27 used",
        "missing wait",
        "the wait that it lacks",
        "5 of 5 replays",
    ]
    places = [page.text.index(words, page.text.index("race:")) for words in order]
    assert places == sorted(places)
    picture = page.picture()
    assert [box.find("text").text for box in picture.findall("g[@class='involved']")] == [
        "#6 build_index",
        "#7 gather",
    ]
    assert len(picture.findall("path[@class='missing']")) == 1
    assert len(picture.findall("path[@class='wait']")) >= 2


def test_check_shows_a_use_after_the_free(shell):
    page = page_of(shell, "check", shell.trace("measured/dangling_pointer"))
    assert re.search(r"made #6 .* freed #9 .* access #10 twice", page.text)
    assert page.picture().findall("path[@class='missing']") == []


def test_many_traces_one_with_no_fault_and_a_hunt_have_pages(shell):
    text = page_of(shell, "explain", shell.trace("late_error"), shell.trace("two_suspects")).text
    assert text.count("Stacks") == 2
    assert "by kernel" in text
    assert "No fault" in page_of(shell, "explain", shell.trace("missing_wait"), exits=0).text
    shell.culprit("hunt", "-o", "hunt", "--html", "page.html", "--", "true", exits=3)
    text = Page((shell.folder / "page.html").read_text()).text
    assert re.search(r"cannot tell: +no GPU work was recorded +next +check that the command runs CUDA", text)
    assert (shell.folder / "hunt/report.html").read_text() == (shell.folder / "page.html").read_text()


def test_an_undecided_suspect_has_the_room_of_a_finding_and_a_next_step(shell):
    page = page_of(shell, "check", shell.trace("measured/event_too_early"), exits=3)
    (article,) = (part for part in page.markup.split("<article>") if "cannot tell:</span> race:" in part)
    text = " ".join(Page(article).text.split())
    for words in (
        "why a replay must show",
        "next run culprit check on this trace",
        "Stacks",
        "Legend",
        "id race-",
    ):
        assert words in text
    assert len(page.picture().findall("path[@class='missing']")) == 1
    assert "races could not run" in " ".join(text.partition("Coverage")[2].split())


def test_a_page_has_the_source_around_a_line_as_text(shell):
    source = shell.folder / "samples/bugs/late_error.cu"
    source.parent.mkdir(parents=True)
    source.write_text("".join(f"<script>line_{number}();</script>\n" for number in range(1, 32)))
    os.utime(source, (1, 1))
    page = page_of(shell, "explain", shell.trace("late_error"), "--symbols", shell.symbols)
    assert re.findall(r"<script>line_(\d+)", page.text) == ["27", "28", "29", "30", "31"]
    assert '<div class="here"><span>29</span>' in page.markup
    many = ["explain", shell.trace("late_error"), shell.trace("missing_wait"), "--symbols", shell.symbols]
    assert "29 | <script>line_29" in shell.culprit(*many, exits=1).stdout


def test_names_stay_text_and_name_no_file(shell):
    (shell.folder / "deep/er").mkdir(parents=True)
    shell.run(shell.build / "tests/cli/write_escapes_trace", "deep/er/odd.culprit")
    assert "<script>alert(1)</script>" in page_of(shell, "explain", "deep/er/odd.culprit").text
    shell.culprit("check", "deep/er/odd.culprit", exits=3)
    shell.culprit("pack", "deep/er/odd.culprit")
    shell.culprit("show", "deep/er/odd.culprit", "--perfetto", "timeline.json")
    assert "<script>" in str(json.loads((shell.folder / "timeline.json").read_text()))
    files = {path.name for path in shell.folder.rglob("*")}
    assert files == {"deep", "er", "odd.culprit", "odd.pack.culprit", "page.html", "timeline.json"}


@pytest.mark.skipif(shutil.which("chromium") is None, reason="Chromium is not installed")
def test_chromium_reads_the_page_as_it_was_meant(shell):
    shell.run(shell.build / "tests/cli/write_escapes_trace", "odd.culprit")
    for trace in ("odd.culprit", shell.trace("missing_wait_minimized")):
        written = page_of(shell, "explain", trace)
        # Its sandbox does not start as root or in most containers.
        flags = ["--headless", "--no-sandbox", f"--user-data-dir={shell.folder}/profile", "--dump-dom"]
        loaded = Page(shell.run("chromium", *flags, f"file://{shell.folder}/page.html", TMPDIR="/tmp").stdout)
        loaded.assert_inert()
        assert loaded.text.split() == written.text.split()


@pytest.mark.parametrize("flags", [["explain", "--html"], ["check", "--html"], ["show", "--perfetto"]])
def test_no_result_goes_over_a_trace(shell, flags):
    shutil.copy(shell.trace("missing_wait"), shell.folder / "app.culprit")
    assert "it is a trace" in shell.refusal(*flags, "app.culprit", "app.culprit")


def timeline(shell, name, *flags):
    assert shell.culprit("show", shell.trace(name), "--perfetto", "timeline.json", *flags).stdout == ""
    return json.loads((shell.folder / "timeline.json").read_text())["traceEvents"]


@pytest.mark.parametrize("name", ["every_operation", "three_phases_window", "late_error_flight"])
def test_a_timeline_has_each_operation_once_and_no_overlap_in_a_track(shell, name):
    slices = [event for event in timeline(shell, name) if event["ph"] == "X"]
    listed = shell.json("show", shell.trace(name))["operations"]
    assert [event["args"]["id"] for event in slices] == [operation["id"] for operation in listed]
    ends = {}
    for event in slices:
        assert round(event["ts"] * 1000) >= ends.get(event["tid"], 0)
        ends[event["tid"]] = round((event["ts"] + event["dur"]) * 1000)


def test_a_timeline_has_named_tracks_and_an_arrow_for_a_wait(shell):
    events = timeline(shell, "missing_wait", "--from", 12)
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    (gather,) = (event for event in events if event["name"] == "gather")
    assert tracks[gather["tid"]] == "stream 3"
    arrows = [(event["ph"], tracks[event["tid"]]) for event in events if event["name"] == "wait"]
    assert arrows == [("s", "stream 2"), ("f", "thread 1")]


def check_with(shell, text, name="over_read", exits=0):
    (shell.folder / "known.txt").write_bytes(text.encode())
    return shell.json("check", shell.trace(f"measured/{name}"), "--suppress", "known.txt", exits=exits)


def test_a_suppressed_finding_is_listed_but_no_gpu_still_cannot_tell(shell):
    (finding,) = check_with(shell, "", exits=1)["findings"]
    for line in (f"id:{finding['id']}", "kernel:to_up*", "stack:over_read+*"):
        report = check_with(shell, f"{line}\nkernel:other\n", exits=3)
        assert (report["findings"], report["suppressed"]) == ([], [finding])
        assert [note for note in report["notes"] if "suppression" in note] == [
            "the suppression at known.txt:2 matched nothing"
        ]


def test_a_file_of_suppressions_as_people_save_it(shell):
    report = check_with(shell, '\ufeff# known bugs\r\n\r\n  Kernel = "to_upper"  # since May', exits=3)
    assert len(report["suppressed"]) == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\r\nkernal:x", "known.txt:2: 'kernal' is not a key; did you mean 'kernel'"),
        ("gather", "is not like id:"),
    ],
)
def test_a_wrong_suppression_stops_hunt_before_the_program(shell, text, words):
    (shell.folder / "known.txt").write_bytes(text.encode())
    assert words in shell.refusal("hunt", "--suppress", "known.txt", "--", "touch", "ran")
    assert shell.files() == ["known.txt"]
