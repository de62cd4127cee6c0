"""INT8 that finds its ranges as it runs needs no calibration, and gives each row its own scale."""

import numpy as np
import onnx
import pytest
from support.models import write_model
from support.stand_ins import stand_in_tensorrt

DYNAMIC = ("--precision", "int8", "--set=ONNXCompiler.quantization=dynamic")


@pytest.fixture
def tied(tools):
    """One table embeds the tokens and scores them. The first row is 1,000 times the others."""
    graph = """(float[1,16,32] x) => (float[15,64] scores) {
        rows = Flatten<axis=2>(x)  tokens = Gather(table, ids)  sum = Add(rows, tokens)
        loud = Mul(sum, gains)  [head] all = Gemm<transB=1>(loud, table)
        scores = Slice(all, one, end) }"""
    return write_model(
        "tied.onnx",
        graph,
        table=np.float32(np.random.default_rng(0).normal(0, 1, (64, 32))),
        ids=np.arange(16),
        gains=np.float32([1000] + [1] * 15)[:, None],
        one=np.int64([1]),
        end=np.int64([16]),
    )


def test_a_large_row_drowns_no_other(headroom, tied):
    record = headroom.record(
        "optimize", tied, *DYNAMIC, "--set=ONNXCompiler.graph_optimization=none"
    )
    (step,) = record["optimization"]
    assert step["precision"] == "int8" and step["calibration"] is None
    assert "MatMulInteger" in {node.op_type for node in onnx.load(step["path"]).graph.node}
    assert 0 < record["fidelity"]["relative_error"] < 0.02


def test_a_kept_layer_is_not_quantized(headroom, tied):
    flags = (*DYNAMIC, "--set=ONNXCompiler.keep_precision=head")
    assert "matrix product left" in headroom("optimize", tied, *flags, code=2).stderr


def test_it_is_refused_for_a_gpu(headroom, tied, tmp_path, monkeypatch):
    stand_in_tensorrt(tmp_path, monkeypatch, "rtx")
    assert "on a CPU" in headroom.refusal(
        "optimize", tied, "--optimize=onnx", *DYNAMIC, "--device=cuda"
    )
