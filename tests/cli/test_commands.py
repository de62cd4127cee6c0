import json
import os
import pty
import shutil
from pathlib import Path

import pytest
from support.cli import BUILD, QUICK, ROOT, Headroom, write


def test_a_run_prints_a_summary_and_writes_three_files(headroom, model):
    result = headroom("run", model, *QUICK)
    (folder,) = Path("headroom-results").iterdir()
    assert sorted(path.name for path in folder.iterdir()) == [
        "report.html",
        "report.md",
        "result.json",
    ]
    assert "Latency, p50" in result.stdout
    assert str(folder / "report.html") in result.stderr
    context = json.loads((folder / "result.json").read_text())["context"]
    assert headroom("--version").stdout == f"headroom {context['headroom_version']}\n"
    assert context["command"][:2] == ["headroom", "run"]


def test_json_alone_writes_no_file(headroom, model):
    assert headroom.quick(model)["runtime"]["device"] == "cpu"
    assert not Path("headroom-results").exists()


def test_a_terminal_gets_a_progress_bar_that_is_cleared(headroom, model, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()
    headroom("run", model, "--duration", 1, "--json", stderr=theirs)
    shown = os.read(ours, 65536).decode()
    assert "[###" in shown
    assert shown.endswith("\r\x1b[K")


def test_kennings_stages_alone_and_chained(headroom, model):
    scenario = write("s.yml", f"model_wrapper: {{parameters: {{model_path: {model}}}}}")
    headroom("optimize", "--cfg", scenario)
    headroom("test", "--cfg", scenario, *QUICK, "--measurements", "m/a.json")
    assert os.listdir("m") == ["a.json"]
    headroom(
        "report", "--measurements", "m/a.json", "--report-path", "r/a.md", "--report-name", "Mine"
    )
    assert Path("r/a.md").read_text().startswith("# Mine\n")
    flags = ("--measurements", "m/b.json", "--report-path", "r/b.md")
    headroom("optimize", "test", "report", "--json-cfg", scenario, *QUICK, *flags)
    assert sorted(os.listdir("r")) == ["a.html", "a.md", "b.html", "b.md"]
    assert Path("m/b.json").exists()


@pytest.mark.parametrize(
    ("limit", "code"),
    [
        ("timing.p50_ms<1e6", 0),
        ("timing.count >= 10", 0),
        ("runtime.device==cpu", 0),
        ("partial==false", 0),
        ("stages.compute.count>0", 0),
        ("runs.0.batch!=2", 0),
        ("timing.count<10", 1),
        ("timing.p99_ms<1e6", 1),
        ("timing.nothing<1", 1),
        ("quality.top1!=0", 1),
        ("runtime.device<1", 1),
    ],
)
def test_limits_set_the_exit_code(headroom, model, limit, code):
    record = headroom.quick(model, "--require", "timing.batch=1", "--require", limit, code=code)
    assert [entry["met"] for entry in record["requirements"]] == [True, code == 0]


@pytest.mark.parametrize(
    "flags",
    [
        ("--require", "timing.p99_ms<20ms"),
        ("--require", "fast"),
        ("--iterations", "-1"),
        ("--iterations", "2", "--streams", "3"),
        ("--device", "tpu"),
        ("--shape", "1x0"),
        ("--unheard-of",),
        ("--out", "relu.onnx/below"),
        ("--out", "/proc/nowhere"),
        ("--measurements", "."),
    ],
)
def test_bad_flags_are_one_line(headroom, model, flags):
    assert headroom.refusal("run", model, *flags).startswith("headroom: ")


def test_an_earlier_result_is_kept(headroom, model):
    for count in (6, 7, 8):
        result = headroom("run", model, "--iterations", count, "--out", "out")
    assert "kept as out/result.2.json" in result.stderr
    names = ("result.1.json", "result.2.json", "result.json")
    assert [json.loads(Path("out", name).read_text())["timing"]["count"] for name in names] == [
        6,
        7,
        8,
    ]
    assert len(os.listdir("out")) == 9


def test_a_full_disk_spoils_nothing_and_the_result_is_rescued(
    headroom, model, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    script = 'mount -t tmpfs -o size=16k none small && echo old >small/result.json || exit 99; "$@"'
    script += "; code=$?; cp -a small after; exit $code"
    Path("small").mkdir()
    process = Headroom(["unshare", "-rm", "sh", "-c", script, "sh", *headroom.command]).start(
        "run", model, "--iterations", 2000, "--out", "small"
    )
    errors = process.communicate()[1]
    if not Path("after").exists():
        pytest.skip("mount namespaces are not allowed here")
    assert process.returncode == 3
    assert "No space left on device; the result is saved as" in errors
    assert json.loads(Path(errors.split()[-1]).read_text())["timing"]["count"] == 2000
    assert {path.name: path.read_text() for path in Path("after").iterdir()} == {
        "result.json": "old\n"
    }


def test_a_full_standard_output_is_exit_3_and_the_files_are_written(headroom, model):
    with open("/dev/full", "w") as full:
        assert (
            "No space" in headroom("run", model, *QUICK, "--out", "out", code=3, stdout=full).stderr
        )
    assert Path("out/result.json").exists()


def test_odd_file_names(headroom, model):
    name = os.fsdecode(b"-caf\xe9 $(x) '.onnx")
    shutil.copy(model, name)
    headroom("run", *QUICK, "--out", "out", f"./{name}", errors="replace")
    assert json.loads(Path("out/result.json").read_text())["name"] == "-caf\ufffd $(x) '"


def test_the_binary_starts_without_plug_ins_and_takes_none_from_the_working_directory(
    headroom, model
):
    Path("alone/bin").mkdir(parents=True)
    alone = Headroom([shutil.copy(BUILD / "bin/headroom", "alone/bin/headroom")])
    shutil.copy(BUILD / "lib/headroom/onnxruntime.so", ".")
    assert "jetson_nano" in alone("platforms").stdout
    assert "no onnxruntime plug-in" in alone.refusal("run", model, code=3)


def test_a_missing_onnx_runtime_is_named(headroom, model, monkeypatch):
    monkeypatch.setenv("HEADROOM_ONNXRUNTIME", "gone/libonnxruntime.so")
    assert "gone/libonnxruntime.so" in headroom.refusal("run", model, code=3)


def test_list_and_the_reference_page_come_from_the_declarations(headroom):
    assert "PetDataset" in headroom("list").stdout
    assert "crop_fraction (number; default 0.95)" in headroom("list", "TimmResNet").stdout
    assert headroom("list", "--markdown").stdout == (ROOT / "docs/reference/blocks.md").read_text()
