"""Every optimizer of ONNX takes a model whose weights are in a file beside it."""

import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from support.models import make_model

pytestmark = pytest.mark.usefixtures("tools")
RNG = np.random.default_rng(0)
W, V = (RNG.normal(size=(64, 64)).astype("f") / 8 for _ in range(2))
OPTIMIZERS = {
    "simplified": ("--optimize=onnx",),
    "fp16": ("--optimize=onnx", "--precision=fp16"),
    "int8": ("--optimize=onnx", "--precision=int8"),
    "fp8": ("--optimize=onnx", "--precision=fp8", "--set=optimizers.unquantized_precision=fp16"),
    "tvm": ("--optimize=tvm",),
    "iree": ("--optimize=iree",),
    "litert": ("--optimize=litert",),
}
HEAVY = ("fp8", "litert")


@pytest.fixture
def flags(headroom):
    np.save("x.npy", RNG.normal(size=(1, 64)).astype("f"))
    return ("--device=cpu", "--input=x=x.npy")


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.converters] * (name in HEAVY)) for name in OPTIMIZERS],
)
def test_behind_links_as_in_hugging_faces_cache(headroom, flags, name):
    text = "(float[1,64] x) => (float[1,64] y) { a = MatMul(x, w) y = MatMul(a, v) }"
    for folder in ("blobs", "snapshot"):
        Path(folder).mkdir()
    model = make_model(text, w=W, v=V)
    onnx.save(model, "blobs/m.onnx", save_as_external_data=True, location="m.data")
    for file, blob in {"m.onnx": "1", "m.data": "2"}.items():
        Path("snapshot", file).symlink_to(Path("blobs", file).rename(f"blobs/{blob}").resolve())
    record = headroom.record("optimize", "snapshot/m.onnx", *flags, *OPTIMIZERS[name])
    assert record["fidelity"]["cosine"] > 0.99


@pytest.fixture
def large(headroom):
    """Three tables of 750 MB, in each of which one row is looked up."""
    rows, lookups = 750_000_000 // 256, ""
    for name in "pqr":
        lookups += f"{name}i = Gather({name}, row) {name}f = Cast<to=1>({name}i) "
    text = f"""(float[1,64] x, int64[1] row) => (float[1,64] y) {{
        {lookups} a = Sum(x, pf, qf, rf) y = MatMul(a, w) }}"""
    model = make_model(text, w=W)
    with open("m.data", "wb") as file:
        for number, name in enumerate("pqr"):
            table = model.graph.initializer.add(name=name, dims=[rows, 64])
            table.data_type, table.data_location = table.INT32, table.EXTERNAL
            place = {"location": "m.data", "offset": number * rows * 256, "length": rows * 256}
            for key, value in place.items():
                table.external_data.add(key=key, value=str(value))
            file.seek(((number + 1) * rows - 1) * 256)
            file.write(RNG.integers(-3, 4, 64, np.int32).tobytes())
    onnx.save(model, "m.onnx")
    np.save("row.npy", np.array([rows - 1]))
    yield "m.onnx", "--input=row=row.npy"
    shutil.rmtree("cache")


@pytest.mark.long
@pytest.mark.parametrize("name", list(OPTIMIZERS)[:-1])
def test_over_2_gb(headroom, flags, large, name):
    record = headroom.record("optimize", *large, *flags, *OPTIMIZERS[name])
    assert record["optimization"][-1]["size_bytes"] > 2**31
    assert record["fidelity"]["cosine"] > 0.99


@pytest.mark.long
@pytest.mark.converters
def test_litert_names_its_limit(headroom, flags, large):
    assert "2 GB" in headroom("optimize", *large, *flags, "--optimize=litert", code=3).stderr
