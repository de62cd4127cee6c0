"""Gives an installed tree the libraries that it needs, and their licences."""

import json
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

ONNXRUNTIME_VERSION = "1.24.2"
# These two Python packages carry libsndfile 1.2.2 and the source of libsoxr 0.1.3.
SOUNDFILE_PACKAGE = "soundfile==0.13.1"
SOXR_PACKAGE = "soxr==1.1.0"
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


def download(folder: Path, *wanted: str) -> Path:
    """Returns the package's file, and makes room for its licences beside it."""
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", f"--dest={folder}"]
    subprocess.run([*command, *wanted], check=True)
    [file] = folder.iterdir()
    (folder / "info/licenses").mkdir(parents=True)
    return file


def open_wheel(folder: Path, package: str, architecture: str) -> zipfile.ZipFile:
    platform = f"--platform=manylinux_2_28_{architecture}"
    return zipfile.ZipFile(download(folder, "--only-binary=:all:", platform, package))


def add_onnxruntime(bundled: Path, architecture: str, work: Path) -> Component:
    """Microsoft's own build for the CPU, which needs no other library."""
    folder = work / "onnxruntime"
    with open_wheel(folder, f"onnxruntime=={ONNXRUNTIME_VERSION}", architecture) as wheel:
        library = wheel.read(f"onnxruntime/capi/libonnxruntime.so.{ONNXRUNTIME_VERSION}")
        (bundled / "libonnxruntime.so.1").write_bytes(library)
        for name in ("LICENSE", "ThirdPartyNotices.txt"):
            (folder / "info/licenses" / name).write_bytes(wheel.read(f"onnxruntime/{name}"))
    return Component("onnxruntime", ONNXRUNTIME_VERSION, "MIT", folder)


def add_libsndfile(bundled: Path, architecture: str, work: Path) -> Component:
    """python-soundfile's build, which has every codec in one file. Ubuntu 22.04's has no MP3."""
    folder = work / "libsndfile"
    with open_wheel(folder, SOUNDFILE_PACKAGE, architecture) as wheel:
        [library] = (name for name in wheel.namelist() if name.endswith(".so"))
        (bundled / "libsndfile.so.1").write_bytes(wheel.read(library))
        (folder / "info/licenses/COPYING").write_bytes(wheel.read("_soundfile_data/COPYING"))
    return Component("libsndfile", "1.2.2", "LGPL-2.1-or-later", folder)


def add_libsoxr(bundled: Path, architecture: str, work: Path, cmake: Path, gcc: Path) -> Component:
    """It is compiled without OpenMP, whose library would clash with a runtime's own."""
    folder = work / "libsoxr"
    with tarfile.open(download(folder, "--no-binary=soxr", SOXR_PACKAGE)) as archive:
        archive.extractall(folder, filter="data")
    [source] = folder.glob("soxr-*/libsoxr")
    settings = [f"-D{name}=OFF" for name in ("BUILD_TESTS", "WITH_OPENMP", "WITH_LSR_BINDINGS")]
    settings += ["-DCMAKE_SYSTEM_NAME=Linux", f"-DCMAKE_SYSTEM_PROCESSOR={architecture}"]
    settings += [f"-DCMAKE_C_COMPILER={gcc}", "-DCMAKE_BUILD_TYPE=Release"]
    build = folder / "build"
    subprocess.check_output([cmake, "-S", source, "-B", build, "--log-level=ERROR", *settings])
    subprocess.check_output([cmake, "--build", build])
    shutil.copyfile(build / "src/libsoxr.so.0", bundled / "libsoxr.so.0")
    for name in ("LICENCE", "COPYING.LGPL"):
        shutil.copy(source / name, folder / "info/licenses")
    return Component("libsoxr", "0.1.3", "LGPL-2.1-or-later", folder)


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
        f"libsndfile is the build in PyPI's {SOUNDFILE_PACKAGE}, with FLAC, Ogg, Vorbis, Opus,\n"
        f"mpg123 and LAME in it. libsoxr is compiled from the source in PyPI's {SOXR_PACKAGE}.\n"
        "The rest are conda-forge's, whose feedstock has the recipe and names the source.\n"
        "Their code is unchanged, and you can replace those in `lib/headroom/bundled`.\n\n"
        "| Name | Version | Licence | Where |\n|---|---|---|---|\n" + "".join(lines)
    )
