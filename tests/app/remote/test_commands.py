"""Each command gives on a target what it gives here."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
import yaml
from support import chat_server, flows
from support.boards import on_board, write_tree
from support.cli import DEMO, QUICK, ROOT, write
from support.datasets import picture
from support.detections import write_annotations
from support.models import make_model
from support.sshd import can_mount, free_port

ON_BOARD = ("--target", "board")


@pytest.fixture
def demo(headroom):
    return shutil.copytree(DEMO, "demo") + "/scenario.yml"


def test_a_scenario_scores_the_same_and_its_record_names_the_hosts_files(headroom, board, demo):
    here, there = headroom.quick(demo), headroom.quick(demo, *ON_BOARD)
    for section in ("quality", "model", "scenario"):
        assert there[section] == here[section]
    assert (here["context"]["target"], there["context"]["command"][-2]) == (None, "board")


def test_downloads_are_the_hosts(headroom, board, model, server):
    server.files["/m.onnx"] = model.read_bytes()
    assert (
        headroom.quick(f"{server.url}/m.onnx", *ON_BOARD)["model"]["source"]
        == f"{server.url}/m.onnx"
    )
    assert {entry.name for entry in board.cache.glob("[!.]*")} == {"builds", "jobs", "received"}


def test_external_weights_and_given_inputs_travel(headroom, board):
    graph = make_model(
        "(float[1,512] x) => (float[1,512] y) { y = Mul(x, w) }", w=np.ones(512, np.float32)
    )
    Path("m/w").mkdir(parents=True)
    onnx.save(graph, "m/m.onnx", save_as_external_data=True, location="w/all.bin")
    np.save("x.npy", np.ones((1, 512), np.float32))
    here, there = (
        headroom.quick("m/m.onnx", "--input", "x.npy", *where) for where in ((), ON_BOARD)
    )
    assert there["model"] == here["model"]


def test_annotations_that_are_read_late_travel_and_outputs_come_back(headroom, board, tmp_path):
    wrapper = flows.finder()["parameters"]["model_wrapper"]
    for number in range(3):
        picture(tmp_path / f"set/images/val/{number}.png", 128, 64)
        write(
            f"set/labels/val/{number}.txt",
            "0 0.47 0.5 0.625 0.625\n" if number else "1 0.1 0.1 0.1 0.1\n",
        )
    write("set/data.yaml", f"path: {tmp_path}/set\nval: images/val\nnames: [person, cat]\n")
    scenario = write("s.json", json.dumps({"model_wrapper": wrapper}))

    def run(name, *where):
        outputs = ("--predictions", f"{name}/found.json", "--render", f"{name}/drawn")
        return headroom.quick(scenario, "--dataset", "set/data.yaml", *outputs, *where)

    here, there = run("here"), run("there", *ON_BOARD)
    assert there["quality"] == here["quality"]
    files = [
        {p.relative_to(top): p.read_bytes() for p in Path(top).rglob("*.*")}
        for top in ("here", "there")
    ]
    assert files[0] == files[1]
    assert len(files[0]) == 4
    assert not list(board.cache.glob("jobs/*"))


def test_the_host_optimizes_and_the_target_checks_and_times(headroom, board, demo, tools):
    flags = ("--precision", "int8", "--set", "optimizers.compiled_model_path=small.onnx")
    there = headroom.quick(demo, *flags, *ON_BOARD)
    assert Path("small.onnx").exists()
    assert not (board.cache / "environments").exists()
    here = headroom.quick(demo, *flags)
    assert there["model"]["sha256"] == here["model"]["sha256"]
    assert there["fidelity"] == here["fidelity"]
    assert [side["name"] for side in there["sides"]] == ["original", "optimized"]


def test_tune_searches_on_the_target(headroom, board, demo, tools):
    space = ("--runtimes", "ONNXRuntime", "--precisions", "fp32,int8", "--threads", 1)
    headroom("tune", demo, *space, "--rounds", 2, *QUICK, *ON_BOARD, "--out", "out")
    record = json.loads(Path("out/result.json").read_text())
    assert record["context"]["target"] == "board"
    assert len(record["search"]["candidates"]) >= 2
    assert "failed" not in [candidate["status"] for candidate in record["search"]["candidates"]]
    assert headroom.quick("out/winner.yml")["quality"]["top1"] == record["quality"]["top1"]


def test_the_wrong_board_is_refused_before_anything_is_sent(headroom, board, model):
    message = headroom("run", model, "--platform", "jetson_thor_devkit", *ON_BOARD, code=3).stderr
    assert "on board: the platform is " in message
    assert not (board.cache / "received").exists()


def test_a_network_protocol_needs_a_target_and_gives_way_to_it(headroom, board, model):
    protocol = {
        "type": "kenning.protocols.network.NetworkProtocol",
        "parameters": {"host": "orin", "port": 12345},
    }
    content = {"model_wrapper": {"parameters": {"model_path": str(model)}}, "protocol": protocol}
    scenario = write("s.yml", yaml.dump(content))
    assert "--target USER@orin" in headroom.refusal("run", scenario, code=3)
    assert headroom.quick(scenario, *ON_BOARD)["context"]["target"] == "board"


def test_a_program_runs_there_with_its_arguments_and_its_output_here(headroom, board):
    script = 'printf "%s in %s\\n" "$1" "$PWD"; echo oops >&2'
    result = headroom("run", *ON_BOARD, "--", "sh", "-c", script, "-", "$(id) *")
    assert result.stdout.startswith(f"$(id) * in {board.folder}\n")
    assert "oops" in result.stderr
    with write("input", "text").open() as text:
        assert "standard input" in headroom.refusal("run", *ON_BOARD, "--", "cat", stdin=text)
    assert "on board: " in headroom("run", *ON_BOARD, "--", "false", code=3).stderr


def test_probe(headroom, board):
    record = headroom.record("probe", "cpu", *ON_BOARD)
    assert record["context"]["target"] == "board"
    assert record["probe"]["cpu"]["one_core"]["gflops"] > 0


def test_the_cache_of_a_target_is_pruned_but_for_the_build_that_does_it(headroom, board, model):
    headroom.quick(model, *ON_BOARD)
    cache = headroom.record("cache", "prune", "received", *ON_BOARD)["cache"]
    assert {entry["name"] for entry in cache["removed"]} == {"files", "trees"}
    assert [entry["kind"] for entry in cache["entries"] if entry["in_use"]] == ["builds"]
    assert headroom.quick(model, *ON_BOARD)["timing"]["count"] == 10


def test_a_flow_takes_its_files_along_and_brings_its_sinks_back(headroom, board):
    file = flows.flow(flows.pictures(4), *flows.three_models(), flows.lines("finder"))

    def found(lines):
        return [line["objects"] for line in lines]

    headroom.record("flow", file)
    here = found(flows.read_lines())
    Path("out.jsonl").unlink()
    record = headroom.record("flow", file, *ON_BOARD)
    assert found(flows.read_lines()) == here
    assert [node["frames"] for node in record["nodes"]] == [4] * 5
    assert str(board.cache) not in json.dumps(record)
    printed = headroom("flow", file, *ON_BOARD, "--set", "lines.path=-").stdout
    assert found(map(json.loads, printed.splitlines())) == here


@pytest.mark.parametrize(
    "name", [path.stem for path in sorted((ROOT / "tests/support/trees").iterdir())]
)
def test_doctor_needs_only_a_shell(headroom, sshd, name):
    if not can_mount():
        pytest.skip("mount namespaces are not allowed here")
    sshd.builds = None
    tree = write_tree(name, sshd.folder / "tree")
    board = sshd.add("board", board=tree)
    there = headroom.record("doctor", *ON_BOARD)
    copied = headroom.record("doctor", "--root", tree)
    assert there["platform"] == copied["platform"]
    for key in ("power_mode", "l4t_version"):
        assert there["context"][key] == copied["context"][key]
    assert there["context"]["target"] == "board"
    local = on_board(headroom, write_tree(name, sshd.folder / "again")).record("doctor")
    of_this_moment = {"memory_available_mb", "swap_used_mb", "load_average", "cpu_load_percent"}
    # Only the local run has this build's plug-ins, and can ask a program for its version.
    of_this_build = {"plugins", "software", "software_problems"}
    for key in local["device_state"].keys() - of_this_moment - of_this_build:
        assert there["device_state"][key] == local["device_state"][key], key
    libraries = [
        [one for one in state["software"] if one["name"] not in ("Python", "C++ compiler")]
        for state in (there["device_state"], local["device_state"])
    ]
    assert libraries[0] == libraries[1]
    assert not list(board.cache.iterdir())


def test_a_score_of_a_flow_brings_its_predictions_back(headroom, board):
    flows.write_pictures(2)
    source = flows.node(
        "DatasetSource",
        "in",
        dataset={
            "type": "COCODataset",
            "parameters": {"annotations": "truth.json", "dataset_root": "pictures"},
        },
    )
    write_annotations(
        ".",
        sorted(Path("pictures").iterdir()),
        ["person", "cat"],
        [{"category_id": 1, "bbox": flows.PERSON}],
    )
    file = flows.flow(
        source, flows.finder("in"), flows.node("Score", "score", "finder", predictions="found.json")
    )
    there = headroom.record("flow", file, *ON_BOARD)
    found = Path("found.json").read_text()
    assert there["quality"] == headroom.record("flow", file)["quality"]
    assert found == Path("found.json").read_text()


def test_a_server_is_started_there_with_the_prompts_and_the_key_from_here(
    headroom, board, monkeypatch
):
    monkeypatch.setenv("HEADROOM_API_KEY", "plum-tree")
    if not (python := shutil.which("python3", path="/usr/bin")):
        pytest.skip("the system has no Python, and the target sees no other")
    port = free_port()
    script = ("-c", Path(chat_server.__file__).read_text())
    write(
        "prompts.jsonl",
        json.dumps({"prompt": "Who?", "image": str(ROOT / "examples/photos/cat.jpg")}),
    )
    flags = (
        "--server",
        f"localhost:{port}",
        "--prompts=prompts.jsonl",
        "--output-tokens=4",
        "--json",
    )
    result = headroom(
        "run",
        *flags,
        *ON_BOARD,
        "--",
        python,
        *script,
        *chat_server.command(port, key="plum-tree")[2:],
    )
    record = json.loads(result.stdout)
    assert (record["context"]["target"], record["server"]["is_local"]) == ("board", True)
    assert [load["failed"] for load in record["serving"]] == [0, 0]
    assert "plum-tree" not in result.stdout + result.stderr
