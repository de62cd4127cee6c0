import pytest
from support.cli import DEMO, write

# From the makers' published figures, and not from SMs and clocks.
PUBLISHED = {
    "jetson_nano": {"fp16": 0.472, "fp32": 0.236},
    "jetson_tx2": {"fp16": 1.33},
    "jetson_xavier_nx": {"fp32": 0.8448},
    "jetson_agx_xavier": {"int8": 22.6},
    "jetson_orin_nano_4gb": {"int8_sparse": 20},
    "jetson_orin_nano_super_4gb": {"int8_sparse": 34},
    "jetson_orin_nano_8gb": {"int8_sparse": 40},
    "jetson_orin_nano_super_8gb": {"int8_sparse": 67},
    "jetson_orin_nx_8gb": {"int8_sparse": 50},
    "jetson_orin_nx_super_8gb": {"int8_sparse": 77},
    "jetson_orin_nx_16gb": {"int8_sparse": 60},
    "jetson_orin_nx_super_16gb": {"int8_sparse": 77},
    "jetson_agx_orin_32gb": {"int8_sparse": 107},
    "jetson_agx_orin_devkit_32gb": {"int8_sparse": 171},
    "jetson_agx_orin_64gb": {"int8_sparse": 171, "int8": 85, "fp16": 43, "fp32": 5.3},
    # The share of its 248 TOPS that the GPU has in the 64GB module.
    "jetson_agx_orin_industrial": {"int8_sparse": 248 * 171 / 275},
    "jetson_thor_devkit": {"fp4_sparse": 2070, "fp8": 517, "fp16": 258.5, "fp32": 8.064},
    "jetson_thor_t4000": {"fp4_sparse": 1200, "fp8": 300},
    "nvidia_rtx_4090": {"int8_sparse": 1321.2, "int8": 660.6},
    "nvidia_a100_sxm": {"int8": 624, "fp16": 312},
    "nvidia_h100_sxm": {"fp32": 67, "tf32": 495, "fp16": 989, "fp8": 1979, "int8_sparse": 3958},
    "nvidia_h200_sxm": {"fp32": 67, "fp16": 989},
}


def test_every_platform_gives_its_published_peaks(headroom):
    platforms = {entry["name"]: entry for entry in headroom.record("platforms")["platforms"]}
    assert platforms.keys() == PUBLISHED.keys()
    for name, peaks in PUBLISHED.items():
        platform = platforms[name]
        assert {key: platform["peak_tops"][key] for key in peaks} == pytest.approx(peaks, rel=0.025)
        assert {"sm_count", "gpu_clock_mhz", "ops_per_sm_clock"} <= platform["sources"].keys()
        assert platform["compilation_flags"] == [
            "-arch=sm_" + platform["compute_capability"].replace(".", "")
        ]


@pytest.mark.parametrize(
    ("mode", "tops"), [("MAXN", 171), ("15w", 14), ("2", 41), ("MODE_50W", 109)]
)
def test_agx_orins_modes_give_nvidias_table(headroom, mode, tops):
    platform = headroom.record("platforms", "jetson_agx_orin_64gb", "--mode", mode)["platform"]
    assert platform["peak_tops"]["int8_sparse"] == pytest.approx(tops, rel=0.05)


@pytest.mark.parametrize(
    ("name", "mode", "gb_per_s"),
    [
        ("jetson_orin_nano_super_8gb", "15W", 68),
        ("jetson_orin_nano_super_8gb", "25W", 102),
        ("jetson_orin_nano_super_4gb", "10W", 34),
        ("jetson_xavier_nx", "15W_6CORE", 51.2),
        ("jetson_xavier_nx", "20W_6CORE", 59.7),
        ("jetson_agx_orin_64gb", "15W", 136.5),
        ("jetson_agx_xavier", "30W_ALL", 102.4),
    ],
)
def test_the_bandwidth_and_the_roofline_follow_the_modes_memory_clock(
    headroom, name, mode, gb_per_s
):
    platform = headroom.record("platforms", name, "--mode", mode)["platform"]
    assert platform["bandwidth_gb_per_s"] == gb_per_s
    record = headroom.record("explain", DEMO / "model.onnx", "--platform", name, "--mode", mode)
    assert {line["bandwidth_gb_per_s"] for line in record["estimates"]} == {gb_per_s}


def test_the_fastest_mode_has_the_fastest_memory_too(headroom):
    assert headroom.record("platforms", "jetson_xavier_nx")["platform"]["mode"] == "MODE_20W_6CORE"


def test_the_fastest_mode_is_not_always_zero_and_an_unknown_one_has_no_peak(headroom):
    assert (
        headroom.record("platforms", "jetson_orin_nano_super_8gb")["platform"]["mode"]
        == "MAXN_SUPER"
    )
    assert (
        headroom.record("platforms", "jetson_thor_devkit", "--mode", "70W")["platform"]["peak_tops"]
        is None
    )
    assert "0 MAXN, 1 5W" in headroom.refusal("platforms", "jetson_nano", "--mode", "turbo")
    assert "'jetson_thor_devkit'" in headroom.refusal("platforms", "thor_devkit")


def test_users_add_and_amend_platforms(headroom):
    write("config/headroom/platforms/mine.yml", "mine: {like: jetson_orin_nx_16gb, sm_count: 4}")
    mine = headroom.record("platforms", "mine")["platform"]
    assert mine["peak_tops"]["int8_sparse"] == pytest.approx(30, rel=0.01)
    assert "sm_count" not in mine["sources"]

    kennings = """
        max32690evkit: {default_platform: ZephyrPlatform, flash_size_kb: 3072}
        jetson_thor_devkit: {ram_size_kb: 67108864, compute_capability: sm_110, opt_level: 3}"""
    flags = ("--platform-file", write("kenning.yml", kennings))
    thor = headroom.record("platforms", "jetson_thor_devkit", *flags)["platform"]
    assert (thor["memory_gb"], thor["compute_capability"], thor["sm_count"]) == (64, "11.0", 20)
    typo = write("typo.yml", "mine:\n  sm_cuont: 4")
    assert "typo.yml:2: unknown key 'sm_cuont'" in headroom.refusal(
        "platforms", "--platform-file", typo
    )


def test_another_machine_is_refused_with_the_way_out(headroom, model):
    text = "platform: {parameters: {name: jetson_nano}}\n"
    text += f"model_wrapper: {{parameters: {{model_path: {model}}}}}"
    scenario = write("s.yml", text)
    headroom("check", scenario)
    assert "--platform host" in headroom.refusal("run", scenario, code=3)
    assert headroom.quick(scenario, "--platform", "host")["timing"]["count"] == 10
