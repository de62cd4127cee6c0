"""A user's Python function as a node."""

import numpy as np
import pytest
from support.cli import finding
from support.flows import (
    PERSON,
    depth,
    finder,
    flow,
    level_of,
    lines,
    log_of,
    node,
    nodes_of,
    picture,
    pictures,
    python,
    read_lines,
    tensor_of,
)


def test_it_changes_objects_and_keeps_the_rest_of_them(headroom):
    body = """found = [one for one in frame.objects if one["class"] == arguments["wanted"]]
found[0]["seen"] = kept["count"] = kept.get("count", 0) + arguments["step"]
return found"""
    own = python(body, "finder", arguments={"wanted": "person", "step": 2})
    headroom("flow", flow(pictures(3), finder("in"), own, lines("finder", "own")))
    for before, after in zip(read_lines("finder"), read_lines("own"), strict=True):
        [person] = after["objects"]
        assert person.pop("attributes") == {"seen": 2 * after["frame"] + 2}
        assert before["objects"][0] == person | {"label": 0}
        assert person["box"] == PERSON


def test_it_reads_arrays_and_gives_tensors_and_text(headroom):
    body = """print("at", frame.number)
return {"mean": frame.image.mean((0, 1)), "text": str(frame.values["depth"].min())}"""
    own = python(body, "depth", gives=["mean", "text"])
    done = headroom("flow", flow(pictures(3), depth("in"), own, lines("own")))
    assert "own: at 2" in done.stderr
    assert [float(entry["text"]) for entry in read_lines()] == [level_of(n) for n in range(3)]
    assert np.allclose(tensor_of(read_lines()[2]["mean"]), picture(2).mean((0, 1)))


FAULTS = {
    "own.py:4: ZeroDivisionError": "1 / 0",
    "Segmentation fault": "os.kill(os.getpid(), 11)",
    "its process exited": "os._exit(0)",
    "no answer in 1 s": "time.sleep(600)",
    "and a box": "return [{'class': 'a'}]",
    "it gave 'extra'": "return {'extra': 1}",
    "not JSON compliant": "return [{'class': 'a', 'box': [float('nan')] * 4}]",
    "cannot give a set": "return [{'class': 'a', 'box': {1}}]",
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_costs_only_its_own_frame(headroom, cause):
    own = python(f"if frame.number == 2: {FAULTS[cause]}", "in", timeout=1)
    record = headroom.record("flow", flow(pictures(5), own, depth("in"), lines("own", "depth")))
    assert [entry["frame"] for entry in read_lines("own")] == [0, 1, 3, 4]
    assert len(read_lines("depth")) == 5
    assert (nodes_of(record)["own"]["frames"], nodes_of(record)["own"]["dropped"]) == (4, 1)
    assert cause in log_of(record)


def test_a_function_that_never_works_fails_the_flow(headroom):
    done = headroom("flow", flow(pictures(3), python("1 / 0", "in"), lines("own")), code=3)
    assert "ZeroDivisionError" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("body", "parameters", "cause"),
    [("pass", {"function": "other"}, "own.py has no function 'other'"), ("(", {}, "SyntaxError")],
)
def test_a_file_that_cannot_be_loaded_is_refused(headroom, body, parameters, cause):
    file = flow(pictures(1), python(body, "in", **parameters), lines("own"))
    assert cause in headroom.refusal("flow", file)


def test_a_library_that_is_no_node_is_refused(headroom):
    file = flow(pictures(1), node("Plugin", "own", "in", path="pictures/0.png"), lines("own"))
    assert "0.png" in headroom.refusal("flow", file, code=2)


@pytest.mark.parametrize("slow", ["first", "second"])
@pytest.mark.parametrize("live", [{}, {"rate": 100}])
def test_the_node_that_limits_the_flow_is_named(headroom, slow, live):
    bodies = {"first": "pass", "second": "pass", slow: "time.sleep(0.05)"}
    first = python(bodies["first"], "finder", name="first")
    second = python(bodies["second"], "first", name="second")
    file = flow(pictures(30, **live), finder("in"), first, second, lines("second"))
    found = finding(headroom.record("flow", file), "flow-bottleneck")
    assert found["message"].startswith(f"{slow} is the bottleneck.")


def test_a_sinks_latency_is_of_its_results_and_not_of_the_frames_beside_them(headroom):
    nodes = pictures(5), python("time.sleep(0.05)", "in"), lines("in", "own")
    latency = nodes_of(headroom.record("flow", flow(*nodes)))["lines"]["latency"]
    assert (latency["count"], latency["mean_ms"] >= 50) == (5, True)
