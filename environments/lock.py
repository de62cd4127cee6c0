"""Writes the locks in python/environments, and what each of them downloads.

It needs uv and micromamba. A package keeps its locked version unless a NAME.in asks for another.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import tomllib

PYTHON = Path(__file__).resolve().parents[1] / "python"
FOLDER = PYTHON / "environments"
OVER_PYTORCH = ("torch", "ultralytics", "diffusers", "modelopt")
COMPILE = ("uv", "pip", "compile", "--python", sys.executable, "--only-binary", ":all:")
MINORS = range(10, 16)
# These differ between PyTorch's builds.
BUILD = re.compile(r"torch$|torchvision$|triton$|nvidia-")
CONDA_SPECS = ("python=3.13", "pytorch={torch}=cpu_mkl*", "torchvision={torchvision}=cpu*")
# The system's certificates stand in for the first, and no converter uses the others.
UNUSED = {"ca-certificates", "pip", "tk", "ld_impl_linux-64", "torchvision-extra-decoders"}


def output_of(*command: str | Path, given: str = "") -> str:
    return subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout


def name_of(line: str) -> str:
    return re.split(r"[ =<>]", line)[0].replace("_", "-")


def write(name: str, lines: list[str]) -> None:
    (FOLDER / f"{name}.txt").write_text("".join(f"{line}\n" for line in lines))


def resolve(name: str, base: list[str]) -> list[str]:
    """Returns the packages that it adds to those of `base`, whose versions it accepts."""
    source, lock = FOLDER / f"{name}.in", FOLDER / f"{name}.txt"
    flags = "--universal --python-version 3.10 --no-header --no-annotate"
    pins = (line.partition(" ; ") for line in base)
    linux = "sys_platform == 'linux'"
    given = "\n".join(f"{pin} ; {linux} and ({marker or linux})" for pin, _, marker in pins)
    files = ("--overrides", source, "--constraints", "/dev/stdin", source, "-o", lock)
    lines = output_of(*COMPILE, *flags.split(), *files, given=given).splitlines()
    return [line for line in lines if name_of(line) not in map(name_of, base)]


def conda_packages(from_pypi: list[str]) -> list[dict[str, Any]]:
    """Returns micromamba, and then all that the CPU build needs and that pip does not bring."""
    versions = dict(line.split()[0].split("==") for line in from_pypi)
    specs = [spec.format(**versions) for spec in CONDA_SPECS]
    os.environ |= {"CONDA_SUBDIR": "linux-64", "CONDA_OVERRIDE_GLIBC": "2.28"}
    flags = "create --dry-run --json --name unused --override-channels --channel conda-forge"
    solved = json.loads(output_of("micromamba", *flags.split(), *specs, "micromamba=2.9.0"))
    offered = {package["name"]: package for package in solved["actions"]["LINK"]}
    needed = ["micromamba", *map(name_of, specs)]
    for name in needed:
        for each in (dependency.split()[0] for dependency in offered[name].get("depends", [])):
            if each in offered and each not in {*needed, *UNUSED} and name_of(each) not in versions:
                needed.append(each)
    return [offered[name] for name in ["micromamba", *sorted(needed[1:])]]


def download_bytes(lock: Path, machine: str, minor: int) -> int | None:
    """Returns None if a package has no wheel for this machine and this Python."""
    flags = "--no-deps --format pylock.toml"
    flags += f" --python-version 3.{minor} --python-platform {machine}-manylinux_2_35"
    try:
        listed = output_of(*COMPILE, *flags.split(), lock)
    except subprocess.CalledProcessError as error:
        if "No solution found" not in error.stderr:
            raise
        return None
    packages = tomllib.loads(listed).get("packages", [])
    return sum(max(int(wheel["size"]) for wheel in package["wheels"]) for package in packages)


def describe(lock: Path, machine: str) -> dict[str, int]:
    with ThreadPoolExecutor() as pool:
        found = pool.map(lambda minor: download_bytes(lock, machine, minor), MINORS)
    sizes = dict(zip(MINORS, found, strict=True))
    served = [minor for minor in MINORS if sizes[minor] is not None]
    facts = {"download_mb": round(size / 1e6)} if (size := sizes[12]) is not None else {}
    if served and served[-1] != MINORS[-1]:
        facts["newest_python_minor"] = served[-1]
    return facts


def main() -> None:
    pytorch = resolve("pytorch", [])
    for name in sorted(source.stem for source in FOLDER.glob("*.in")):
        if name != "pytorch":
            write(name, resolve(name, pytorch if name in OVER_PYTORCH else []))
    write("pytorch", [line for line in pytorch if not BUILD.match(name_of(line))])
    write("pytorch-pypi", [line for line in pytorch if BUILD.match(name_of(line))])
    conda = conda_packages(pytorch)
    write("pytorch-conda", [f"{p['subdir']}/{p['fn']}#sha256={p['sha256']}" for p in conda])

    table: dict[str, dict[str, Any]] = {}
    for lock in sorted(PYTHON.glob("*/*.txt")):
        facts = table[str(lock.relative_to(PYTHON))] = {}
        facts["hash"] = hashlib.sha256(lock.read_bytes()).hexdigest()[:12]
        if lock.stem == "pytorch-conda":
            facts["x86_64"] = {"download_mb": round(sum(p["size"] for p in conda) / 1e6)}
        else:
            facts |= {machine: describe(lock, machine) for machine in ("x86_64", "aarch64")}
    rows = ",\n".join(f"  {json.dumps(key)}: {json.dumps(facts)}" for key, facts in table.items())
    (FOLDER / "locks.json").write_text(f"{{\n{rows}\n}}\n")


if __name__ == "__main__":
    main()
