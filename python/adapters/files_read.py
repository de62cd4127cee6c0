"""Learns which files a user's model depends on, so that no result outlives a change to one."""

import ast
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
# The standard library and the adapters belong to the interpreter's and to Headroom's version.
OTHER_FOLDERS = [
    sysconfig.get_path("stdlib"),
    str(Path(__file__).parents[1]),
    "/proc",
    "/sys",
    "/dev",
]

opened: set[Path] = set()
temporary: list[str] = []


def note_temporary(event: str, arguments: tuple[Any, ...]) -> None:
    """PyTorch and TensorFlow import modules that they write themselves, and delete at exit."""
    if event in ("tempfile.mkdtemp", "tempfile.mkstemp"):
        temporary.append(os.path.abspath(os.fsdecode(arguments[0])))


sys.addaudithook(note_temporary)


@contextmanager
def noting_opened_files() -> Iterator[None]:
    is_noting = True

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if not is_noting or event != "open" or not isinstance(arguments[0], str | os.PathLike):
            return
        if arguments[2] & os.O_ACCMODE == os.O_RDONLY:
            opened.add(Path(arguments[0]).absolute())

    sys.addaudithook(note)
    try:
        yield
    finally:
        is_noting = False


def is_users(path: Path) -> bool:
    if PACKAGE_FOLDERS & set(path.parts):
        return False
    if any(path.is_relative_to(folder) for folder in OTHER_FOLDERS + temporary):
        return False
    return path.suffix != ".pyc" and os.path.isfile(path)


@cache
def named_in(source: Path) -> set[Path]:
    """Native code, such as that of safetensors, opens files unseen, but the source names them."""
    texts: set[str] = set()
    with suppress(SyntaxError, ValueError):
        nodes = ast.walk(ast.parse(source.read_bytes()))
        texts = {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}
    # A library outside site-packages has a million texts, and a path for each would take a minute.
    paths = (os.path.join(folder, text) for text in texts for folder in (source.parent, ""))
    return {Path(path).absolute() for path in paths if os.path.isfile(path)}


def files_read() -> list[str]:
    """An installed package is told by its first file, unless Headroom itself has pinned it."""
    modules = {
        name: Path(file).absolute()
        for name, module in list(sys.modules.items())
        if isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
    }
    sources = {path for path in modules.values() if is_users(path)}
    named = {path for source in sources if source.suffix == ".py" for path in named_in(source)}
    files = sources | set(filter(is_users, opened | named))
    if not sys.flags.ignore_environment:
        files |= {
            path
            for name, path in modules.items()
            if "." not in name and PACKAGE_FOLDERS & set(path.parts)
        }
    return sorted({os.path.normpath(path) for path in files})
