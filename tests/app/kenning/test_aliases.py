"""Kenning's parameters become Headroom's own when a scenario is read."""

import json

import pytest
from support.cli import write

REMOTE = "http://127.0.0.1:9"


@pytest.fixture(autouse=True)
def mirror(headroom, monkeypatch):
    """The presets' models count as remote, and `check` downloads nothing."""
    monkeypatch.setenv("HEADROOM_KENNING_MIRROR", REMOTE)


def block(kind, **parameters):
    return {"type": kind, "parameters": parameters}


def classifier(**parameters):
    return block("ImageClassifier", model_path=f"{REMOTE}/m.onnx", **parameters)


def dataset(kind="ImageNetDataset", **parameters):
    return block(kind, dataset_root=f"{REMOTE}/set.zip", **parameters)


def scenario_file(blocks):
    return write("s.json", json.dumps({"model_wrapper": classifier(), **blocks}))


def resolved(headroom, blocks):
    return headroom.record("check", scenario_file(blocks))["scenario"]


DEPTH = block("Dinov2ONNX")
TRANSLATED = [
    ({"dataset": dataset(inference_batch_size=4)}, "benchmark.batch", [4]),
    ({"runtime": block("ONNXRuntime", batch_size=3)}, "benchmark.batch", [3]),
    (
        {"dataset": dataset(inference_batch_size=4), "benchmark": block("Benchmark", batch=2)},
        "benchmark.batch",
        [2],
    ),
    ({"dataset": dataset(image_memory_layout="nhwc")}, "model_wrapper.layout", "NHWC"),
    ({"dataset": dataset(preprocess_type="none")}, "model_wrapper.normalization", "none"),
    ({"dataset": dataset(external_calibration_dataset="c")}, "benchmark.calibration", "c"),
    (
        {"report": block("MarkdownReport", skip_unoptimized_model=True)},
        "benchmark.skip_original",
        True,
    ),
    (
        {"report": block("MarkdownReport", skip_unoptimized_model=[True])},
        "benchmark.skip_original",
        True,
    ),
    ({"runtime": block("TFLiteRuntime", num_threads=3)}, "runtime.threads", 3),
    ({"runtime": block("TFLiteRuntime", num_threads=3, threads=2)}, "runtime.threads", 2),
    ({"optimizers": [block("TFLiteCompiler", target="float16")]}, "optimizers.precision", "fp16"),
    ({"optimizers": [block("TFLiteCompiler", target="default")]}, "optimizers.precision", None),
    (
        {"optimizers": [block("TVMCompiler", use_fp16_precision=True, use_int8_precision=False)]},
        "optimizers.precision",
        "fp16",
    ),
    (
        {"model_wrapper": block("Dinov2ONNX", input_width=28, input_height=14)},
        "model_wrapper.input_size",
        [14, 28],
    ),
    (
        {"model_wrapper": DEPTH, "dataset": dataset("VideoDataset", preprocess_type="none")},
        "model_wrapper.normalization",
        "unit",
    ),
    (
        {
            "model_wrapper": block("ONNXYOLOV4"),
            "dataset": dataset("VideoDataset", input_color_format="BGR"),
        },
        "model_wrapper.channel_order",
        "BGR",
    ),
    (
        {
            "model_wrapper": DEPTH,
            "dataset": dataset("VideoDataset", output_video_file_path="o.avi"),
        },
        "benchmark.render",
        "o.avi",
    ),
    (
        {"model_wrapper": block("MMPoseONNX", input_size=[96, 128])},
        "model_wrapper.input_size",
        [128, 96],
    ),
    ({"model_wrapper": block("MMPoseRTMOONNX")}, "model_wrapper.score_threshold", 0.7),
    ({"model_wrapper": block("MMPoseRTMOONNX")}, "model_wrapper.iou_threshold", 0.45),
    (
        {"model_wrapper": block("MMPoseModelWrapper")},
        "model_wrapper.model_name",
        "MMPoseModelWrapper",
    ),
]


@pytest.mark.parametrize(("blocks", "key", "value"), TRANSLATED, ids=[row[1] for row in TRANSLATED])
def test_an_alias_sets_its_parameter_and_the_result_reads_back(headroom, blocks, key, value):
    scenario = resolved(headroom, blocks)
    kind, name = key.split(".")
    target = scenario[kind][0] if kind == "optimizers" else scenario[kind]
    assert target["parameters"][name] == value
    assert resolved(headroom, scenario) == scenario


def test_a_block_that_was_read_has_no_parameter_of_kennings(headroom):
    given = {"inference_batch_size": 2, "split_fraction_val": 0.1, "preprocess_type": "tf"}
    scenario = resolved(headroom, {"dataset": dataset(**given)})
    assert not given.keys() & scenario["dataset"]["parameters"].keys()


@pytest.mark.parametrize(
    ("blocks", "cause", "code"),
    [
        (
            {
                "dataset": dataset(inference_batch_size=4),
                "runtime": block("ONNXRuntime", batch_size=2),
            },
            "batch_size says [2], and batch is [4]",
            2,
        ),
        (
            {
                "model_wrapper": classifier(normalization="tf"),
                "dataset": dataset(preprocess_type="caffe"),
            },
            "preprocess_type says caffe, and normalization is tf",
            2,
        ),
        (
            {
                "optimizers": [
                    block("TVMCompiler", use_fp16_precision=True, use_int8_precision=True)
                ]
            },
            "use_int8_precision says int8, and precision is fp16",
            2,
        ),
        ({"model_wrapper": block("Dinov2ONNX", input_width=28)}, "go together", 2),
        ({"dataset": dataset(inference_batch_size=0)}, "must be at least 1", 2),
        ({"runtime": block("TVMRuntime", llext_binary_path="a")}, "for microcontrollers", 3),
    ],
)
def test_what_cannot_be_translated_is_refused(headroom, blocks, cause, code):
    assert cause in headroom.refusal("check", scenario_file(blocks), code=code)
