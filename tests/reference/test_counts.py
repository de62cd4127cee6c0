"""The count of multiply-adds in exported networks, against PyTorch's own."""

import pytest

pytestmark = [pytest.mark.reference, pytest.mark.filterwarnings("ignore")]
NETWORKS = [
    "resnet50",
    "mobilenetv3_large_100",
    "vit_tiny_patch16_224",
    "swin_tiny_patch4_window7_224",
]


@pytest.fixture(scope="module")
def timm():
    """Before `headroom` takes the hub's address away, since importing timm reads it for good."""
    import timm

    return timm


@pytest.mark.parametrize("name", NETWORKS)
def test_multiply_adds(timm, headroom, name):
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    # PyTorch does not count its fused attention on the CPU.
    timm.layers.set_fused_attn(False)
    network, example = timm.create_model(name).eval(), torch.rand(2, 3, 224, 224)
    with FlopCounterMode(display=False) as counter:
        network(example)
    axes = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}
    torch.onnx.export(network, (example,), "model.onnx", opset_version=17, dynamo=False, **axes)

    work = headroom.record("explain", "model.onnx", "--batch", 3)["work"]
    assert (work["counted_share"], work["uncounted_types"]) == (1, [])
    assert work["multiply_adds"] / 3 == counter.get_total_flops() / 4
    if name == "resnet50":
        assert work["multiply_adds"] / 3 == pytest.approx(4.1e9, rel=0.02)
