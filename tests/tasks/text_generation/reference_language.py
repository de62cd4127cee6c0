"""FOLDER TEXT WINDOW COUNT: transformers' perplexity on the second half of the first windows."""

import json
import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

folder, text, window, count = *sys.argv[1:3], *map(int, sys.argv[3:])
tokens = AutoTokenizer.from_pretrained(folder)(Path(text).read_text().rstrip("\n")).input_ids
windows = torch.tensor(tokens[: window * count]).view(count, window)
labels = windows.clone()
labels[:, : window // 2 + 1] = -100
with torch.no_grad():
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    loss = model(windows, labels=labels).loss
print(json.dumps({"perplexity": loss.exp().item(), "token_count": len(tokens)}))
