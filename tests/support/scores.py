"""How transcripts are normalized and scored, with no model in between."""

import json
import subprocess

from support.cli import BUILD


def score_sets(sets, normalizer="english"):
    """Each set is a list of (truth, heard), and gives its normalized texts and its quality."""
    lines = "".join(json.dumps({"normalizer": normalizer, "pairs": pairs}) + "\n" for pairs in sets)
    output = subprocess.check_output([BUILD / "bin/show_scores"], input=lines, text=True)
    return [json.loads(line) for line in output.split("\n")[:-1]]


def quality_of(pairs, normalizer="english"):
    return score_sets([pairs], normalizer)[0]["quality"]


def normalized(texts, normalizer="english"):
    [scored] = score_sets([[(text, "") for text in texts]], normalizer)
    return [truth for truth, _ in scored["texts"]]
