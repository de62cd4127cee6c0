"""The wheel that `./dev package` leaves in dist/, and pip on a git URL, outside the checkout."""

import os
import re
import subprocess
import zipfile
from pathlib import Path

import pytest
from support.cli import BUILD, DEMO, QUICK, ROOT, Headroom, write
from support.installed import bare_environment, without_checkout
from support.references import reference_python

X86 = pytest.param("x86_64", marks=pytest.mark.system)
ARM = pytest.param("aarch64", marks=pytest.mark.aarch64)
# Its libstdc++ is the distribution's, which is older than the one that Headroom is built with.
SYSTEM_PYTHON = "/usr/bin/python3"
[EXAMPLE] = re.findall(r"^```python\n(.*?)^```", (ROOT / "README.md").read_text(), re.S | re.M)


def wheel_for(architecture):
    return max(ROOT.glob(f"dist/headroom-*_{architecture}.whl"), key=os.path.getmtime)


def install(folder, *wanted):
    subprocess.run([SYSTEM_PYTHON, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/python", "-m", "pip", "install", "--quiet", *wanted], check=True)
    return folder


def output_of(venv, home, *command):
    environment = bare_environment(home) | {"PATH": f"{venv}/bin:/usr/bin:/bin"}
    return subprocess.check_output(without_checkout(*command), env=environment, cwd=home, text=True)


def assert_runs_the_example(venv, home):
    said = output_of(venv, home, "python", "-c", EXAMPLE)
    assert re.match(r"bag .*Latency, p50.*^0\.9\d*$", said, re.S | re.M), said


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    return install(tmp_path_factory.mktemp("wheel") / "a venv", wheel_for("x86_64"))


@pytest.fixture(scope="module")
def auditors(tmp_path_factory):
    return install(tmp_path_factory.mktemp("audit"), "auditwheel==6.8.2", "abi3audit==0.0.26")


@pytest.mark.system
def test_the_wheel_runs_the_readmes_example(venv, tmp_path):
    assert_runs_the_example(venv, tmp_path)


@pytest.mark.system
def test_pip_builds_a_git_url_that_runs_the_readmes_example(tmp_path):
    """With HEADROOM_TEST_FULL_BUILD=1, pip's own clone installs its tools and compiles."""
    reuse = (
        [] if os.environ.get("HEADROOM_TEST_FULL_BUILD") else [f"--config-settings=build={BUILD}"]
    )
    assert_runs_the_example(install(tmp_path / "venv", f"git+{ROOT.as_uri()}", *reuse), tmp_path)


def test_a_build_of_other_sources_is_not_reused(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "packaging")
    import backend

    write(tmp_path / "build/CMakeCache.txt", f"CMAKE_HOME_DIRECTORY:INTERNAL={tmp_path}\n")
    with pytest.raises(SystemExit, match="other sources"):
        backend.build_wheel(str(tmp_path), {"build": str(tmp_path / "build")})


@pytest.mark.system
def test_the_command_on_the_path_leaves_no_python_running(headroom, venv, tmp_path):
    command = ["headroom", "run", "--", "sh", "-c", "readlink /proc/$PPID/exe"]
    assert "/site-packages/headroom/bin/headroom\n" in output_of(venv, tmp_path, *command)
    record = Headroom([venv / "bin/headroom"]).record("run", DEMO / "scenario.yml", *QUICK)
    assert record["runtime"]["settings"]["library"].startswith(str(venv))


@pytest.mark.system
@pytest.mark.parametrize("is_first", [False, True])
@pytest.mark.parametrize("other", ["onnxruntime", "torch"])
def test_it_shares_a_process_in_either_order(venv, tmp_path, other, is_first):
    ours = """
import headroom, numpy
model = headroom.Model(headroom.DEMO / "model.onnx")
given = numpy.ones((1, 1, 28, 28), "float32")
found = model(given)
"""
    theirs = f"import hashlib, ssl, {other}\n"
    checks = {
        "onnxruntime": "session = onnxruntime.InferenceSession(headroom.DEMO / 'model.onnx')\n"
        "expected = session.run(None, {model.inputs[0].name: given})[0]",
        "torch": "expected = torch.jit.load(sys.argv[1])(torch.from_numpy(given)).detach()",
    }
    script = "import sys\n" + (ours + theirs if is_first else theirs + ours) + checks[other]
    script += "\nassert numpy.allclose([found, model(given)], expected, atol=1e-4)"
    python, folder = venv / "bin/python", tmp_path / "packages"
    pip = ["-m", "pip", "install", "--quiet", "--no-deps", "--target", folder]
    if other == "torch":
        python = reference_python()
    subprocess.run([python, *pip, wheel_for("x86_64") if other == "torch" else other], check=True)
    environment = bare_environment(tmp_path) | {"PYTHONPATH": str(folder)}
    subprocess.run([python, "-c", script, DEMO / "model.pt"], env=environment, check=True)


@pytest.mark.system
def test_mypy_knows_the_installed_modules_types(venv, tmp_path):
    subprocess.run([venv / "bin/python", "-m", "pip", "install", "--quiet", "mypy"], check=True)
    wrong = "headroom.Model('a.onnx').infer('a').objects[0].score.upper()\n"
    command = [venv / "bin/python", "-m", "mypy", "--strict", "-c", EXAMPLE + wrong]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert '"float" has no attribute "upper"' in said and "Found 1 error" in said, said


@pytest.mark.system
def test_it_reads_audio_with_its_own_libraries(venv, tmp_path):
    script = """
import headroom, wave
with wave.open("a.wav", "wb") as file:
    file.setparams((1, 2, 8000, 0, "NONE", ""))
    file.writeframes(b"\\0\\x40" * 3)
print(headroom.load_audio("a.wav").samples.tolist(), open("/proc/self/maps").read())"""
    said = output_of(venv, tmp_path, "python", "-c", script)
    assert said.startswith("[0.5, 0.5, 0.5]") and "headroom/bundled/libsndfile" in said


@pytest.mark.parametrize("architecture", [X86, ARM])
def test_its_tags_are_true_and_its_licences_are_there(auditors, architecture):
    file = wheel_for(architecture)
    audit = [auditors / "bin/python", "-m"]
    said = subprocess.check_output([*audit, "auditwheel", "show", file], text=True)
    [needed] = re.findall(
        rf'following platform tag: "manylinux_2_(\d+)_{architecture}"', " ".join(said.split())
    )
    [claimed] = re.findall(rf"-cp310-abi3-manylinux_2_(\d+)_{architecture}\.whl", file.name)
    # JetPack 6 has glibc 2.35.
    assert int(needed) <= int(claimed) <= 35
    subprocess.run([*audit, "abi3audit", "--strict", file], check=True)
    with zipfile.ZipFile(file) as wheel:
        [metadata] = (Path(name) for name in wheel.namelist() if name.endswith("/METADATA"))
        listed = re.findall(r"^License-File: (.*)", wheel.read(str(metadata)).decode(), re.M)
        assert all(wheel.read(f"{metadata.parent}/licenses/{name}") for name in listed)
        assert "headroom/py.typed" in wheel.namelist()
    folders = {Path(name).parts[1] for name in listed if name != "LICENSE"}
    assert {"onnxruntime", "openssl", "dlpack", "fmt", "pcre2", "libsndfile", "libsoxr"} <= folders
