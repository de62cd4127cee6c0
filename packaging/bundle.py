"""Gives an installed tree the libraries that it needs, and their licences."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

ONNXRUNTIME_VERSION = "1.24.2"
# Every machine has these.
OF_GLIBC = re.compile(r"lib(c|m|mvec|dl|rt|util|pthread|resolv)\.so|ld-linux")
PERMISSIVE = {
    *("0BSD", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "bzip2-1.0.6", "curl", "IJG", "MIT"),
    *("Zlib", "zlib-acknowledgement", "GPL-3.0-only WITH GCC-exception-3.1"),
}
# Only as shared libraries, which a user can replace.
WEAK_COPYLEFT = {"LGPL-2.1-only", "LGPL-2.1-or-later"}


@dataclass(frozen=True)
class Component:
    name: str
    version: str
    licence: str
    # As its makers packed it. The environment's copy has this machine's paths written into it.
    folder: Path
    files: tuple[str, ...] = ()


def components_of(environment: Path) -> dict[str, Component]:
    entries = (json.loads(path.read_text()) for path in environment.glob("conda-meta/*.json"))
    return {
        entry["name"]: Component(
            entry["name"],
            entry["version"],
            entry.get("license", "unknown"),
            Path(entry["link"]["source"]),
            tuple(entry["files"]),
        )
        for entry in entries
    }


def protozero(environment: Path) -> Component:
    """Its headers come without their licence, which is kept beside this file."""
    header = (environment / "include/protozero/version.hpp").read_text()
    [version] = re.findall(r'PROTOZERO_VERSION_STRING "(.*)"', header)
    return Component(
        "protozero", version, "BSD-2-Clause AND Apache-2.0", Path(__file__).parent / "protozero"
    )


def allows_bundling(licence: str, is_shared: bool) -> bool:
    allowed = PERMISSIVE | WEAK_COPYLEFT if is_shared else PERMISSIVE
    return any(set(choice.split(" AND ")) <= allowed for choice in licence.split(" OR "))


def elf_files(tree: Path) -> list[Path]:
    files = (path for path in sorted(tree.rglob("*")) if path.is_file() and not path.is_symlink())
    return [path for path in files if path.read_bytes()[:4] == b"\x7fELF"]


def add_onnxruntime(bundled: Path, architecture: str, work: Path) -> Component:
    """Microsoft's own build for the CPU, which needs no other library."""
    folder = work / "onnxruntime"
    download = [
        sys.executable,
        "-m",
        "pip",
        "download",
        "--quiet",
        "--no-deps",
        "--only-binary=:all:",
    ]
    wanted = [f"--platform=manylinux_2_28_{architecture}", f"onnxruntime=={ONNXRUNTIME_VERSION}"]
    subprocess.run([*download, f"--dest={folder}", *wanted], check=True)
    (folder / "info/licenses").mkdir(parents=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        library = wheel.read(f"onnxruntime/capi/libonnxruntime.so.{ONNXRUNTIME_VERSION}")
        (bundled / "libonnxruntime.so.1").write_bytes(library)
        for name in ("LICENSE", "ThirdPartyNotices.txt"):
            (folder / "info/licenses" / name).write_bytes(wheel.read(f"onnxruntime/{name}"))
    return Component("onnxruntime", ONNXRUNTIME_VERSION, "MIT", folder)


def add_libraries(
    tree: Path,
    bundled: Path,
    offered: dict[str, Component],
    patchelf: Path,
    left_out: tuple[str, ...],
) -> set[Component]:
    owners = {file: component for component in offered.values() for file in component.files}
    used = set()
    waiting = elf_files(tree)
    while waiting:
        file = waiting.pop()
        for name in subprocess.check_output([patchelf, "--print-needed", file], text=True).split():
            if OF_GLIBC.match(name) or name in left_out or (bundled / name).exists():
                continue
            if not (owner := owners.get(f"lib/{name}")):
                sys.exit(f"{file.name} needs {name}, which is not among the libraries to bundle")
            if not owner.folder.exists():
                sys.exit(f"{owner.folder} has left the package cache; remove .env/*-libraries")
            used.add(owner)
            waiting.append(Path(shutil.copyfile(owner.folder / "lib" / name, bundled / name)))
    return used


def add_licences(folder: Path, shared: set[Component], compiled_in: set[Component]) -> None:
    """Refuses what an Apache-2.0 package may not hold."""
    lines = []
    for component in sorted(shared | compiled_in, key=lambda one: one.name):
        is_shared = component in shared
        if not allows_bundling(component.licence, is_shared):
            sys.exit(f"{component.name} is under {component.licence}, and may not be bundled")
        places = (component.folder / place / "licenses" for place in ("info", "share"))
        if not (texts := next(filter(Path.is_dir, places), None)):
            sys.exit(f"{component.name} comes with no licence text")
        shutil.copytree(texts, folder / component.name)
        # GCC's libraries bring only the exception.
        if component.licence.startswith("GPL-3.0"):
            shutil.copy("/usr/share/common-licenses/GPL-3", folder / component.name)
        how = "lib/headroom/bundled" if is_shared else "compiled in"
        lines.append(f"| {component.name} | {component.version} | {component.licence} | {how} |\n")
    (folder / "README.md").write_text(
        "# Other people's software in this package\n\n"
        "Each has its licence in the folder of its name. ONNX Runtime is Microsoft's build.\n"
        "protozero is from https://github.com/mapbox/protozero.\n"
        "The rest are conda-forge's, whose feedstock has the recipe and names the source.\n"
        "Their code is unchanged, and you can replace those in `lib/headroom/bundled`.\n\n"
        "| Name | Version | Licence | Where |\n|---|---|---|---|\n" + "".join(lines)
    )
