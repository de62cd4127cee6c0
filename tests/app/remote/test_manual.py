"""The manual's commands and links.

The commands in `console` blocks run here. Those in other blocks need a GPU, a download or the
reader's own files, so only their flags are checked.
"""

import os
import re
import shutil
import subprocess

import pytest
from support.cli import BUILD, ROOT, write

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# After a slash, it is a part of an address in another project.
OWN_PAGE = rb"(?<!\w/)docs/[\w/-]+\.md"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def name_of(page):
    return str(page.relative_to(ROOT))


def links_in(page):
    return re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")], ids=name_of)
def test_its_commands_run(tools, page, request, tmp_path, monkeypatch):
    commands = re.findall(r"^\$ (.*)", "".join(blocks(page, "console")), re.M)
    assert commands
    if any("--target" in command for command in commands):
        for name in ("orin", "thor"):
            request.getfixturevalue("sshd").add(name, [tmp_path])
    monkeypatch.setenv("PATH", str(BUILD / "bin"), prepend=os.pathsep)
    # With a URL for their mirror, these models count as remote, as they do for a user.
    monkeypatch.setenv("HEADROOM_KENNING_MIRROR", "http://127.0.0.1:9")
    shutil.copytree(ROOT / "examples", "examples")
    for text in blocks(page, "yaml"):
        if named := re.match(r"# (\S+\.yml)\n", text):
            write(named[1], text)
    for line in commands:
        command, _, code = line.partition("  # exits with ")
        # Two timings of a busy machine may differ by any share.
        lenient = " --fail-if-slower 1000%" if "--baseline" in command else ""
        shell = ["bash", "-o", "pipefail", "-c", command + lenient]
        result = subprocess.run(shell, capture_output=True, text=True)
        assert result.returncode == int(code or 0), (command, result.stderr)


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


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_its_links_lead_somewhere(page):
    for path, anchor in links_in(page):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            prose = re.sub(r"^```.*?^```", "", target.read_text(), flags=re.S | re.M)
            titles = re.findall(r"^#+ (.*)", prose, re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles
            ], (path, anchor)


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {(index.parent / path).resolve() for path, _ in links_in(index)}
    assert {page.resolve() for page in ROOT.glob("docs/**/*.md") if page != index} - listed == set()


def test_the_pages_that_the_code_names_exist():
    folders = ("src", "include", "plugins", "python", "examples", "packaging", "cmake", "bench")
    files = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file()]
    named = {name for path in files for name in re.findall(OWN_PAGE, path.read_bytes())}
    assert len(named) > 10
    assert {name for name in named if not (ROOT / name.decode()).exists()} == set()
