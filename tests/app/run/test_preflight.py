"""`check` refuses what `run` would, and `run` refuses it before it converts."""

import shutil
import sys
from pathlib import Path

import onnx
import pytest
from support.cli import DEMO, QUICK, write
from support.flows import flow, lines, node
from support.models import write_model

MODEL = (DEMO / "model.onnx", "--preset", "FashionMNIST", "--dataset", "set")


@pytest.fixture(autouse=True)
def dataset(headroom):
    for name in ("bag", "coat"):
        shutil.copytree(DEMO / "images" / name, f"set/{name}")


def cut_pictures():
    for file in sorted(Path("set/coat").iterdir())[-10:]:
        write(file, file.read_bytes()[:60])
    return (), "set/coat/"


def unknown_class():
    Path("set/coat").rename("set/zebra")
    return (), "zebra"


def too_few_class_names():
    return ("--set", "model_wrapper.class_names=[bag, coat]"), "10"


def missing_dataset():
    return ("--set", "dataset.dataset_root=absent"), "absent"


def missing_class_names():
    return ("--set", "model_wrapper.class_names_file=absent.txt"), "absent.txt"


def misspelt_limit():
    return ("--require", "timing.p99ms<5"), "nearest to 'p99ms' is 'p99_ms'"


def wrong_shape():
    return ("--shape", "1x3x28x28"), "1x3x28x28"


@pytest.mark.parametrize(
    "spoil",
    [
        cut_pictures,
        unknown_class,
        too_few_class_names,
        missing_dataset,
        missing_class_names,
        misspelt_limit,
        wrong_shape,
    ],
)
def test_a_mistake_is_found_before_the_converter_starts(headroom, spoil):
    script = (
        f'case "$*" in *" convert "*) touch converted; exit 1;; esac\nexec {sys.executable} "$@"\n'
    )
    write("python", f"#!/bin/sh\n{script}").chmod(0o755)
    converting = ("--precision", "int8", "--set", f"optimizers.python={Path('python').resolve()}")
    assert "Checked: the model, on one sample" in headroom("check", *MODEL, *converting).stdout
    flags, cause = spoil()
    for command in (("check",), ("check", *converting), ("run", *QUICK, *converting)):
        assert cause in headroom(*command, *MODEL, *flags, code=2).stderr.splitlines()[-1]
    assert not Path("converted").exists()


def test_valid_is_said_once_everything_has_been_tried(headroom):
    assert headroom("check", *MODEL).stdout.endswith("is valid: model with ONNXRuntime on cpu.\n")
    assert not headroom.record("check", *MODEL)["partial"]


@pytest.mark.parametrize(
    ("arguments", "left"),
    [
        (("http://127.0.0.1:9/m.onnx",), "running the model, since it would have to be downloaded"),
        (("--preset", "YOLACT", "--random-weights"), "the model, since it would have to be built"),
        (("net.py",), "running the model, since that would run code from its files"),
        ((*MODEL, "--precision", "int8"), "the work of ONNXCompiler"),
        ((*MODEL, "--device", "cuda"), "anything on cuda:0"),
        ((*MODEL, "--platform", "jetson_thor_devkit"), "is the jetson_thor_devkit"),
        ((*MODEL[:3], "--dataset", "http://127.0.0.1:9/set.zip"), "set.zip would have to be"),
    ],
)
def test_what_was_not_tried_is_named_and_not_called_valid(headroom, arguments, left):
    write("net.py", "open('imported', 'w')")
    verdict, *parts = headroom("check", *arguments).stdout.splitlines()
    assert "was checked only in part" in verdict
    assert [part for part in parts if part.startswith("Not checked: ") and left in part]
    assert headroom.record("check", *arguments)["partial"]
    assert not Path("imported").exists()


def test_a_model_that_its_runtime_refuses_is_not_valid(headroom):
    model = write_model("m.onnx", "(float[1,4] x) => (float[1,4] y) { y = Unheard(x) }")
    assert headroom.refusal("check", model) == headroom.refusal("run", model)


@pytest.mark.parametrize(
    "limit",
    [
        "timing.p50_ci_ms.1<1",
        "stages.compute.p50_ms<1",
        "runs.0.timing.count>1",
        "partial==false",
        "platform.peak_tops.fp16>1",
        "scenario.runtime.type==x",
        "optimization.0.fidelity.cosine>0",
        "telemetry.throttle_reasons.0==x",
        "nodes.detector.latency.p99_ms<1",
    ],
)
def test_every_kind_of_key_may_have_a_limit(headroom, model, limit):
    headroom("check", model, "--require", limit)


@pytest.mark.parametrize(
    "limit", ["timing<1", "timing.count.x<1", "stages.compute.p5<1", "p50_ms<1"]
)
def test_a_key_that_no_record_has_is_refused(headroom, model, limit):
    assert limit[:-2] in headroom.refusal("check", model, "--require", limit)


@pytest.mark.parametrize(
    ("preset", "setting", "cause"),
    [
        ("FLUX1Schnell", "negative_prompt=blurry", "no negative_prompt"),
        ("FLUX1Schnell", "image_size=520", "multiples of 16"),
        ("FLUX1Schnell", "guidance=3", "no guidance"),
        ("SDXL", "text_tokens=64", "is for FLUX"),
    ],
)
def test_a_pipelines_settings_are_checked_before_its_download(headroom, preset, setting, cause):
    for command in ("check", "run"):
        assert cause in headroom.refusal(
            command, "--preset", preset, "--set", f"model_wrapper.{setting}"
        )


def test_a_flows_dataset_and_outputs_are_checked(headroom):
    dataset = {"type": "ImageFolderDataset", "parameters": {"dataset_root": "set"}}
    source = node("DatasetSource", "in", dataset=dataset)
    headroom("check", flow(source, lines("in")))
    assert "Is a directory" in headroom.refusal("check", flow(source, lines("in", path="set")))
    cut_pictures()
    assert "set/coat/" in headroom.refusal("check", flow(source, lines("in")))


def test_a_scenario_that_has_none_of_its_files_yet_is_not_called_valid(headroom, server):
    dataset = ("--set", "dataset.type=ImageFolderDataset", "--set", "dataset.dataset_root=absent")
    checked = headroom("check", f"{server.url}/m.onnx", "--preset", "FashionMNIST", *dataset)
    assert "valid" not in checked.stdout
    assert "A run would fail: cannot read absent" in checked.stdout


def test_a_model_too_new_for_this_runtime_is_not_called_valid(headroom, model):
    graph = onnx.load(model)
    graph.opset_import[0].version = 99
    onnx.save(graph, model)
    assert "cannot run here" in headroom("check", model).stdout
    headroom.refusal("run", model, code=3)
