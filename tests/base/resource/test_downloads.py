import hashlib
import io
import json
import tarfile
import time
import zipfile
from email.utils import formatdate
from pathlib import Path

import numpy as np
import onnx
import pytest
from support.cli import DEMO, QUICK, wait_until, write
from support.models import make_model
from support.server import Server

MODEL = (DEMO / "model.onnx").read_bytes()
SHA256 = hashlib.sha256(MODEL).hexdigest()


def files_fetched(server):
    """The hub is also asked for its list of the files that may describe a model."""
    return [path for path, _ in server.requests if not path.startswith("/api/")]


@pytest.fixture
def url(server):
    server.files["/m.onnx"] = MODEL
    return server.url + "/m.onnx"


def cached():
    return list(Path("cache/downloads").glob("*/*"))


@pytest.mark.parametrize(
    ("variable", "uri", "path"),
    [
        ("HF_ENDPOINT", "hf://org/net/onnx/a b.onnx", "/org/net/resolve/main/onnx/a%20b.onnx"),
        ("HF_ENDPOINT", "hf://org/net@v2/m.onnx", "/org/net/resolve/v2/m.onnx"),
        ("HEADROOM_KENNING_MIRROR", "kenning:///models/m.onnx", "/models/m.onnx"),
        ("HEADROOM_GITHUB_MIRROR", "gh://org:net/m.onnx;branch=dev", "/org/net/dev/m.onnx"),
    ],
)
def test_each_scheme_is_fetched_once(headroom, server, monkeypatch, variable, uri, path):
    monkeypatch.setenv(variable, server.url + "/")
    server.files[path] = MODEL
    headroom("check", uri)
    assert not files_fetched(server)
    for _ in range(2):
        assert headroom.quick(uri)["model"]["sha256"] == SHA256
    assert files_fetched(server) == [path]


def test_local_uris_and_a_folder_as_mirror(headroom, monkeypatch):
    path = write("a b/m.onnx", MODEL).absolute()
    monkeypatch.setenv("HEADROOM_KENNING_MIRROR", str(path.parent))
    for uri in (path.as_uri(), "kenning:///m.onnx", f"{path}#sha256={SHA256.upper()}"):
        assert headroom.quick(uri)["model"]["sha256"] == SHA256


def test_a_repository_gives_its_model_with_external_data(headroom, server, monkeypatch):
    model = make_model(
        "(float[1,4] x) => (float[1,4] y) { y = MatMul(x, w) }", w=np.eye(4, dtype="f4")
    )
    onnx.save(model, "model.onnx", save_as_external_data=True, size_threshold=0, location="w.bin")
    for name in ("model.onnx", "w.bin"):
        server.files[f"/org/net/resolve/main/onnx/{name}"] = Path(name).read_bytes()
    files = [{"rfilename": name} for name in ("onnx/model_fp16.onnx", "onnx/model.onnx")]
    server.files["/api/models/org/net/revision/main"] = json.dumps({"siblings": files}).encode()
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    info = headroom.quick("hf://org/net")["model"]
    assert info["source"] == "hf://org/net/onnx/model.onnx"
    assert list(info["external_data_sha256"]) == ["w.bin"]


def test_a_cut_download_goes_on_from_where_it_was(headroom, server, url):
    server.cuts = [1000, 0]
    assert "cannot download" in headroom.refusal("run", url, code=3)
    assert not cached()
    server.cuts = [500]
    assert headroom.quick(url)["model"]["sha256"] == SHA256
    ranges = [headers["Range"] for _, headers in server.requests]
    assert ranges == [None, "bytes=1000-", "bytes=1000-", "bytes=1500-"]


@pytest.mark.parametrize("change", ["content", "no ranges"])
def test_a_resume_never_joins_two_files(headroom, server, url, change):
    server.files["/m.onnx"] = bytes(5000) if change == "content" else MODEL
    server.cuts = [1000, 0]
    headroom("run", url, code=3)
    server.files["/m.onnx"], server.ranges = MODEL, change == "content"
    assert headroom.quick(url)["model"]["sha256"] == SHA256


def test_a_wrong_checksum_or_a_web_page_leaves_nothing_in_the_cache(headroom, server, url):
    assert SHA256 in headroom.refusal("run", f"{url}#sha256={'0' * 64}")
    server.files["/m.onnx"] = b"<html>Log in</html>"
    assert "web page" in headroom.refusal("run", url)
    assert not cached()


def test_a_damaged_cache_is_mended_when_a_checksum_is_given(headroom, url):
    headroom.quick(url)
    cached()[0].write_bytes(b"damaged")
    assert headroom.quick(f"{url}#sha256={SHA256}")["model"]["sha256"] == SHA256


@pytest.mark.parametrize(("status", "code"), [(404, 2), (401, 2), (501, 3)])
def test_refusals_are_told_from_outages(headroom, server, status, code):
    server.status_of_missing = status
    assert str(status) in headroom.refusal("run", server.url + "/m.onnx", code=code)


def test_two_processes_fill_the_cache_at_once(headroom, server, url):
    server.gate.clear()
    first = headroom.start("run", url, *QUICK, "--json")
    wait_until(lambda: server.requests)
    second = headroom.start("run", url, *QUICK, "--json")
    assert f"Waiting for process {first.pid}" in second.stderr.readline()
    server.gate.set()
    for process in (first, second):
        assert json.loads(process.communicate()[0])["model"]["sha256"] == SHA256
    assert len(server.requests) == 1


def test_the_token_goes_to_the_hub_and_to_no_redirect_or_other_host(
    headroom, server, url, monkeypatch
):
    monkeypatch.setenv("HF_TOKEN", "hf_sesame")
    with Server() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        hub.redirects["/org/net/resolve/main/m.onnx"] = url
        headroom.quick("hf://org/net/m.onnx")
    headroom.quick(url)
    assert hub.requests[0][1]["Authorization"] == "Bearer hf_sesame"
    assert [headers["Authorization"] for _, headers in server.requests] == [None, None]


def test_credentials_reach_no_output_or_file(headroom, server, url):
    secret = url.replace("://", "://me:sesame@") + "?signature=sesame"
    result = headroom("run", secret, *QUICK, "--out", "out")
    failure = headroom.refusal("run", secret.replace("m.onnx", "gone.onnx"))
    assert server.requests[0][0].endswith("sesame")
    assert server.requests[0][1]["Authorization"]
    assert "sesame" not in result.stdout + result.stderr + failure
    for path in Path().rglob("*"):
        assert "sesame" not in path.name
        assert path.is_dir() or b"sesame" not in path.read_bytes()


def test_a_redirect_cannot_read_a_local_file(headroom, server):
    server.redirects["/m.onnx"] = write("local.onnx", MODEL).absolute().as_uri()
    assert "file" in headroom.refusal("run", server.url + "/m.onnx", code=3)


@pytest.mark.parametrize(
    "entries",
    [
        [("../../../../../escaped", tarfile.REGTYPE, "")],
        [("{tmp}/escaped", tarfile.REGTYPE, "")],
        [("out", tarfile.SYMTYPE, "{tmp}")],
        [("out", tarfile.SYMTYPE, "{tmp}"), ("out/escaped", tarfile.REGTYPE, "")],
        [("a", tarfile.SYMTYPE, "."), ("b", tarfile.SYMTYPE, "a/..")],
        [("hard", tarfile.LNKTYPE, "{tmp}/set.tar")],
    ],
)
def test_archives_stay_inside_their_folder(headroom, tmp_path, entries):
    with tarfile.open("set.tar", "w") as archive:
        for name, kind, target in entries:
            entry = tarfile.TarInfo(name.format(tmp=tmp_path))
            entry.type, entry.linkname = kind, target.format(tmp=tmp_path)
            archive.addfile(entry, io.BytesIO())
    assert "outside" in headroom.refusal("run", DEMO / "scenario.yml", "--dataset", "set.tar")
    assert not list(tmp_path.rglob("escaped"))
    assert not Path("cache/unpacked").exists()


@pytest.mark.parametrize("status", [408, 429, 500, 502, 503, 504])
def test_a_busy_server_is_asked_again(headroom, server, url, status):
    server.refusals = [(status, {"Retry-After": 0})] * 5
    assert headroom.quick(url)["model"]["sha256"] == SHA256


@pytest.mark.parametrize("form", ["seconds", "date", "hub", "none"])
def test_it_waits_as_long_as_the_server_says(headroom, server, url, form):
    start = time.time()
    headers, least_s = {
        "seconds": ({"Retry-After": 1}, 1),
        "date": ({"Retry-After": formatdate(start + 2.5, usegmt=True)}, 1),
        "hub": ({"RateLimit": '"resolvers";r=0;t=1'}, 1),
        "none": ({}, 0.5),
    }[form]
    server.refusals = [(429, headers)]
    process = headroom.start("run", url, *QUICK, "--json")
    wait_until(lambda: len(server.requests) == 2)
    assert time.time() - start >= least_s
    assert json.loads(process.communicate()[0])["model"]["sha256"] == SHA256


@pytest.mark.parametrize(("wait", "requests", "advice"), [(0, 6, "later"), (3600, 1, "in 3600 s")])
def test_it_gives_up_on_a_server_that_stays_busy(headroom, server, url, wait, requests, advice):
    server.refusals = [(503, {"Retry-After": wait})] * 9
    assert f"503; try again {advice}" in headroom.refusal("run", url, code=3)
    assert len(server.requests) == requests


HUB_PATH = "/org/net/resolve/main/m.onnx"


@pytest.fixture
def hub(headroom, server, monkeypatch):
    server.files[HUB_PATH] = MODEL
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    return "hf://org/net/m.onnx"


@pytest.mark.parametrize(
    ("variables", "file", "sent"),
    [
        ({}, "home/.cache/huggingface/token", "Bearer stored"),
        ({"XDG_CACHE_HOME": "xdg"}, "xdg/huggingface/token", "Bearer stored"),
        ({"HF_HOME": "~/hf"}, "home/hf/token", "Bearer stored"),
        ({"HF_HOME": "hf", "HF_TOKEN_PATH": "secret"}, "secret", "Bearer stored"),
        ({"HF_HOME": "hf", "HF_TOKEN": "given"}, "hf/token", "Bearer given"),
        ({"HF_HOME": "hf", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}, "hf/token", None),
    ],
)
def test_the_stored_token_goes_to_the_hub_alone(
    headroom, server, hub, url, monkeypatch, variables, file, sent
):
    for name in ("HF_TOKEN_PATH", "HF_HOME", "XDG_CACHE_HOME", "SUDO_USER"):
        monkeypatch.delenv(name, raising=False)
    for name, value in (variables | {"HOME": str(Path("home").absolute())}).items():
        monkeypatch.setenv(name, value)
    write(file, "stored\r\n")
    assert "stored" not in json.dumps(headroom.quick(hub)["context"] | {"command": None})
    headroom.quick(url)
    *to_hub, elsewhere = (headers["Authorization"] for _, headers in server.requests)
    assert (set(to_hub), elsewhere) == ({sent}, None)


def test_the_stored_token_is_not_sent_over_a_network_in_the_clear(headroom, server, monkeypatch):
    write("no-token", "stored")
    # The test's server acts as the proxy, so the name is never looked up.
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("HF_ENDPOINT", "http://mirror.invalid")
    server.files["http://mirror.invalid" + HUB_PATH] = MODEL
    headroom.quick("hf://org/net/m.onnx")
    assert server.requests[0][1]["Authorization"] is None


@pytest.mark.parametrize("storage", ["lfs", "git"])
def test_a_download_is_checked_against_the_hubs_checksum(headroom, server, hub, storage):
    path = HUB_PATH
    if storage == "lfs":
        server.redirects[HUB_PATH] = server.url + (path := "/blob")
        server.headers[HUB_PATH] = {"X-Linked-Etag": f'"{SHA256}"'}
        server.headers[path] = {"ETag": f'"{"7" * 64}"'}
    else:
        name = hashlib.sha1(b"blob %d\0" % len(MODEL) + MODEL).hexdigest()
        server.headers[HUB_PATH] = {"ETag": f'"{name}"'}
    middle = len(MODEL) // 2
    server.files[path] = MODEL[:middle] + bytes([MODEL[middle] ^ 1]) + MODEL[middle + 1 :]
    assert "the hub's checksum" in headroom.refusal("run", hub, code=3)
    assert not cached()
    server.files[path] = MODEL
    assert headroom.quick(hub)["model"]["sha256"] == SHA256


PICTURE = next((DEMO / "images/coat").iterdir()).read_bytes()
NAMES = b"t-shirt\ntrouser\npullover\ndress\ncoat\nsandal\nshirt\nsneaker\nbag\nankle-boot\n"
CLASSIFY = (DEMO / "model.onnx", "--preset", "FashionMNIST")


def zipped(*names):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, PICTURE)
    return buffer.getvalue()


@pytest.mark.parametrize("kind", ["archive", "names"])
@pytest.mark.parametrize("damage", ["page", "pointer", "json", "cut", "empty"])
def test_a_bad_download_is_replaced_once_the_server_is_well(headroom, server, kind, damage):
    server.files |= {"/set.zip": zipped("coat/a.png", "bag/b.png"), "/names.txt": NAMES}
    path = "/set.zip" if kind == "archive" else "/names.txt"
    flags = (
        "--dataset",
        server.url + "/set.zip",
        "--set",
        f"model_wrapper.class_names_file={server.url}/names.txt",
    )
    good = server.files[path]
    server.files[path] = {
        "page": b"\n<!DOCTYPE html><title>Sign in</title>",
        "pointer": b"version https://git-lfs.github.com/spec/v1\n",
        "json": b'{"error": "quota"}',
        "cut": good[: len(good) // 3],
        "empty": b"",
    }[damage]
    headroom("run", *CLASSIFY, *flags, *QUICK, code=2)
    server.files[path] = good
    assert headroom.quick(*CLASSIFY, *flags)["quality"]["count"] == 2


def test_a_failure_costs_no_sound_download_and_needs_no_server(headroom, server, url):
    headroom("run", url, *QUICK, "--require", "timing.count>99", code=1)
    inode = cached()[0].stat().st_ino, cached()[0].stat().st_mtime_ns
    server.refusals = [(404, {})]
    for _ in range(3):
        headroom.quick(url)
    assert (cached()[0].stat().st_ino, cached()[0].stat().st_mtime_ns) == inode
    assert [bool(headers["Range"]) for _, headers in server.requests][:3] == [False, True, True]
    assert len(server.requests) <= 4


@pytest.mark.parametrize("saved_by", ["python", "linux", "windows"])
def test_zip_archives_with_accents(headroom, saved_by):
    # Python flags a name as UTF-8 only if it is not ASCII, so the others start from a stand-in.
    spelling = {"python": "é", "linux": "##", "windows": "#"}[saved_by]
    content = zipped(f"{spelling}charpe/caf{spelling}.png", "bag/b.png")
    accent = "é".encode("cp437" if saved_by == "windows" else "utf-8")
    for part in ("{}charpe/", "caf{}.png"):
        content = content.replace(
            part.format(spelling).encode(),
            accent.join(piece.encode() for piece in part.split("{}")),
        )
    names = write("names.txt", NAMES.replace(b"coat", "écharpe".encode()))
    flags = (
        "--dataset",
        write("set.zip", content),
        "--set",
        f"model_wrapper.class_names_file={names}",
    )
    predictions = headroom.quick(*CLASSIFY, *flags)["quality"]["predictions"]
    assert sorted(predictions["truth"]) == [4, 8]
    assert list(Path("cache/unpacked").glob("*/écharpe/café.png"))
