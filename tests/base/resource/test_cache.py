import os
import signal
import time
from pathlib import Path

import pytest
from support.cli import DEMO, QUICK, wait_for_samples, write

MODEL = (DEMO / "model.onnx").read_bytes()
DAY_S = 86400


@pytest.fixture
def urls(server):
    server.files |= {f"/{name}.onnx": MODEL for name in "abcd"}
    return {name: f"{server.url}/{name}.onnx" for name in "abcd"}


def downloads():
    return "".join(sorted(path.stem for path in Path("cache/downloads").glob("*/*")))


def limit_to(monkeypatch, models):
    monkeypatch.setenv("HEADROOM_CACHE_LIMIT", f"{models * len(MODEL) / 1e3} kB")


def plant(path, days_old, size=1000):
    """Writes a file as the last release would have left it, with no note of its use."""
    file = write(Path("cache") / path, bytes(size))
    for each in (file, *list(file.parents)[:-3]):
        os.utime(each, (time.time() - days_old * DAY_S,) * 2)
    return file


def names(entries):
    return [f"{entry['kind']}/{entry['name']}" for entry in entries]


def test_the_least_recently_used_entry_is_evicted(headroom, urls, monkeypatch):
    limit_to(monkeypatch, 2.5)
    for name in "aba":
        headroom.quick(urls[name])
    assert "Evicted" in headroom("run", urls["c"], *QUICK, "--json").stderr
    assert downloads() == "ac"
    cache = headroom.record("cache")["cache"]
    assert [entry["content"] for entry in cache["entries"]] == ["c.onnx", "a.onnx"]
    assert cache["size_mb"] == pytest.approx(2 * len(MODEL) / 1e6, rel=0.01)
    assert "c.onnx" in headroom("cache").stdout


def test_what_a_running_headroom_uses_stays_until_it_ends_however_it_ends(
    headroom, urls, monkeypatch, tmp_path
):
    limit_to(monkeypatch, 0)
    running = headroom.start("run", urls["a"], "--duration", 600, "--json")
    wait_for_samples(running)
    (tmp_path / "locks").mkdir()
    monkeypatch.setenv("HEADROOM_LOCK_DIR", str(tmp_path / "locks"))
    for name in "bc":
        headroom.quick(urls[name])
    assert downloads() == "ac"
    assert [entry["in_use"] for entry in headroom.record("cache", "prune")["cache"]["entries"]] == [
        True
    ]
    running.send_signal(signal.SIGKILL)
    running.wait()
    headroom("cache", "prune")
    assert downloads() == ""


HASH = "0123456789abcdef01234567"
RELEASED = [
    f"unpacked/{HASH}/images/a.png",
    f"optimized/{HASH}/model/model.engine",
    f"compiled/{HASH}/main/engine",
    f"logs/ONNXCompiler-{HASH}.log",
    f"partial/{HASH}",
    "partial/.headroom-Ab3dEf/entry/model.onnx",
    "environments/torch-0123456789ab/lib/torch.so",
    "environments/torch-0123456789ab.log",
]
KEPT = [f"ceilings/{HASH}.json", f"searches/{HASH}/trial.json", f"power-modes/{HASH}"]
USERS = ["notes.txt", "photos/cat.png", f"photos/{HASH}", "downloads/film.mp4", "logs/app.log"]
USERS += ["environments/mine/bin/python", "builds/firmware-2/image", "received/files/letter"]


@pytest.mark.parametrize("by", ["prune", "eviction"])
def test_every_kind_goes_but_measurements_and_the_users_own_files(headroom, urls, monkeypatch, by):
    for path in RELEASED + KEPT + USERS:
        plant(path, days_old=3)
    outside = write("outside/file", "mine")
    Path(f"cache/unpacked/{HASH}/link").symlink_to(outside.parent.absolute())
    # A model of the user's that lies in the cache's folder does not become Headroom's by its use.
    headroom.quick(write("cache/models/own.onnx", MODEL))
    if by == "prune":
        headroom("cache", "prune")
    else:
        limit_to(monkeypatch, 0)
        headroom.quick(urls["a"])
    assert [
        path for path in RELEASED + KEPT + USERS if Path("cache", path).exists()
    ] == KEPT + USERS
    assert outside.exists()
    assert Path("cache/models/own.onnx").exists()


def test_prune_takes_names_a_size_and_an_age(headroom):
    for days in range(1, 6):
        plant(f"optimized/{HASH[:-1]}{days}/model", days_old=10 * days)
    plant(f"ceilings/{HASH}.json", days_old=99, size=10)

    def removed(*arguments):
        return [
            name[-1]
            for name in names(headroom.record("cache", "prune", *arguments)["cache"]["removed"])
        ]

    assert removed("--older-than", 45) == ["5"]
    assert removed("--keep", "2.5kB") == ["4", "3"]
    assert removed(f"optimized/{HASH[:-1]}1") == ["1"]
    assert removed("ceilings") == ["7"]
    assert names(headroom.record("cache")["cache"]["entries"]) == [f"optimized/{HASH[:-1]}2"]


def test_the_limit(headroom, monkeypatch):
    disk = os.statvfs(".")
    expected = min(disk.f_blocks * disk.f_frsize / 4e6, 100_000)
    assert headroom.record("cache")["cache"]["limit_mb"] == pytest.approx(expected)
    assert not Path("cache").exists()
    for text, megabytes in {
        "20GB": 20e3,
        " 1.5 gib": 1.5 * 2**30 / 1e6,
        "500M": 500,
        "None": None,
    }.items():
        monkeypatch.setenv("HEADROOM_CACHE_LIMIT", text)
        assert headroom.record("cache")["cache"]["limit_mb"] == pytest.approx(megabytes)
    file = plant(RELEASED[0], days_old=1)
    for text in ("20", "1,5GB", "-1GB", "lots"):
        monkeypatch.setenv("HEADROOM_CACHE_LIMIT", text)
        assert "HEADROOM_CACHE_LIMIT takes a size" in headroom.refusal("cache", "prune")
    assert file.exists()


@pytest.mark.parametrize(
    "arguments",
    [("prune", "nothing"), ("prune", ""), ("prune", "--keep", "5"), ("--keep", "5GB"), ("clean",)],
)
def test_a_mistaken_command_removes_nothing(headroom, arguments):
    file = plant(RELEASED[0], days_old=1)
    headroom.refusal("cache", *arguments)
    assert file.exists()
