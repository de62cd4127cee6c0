import json
import re
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml
from support.cli import DEMO, QUICK, outside_data, write

CLEAN = """\
model_wrapper:
  type: Model
  parameters:
    model_path: relu.onnx
runtime:
  type: kenning.runtimes.onnx.ONNXRuntime
  parameters:
    threads: 1
    execution_providers: [CPUExecutionProvider]
"""


@pytest.fixture
def validator(headroom):
    schema = json.loads(headroom("list", "--schema").stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "runtime:",
            "runtme:",
            "s.yml:5: unknown key 'runtme' in a scenario; the nearest valid key is 'runtime'",
        ),
        (
            "  parameters:\n    threads",
            "  parameter:\n    threads",
            "s.yml:7: unknown key 'parameter'",
        ),
        (
            "threads",
            "thraeds",
            "s.yml:8: unknown key 'thraeds' in ONNXRuntime; the nearest valid key is 'threads'",
        ),
        ("ONNXRuntime", "OnnxRuntime", "the nearest is 'ONNXRuntime'"),
        ("threads: 1", "threads: many", "s.yml:8: threads must be a whole number"),
        ("threads: 1", "threads: 0", "s.yml:8: threads must be at least 1"),
        ("[CPU", "[GPU", "s.yml:9: execution_providers cannot be 'GPUExecutionProvider'"),
        ("model_path: relu.onnx", "model_name: x", "s.yml:3: Model needs 'model_path'"),
    ],
)
def test_check_and_the_schema_refuse_the_same_mistakes(
    headroom, model, validator, old, new, message
):
    assert validator.is_valid(yaml.safe_load(CLEAN))
    assert not validator.is_valid(yaml.safe_load(CLEAN.replace(old, new)))
    assert message in headroom.refusal("check", write("s.yml", CLEAN.replace(old, new)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "needs a model_wrapper"),
        ("just words", "must be a map"),
        (CLEAN.replace("  ", "\t"), "this file has tabs"),
        (f"```yaml\n{CLEAN}```\n", "Markdown's ```"),
        ('{"a": "\\ud83e\\udd16",}', "needs strict JSON"),
        ('{\n  // why\n  "a": {"b": 1}\n}', "a comment starts with #"),
        (CLEAN + "  - a: [", "s.yml:10: not valid YAML"),
        (CLEAN + "---\n" + CLEAN, "second document"),
        (CLEAN.replace(" ", "\xa0"), "no-break space"),
        (CLEAN.replace("\n    ", "\n\xa0\xa0  "), "no-break space"),
        ('{"runtime": null,\n "benchmark": 1\n,\n "a": 1}', "s.yml:4: unknown key 'a'"),
        ('{"runtime": null,\n "runtime": 1}', "s.yml:2: 'runtime' is given twice"),
        ('{"a": ' + "[" * 100_000, "nests deeper than 64"),
        ("[" + "1," * 300_000 + "1]", "more than 200000 values"),
        *[(text, "follows the end") for text in ('{"a": 1},\n', "[1]\n,,", '"a",', "{}\n}")],
        (",", "not valid YAML or JSON"),
        (
            CLEAN.replace("relu.onnx", "ftp://x/m.onnx"),
            "s.yml:4: ftp://x/m.onnx has an unknown scheme",
        ),
        (CLEAN.replace("relu", "gone"), "gone.onnx: No such file"),
        (CLEAN.replace("relu.onnx", "m.engine"), "use TensorRTRuntime"),
        (CLEAN.replace("[CPU", "[CPUExecutionProvider, CUDA"), "list it last"),
        (CLEAN + "    provider_options: {enable_cuda_graph: 1}", "use runtime.cuda_graph"),
        (CLEAN + "dataset: {type: ImageFolderDataset, parameters: {dataset_root: .}}", "--preset"),
        ("#" * (5 << 20), "limit of 4 MiB"),
    ],
    ids=lambda value: value[-20:],
)
def test_other_mistakes(headroom, model, content, message):
    assert message in headroom.refusal("check", write("s.yml", content))


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        ("---\n# notes\n" + CLEAN + "optimizers:\nreport:\n...\n").encode("utf-16"),
        CLEAN.replace("1", '"1"').replace("[CPUExecutionProvider]", "CPUExecutionProvider"),
        json.dumps(yaml.safe_load(CLEAN), indent="\t"),
        CLEAN.replace("\n", "\r"),
        json.dumps(yaml.safe_load(CLEAN), indent=2).replace('"\n', '",\n'),
    ],
    ids=range(6),
)
def test_files_as_people_save_them(headroom, model, content):
    clean = headroom.record("check", write("clean.yml", CLEAN))["scenario"]
    assert headroom.record("check", write("s.yml", content))["scenario"] == clean


def test_json_escapes_outside_the_basic_plane(headroom, model):
    scenario = yaml.safe_load(CLEAN)
    scenario["model_wrapper"]["parameters"]["model_name"] = name = "é 🤖 \\ud83e"
    assert headroom.record("check", write("s.json", json.dumps(scenario)))["name"] == name


def test_the_resolved_scenario_is_a_scenario(headroom, validator):
    first = headroom.quick(DEMO / "scenario.yml", "--set", "dataset.reduce_dataset=0.1")
    validator.validate(first["scenario"])
    again = headroom.record("run", write("again.json", json.dumps(first["scenario"])))
    assert again["scenario"] == first["scenario"]
    assert again["quality"]["predictions"] == first["quality"]["predictions"]


def test_overrides(headroom, model):
    spin = "session.intra_op.allow_spinning"
    flags = ("--set", "runtime.threads=2", "--set", f"runtime.session_options.{spin}=0")
    record = headroom.quick(write("s.yml", CLEAN), *flags)
    assert record["runtime"]["threads"] == 2
    assert record["scenario"]["runtime"]["parameters"]["session_options"] == {spin: "0"}
    assert "--set runtime.thread: unknown key" in headroom.refusal(
        "run", model, "--set", "runtime.thread=2"
    )
    assert "block.parameter=value" in headroom.refusal("run", model, "--set", "threads")


def test_paths_are_beside_the_scenario_or_else_from_the_working_directory(headroom, model):
    scenario = write("sub/s.yml", CLEAN)
    assert headroom.quick(scenario)["model"]["inputs"][0]["name"] == "x"
    shutil.copy(DEMO / "model.onnx", "sub/relu.onnx")
    assert headroom.quick(scenario)["model"]["inputs"][0]["name"] == "image"


def test_nothing_of_kennings_is_silently_ignored(headroom, model):
    inert = write("s.yml", CLEAN + "    disable_performance_measurements: true")
    assert (
        "s.yml:10: disable_performance_measurements has no effect"
        in headroom("check", inert).stderr
    )
    for block, name in {
        "protocol: {type: NetworkProtocol}": "NetworkProtocol",
        "optimizers: [{type: kenning.optimizers.awq.AWQOptimizer}]": "AWQOptimizer",
        "platform: {type: ZephyrPlatform}": "ZephyrPlatform",
    }.items():
        assert name in headroom.refusal("run", write("s.yml", CLEAN + block), *QUICK, code=3)


def test_kennings_own_files_pass_or_are_refused_by_name(headroom, monkeypatch, server):
    files = [path for path in outside_data("kenning/scenarios").rglob("*") if path.is_file()]
    files = [path for path in files if "flowconfigs" not in str(path)]
    monkeypatch.setenv("HEADROOM_KENNING_MIRROR", server.url)
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("HEADROOM_GITHUB_MIRROR", server.url)
    assert len(files) == 70
    passing = set()
    for path in files:
        process = headroom.start("check", path)
        errors = process.communicate()[1]
        assert process.returncode in (0, 2, 3), errors
        assert "not valid YAML" not in errors
        assert "type '" not in errors, "Kenning's types are known by name"
        if process.returncode == 0:
            passing.add(path)
        elif process.returncode == 2:
            assert "unknown key 'parameter' in report" in errors, "that is their only mistake"
        else:
            assert "does not support" in errors
    absent = "Tinygrad|ExecuTorch|Pruning|Clustering|Protocol|parameter:"
    for path in files:
        if re.search(
            "PetDataset|ImageNetDataset|ONNXYOLOV4|YOLACT|MMPose|Dinov2", text := path.read_text()
        ):
            assert (path in passing) != bool(re.search(absent, text)), path
    assert not server.requests
    assert not Path("build").exists()
