"""Runs each libFuzzer target from the project's own samples. What it finds stays in build/fuzz."""

import argparse
import io
import os
import re
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests"))
from support.gguf import HEADERS  # noqa: E402
from support.graphs import GRAPHS  # noqa: E402

WORK = ROOT / "build/fuzz"
SAMPLES = ROOT / "tests/analysis/logs/samples"


def samples(*patterns):
    return [path.read_bytes() for pattern in patterns for path in sorted(SAMPLES.glob(pattern))]


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def png(array):
    file = io.BytesIO()
    Image.fromarray(array).save(file, "PNG")
    return file.getvalue()


def wav(channels, rate, bits):
    size = channels * bits // 8
    fields = (b"WAVEfmt ", 16, 1, channels, rate, rate * size, size, bits, b"data", 500 * size)
    return struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", 36 + 500 * size, *fields) + bytes(500 * size)


def ros_image(encoding, step):
    """Of 2x2 pixels. The encoding has 7 letters or fewer."""
    fields = (1, b"", 2, 2, 8, encoding, 0, step, 2 * step)
    return struct.pack(">I8x", 0x10000) + struct.pack("<I4sIII8sIII", *fields) + bytes(2 * step)


def mcap(*records):
    return b"".join(struct.pack("<BQ", opcode, len(body)) + body for opcode, body in records)


BAG = mcap(
    (3, b"\1\0\1\0\0\0a"),
    (4, b"\1\0\1\0\1\0\0\0b\3\0\0\0cdr"),
    (5, b"\1\0" + bytes(20) + ros_image(b"rgb8", 6)),
)
CHUNK = mcap((6, struct.pack("<16xQ8xQ", len(BAG), len(BAG)) + BAG))
EXIF = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0"
SEEDS = {
    "nvprof": samples("nvprof*"),
    "nsys": samples("nsys*"),
    "cutlass": samples("cutlass*"),
    "trtexec": samples("trtexec*.log"),
    "llama_bench": samples("llama*.md", "llama*.csv"),
    "jetson": samples("jetson*", "nvpmodel*"),
    "tegrastats": samples("tegrastats*"),
    "ultralytics": samples("ultralytics*"),
    "deepstream": samples("deepstream*"),
    "jtop": samples("jtop*"),
    "torch_profiler": samples("torch*"),
    "llama_timings": samples("llama-cli*", "ollama*", "vllm*"),
    "chat": [
        b'data: {"choices":[{"delta":{"content":"a"},"finish_reason":"stop"}]}\n\ndata: [DONE]\n',
        b'{"message":{"thinking":"a"},"done":true,"eval_count":2}\n{"error":"a"}',
        b'{"prompt": "a", "image": null}\n',
    ],
    "json": samples("*.json"),
    "explain": samples("*"),
    "onnx": [graph.SerializeToString() for graph in GRAPHS.values()],
    "gguf": list(HEADERS.values()),
    "data": [npy(np.eye(3)), npy(np.asfortranarray(np.eye(2, dtype=">i2"))), EXIF, b'a,"b""c"\r\n'],
    "coco": [
        (ROOT / "examples/photos/keypoints.json").read_bytes(),
        b'{"images":[{"id":"a","width":3,"height":2}],"categories":[{"id":1}],"annotations":[{'
        b'"image_id":"a","category_id":1,"iscrowd":1,"segmentation":{"size":[2,3],"counts":[1,5]}}]}',
        b'[{"image_id":1,"category_id":1,"score":1,"segmentation":{"size":[2,3],"counts":"123"}}]',
    ],
    "yolo": [b"1 .5 .5 .2 .1\r\n0 .1 .1 .9 .1 .5 .8\n", b"2 .5 .5 .2 .1 .3 .3 2 0 0 0\n"],
    "open_images": [
        b'/m/a,Person\n/m/b,"Orange (fruit)"\n',
        b"ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf,Confidence\na,/m/a,0,1,0,1,1,0\n",
        b"MaskPath;ImageID;LabelName;BoxXMin;BoxXMax;BoxYMin;BoxYMax\na.png;a;/m/b;0;1;0;1\n",
        b'{"LabelName":"/m/a","Subcategory":[{"LabelName":"/m/b"}]}',
    ],
    "depth": [npy(np.eye(3)), png(np.eye(3, dtype=np.uint16)), b"Pf\n2 1\n1.0\n" + bytes(8)],
    "audio": [wav(1, 16000, 16), wav(2, 44100, 24), wav(1, 8000, 8)],
    "speech": [
        b'path,text\na.wav,"A, ""b"""\r\n',
        b'client_id\tpath\tsentence\nx\ta.wav\t"A\n',
        b"a|A|B\n",
        b'{"audio_filepath":"a.wav","offset":1.5,"duration":"2","text":"A"}\n',
        b"a ONE TWO\n",
    ],
    "texts": [
        b'sentence1\tsentence2\tscore\n"A\tb\t1.5\n',
        b"-DOCSTART- O\n\n# a\nAda B-PER\nmet O\n",
        b'{"tokens":["a"],"ner_tags":["O"]}\n{"text":"ab","label":[[0,1,"A"]]}\n',
    ],
    "tokenizer": [
        b'{"normalizer":{"type":"BertNormalizer"},"pre_tokenizer":{"type":"BertPreTokenizer"},'
        b'"added_tokens":[{"id":3,"content":"[A]","lstrip":true}],"decoder":{"type":"WordPiece"},'
        b'"model":{"type":"WordPiece","unk_token":"?","vocab":{"?":0,"a":1,"##b":2}}}',
        b'{"pre_tokenizer":{"type":"ByteLevel"},"decoder":{"type":"ByteLevel"},'
        b'"model":{"type":"BPE","vocab":{"a":0,"b":1,"ab":2},"merges":["a b"]}}',
        b'{"pre_tokenizer":{"type":"Metaspace","replacement":"_"},'
        b'"model":{"type":"Unigram","unk_id":0,"vocab":[["?",0],["_a",-1],["b",-2]]}}',
    ],
    "transcripts": [
        "Mr. Müller (um) can't pay $1,000.50 or nine hundred trillion and a half colours".encode(),
        b"double oh seven point five million twenty first minus two dollars and ten cents",
    ],
    "detectors": [
        b"[yolo]\nmask = 0,1\nanchors = 1,2, 3,4\nscale_x_y=1.1\n",
        b"\x72\x16\x0a\x05names\x12\x0d{0: 'a\\xa0b'}",
        b'\x0b\0\0\0{"task": 1}',
    ],
    "ros": [
        ros_image(name, 8)
        for name in (b"bgra8", b"yuv422", b"32FC1", b"16UC1", b"nv12", b"bayer_rggb8")
    ]
    + [b"\0\1\0\0" + struct.pack("<I", count) * 99 for count in (0, 1, 2)],
    "mcap": [b"\x89MCAP0\r\n" + records for records in (BAG, CHUNK)],
    "arguments": [
        b"hf://owner/name@main/model.onnx#sha256=" + b"0" * 64,
        b"gh://owner:name/model.onnx;branch=main",
        b"https://user:word@localhost/a?token=b",
        b"kenning:///models/a.h5",
        b"timing.p50_ms<=2",
        b"1x3x224x224",
        b"cuda:1",
    ],
}


def fuzz(target, seconds):
    corpus = WORK / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]):
        (corpus / f"seed-{number}").write_bytes(seed)
    log = WORK / f"{target}.log"
    command = [WORK / "bin/fuzz", corpus, f"-max_total_time={seconds}", "-timeout=30"]
    command += ["-max_len=8192", f"-artifact_prefix={WORK}/{target}-"]
    with log.open("w") as output:
        environment = os.environ | {"HEADROOM_FUZZ_TARGET": target}
        code = subprocess.call(command, stderr=output, env=environment)
    done = re.search(r"Done .*", log.read_text(errors="replace"))
    print(f"{target}: {done[0] if code == 0 and done else f'FAILED, see {log}'}", flush=True)
    return code == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", choices=SEEDS, help="by default all")
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = pool.map(lambda name: fuzz(name, arguments.seconds), arguments.targets or SEEDS)
        return 0 if all(list(results)) else 1


if __name__ == "__main__":
    sys.exit(main())
