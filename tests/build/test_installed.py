"""What `cmake --install` gives: the library, plug-ins from outside, and help for shells."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import flows
from support.cli import BUILD, DEMO, ROOT, Headroom, write
from support.installed import build_example, run_demo, write_spots
from support.models import write_model

BIN = ROOT / ".env/main/bin"
TOOLS = ("-GNinja", f"-DCMAKE_MAKE_PROGRAM={BIN}/ninja", f"-DCMAKE_CXX_COMPILER={BIN}/g++")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    subprocess.check_output([BIN / "cmake", "--install", BUILD, "--prefix", folder / "first"])
    return (folder / "first").rename(folder / "moved here")


@pytest.mark.unsanitized
def test_the_librarys_example_classifies_as_the_command_does(headroom, prefix, tmp_path):
    program = build_example("library", prefix, tmp_path, BIN / "cmake", *TOOLS) / "classify"
    picture = sorted(DEMO.glob("images/*/*"))[0]
    lines = subprocess.check_output(
        [program, DEMO / "model.onnx", "FashionMNIST", picture], text=True
    ).splitlines()
    assert lines[0].split(":")[0] == picture.parent.name
    timing = headroom.record("report", "timed")["timing"]
    assert lines[-1] == f"p50 {timing['p50_ms']:g} ms"
    failed = subprocess.run(
        [program, "gone.onnx", "FashionMNIST", picture], capture_output=True, text=True
    )
    assert (failed.returncode, "gone.onnx" in failed.stderr) == (2, True)
    graph = "(float[N,1,28,28] x) => (float[N,10] y) { f = Flatten(x) y = MatMul(f, w) }"
    broken = write_model("nan.onnx", graph, w=np.full((784, 10), np.nan, np.float32))
    failed = subprocess.run(
        [program, broken, "FashionMNIST", picture], capture_output=True, text=True
    )
    assert (failed.returncode, "NaN" in failed.stderr) == (1, True)


def test_the_library_exports_only_its_api(prefix):
    symbols = subprocess.check_output(
        [next(BIN.glob("*-gnu-nm")), "-DC", "--defined-only", prefix / "lib/libheadroom.so"],
        text=True,
    )
    assert "headroom::api::Model::infer" in symbols
    assert not [
        line for line in symbols.splitlines() if " T " in line and "headroom::api::" not in line
    ]


@pytest.mark.unsanitized
def test_a_runtime_a_task_and_a_node_from_outside_the_tree(headroom, prefix, tmp_path, monkeypatch):
    installed = Headroom([prefix / "bin/headroom"])
    write("half.gain", "0.5")
    assert "Peaks" in installed.refusal("run", "half.gain", "--preset", "Peaks")
    plugins = build_example("plugins", prefix, tmp_path, BIN / "cmake", *TOOLS)
    monkeypatch.setenv("HEADROOM_PLUGIN_DIR", str(plugins))
    assert "radius" in installed("list", "Peaks").stdout
    write_spots("pictures/spots.png")
    flags = ("--preset", "Peaks", "--dataset", "pictures", "--set", "model_wrapper.radius=2")
    record = installed.quick("half.gain", *flags, "--predictions", "found.json")
    assert (record["runtime"]["name"], record["timing"]["count"]) == ("GainRuntime", 10)
    found = json.loads(Path("found.json").read_text())
    assert [one["bbox"] for one in found[:2]] == [[37, 17, 8, 8], [97, 87, 8, 8]]
    assert found[0]["score"] / found[1]["score"] == pytest.approx(1.25, rel=0.02)

    model = flows.runner("peaks", ["in"], "Peaks", {"model_path": "half.gain"}, {})
    installed.record(
        "flow",
        flows.flow(flows.node("ImageFolder", "in", path="pictures"), model, flows.lines("peaks")),
    )
    assert len(flows.read_lines()[0]["objects"]) >= 2
    assert "not a number" in installed.refusal("run", write("bad.gain", "x"))

    own = flows.node("Plugin", "own", "in", path=f"{plugins}/brightness.so", gives=["brightness"])
    source = flows.node("ImageFolder", "in", path=flows.write_pictures(2, "grey"))
    installed("flow", flows.flow(source, own, flows.lines("own")))
    given = [flows.tensor_of(entry["brightness"]) for entry in flows.read_lines()]
    assert given == pytest.approx([flows.picture(number).mean() for number in range(2)])


@pytest.mark.unsanitized
def test_it_runs_from_where_it_was_moved(prefix, tmp_path):
    assert run_demo(prefix, tmp_path)["quality"]["top1"] > 0.8


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("fl", "flow"),
        ("run --laun", "--launcher"),
        ("doctor --ro", "--root"),
        ("run --preset FashionM", "FashionMNIST"),
    ],
)
def test_bash_completes(prefix, words, offered):
    script = '. "$0"; COMP_WORDS=(headroom "$@"); COMP_CWORD=$#; _headroom; echo "${COMPREPLY[@]}"'
    file = prefix / "share/bash-completion/completions/headroom"
    assert (
        subprocess.check_output(["bash", "-c", script, file, *words.split()], text=True).strip()
        == offered
    )


def test_fish_completes(prefix):
    if not shutil.which("fish"):
        pytest.skip("there is no fish")
    script = 'source $argv[1]; complete -C "headroom run --laun"'
    file = prefix / "share/fish/vendor_completions.d/headroom.fish"
    assert subprocess.check_output(["fish", "-N", "-c", script, file], text=True).startswith(
        "--launcher\t"
    )


def test_zsh_reads_its_completions(prefix):
    if not shutil.which("zsh"):
        pytest.skip("there is no zsh")
    script = '_arguments() { print -l -- "$@"; }; words=(headroom run -); CURRENT=3; . "$0"'
    specs = subprocess.check_output(
        ["zsh", "-fc", script, prefix / "share/zsh/vendor-completions/_headroom"], text=True
    )
    assert "*--target[Measure on USER@HOST, over ssh]:value:_files" in specs.splitlines()


def test_the_man_page_has_every_flag(headroom, prefix):
    page = (prefix / "share/man/man1/headroom.1").read_text().replace("\\-", "-")
    for command in ("run", "tune", "flow", "doctor"):
        section = page.split(f".SS {command}\n")[1].split(".SS ")[0]
        flags = {
            word
            for word in headroom(command, "--help").stdout.split()
            if word.startswith("--") and word.replace("-", "").isalpha()
        }
        assert not {flag for flag in flags if flag not in section} - {
            "--help",
            "--json-cfg",
            "--iterations",
        }
