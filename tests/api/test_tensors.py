"""A model with no task takes and gives arrays."""

import gc
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.models import write_model

pytestmark = pytest.mark.unsanitized

TWO = """(float[N,3] a, int32[N,3] b) => (float[N,3] total, int32[N,3] same) {
    cast = Cast<to=1>(b)  total = Add(a, cast)  same = Identity(b) }"""
A, B = np.float32([[1, 2, 3]]), np.int32([[10, 20, 30]])


@pytest.fixture
def two(hr):
    return hr.Model(write_model("two.onnx", TWO))


def test_inputs_go_by_position_or_name_and_outputs_come_by_both(hr, two):
    for outputs in (two(A, B), two(A, b=B), two(b=B, a=A), two.forward(A.tolist(), B.tolist())):
        total, same = outputs
        assert (total.tolist(), same.tolist()) == ([[11, 22, 33]], B.tolist())
        assert outputs["total"] is total and outputs.names == ("total", "same")
    assert pickle.loads(pickle.dumps(outputs))["same"].tolist() == B.tolist()
    assert two.inputs == [("a", "float32", (None, 3)), ("b", "int32", (None, 3))]
    assert (two.device, two.task_inputs) == ("cpu", [])


@pytest.mark.parametrize(
    "dtype",
    [np.dtype(code).name for code in "efdBHILbhil?"],
)
def test_every_type_passes_unchanged(hr, dtype):
    name = {"float32": "float", "float64": "double"}.get(dtype, dtype)
    model = hr.Model(
        write_model("same.onnx", f"({name}[N] x) => ({name}[N] y) {{ y = Identity(x) }}")
    )
    limits = np.finfo if "float" in dtype else np.iinfo
    values = np.array([0, 1] if dtype == "bool" else [limits(dtype).min, limits(dtype).max], dtype)
    for given in (values, values[::-1], values[:0]):
        found = model(given)
        assert found.dtype == dtype and np.array_equal(found, given)


def test_numpy_gets_bfloat16_as_float32(hr):
    graph = "(bfloat16[2] x) => (bfloat16[2] y) { y = Identity(x) }"
    found = hr.Model(write_model("same.onnx", graph))(np.float32([1.5, -(2.0**100)]))
    assert (found.dtype, found.tolist()) == (np.float32, [1.5, -(2.0**100)])


def test_a_scalar_is_an_array_too(hr):
    model = hr.Model(write_model("neg.onnx", "(float x) => (float y) { y = Neg(x) }"))
    assert [model(given).tolist() for given in (2.0, np.float32(2), np.array(2.0))] == [-2] * 3


def test_any_layout_of_an_input_gives_the_same_answer(hr, model):
    relu = hr.Model(model)
    values = np.random.default_rng(0).integers(-9, 9, (6, 4)).astype(np.float32)
    packed = np.zeros((6, 4), [("flag", "u1"), ("value", "f4")])
    packed["value"] = values
    layouts = [
        np.asfortranarray(values),
        values[::-1, ::-1],
        np.tile(values, 2)[::2, 1::2],
        np.broadcast_to(values[0], (5, 4)),
        np.frombuffer(b"x" + values.tobytes(), np.float32, offset=1).reshape(6, 4),
        np.frombuffer(values.tobytes(), np.float32).reshape(6, 4),
        packed["value"],
        values.astype(">f4"),
        values.astype(np.float64)[::-1],
        values.astype(np.float16),
    ]
    for given in layouts:
        before = given.copy()
        assert np.array_equal(relu(given), np.maximum(given, 0))
        assert np.array_equal(given, before)


@pytest.mark.parametrize(
    ("inputs", "named", "message"),
    [
        ([A], {}, "'a' .float32, .x3., 'b' .int32, .x3., but was given 1"),
        ([A], {"c": B}, "no input 'c'"),
        ([A], {"a": A}, "'a' is given twice"),
        ([A[0], B], {}, "takes the shape .x3, and not 3"),
        ([B.astype(np.uint8), B], {}, "'a' takes float32, and not uint8"),
        ([A, A], {}, "'b' takes int32, and not float32"),
        ([A, np.int64([[0, 2**31, 0]])], {}, "2147483648 cannot be converted"),
        ([A.astype(np.complex64), B], {}, "real numbers"),
        ([A.astype(str), B], {}, "arrays of real numbers"),
        (["photo.jpg", B], {}, "arrays of real numbers, not str"),
        ([None, B], {}, "arrays of real numbers, not NoneType"),
        ([[[1.0], [1.0, 2.0]], B], {}, "no array"),
        ([np.ma.masked_less(A, 2), B], {}, "masked"),
        ([A.repeat(2, 0), B.repeat(3, 0)], {}, "ONNX Runtime"),
    ],
)
def test_a_wrong_input_is_named_and_the_model_goes_on(hr, two, inputs, named, message):
    with pytest.raises(hr.Error, match=message) as caught:
        two(*inputs, **named)
    assert isinstance(caught.value, hr.InputError) or message == "ONNX Runtime"
    assert two(A, B)[0].tolist() == [[11, 22, 33]]


def test_a_result_is_the_callers_own(hr, two):
    given = B.copy()
    results = [two(A, given + step)["same"] for step in range(20)]
    # The graph hands this input on as its output.
    passed_on = two(A, given)["same"]
    given[:] = 0
    results[0] += 0
    two.close()
    gc.collect()
    assert [result.tolist() for result in results] == [(B + step).tolist() for step in range(20)]
    assert passed_on.tolist() == B.tolist()
    with pytest.raises(hr.InputError, match="closed"):
        two(A, B)


def test_threads_share_a_model_that_another_made(hr, model):
    with ThreadPoolExecutor(1) as maker:
        relu = maker.submit(hr.Model, model).result()

    def call(number):
        given = np.full((1 + number % 5, 4), number, np.float32)
        return np.array_equal(relu(given), given)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(call, range(2000)))


def test_python_goes_on_while_a_model_runs(hr):
    graph = "(float[N,N] x) => (float[N,N] y) { a = MatMul(x, x)  y = MatMul(a, a) }"
    slow = hr.Model(write_model("slow.onnx", graph), settings={"runtime.threads": 1})
    given, is_running = np.zeros((1000, 1000), np.float32), threading.Event()

    def call():
        is_running.set()
        slow(given)
        is_running.clear()

    # With no turns by the clock, this thread wakes only where the other lets go of the GIL.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    try:
        thread = threading.Thread(target=call)
        thread.start()
        assert is_running.is_set()
        thread.join()
    finally:
        sys.setswitchinterval(interval)


def test_errors_have_types(hr, model):
    with pytest.raises(hr.InputError, match=r"gone\.onnx") as caught:
        hr.Model("gone.onnx")
    assert isinstance(caught.value, ValueError) and caught.value.code == 2
    with pytest.raises(hr.MachineError, match="cuda"):
        hr.Model(model, device="cuda")
    with pytest.raises(hr.InputError, match="not int"):
        hr.Model(3)
    with pytest.raises(hr.InputError, match="no task"):
        hr.Model(model).infer(np.zeros((4, 4, 3), np.uint8))


def test_a_model_is_optimized_on_its_examples(hr):
    graph = "(float[N,W] x) => (float[N,W] y) { y = Mul(x, third) }"
    file = write_model("thirds é.onnx", graph, third=np.float32([1 / 3]))
    given = np.ones((1, 5), np.float32)
    assert hr.Model(file, given, precision="fp16")(given)[0, 0] == pytest.approx(1 / 3, abs=2e-4)
    assert hr.Model(file, given, precision="fp16")(given)[0, 0] != hr.Model(file)(given)[0, 0]
