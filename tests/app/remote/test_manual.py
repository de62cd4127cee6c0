"""The manual's commands. Those in `console` blocks run, and the others' flags must exist."""

import os
import re
import shutil
import subprocess

import pytest
from support.cli import BUILD, ROOT, write

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name
)
def test_its_commands_run(sshd, tools, page, tmp_path, monkeypatch):
    for name in ("orin", "thor"):
        sshd.add(name, [tmp_path])
    monkeypatch.setenv("PATH", str(BUILD / "bin"), prepend=os.pathsep)
    shutil.copytree(ROOT / "examples", "examples")
    for text in blocks(page, "yaml"):
        if named := re.match(r"# (\S+\.yml)\n", text):
            write(named[1], text)
    for command in "".join(blocks(page, "console")).splitlines():
        # Two timings of a busy machine may differ by any share.
        lenient = " --fail-if-slower 1000%" if "--baseline" in command else ""
        result = subprocess.run(
            command.removeprefix("$ ") + lenient, shell=True, capture_output=True, text=True
        )
        assert result.returncode == 0, (command, result.stderr)


def test_every_flag_that_it_shows_exists(headroom):
    commands = re.findall(r"^  (\w+)  ", headroom("--help").stdout, re.M)
    known = {
        name: set(re.findall(r"--[\w-]+", headroom(name, "--help").stdout)) for name in commands
    }
    text = "\n".join(page.read_text() for page in PAGES)
    uses = re.findall(r"(?:^|`|\$ |    )headroom ([a-z]+)([^`#\n]*)", text, re.M)
    assert len(uses) > 50
    for command, rest in uses:
        own = re.split(r" -- | --ros-args", re.sub(r"'.*?'", "", rest))[0]
        assert set(re.findall(r"(?<= )--[\w-]+", own)) <= known[command], (command, rest)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles
            ], path
