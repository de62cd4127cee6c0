import json
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import pytest
from support.cli import DEMO, QUICK, ROOT, write

STORED = sorted((ROOT / "tests/report/stored").glob("*.json"))
# The others hold no measurement, and stored_test.cpp opens them.
MEASURED = [path for path in STORED if json.loads(path.read_text())["context"]]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data + "\n"


def all_keys(value):
    if isinstance(value, list):
        return {key for item in value for key in all_keys(item)}
    if not isinstance(value, dict):
        return set()
    free_form = ("scenario", "settings", "sources", "peak_tops", "external_data_sha256")
    free_form += ("tops", "over_current_events", "tools", "graphs", "plugins")
    return set(value) | all_keys([item for key, item in value.items() if key not in free_form])


def is_within(part, whole):
    if isinstance(part, dict):
        return all(is_within(value, whole[key]) for key, value in part.items())
    if isinstance(part, list):
        return all(is_within(*pair) for pair in zip(part, whole, strict=True))
    return part == whole


def test_the_html_is_self_contained_and_opens_on_the_answer(headroom):
    headroom("run", DEMO / "scenario.yml", "--iterations", 400, "--batch", "1,2", "--out", "out")
    page, html = Page("out/report.html"), Path("out/report.html").read_text()
    titles = [
        "Latency",
        "Batch sizes",
        "Roofline",
        "Timeline",
        "Stages",
        "Quality",
        "Device",
        "Context",
    ]
    assert re.findall("<h2>(.*?)</h2>", html) == titles
    assert page.text.index("Top-1\n94.0%") < page.text.index("Inferences by latency")
    sources = [attrs["src"] for _, attrs in page.tags if "src" in attrs]
    assert len(sources) == 12
    assert all(source.startswith("data:image/png;base64,iVBOR") for source in sources)
    assert not {"script", "link", "a"} & {tag for tag, _ in page.tags}
    assert not re.search(r"url\(|\b(nan|inf)\b", re.sub(r'src="[^"]*"', "", html))
    assert "- Top-1: **94.0%**" in Path("out/report.md").read_text()


def test_users_text_stays_text(headroom):
    hostile = '<script>"x"|[a](b)\x1b[2J'
    shutil.copytree(DEMO / "images/shirt", f"images/{hostile}")
    shutil.copytree(DEMO / "images/bag", "images/bag")
    names = json.dumps([*"abcdef", hostile, "h", "bag", "j"])
    flags = ("--dataset", "images", "--set", f"model_wrapper.class_names={names}")
    result = headroom(
        "run", DEMO / "scenario.yml", *QUICK, *flags, "--report-name", hostile, "--out", "out"
    )
    page = Page("out/report.html")
    assert "script" not in {tag for tag, _ in page.tags}
    assert page.text.count(hostile) > 3
    assert "\x1b" not in result.stdout
    prose = [
        line
        for line in Path("out/report.md").read_text().splitlines()
        if not line.startswith("    ")
    ]
    assert not re.search(r'(?<!\\)<script|"\||(?<!\\)\[a\]', "\n".join(prose))


def test_a_report_can_be_made_again_from_the_result(headroom):
    headroom("run", DEMO / "scenario.yml", *QUICK, "--repeats", 2, "--out", "first")
    headroom("report", "first/result.json", "--out", "second")
    for name in ("report.html", "report.md"):
        assert Path("first", name).read_text() == Path("second", name).read_text()


@pytest.mark.parametrize("path", MEASURED, ids=lambda path: path.name)
def test_stored_records_open_whole(headroom, path):
    assert is_within(json.loads(path.read_text()), headroom.record("report", path, "--out", "out"))
    assert json.loads(path.read_text())["context"]["started_at"] in Page("out/report.html").text


def test_the_manual_names_every_key(headroom):
    records = [headroom.quick(DEMO / "scenario.yml", "--require", "partial==false")]
    records += [headroom.record("platforms"), *(json.loads(path.read_text()) for path in STORED)]
    logs = sorted((ROOT / "tests/analysis/logs/samples").iterdir())
    records += [headroom.record("explain", path) for path in logs]
    manual = (ROOT / "docs/reference/record.md").read_text()
    named = {word for span in re.findall("`(.*?)`", manual) for word in re.findall(r"\w+", span)}
    assert all_keys(records) - named == set()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format_version": 99}', "upgrade Headroom"),
        ('{"format_version": 1, "timing": 5}', "damaged"),
        ('{"format_version": 1, "runs": [{"samples": {"at_s": [1]}}]}', "unequal length"),
        ('{"format_version": 1', "not valid JSON"),
        ("[]", "not a Headroom result"),
    ],
)
def test_what_is_not_a_result(headroom, content, message):
    assert message in headroom.refusal("report", write("r.json", content))
