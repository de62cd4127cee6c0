"""A vision-language model in the real llama.cpp, with its own tool as the reference."""

import json
from pathlib import Path
from urllib.request import urlretrieve

import numpy as np
import pytest
from PIL import Image
from support.cli import ROOT, write
from support.gguf import VOCABULARY, llama_tool, write_bigram

SMOLVLM = "https://huggingface.co/HuggingFaceTB/SmolVLM-256M-Instruct/resolve/main"
BRIEF = {"depths": 0, "prompt_tokens": 0, "generated_tokens": 4, "repetitions": 1}


def settings(**values):
    return [f"--set=model_wrapper.{key}={value}" for key, value in (BRIEF | values).items()]


@pytest.fixture
def cat(headroom):
    """It is a PNG, since two decoders of JPEG give different pixels."""
    Image.open(ROOT / "examples/photos/cat.jpg").resize((384, 256)).save("cat.png")
    return "cat.png"


@pytest.mark.parametrize(
    ("projectors", "message"),
    [((), "none is beside it"), (("a", "b"), "several are beside it"), (("a",), "cannot use")],
)
def test_a_picture_needs_the_models_projector(headroom, cat, projectors, message):
    model = write_bigram("bigram.gguf", np.zeros((VOCABULARY, VOCABULARY)))
    for name in projectors:
        write(f"mmproj-{name}.gguf", model.read_bytes())
    assert message in headroom.refusal("run", model, *settings(picture=cat))


def in_few_tiles():
    """The maker cuts every picture into a dozen tiles, each of which takes this CPU 20 s."""
    folder = Path("smolvlm")
    folder.mkdir()
    for name in ("config", "preprocessor_config", "chat_template", "tokenizer", "tokenizer_config"):
        urlretrieve(f"{SMOLVLM}/{name}.json", folder / f"{name}.json")
    urlretrieve(f"{SMOLVLM}/model.safetensors", folder / "model.safetensors")
    processor = json.loads((folder / "preprocessor_config.json").read_text())
    write(
        folder / "preprocessor_config.json", json.dumps(processor | {"size": {"longest_edge": 512}})
    )
    return folder


@pytest.mark.converters
def test_smolvlm_says_what_llama_cpps_own_tool_says(headroom, tools, cat):
    question = "What animal is this, and what does it look like?"
    folder = in_few_tiles()
    record = headroom.quick(folder, *settings(picture=cat, prompt=question))
    row = record["llm"][-1]
    assert (row["test"], row["picture_tokens"]) == ("picture", 128)
    assert 0.5 * row["first_token_ms"] < row["encoder_ms"]
    projector = record["scenario"]["model_wrapper"]["parameters"]["projector"]
    (model,) = (file for file in Path("cache").rglob("*.gguf") if not file.samefile(projector))
    shown = ("--mmproj", projector, "--image", cat, "-p", question)
    theirs = llama_tool("llama-mtmd-cli", "-m", model, *shown, "--temp", 0, "-n", 48).stdout
    assert "cat" in theirs
    assert record["language_model"]["completion"].strip() == theirs.strip()
