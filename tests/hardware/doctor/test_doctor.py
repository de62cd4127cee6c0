import json
import shutil
import tarfile
from pathlib import Path

import pytest
from support.boards import write_tree
from support.cli import finding, finding_ids, write

STATUS = "var/lib/nvpmodel/status"
CPU = "sys/devices/system/cpu"
ORIN_GPU = "sys/class/devfreq/17000000.gpu"
TORCH = "usr/local/lib/python3.10/dist-packages/torch/version.py"
# The platform, its JetPack, its fastest mode, a slower one, and that one's share of the GPU.
BOARDS = {
    "nano": ("jetson_nano", "4", 0, 1, 67),
    "tx2": ("jetson_tx2", "4", 0, 1, 65),
    "xavier_nx": ("jetson_xavier_nx", "5", 8, 5, 46),
    "agx_xavier": ("jetson_agx_xavier", "4", 0, 7, 49),
    "orin_nano": ("jetson_orin_nano_super_8gb", "6", 2, 1, 90),
    "agx_orin": ("jetson_agx_orin_64gb", "6", 0, 2, 24),
    "thor": ("jetson_thor_devkit", "7", 0, 1, 88),
}


@pytest.fixture
def examine(headroom):
    def run(board, changes=None):
        shutil.rmtree("tree", ignore_errors=True)
        tree = write_tree(board, Path("tree"))
        for path, content in (changes or {}).items():
            if (tree / path).is_dir():
                shutil.rmtree(tree / path)
            (tree / path).unlink(missing_ok=True)
            if content is not None:
                write(tree / path, str(content))
        return headroom.record("doctor", "--root", tree)

    return run


@pytest.mark.parametrize("board", BOARDS)
def test_a_healthy_board_has_no_finding(examine, board):
    record = examine(board)
    platform, jetpack, fastest = BOARDS[board][:3]
    state = record["device_state"]
    assert record["findings"] == []
    assert (record["platform"]["name"], state["jetpack"]) == (platform, jetpack)
    assert state["fastest_mode"]["id"] == fastest
    assert state["software"][0]["name"] == "CUDA toolkit"


@pytest.mark.parametrize("board", BOARDS)
def test_a_slow_mode_gives_its_cost_and_this_boards_fastest(examine, board):
    fastest, slower, share = BOARDS[board][2:]
    found = finding(examine(board, {STATUS: f"pmode:{slower:04}"}), "power-mode-limited")
    assert f"{share}% of its peak" in found["message"]
    assert f"sudo nvpmodel -m {fastest} && sudo jetson_clocks" in found["advice"]


@pytest.mark.parametrize("board", BOARDS)
def test_unpinned_clocks_and_heat_on_every_board(examine, board):
    cooling = "sys/class/thermal/cooling_device"
    changes = {f"{CPU}/cpufreq/policy0/scaling_min_freq": 115200}
    changes |= {f"{cooling}0/type": "pwm-fan", f"{cooling}0/cur_state": 3}
    assert finding_ids(examine(board, changes)) == ["clocks-not-pinned"]
    changes = {f"{cooling}1/type": "cpufreq-cpu0", f"{cooling}1/cur_state": 2}
    assert finding_ids(examine(board, changes)) == ["thermal-throttling"]


@pytest.mark.parametrize(
    ("board", "changes", "expected", "words"),
    [
        ("agx_orin", {f"{ORIN_GPU}/min_freq": 306000000}, "clocks-not-pinned", "4.2 times as long"),
        (
            "agx_orin",
            {f"{ORIN_GPU}/{end}_freq": 816000000 for end in ("min", "max")},
            "clock-below-mode",
            "63%",
        ),
        (
            "thor",
            {f"{CPU}/cpufreq/policy0/cpuinfo_cur_freq": 649000},
            "clock-below-mode",
            "hardware runs at 649",
        ),
        ("thor", {"sys/class/hwmon/hwmon3/oc3_event_cnt": 1204}, "over-current", "oc3 1,204"),
        ("tx2", {f"{CPU}/online": "0,3-5"}, "cores-offline", "2 CPU core(s)"),
        (
            "nano",
            {"sys/bus/i2c/drivers/ina3221x/6-0040/iio:device0/in_voltage0_input": 4700},
            "under-voltage",
            "4.70 V",
        ),
        (
            "nano",
            {"proc/meminfo": "MemTotal: 4059240 kB\nMemAvailable: 200000 kB"},
            "low-memory",
            "205 MB",
        ),
        (
            "xavier_nx",
            {"sys/devices/virtual/thermal/thermal_zone1/temp": 98500},
            "thermal-throttling",
            "likely",
        ),
        (
            "agx_orin",
            {"usr/local/cuda/version.json": '{"cuda": {"version": "13.0.1"}}'},
            "version-mismatch",
            "CUDA 13.0.1",
        ),
        (
            "agx_orin",
            {TORCH: "__version__ = '2.5.0'\ncuda: Optional[str] = None"},
            "version-mismatch",
            "without CUDA",
        ),
        ("agx_orin", {"proc/77/comm": "nvidia-cuda-mps"}, "mps-running", "echo quit"),
        (
            "nano",
            {
                "sys/kernel/debug/nvmap/iovmm/clients": "CLIENT PROCESS PID SIZE\n"
                "user robot 812 9000K\ntotal 9000K"
            },
            "gpu-in-use",
            "robot (812)",
        ),
    ],
)
def test_each_fault_is_named_alone(examine, board, changes, expected, words):
    (found,) = examine(board, changes)["findings"]
    assert found["id"] == expected
    assert words in json.dumps(found)


def test_a_super_mode_that_the_firmware_cannot_reach(examine):
    changes = {f"{ORIN_GPU}/{name}_freq": 624750000 for name in ("min", "max", "cur")}
    changes[f"{ORIN_GPU}/available_frequencies"] = "306000000 624750000"
    for compatible in ("p3767-0005-super", "p3767-0005"):
        changes["proc/device-tree/compatible"] = f"nvidia,p3768-0000+{compatible}\0nvidia,tegra234"
        (found,) = examine("orin_nano", changes)["findings"]
        assert (found["id"], "61%" in found["message"]) == ("clock-below-mode", True)
        assert "firmware" in found["advice"]


def test_what_only_looks_like_a_fault(examine):
    # Nano's 5 W mode says 640 MHz and runs at 614.4, with two cores off.
    changes = {STATUS: "pmode:0001", f"{CPU}/online": "0-1"}
    changes |= {f"sys/class/devfreq/57000000.gpu/{end}_freq": 614400000 for end in ("min", "max")}
    assert finding_ids(examine("nano", changes)) == ["power-mode-limited"]
    changes = {
        TORCH: "__version__ = '2.5.0'\ncuda = '12.6'",
        f"{CPU}/cpufreq/policy0/scaling_min_freq": 1000,
    }
    changes[f"{CPU}/cpufreq/policy0/scaling_governor"] = "performance"
    assert examine("agx_orin", changes)["findings"] == []


@pytest.mark.parametrize("board", BOARDS)
@pytest.mark.parametrize("damage", ["missing", "garbled", "unreadable"])
def test_nodes_that_cannot_be_read_are_unknown_and_no_fault(headroom, board, damage):
    tree = write_tree(board, Path("tree"))
    for path in [
        path
        for folder in ("sys", "var", "usr")
        for path in (tree / folder).rglob("*")
        if path.is_file()
    ]:
        path.unlink()
        if damage == "garbled":
            path.write_bytes(b"N/A \xff")
        elif damage == "unreadable":
            path.mkdir()  # Even root cannot read that as a file.
    record = headroom.record("doctor", "--root", tree)
    assert record["findings"] == []
    assert {"the power mode", "the GPU's clock", "temperatures"} <= set(
        record["device_state"]["unreadable"]
    )


def test_a_link_in_a_tree_does_not_read_this_machine(headroom):
    tree = write_tree("nano", Path("tree"))
    (tree / "proc/meminfo").unlink()
    (tree / "proc/meminfo").symlink_to("/proc/meminfo")
    assert headroom.record("doctor", "--root", tree)["context"]["memory_mb"] is None
    assert "no sys, proc or etc" in headroom.refusal("doctor", "--root", "tree/var")


@pytest.mark.parametrize("board", BOARDS)
def test_a_snapshot_gives_the_same_answer_and_names_nobody(headroom, board):
    tree = write_tree(board, Path("tree"))
    write(tree / STATUS, f"pmode:{BOARDS[board][3]:04}")
    write(tree / "proc/cpuinfo", "model name : ARMv8\nSerial : 1421021012345\n")
    write(tree / "proc/9/comm", "robot-7-agent")
    write(tree / "usr/lib/aarch64-linux-gnu/libcudnn.so.9.3.0", "robot-7")
    with (tree / "etc/nvpmodel.conf").open("a") as conf:
        conf.write("# tuned for robot-7\n")
    before = {path: path.stat().st_mtime_ns for path in tree.rglob("*")}

    first = headroom.record("doctor", "--root", tree, "--snapshot", "s.tar.gz")
    again = headroom.record("doctor", "--root", "s.tar.gz")
    assert before == {path: path.stat().st_mtime_ns for path in tree.rglob("*")}
    assert first["findings"]
    for key in ("device_state", "findings", "platform"):
        assert again[key] == first[key]
    with tarfile.open("s.tar.gz") as archive:
        everything = b"".join(
            each.name.encode() + archive.extractfile(each).read() for each in archive
        )
    assert b"robot-7" not in everything
    assert b"1421021012345" not in everything
    assert "already there" in headroom.refusal("doctor", "--snapshot", "s.tar.gz")


def test_this_machine(headroom):
    assert "Memory available" in headroom("doctor").stdout
    assert not Path("headroom-results").exists()


def mode_file(*modes, cores=6):
    lines = []
    for number, (name, memory_hz) in enumerate(modes):
        lines += [f"< POWER_MODEL ID={number} NAME={name} >", "GPU MAX_FREQ -1"]
        lines += [f"EMC MAX_FREQ {memory_hz}", *(f"CPU_ONLINE CORE_{n} 1" for n in range(cores))]
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("cap", "gb_per_s"), [(665_600_000, 21.2), (3_200_000_000, 102), (-1, 102), (0, 102)]
)
def test_the_boards_own_memory_cap_sets_the_bandwidth(examine, cap, gb_per_s):
    modes = mode_file(("QUIET", cap), ("MAXN_SUPER", -1))
    record = examine("orin_nano", {"etc/nvpmodel.conf": modes, STATUS: "pmode:0000"})
    assert record["platform"]["bandwidth_gb_per_s"] == gb_per_s
    found = finding(record, "power-mode-limited")
    assert (
        ("memory has 21%" in found["message"])
        == (found["severity"] == "warning")
        == (gb_per_s < 102)
    )


@pytest.mark.parametrize(
    ("names", "cores", "evidence"),
    [
        (
            ("MAXN", "MODE_15W", "MODE_30W", "MODE_50W"),
            12,
            "on 12 CPU cores, and this module has 6",
        ),
        (("MAXN", "10W", "15W", "20W"), 6, "Orin NX 8GB"),
        (("FAST", "SLOW", "MINE"), 8, "on 8 CPU cores"),
    ],
)
def test_another_modules_mode_file_is_the_finding_and_not_its_modes(
    examine, names, cores, evidence
):
    modes = mode_file(*((name, -1) for name in names), cores=cores)
    record = examine("orin_nano", {"etc/nvpmodel.conf": modes})
    assert finding_ids(record) == ["foreign-mode-file"]
    assert evidence in record["findings"][0]["evidence"]
    assert record["device_state"]["mode"]["cpu_cores"] == 6


def test_a_module_may_have_its_modes_from_before_super(examine):
    changes = {"etc/nvpmodel.conf": mode_file(("15W", -1), ("7W", -1)), STATUS: "pmode:0000"}
    assert "foreign-mode-file" not in finding_ids(examine("orin_nano", changes))


def test_agx_orin_industrial_is_known_by_its_module(examine):
    compatible = "nvidia,p3737-0000+p3701-0008\0nvidia,p3701-0008\0nvidia,tegra234\0"
    record = examine("agx_orin", {"proc/device-tree/compatible": compatible})
    assert record["platform"]["name"] == "jetson_agx_orin_industrial"
