"""Language models in the real llama.cpp: known answers, and its own tools as references."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.boards import on_board, write_tree
from support.cli import ROOT, finding, finding_ids, write
from support.gguf import END, VOCABULARY, llama_tool, write_bigram, write_random_llama
from support.references import run_reference

EXAMPLE_TEXT = ROOT / "examples/text.txt"
TEXT = EXAMPLE_TEXT.read_text()[:700]
LOGITS = np.random.default_rng(0).normal(0, 2, (2, VOCABULARY, VOCABULARY))


def settings(**values):
    """One thread, since llama.cpp's spin when other tests share the cores."""
    usual = {"depths": 0, "prompt_tokens": 8, "generated_tokens": 4, "repetitions": 1}
    own = [f"--set=model_wrapper.{key}={value}" for key, value in (usual | values).items()]
    return "--set=runtime.threads=1", *own


def scoring(text=TEXT, **values):
    return "--dataset", write("text.txt", text), *settings(perplexity_window=64, **values)


def log_probabilities(logits):
    return logits - np.log(np.exp(logits).sum(1, keepdims=True))


def scored_pairs(windows):
    """Each scored token, and the one before it."""
    tokens = np.array([0, *TEXT.encode()])[: 64 * windows].reshape(windows, 64)
    return tokens[:, 32:-1].ravel(), tokens[:, 33:].ravel()


@pytest.fixture
def bigram(headroom):
    return write_bigram("bigram.gguf", LOGITS[0])


def test_perplexity_and_divergence_are_those_of_the_known_logits(headroom, bigram):
    reference = write_bigram("reference.gguf", LOGITS[0] + LOGITS[1] / 2)
    record = headroom.quick(bigram, *scoring(reference_model=reference))
    before, after = scored_pairs(10)
    own = log_probabilities(LOGITS[0])[before]
    theirs = log_probabilities(LOGITS[0] + LOGITS[1] / 2)[before]
    quality, rows = record["quality"], np.arange(len(after))
    assert quality["count"] == quality["planned_count"] == 310
    assert quality["perplexity"] == pytest.approx(np.exp(-own[rows, after].mean()), rel=1e-4)
    assert quality["perplexity_ci"][0] < quality["perplexity"] < quality["perplexity_ci"][1]
    expected = np.exp(-theirs[rows, after].mean())
    assert quality["reference_perplexity"] == pytest.approx(expected, rel=1e-4)
    expected = (np.exp(theirs) * (theirs - own)).sum(1).mean()
    assert quality["kl_divergence"] == pytest.approx(expected, rel=1e-4)
    assert quality["same_token_share"] == (own.argmax(1) == theirs.argmax(1)).mean()
    assert "diverges-from-reference" in finding_ids(record)


def test_a_model_does_not_diverge_from_itself_and_a_limit_counts_windows(headroom, bigram):
    limit = ("--set", "inference_loop.inference_limit=2")
    record = headroom.quick(bigram, *scoring(reference_model=bigram), *limit)
    quality = record["quality"]
    assert (quality["count"], quality["same_token_share"]) == (62, 1)
    assert quality["kl_divergence"] < 1e-6
    assert "diverges-from-reference" not in finding_ids(record)


@pytest.mark.parametrize("batch", [2048, 24])
def test_quality_matches_llama_perplexity(headroom, batch):
    model, reference = write_random_llama("a.gguf", 0.2), write_random_llama("b.gguf")
    flags = (*scoring(reference_model=reference), "--set", f"runtime.prompt_batch={batch}")
    quality = headroom.quick(model, *flags)["quality"]
    theirs = ("-f", "text.txt", "-c", 64, "-b", 64, "-t", 1, "--kl-divergence-base", "base")
    llama_tool("llama-perplexity", "-m", reference, *theirs)
    result = llama_tool("llama-perplexity", "-m", model, *theirs, "--kl-divergence")
    for key, label in (("perplexity", r"PPL\(Q\)"), ("kl_divergence", "KLD")):
        expected = re.search(rf"Mean +{label} *: *([\d.]+)", result.stdout + result.stderr)[1]
        assert quality[key] == pytest.approx(float(expected), rel=0.002)


def test_texts_score_alike_however_they_are_saved(headroom, bigram):
    def perplexity(path):
        flags = ("--dataset", path, *settings(perplexity_window=64))
        return headroom.quick(bigram, *flags)["quality"]["perplexity"]

    first, rest = TEXT.split("\n\n", 1)
    write("parts/a.txt", first + "\n")
    write("parts/more/b.TXT", rest)
    write("parts/notes.md", "not a part")
    windows = write("windows.txt", "\ufeff" + TEXT.replace("\n", "\r\n") + "\r\n")
    forms = (write("plain", TEXT), windows, "parts", shutil.make_archive("texts", "zip", "parts"))
    assert len({perplexity(form) for form in forms}) == 1


def test_the_report_shows_how_a_prompt_goes_on_until_the_end(headroom):
    logits = 9 * np.eye(VOCABULARY, k=1)
    logits[ord("A"), END] = 20
    model = write_bigram("counting.gguf", logits)
    record = headroom.quick(model, *settings(prompt="<b>:", context_tokens=32), "--out", "out")
    assert record["language_model"]["completion"] == ";<=>?@A"
    assert "<b>:" not in Path("out/report.html").read_text()


def test_each_depth_has_a_prompt_and_a_generation(headroom, bigram):
    flags = settings(depths="[100, 0]", generated_tokens=128, repetitions=3)
    record = headroom.quick(bigram, *flags, "--out", "out")
    assert [row["test"] for row in record["llm"]] == ["pp8", "tg128", "pp8 @ d100", "tg128 @ d100"]
    prompt, shallow, _, deep = record["llm"]
    assert prompt["first_token_ms"] > 0 and prompt["between_tokens_p99_ms"] is None
    assert 0 < deep["between_tokens_p50_ms"] <= deep["between_tokens_p99_ms"]
    assert deep["bytes_per_token"] - shallow["bytes_per_token"] == 100 * 2 * 288 * 2
    # With no probe and no sensor, neither is known.
    assert deep["bandwidth_share"] is None and deep["energy_per_token_j"] is None
    assert (record["runtime"]["device"], record["language_model"]["context_tokens"]) == ("cpu", 228)
    assert "cpu-fallback" not in finding_ids(record)
    assert "Time to first token" in Path("out/report.md").read_text()
    assert headroom.record("report", "out/result.json")["llm"] == record["llm"]


@pytest.mark.unsanitized
def test_joules_and_bandwidth_on_a_jetsons_files(headroom, bigram, tmp_path):
    jetson = on_board(headroom, write_tree("agx_orin", tmp_path / "tree"))
    record = jetson.quick(bigram, *settings(prompt_tokens=0, repetitions="null"))
    (row,) = record["llm"]
    assert row["energy_per_token_j"] == pytest.approx(30 / row["tokens_per_s"], rel=1e-3)
    gigabytes = row["bytes_per_token"] * row["tokens_per_s"] / 1e9
    assert row["bandwidth_share"] == pytest.approx(gigabytes / 204.8)


def test_a_split_gpt_oss_runs_and_only_its_active_experts_count(headroom):
    flags = ("--preset", "GptOss120B", "--stand-in", *scoring(depths="[0, 1500]"))
    record = headroom.record("run", "--iterations", 10, *flags)
    model = record["language_model"]
    assert (model["file_count"], model["expert_count"], model["active_expert_count"]) == (3, 16, 4)

    # Two layers of width 128, with 4 and 2 heads of 64, experts of width 192, and 1,024 tokens.
    q8, mxfp4 = 34 / 32, 17 / 32
    attention = q8 * 128 * (256 + 128 + 128 + 256) + 4 * (256 + 128 + 128 + 128 + 4)
    others = 4 * (2 * 128 + 128 * 16 + 16)
    expert = mxfp4 * 3 * 128 * 192 + 4 * (192 + 192 + 128)
    always = 2 * (attention + others) + q8 * 128 * 1024 + 4 * 128
    assert model["active_bytes"] == always + 2 * 4 * expert + q8 * 128
    assert model["weight_bytes"] == always + 2 * 16 * expert + q8 * 128 * 1024
    # One layer attends to the whole context, and the other to its window.
    assert record["llm"][3]["bytes_per_token"] == model["active_bytes"] + 512 * (1502 + 128)

    first = min(Path("cache/random").rglob("*.gguf"))
    theirs = llama_tool(
        "llama-bench",
        "-m",
        first,
        "-p",
        0,
        "-n",
        8,
        "-d",
        1500,
        "-r",
        1,
        "-t",
        1,
        "-v",
        "-o",
        "json",
    )
    (row,) = json.loads(theirs.stdout)
    assert row["model_size"] == model["weight_bytes"]
    assert row["model_n_params"] == record["model"]["parameter_count"]
    caches = re.findall(r"llama_kv_cache: size = +([\d.]+) MiB", theirs.stderr)
    assert sum(map(float, caches)) == pytest.approx(model["kv_cache_bytes"] / 2**20, abs=0.01)

    assert record["quality"] is None and "random" in record["outputs"]["unscored_reason"]
    assert record["output_check"] == {"non_finite": [], "constant": False}
    assert "stand-in" in finding_ids(record)


@pytest.mark.parametrize("weights", ["f32", "f16", "q4_0"])
def test_random_weights_of_each_type_give_finite_logits(headroom, weights):
    flags = ("--stand-in", *settings(weight_type=weights), "--set", "runtime.kv_cache_type=q8_0")
    record = headroom.quick(ROOT / "examples/llm.yml", *flags)
    assert record["runtime"]["precision"] == weights
    assert record["output_check"] == {"non_finite": [], "constant": False}


def test_parts_are_found_here_and_in_a_repository(headroom, bigram, server, monkeypatch):
    expected = headroom.quick(bigram, *scoring())["quality"]["perplexity"]
    Path("parts").mkdir()
    llama_tool("llama-gguf-split", "--split-max-tensors", 5, bigram, "parts/m-F32")
    parts = sorted(Path("parts").iterdir())
    assert len(parts) == 3
    names = [*(part.name for part in parts), "draft-m-Q8_0.gguf", "mmproj-m.gguf"]
    listing = {"siblings": [{"rfilename": name} for name in names]}
    server.files = {f"/o/m-GGUF/resolve/main/{part.name}": part.read_bytes() for part in parts}
    server.files["/api/models/o/m-GGUF/revision/main"] = json.dumps(listing).encode()
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    Path("parts/config.json").write_text("{}")
    for target in (parts[1], "parts", "hf://o/m-GGUF"):
        assert headroom.quick(target, *scoring())["quality"]["perplexity"] == expected
    server.requests.clear()
    assert headroom.quick("hf://o/m-GGUF", *settings())["language_model"]["file_count"] == 3
    assert not server.requests

    assert "part 1 of 3" in headroom.refusal("run", shutil.copy(parts[0], "renamed.gguf"))
    shutil.copy(bigram, "parts/other.gguf")
    assert "several GGUF models" in headroom.refusal("run", "parts")
    parts[2].unlink()
    assert parts[2].name in headroom.refusal("run", parts[0])


def test_logits_that_are_not_numbers_give_no_perplexity(headroom):
    record = headroom.quick(write_bigram("nan.gguf", LOGITS[0] * np.nan), *scoring(), code=1)
    assert record["quality"]["perplexity"] is None
    assert finding(record, "nan-output")["severity"] == "error"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--dataset", "short.txt"), "the text has 6 tokens"),
        (("--dataset", "latin.txt"), "latin.txt:2: this is not UTF-8"),
        (("--set", "model_wrapper.depths=250"), "trained for a context of 256"),
        (("--set", "model_wrapper.reference_model=bigram.gguf"), "needs a text"),
        (("--precision", "q4_k_x"), "q4_k_m"),
        (("--calibration", "short.txt"), "importance matrix"),
        (("--set", "runtime.gpu_layers=1"), "add --device cuda"),
        (("--batch", 300), "at most 256 sequences"),
        (("--random-weights",), "holds its weights"),
        (("--optimize", "onnx"), "no conversion leads there from GGUF"),
        (("--preset", "ImageClassifier"), "use the preset LanguageModel"),
    ],
)
def test_refusals_name_the_cause(headroom, bigram, flags, message):
    write("short.txt", "Hello")
    write("latin.txt", b"one\ncaf\xe9")
    assert message in headroom.refusal("run", bigram, *flags)


def test_a_reference_with_another_tokenizer_is_refused(headroom, bigram):
    other = write_bigram("other.gguf", LOGITS[0], **{"tokenizer.ggml.add_bos_token": False})
    assert "other tokens" in headroom.refusal("run", bigram, *scoring(reference_model=other))


def test_another_version_of_llama_cpp_is_refused_and_not_run(headroom, bigram):
    shifted = "struct P { int first, n_ctx, rest[40]; };"
    shifted += "struct P llama_context_default_params(void) { return (struct P){0, 512}; }"
    libraries = f"{sys.prefix}/lib"
    link = ["-Wl,--no-as-needed", f"{libraries}/libllama.so", f"-Wl,-rpath,{libraries}"]
    build = [f"{sys.prefix}/bin/gcc", "-shared", "-fPIC", "-o", "libllama.so"]
    subprocess.run([*build, write("other.c", shifted), *link], check=True)
    line = headroom.refusal("run", bigram, "--set", f"runtime.library={os.getcwd()}", code=3)
    assert "llama_context_params is laid out differently" in line


@pytest.mark.converters
def test_a_converted_model_has_the_perplexity_of_transformers(headroom, tools, monkeypatch):
    monkeypatch.delenv("HF_ENDPOINT")
    flags = ("--dataset", EXAMPLE_TEXT, "--set", "inference_loop.inference_limit=2")
    flags += settings(weight_type="f32", perplexity_window=128, prompt="The capital of France is")
    record = headroom.record("run", "--preset", "SmolLM2", "--iterations", 1, *flags)
    folder = next(Path("cache/downloads").rglob("tokenizer.json")).parent
    script = Path(__file__).with_name("reference_language.py")
    expected = json.loads(run_reference(script, folder, EXAMPLE_TEXT, 128, 2))
    assert record["quality"]["dataset_count"] == expected["token_count"]
    assert record["quality"]["perplexity"] == pytest.approx(expected["perplexity"], rel=0.002)
    assert "Paris" in record["language_model"]["completion"]
    # The preset's blueprint is of this very model.
    drawn = headroom.record("check", "--preset", "SmolLM2", *flags)["language_model"]
    for key in ("weight_bytes", "active_bytes", "kv_cache_bytes"):
        assert drawn[key] == record["language_model"][key]


def divergence_by_llama_cpp(original, quantized, text, *flags):
    common = ("-f", text, "--kl-divergence-base", "base.kld", "-t", 1, *flags)
    llama_tool("llama-perplexity", "-m", original, *common)
    shown = llama_tool("llama-perplexity", "-m", quantized, *common, "--kl-divergence")
    return float(re.search(r"Mean +KLD: +(\S+)", shown.stdout + shown.stderr)[1])


def test_a_gguf_model_is_quantized_and_judged_against_itself(headroom):
    original = write_random_llama("f32.gguf")
    flags = ("--precision=Q4_0", *scoring(EXAMPLE_TEXT.read_text()), "--out=out")
    record = headroom.record("optimize", original, *flags)
    [step] = record["optimization"]
    assert (step["precision"], step["path"]) == ("q4_0", "out/optimized.gguf")
    assert "the end of the text, which is not scored" in step["notes"][0]
    assert b"quantize.imatrix.entries_count" in Path(step["path"]).read_bytes()
    quality = record["quality"]
    assert quality["dataset_count"] == pytest.approx(0.75 * EXAMPLE_TEXT.stat().st_size, abs=20)
    chunks = ("-c", 64, "--chunks", quality["count"] // 31)
    expected = divergence_by_llama_cpp(original, step["path"], "text.txt", *chunks)
    assert quality["kl_divergence"] == pytest.approx(expected, rel=0.05)
    assert 0.3 < quality["same_token_share"] < 1

    assert "would lose twice" in headroom.refusal("optimize", step["path"], "--precision=int4")


def test_without_a_text_it_says_what_it_could_not_do(headroom):
    record = headroom.record("optimize", write_random_llama("f32.gguf"), "--precision=q5_0")
    assert "no importance matrix" in record["optimization"][0]["notes"][0]
    assert "--dataset" in finding(record, "fidelity-unchecked")["evidence"]


@pytest.mark.converters
def test_smollm2_goes_from_its_name_to_q4_k_m(headroom, tools, monkeypatch):
    monkeypatch.delenv("HF_ENDPOINT")
    name = "hf://HuggingFaceTB/SmolLM2-135M-Instruct"
    flags = ("--dataset", EXAMPLE_TEXT, "--set=model_wrapper.perplexity_window=256")
    record = headroom.record("optimize", name, "--precision=q4_k_m", *flags)
    original = headroom.record("optimize", name, "--precision=f16")["optimization"][0]["path"]
    chunks = ("-c", 256, "--chunks", record["quality"]["count"] // 127)
    quantized = record["optimization"][0]["path"]
    expected = divergence_by_llama_cpp(original, quantized, EXAMPLE_TEXT, *chunks)
    print(record["quality"]["kl_divergence"], expected, record["quality"]["same_token_share"])
    assert record["quality"]["kl_divergence"] == pytest.approx(expected, rel=0.05)


def test_parallel_sequences_have_a_row_and_a_cache_of_their_own(headroom, bigram):
    alone = headroom.quick(bigram, *settings(depths="[0, 8]"))
    record = headroom.quick(bigram, *settings(depths="[0, 8]"), "--batch", "4,1")
    tests = ["pp8", "tg4", "tg4 x4", "pp8 @ d8", "tg4 @ d8", "tg4 @ d8 x4"]
    assert [row["test"] for row in record["llm"]] == tests
    one, four = record["llm"][1:3]
    assert (one["sequences"], four["sequences"]) == (None, 4)
    assert four["bytes_per_token"] < one["bytes_per_token"] / 3
    model, single = record["language_model"], alone["language_model"]
    assert model["kv_cache_bytes"] == 4 * single["kv_cache_bytes"]
    assert model["completion"] == single["completion"]


def test_a_search_holds_narrow_caches_to_the_quality_of_the_whole_one(headroom):
    model = write_random_llama("f32.gguf")
    flags = (*scoring(), "--rounds=1", "--exhaustive", "--budget=600")
    record = headroom.record("tune", model, *flags, "--require=quality.kl_divergence<1e-6")
    status = {one["name"]: one["status"] for one in record["search"]["candidates"]}
    assert record["search"]["objective"] == "language_model.request_ms"
    assert (status["q8_0 cache"], status["q4_0 cache"]) == ("missed", "missed")
    assert record["search"]["winner"].startswith("f16 cache, flash attention")
