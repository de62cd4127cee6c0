"""`run --server`, against a server whose faults are known, and against the real llama-server."""

import base64
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml
from support import chat_server
from support.cli import ROOT, finding, finding_ids, wait_until, write
from support.gguf import LLAMA_TOOLS, VOCABULARY, write_bigram
from support.sshd import free_port, is_listening

SHORT = ("--output-tokens=8", "--prompt-tokens=40")


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def serve(headroom, port):
    """Returns the arguments that start such a server, and measure it."""

    def arguments(*flags, **settings):
        command = chat_server.command(port, log="requests", **settings)
        return "run", "--server", f"localhost:{port}", *flags, "--", *command

    return arguments


def measure(headroom, arguments, code=0):
    return json.loads(headroom(arguments[0], "--json", *arguments[1:], code=code).stdout)


def sent():
    """The messages of the loads, without those that warm the server up."""
    lines = Path("requests").read_text().splitlines()[3:]
    return [json.loads(line)["messages"][0] for line in lines]


@pytest.mark.parametrize(
    "settings", [{}, {"ollama": True}, {"strict": True}, {"padded": True, "per_chunk": 3}]
)
def test_a_server_is_started_measured_and_stopped(headroom, serve, port, settings):
    record = measure(headroom, serve(*SHORT, loading_ms=300, **settings))
    assert [(load["clients"], load["requests"]) for load in record["serving"]] == [(1, 8), (8, 32)]
    for load in record["serving"]:
        assert (load["failed"], load["prompt_tokens"], load["output_tokens"]) == (0, 40, 8)
        assert load["ttft_p50_ms"] >= 20
        assert load["latency_p50_ms"] >= 34
        assert load["output_tokens_per_s"] == pytest.approx(
            8 * load["requests"] / load["duration_s"]
        )
    server = record["server"]
    assert (server["model"], server["protocol"]) == (
        "toy",
        "ollama" if "ollama" in settings else "openai",
    )
    assert server["startup_s"] > 0.3
    assert server["memory_mb"] > 1
    assert not is_listening(port)
    assert len({message["content"][:30] for message in sent()}) == 40


@pytest.mark.parametrize(
    ("fault", "kind", "error"),
    [
        ("refuse", "refused", "HTTP 429: Too many requests"),
        ("error", "cut_off", "Context size exceeded"),
        ("cut", "cut_off", "the stream stopped before the answer's end"),
        ("stall", "cut_off", "nothing came for 2 s"),
    ],
)
def test_failures_are_counted_and_improve_no_figure(headroom, serve, fault, kind, error):
    flags = (
        *SHORT,
        "--clients=2",
        "--set=server.stall_timeout=2",
        "--require=serving.ttft_p99_ms<1e6",
    )
    record = measure(headroom, serve(*flags, fault=fault), code=1)
    (load,) = record["serving"]
    assert (load["requests"], load["failed"], load[kind], load["errors"]) == (8, 2, 2, [error])
    assert (load["ttft_p99_ms"], load["ttft_mean_ms"], load["tpot_p90_ms"]) == (None, None, None)
    assert load["output_tokens_per_s"] == pytest.approx(6 * 8 / load["duration_s"])
    assert load["goodput_per_s"] == pytest.approx(6 / load["duration_s"])
    assert error in finding(record, "failed-requests")["evidence"]
    assert ("cache-too-small" in finding_ids(record)) == (fault == "error")


def test_a_load_in_which_all_fails_is_invalid(headroom, serve):
    record = measure(headroom, serve(*SHORT, "--clients=1", fault="refuse", every=1), code=1)
    assert finding(record, "failed-requests")["severity"] == "error"


def test_a_server_that_dies_leaves_a_partial_result(headroom, serve):
    record = measure(headroom, serve(*SHORT, fault="die", every=12), code=3)
    assert (record["partial"], record["serving"][0]["failed"]) == (True, 0)
    assert record["serving"][1]["failed"] > 0


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("requests-queue", {"slots": 1, "token_ms": 6}),
        ("answers-end-early", {"most_tokens": 5}),
        ("prompts-cut", {"most_words": 30}),
        ("tokens-uncounted", {"counts": False}),
        ("cpu-fallback", {"ollama": True}),
        (None, {"token_ms": 20}),
    ],
)
def test_each_finding_has_its_own_cause(headroom, serve, name, settings):
    found = finding_ids(measure(headroom, serve(*SHORT, "--clients=4", **settings)))
    assert set(found) - {"cpu-contention", "swapping"} == {name} - {None}


def test_reasoning_counts_as_output_and_delays_the_answer(headroom, serve):
    (load,) = measure(headroom, serve(*SHORT, "--clients=1", reasoning=5))["serving"]
    assert (load["output_tokens"], load["reasoning_tokens"]) == (8, 5)
    assert load["answer_p50_ms"] >= 30


def test_late_requests_count_from_when_they_were_due(headroom, serve):
    record = measure(headroom, serve(*SHORT, "--rate=200", "--requests=30", slots=1))
    (load,) = record["serving"]
    # Each takes 34 ms, and the last was due within 150.
    assert (load["rate_per_s"], load["clients"]) == (200, None)
    assert load["ttft_p99_ms"] > 28 * 34 - 150
    assert "faster than the server answers" in finding(record, "requests-queue")["message"]


def test_the_search_stays_under_what_the_server_can_answer(headroom, serve):
    record = measure(
        headroom, serve(*SHORT, "--require=serving.ttft_p90_ms<5000", slots=1, first_ms=6)
    )
    rate = record["server"]["highest_rate_per_s"]
    assert 0 < rate < 1.2 * 50
    assert any(
        load["meets_limits"] is False and load["rate_per_s"] > rate for load in record["serving"]
    )
    assert record["requirements"][0]["met"]


def test_a_limit_that_one_client_misses_ends_the_search(headroom, serve):
    record = measure(headroom, serve(*SHORT, "--require=serving.ttft_p50_ms<1"), code=1)
    assert (len(record["serving"]), record["server"]["highest_rate_per_s"]) == (1, None)


@pytest.mark.parametrize("is_cached", [False, True])
def test_prompts_from_a_file_carry_their_pictures(headroom, serve, is_cached):
    write("in/cat.jpg", (ROOT / "examples/photos/cat.jpg").read_bytes())
    file = write("in/prompts.jsonl", '\ufeff{"prompt": "Who is it?", "image": "cat.jpg"}\r\n\r\n')
    flags = ("--prompts", file, "--clients=1", "--output-tokens=2", *["--prefix-cache"] * is_cached)
    measure(headroom, serve(*flags))
    texts, pictures = zip(*(message["content"] for message in sent()), strict=True)
    urls = {picture["image_url"]["url"] for picture in pictures}
    assert all(text["text"].endswith("Who is it?") for text in texts)
    assert len({text["text"] for text in texts}) == len(urls) == (1 if is_cached else len(texts))
    assert base64.b64decode(urls.pop().split(",")[1]).startswith(b"\xff\xd8")


def test_the_key_reaches_the_server_and_nothing_else(headroom, port, monkeypatch):
    key = "plum-tree"
    with subprocess.Popen(chat_server.command(port, key=key)) as server:
        try:
            wait_until(lambda: is_listening(port))
            flags = ("run", "--server", f"http://127.0.0.1:{port}/v1/", *SHORT, "--clients=1")
            monkeypatch.setenv("OPENAI_API_KEY", key)
            assert "Put its key in HEADROOM_API_KEY" in headroom.refusal(*flags)
            monkeypatch.setenv("HEADROOM_API_KEY", "pear-tree")
            assert "pear-tree" not in headroom.refusal(*flags)
            monkeypatch.setenv("HEADROOM_API_KEY", key)
            result = headroom(*flags, "--out=out")
            assert "already answers" in headroom.refusal(*flags, "--", "true", code=3)
        finally:
            server.kill()
    assert key not in result.stdout + result.stderr + "".join(
        map(Path.read_text, Path("out").iterdir())
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--server=ftp://localhost",), "no address of a server"),
        (("--server=http://me:pw@localhost:9",), "HEADROOM_API_KEY"),
        (("--clients=2",), "url"),
        (("--server=localhost:9", "model.onnx"), "not both"),
        (("--server=localhost:9", "--iterations=5"), "is for a model"),
        (("--server=localhost:9", "--precision=fp16"), "runs its own"),
        (("--server=localhost:9", "--picture-size=big"), "WIDTHxHEIGHT"),
        (("--server=localhost:9", "--require=timing.p50_ms<5"), "under serving"),
        (("--server=localhost:9", "--require=serving.ttft<5"), "ttft"),
    ],
)
def test_what_is_wrong_is_told_before_any_request(headroom, flags, message):
    assert message in headroom.refusal("check", *flags)


def test_a_server_that_cannot_be_measured_says_why(headroom, serve, port):
    address = ("run", "--server", f"localhost:{port}")
    assert "no server answers" in headroom.refusal(*address, code=3)
    assert "no such model" in headroom.refusal(
        *address, "--", "sh", "-c", "echo no such model; exit 1", code=3
    )
    assert "--served-model: a, b" in headroom.refusal(*serve(models=["a", "b"]))


def test_servers_are_rows_of_a_suite_and_sides_of_a_comparison(headroom, port):
    def row(name, token_ms):
        return {
            "name": name,
            "set": {
                "server.command": chat_server.command(
                    port, token_ms=token_ms, first_ms=10 * token_ms
                )
            },
        }

    common = {"server.url": f"localhost:{port}", "server.clients": 2, "server.output_tokens": 4}
    suite = write(
        "suite.yml", yaml.safe_dump({"set": common, "rows": [row("quick", 2), row("slow", 30)]})
    )
    rows = headroom.record("run", suite, "--out=out")["suite"]
    assert [(one["status"], one["llm"][0]["test"]) for one in rows] == [("done", "2 clients")] * 2
    assert (
        headroom.record("compare", *(Path("out", one["result"]) for one in rows))["verdict"]
        == "slower"
    )


def test_the_real_llama_server(headroom, port):
    # The server refuses to send bytes that are no text, so the model says only one letter.
    logits = np.random.default_rng(0).normal(size=(VOCABULARY, VOCABULARY))
    logits[:, ord("a")] = 9
    model = write_bigram("model.gguf", logits)
    command = (
        LLAMA_TOOLS / "llama-server",
        "-m",
        model,
        "--port",
        port,
        "-np",
        2,
        "-c",
        512,
        "-t",
        1,
    )
    flags = (
        "--server",
        f"localhost:{port}",
        "--clients=1,4",
        "--output-tokens=16",
        "--prompt-tokens=150",
    )
    record = measure(headroom, ("run", *flags, "--", *command))
    assert (record["server"]["slots"], record["server"]["model"]) == (2, "model.gguf")
    for load in record["serving"]:
        assert (load["failed"], load["output_tokens"], load["cached_tokens"]) == (0, 16, 0)
        assert load["prompt_tokens"] == pytest.approx(150, rel=0.15)
    assert "takes 2 requests at a time" in finding(record, "requests-queue")["message"]


def test_random_weights_can_be_served(headroom, port):
    headroom("optimize", "--preset=GptOss20B", "--stand-in", "--precision=q8_0", "--out=random")
    server = (LLAMA_TOOLS / "llama-server", "-m", "random/optimized.gguf", "--port", port, "-t", 1)
    flags = ("--server", f"localhost:{port}", "--clients=2", "--requests=4", "--output-tokens=16")
    record = measure(headroom, ("run", *flags, "--", *server, "-c", 2048, "--ignore-eos"))
    [load] = record["serving"]
    assert (load["failed"], load["output_tokens"]) == (0, 16)
    assert load["prompt_tokens"] == pytest.approx(512, rel=0.15)
