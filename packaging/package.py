"""Makes the tarball, the .deb and the wheel of one build. `./dev package` runs it."""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import bundle
import wheel_file

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENTS = ROOT / ".env"
PATCHELF = ENVIRONMENTS / "package-libraries/bin/patchelf"
# They load their SDK when they run, in any version. Headroom compiles the rest on first use.
PLUGINS = {
    "cuda",
    "cupti",
    "probe",
    "onnxruntime",
    "onnxruntime_gpu",
    "tensorrt_rtx",
    "litert",
    "tvm",
}
HEADER_ONLY = ("cli11", "cpp-httplib", "nlohmann_json")
DEBIAN_NAMES = {"x86_64": "amd64", "aarch64": "arm64"}
# From below /usr, to the same place below /opt/headroom.
LINKED = (
    *(
        "bin/headroom",
        "bin/headroom-build-plugins",
        "share/man/man1/headroom.1",
        "share/doc/headroom",
    ),
    *("share/bash-completion/completions/headroom", "share/zsh/vendor-completions/_headroom"),
    "share/fish/vendor_completions.d/headroom.fish",
)


def run(*command: object) -> None:
    subprocess.run([str(part) for part in command], check=True, stdout=subprocess.DEVNULL)


def lay_out(build: Path, architecture: str, tree: Path, work: Path) -> None:
    run(ENVIRONMENTS / "main/bin/cmake", "--install", build, "--prefix", tree)
    plugins = {path.stem: path for path in (tree / "lib/headroom").glob("*.so")}
    if missing := PLUGINS - plugins.keys():
        sys.exit(f"{build} lacks the plug-ins {', '.join(sorted(missing))}")
    for name in plugins.keys() - PLUGINS:
        plugins[name].unlink()
    make_portable(tree, architecture, work, is_wheel=False)
    (tree / "lib/headroom/cxx").mkdir()
    for name in ("libstdc++.so.6", "libgcc_s.so.1"):
        (tree / "lib/headroom/cxx" / name).symlink_to(f"../bundled/{name}")


def lay_out_wheel(build: Path, architecture: str, tree: Path, work: Path) -> None:
    """The tree is that of the Python package."""
    parts = ["headroom", "python_module", *(f"{name}_plugin" for name in PLUGINS)]
    jobs = os.environ.get("HEADROOM_JOBS", str(os.cpu_count()))
    command = [f"{ENVIRONMENTS}/main/bin/cmake", "--build", str(build), "--parallel", jobs]
    subprocess.run([*command, "--target", *(f"wheel_{part}" for part in parts)], check=True)
    unwanted = shutil.ignore_patterns("__pycache__", "*.pt", "train.py")
    shutil.copytree(ROOT / "python/package", tree.parent, ignore=unwanted)
    shutil.copytree(ROOT / "examples/fashion-mnist", tree / "demo", ignore=unwanted)
    places = {"headroom": "bin", "_native.abi3.so": "."}
    for file, folder in (places | {f"{name}.so": "lib/headroom" for name in PLUGINS}).items():
        (tree / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(build / "wheel" / file, tree / folder)
    make_portable(tree, architecture, work, is_wheel=True)
    wheel_file.isolate(tree, PATCHELF)


def make_portable(tree: Path, architecture: str, work: Path, is_wheel: bool) -> None:
    """Gives the tree all that it needs of other people's software, and their licences."""
    is_cross = architecture != platform.machine()
    main = bundle.components_of(ENVIRONMENTS / "main")
    offered = bundle.components_of(
        ENVIRONMENTS / ("cross-libraries" if is_cross else "package-libraries")
    )
    bundled = tree / "lib/headroom/bundled"
    bundled.mkdir()
    tools = (
        ENVIRONMENTS
        / ("cross-tools" if is_cross else "main")
        / f"bin/{architecture}-conda-linux-gnu"
    )
    shared = {
        bundle.add_onnxruntime(bundled, architecture, work),
        bundle.add_libsndfile(bundled, architecture, work),
        bundle.add_libsoxr(
            bundled, architecture, work, ENVIRONMENTS / "main/bin/cmake", Path(f"{tools}-gcc")
        ),
    }
    shared |= bundle.add_libraries(
        tree, bundled, offered, PATCHELF, wheel_file.OF_THE_SYSTEM if is_wheel else ()
    )
    compiled_in = {main[name] for name in HEADER_ONLY} | {
        (offered if is_cross else main)["libarchive"],
        bundle.protozero(ENVIRONMENTS / "main"),
    }
    compiled_in |= {main["dlpack"], offered["fmt"]} if is_wheel else set()
    bundle.add_licences(tree / "share/doc/headroom/third-party", shared, compiled_in)

    for file in bundle.elf_files(tree):
        run(f"{tools}-strip", "--strip-unneeded", file)
        # A RUNPATH, unlike an RPATH, does not reach into vendors' libraries.
        path = Path("$ORIGIN", os.path.relpath(bundled, file.parent))
        run(PATCHELF, "--set-rpath", path, file)


def write_tarball(tree: Path, file: Path) -> None:
    def unowned(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        return entry.replace(uid=0, gid=0, uname="root", gname="root", deep=False)

    with tarfile.open(file.with_suffix(""), "w") as archive:
        archive.add(tree, tree.name, filter=unowned)
    # It packs 3% tighter than zlib.
    run(ENVIRONMENTS / "main/bin/libdeflate-gzip", "-12", "-f", file.with_suffix(""))


def write_deb(tree: Path, version: str, architecture: str, file: Path) -> None:
    root = tree.parent / "deb"
    shutil.copytree(tree, root / "opt/headroom", symlinks=True)
    for name in LINKED:
        link = root / "usr" / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(os.path.relpath(root / "opt/headroom" / name, link.parent))
    kibibytes = sum(path.lstat().st_size for path in root.rglob("*")) // 1024
    (root / "DEBIAN").mkdir()
    (root / "DEBIAN/control").write_text(
        f"Package: headroom\nVersion: {version}\nArchitecture: {DEBIAN_NAMES[architecture]}\n"
        f"Maintainer: The Headroom project\nInstalled-Size: {kibibytes}\nSection: devel\n"
        "Priority: optional\nDepends: libc6 (>= 2.35)\n"
        "Recommends: ca-certificates, g++, openssh-client, python3-venv\n"
        "Suggests: libasound2, libavformat-dev, libswscale-dev, libgstreamer-plugins-base1.0-dev\n"
        "Description: Optimize, benchmark and run AI models on edge devices\n"
        " It measures a model's speed, quality and energy on real runtimes, explains\n"
        " the gap to what the hardware can do, and runs several models live.\n"
    )
    run("dpkg-deb", "--root-owner-group", "-Zxz", "--build", root, file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("architecture", choices=DEBIAN_NAMES)
    parser.add_argument("build", type=Path)
    parser.add_argument("--out", type=Path, default=ROOT / "dist")
    parser.add_argument("--wheel-only", action="store_true")
    options = parser.parse_args()
    if not options.wheel_only and not shutil.which("dpkg-deb"):
        sys.exit("the .deb needs dpkg-deb")
    os.umask(0o022)
    version = re.findall(r"project\(Headroom VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[
        0
    ]
    name = f"headroom-{version}-linux-{options.architecture}"
    options.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        if not options.wheel_only:
            lay_out(options.build, options.architecture, work / name, work / "parts")
            write_tarball(work / name, work / f"{name}.tar.gz")
            write_deb(work / name, version, options.architecture, work / f"{name}.deb")
        package = work / "wheel/headroom"
        lay_out_wheel(options.build, options.architecture, package, work / "wheel-parts")
        wheel_file.write(package, version, options.architecture, work)
        for file in sorted(filter(Path.is_file, work.iterdir())):
            print(f"{options.out / file.name}: {file.stat().st_size / 1e6:.1f} MB")
            shutil.move(file, options.out / file.name)


if __name__ == "__main__":
    main()
