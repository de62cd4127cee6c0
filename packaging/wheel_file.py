"""Makes a laid-out Python package safe to load into someone else's process, and packs it."""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import bundle

ROOT = Path(__file__).resolve().parents[1]
# A process has one copy of each of these, and a wheel must not replace the system's.
OF_THE_SYSTEM = ("libstdc++.so.6", "libgcc_s.so.1")
# manylinux_2_28 promises them up to these versions.
OLDEST_GLIBC = (2, 28)
PROMISED = {"GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11), "GCC": (7, 0, 0)}


def needed_versions(file: Path) -> list[tuple[str, tuple[int, ...]]]:
    readelf = next(ROOT.glob(".env/main/bin/*-gnu-readelf"))
    needs = subprocess.check_output([readelf, "-VW", file], text=True).partition("Version needs")[2]
    found = re.findall(r"Name: ([A-Z]+)_([\d.]+) ", needs)
    return [(library, tuple(map(int, version.split(".")))) for library, version in found]


def isolate(package: Path, patchelf: Path) -> None:
    """A process holds one library of each name, so the bundled ones get names of their own."""
    bundled = package / "lib/headroom/bundled"
    needs = {
        file: subprocess.check_output([patchelf, "--print-needed", file], text=True).split()
        for file in bundle.elf_files(package)
    }
    # Those that nothing links are opened by their names, which therefore stay.
    linked = {name for names in needs.values() for name in names if (bundled / name).exists()}
    renamed = {name: name.replace(".so", "-headroom.so", 1) for name in linked}
    for file, names in needs.items():
        for library, version in needed_versions(file):
            if version > PROMISED.get(library, version):
                sys.exit(f"{file.name} needs a newer C++ library than Python's process may have")
        for name in linked.intersection(names):
            subprocess.run([patchelf, "--replace-needed", name, renamed[name], file], check=True)
    for name, new_name in renamed.items():
        subprocess.run([patchelf, "--set-soname", new_name, bundled / name], check=True)
        (bundled / name).rename(bundled / new_name)


def platform_tag(package: Path, architecture: str) -> str:
    needs = (need for file in bundle.elf_files(package) for need in needed_versions(file))
    major, minor, *_ = max([OLDEST_GLIBC, *(version for name, version in needs if name == "GLIBC")])
    return f"manylinux_{major}_{minor}_{architecture}"


def metadata(version: str, licences: Path) -> str:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    table = (licences / "third-party/README.md").read_text()
    terms = {"Apache-2.0"}
    for licence in re.findall(r"^\| [^|]+ \| \d[^|]* \| ([^|]+) \|", table, re.M):
        terms.update([f"({licence})"] if " OR " in licence else licence.split(" AND "))
    fields = {
        "Metadata-Version": ["2.4"],
        "Name": [project["name"]],
        "Version": [version],
        "Summary": [project["description"]],
        "Requires-Python": [project["requires-python"]],
        "Requires-Dist": project["dependencies"],
        "Classifier": project["classifiers"],
        "License-Expression": [" AND ".join(sorted(terms))],
        "License-File": sorted(
            str(file.relative_to(licences)) for file in licences.rglob("*") if file.is_file()
        ),
        "Description-Content-Type": ["text/markdown"],
    }
    head = "".join(f"{name}: {value}\n" for name, values in fields.items() for value in values)
    return f"{head}\n{(ROOT / project['readme']).read_text()}"


def write(package: Path, version: str, architecture: str, folder: Path) -> None:
    information = package.parent / f"headroom-{version}.dist-info"
    licences = information / "licenses"
    licences.mkdir(parents=True)
    shutil.copy(ROOT / "LICENSE", licences)
    (package / "share/doc/headroom/third-party").rename(licences / "third-party")
    shutil.rmtree(package / "share")
    (information / "METADATA").write_text(metadata(version, licences))
    (information / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: headroom {version}\nRoot-Is-Purelib: false\n"
        f"Tag: cp310-abi3-{platform_tag(package, architecture)}\n"
    )
    (information / "entry_points.txt").write_text(
        "[console_scripts]\nheadroom = _headroom_command:main\n"
    )
    pack = [sys.executable, "-m", "wheel", "pack", "--dest-dir", str(folder), str(package.parent)]
    subprocess.run(pack, check=True, stdout=subprocess.DEVNULL)
