"""The viewer's server, and its page in a real browser."""

import base64
import http.client
import io
import itertools
import json
import re
import socket

import numpy as np
from PIL import Image
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By
from support.cameras import Camera
from support.cli import wait_until
from support.flows import (
    WIDTH,
    Running,
    depth,
    dot_of,
    finder,
    flow,
    level_of,
    lines,
    node,
    nodes_of,
    pattern,
    pictures,
    python,
    three_models,
)

TOKEN = "open-sesame"


class Viewer(Running):
    def __init__(self, headroom, *nodes, shown=("in",), **parameters):
        viewer = node("Viewer", "viewer", *shown, **{"port": 0} | parameters)
        super().__init__(headroom, flow(*nodes, viewer))
        self.port = int(self.says(r"open http://.*:(\d+)/")[1])
        self.url = f"http://127.0.0.1:{self.port}/"

    def ask(self, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("POST" if body else "GET", path, body, headers)
        response = connection.getresponse()
        response.body = response.read()
        return response

    def panel(self, index, after=-1):
        return json.loads(self.until(lambda: self.ask(f"/panel?index={index}&after={after}").body))


def test_a_result_comes_with_the_frame_that_it_belongs_to(headroom):
    viewer = Viewer(headroom, pictures(20, loop=True, rate=200), *three_models(), shown=["pose"])
    view = {"frame": -1}
    for _ in range(15):
        view = viewer.panel(1, view["frame"])
        pixels = np.array(Image.open(io.BytesIO(base64.b64decode(view["jpeg"]))), int)
        number = view["frame"] % 20
        assert abs(pixels[60, 120, 1] - level_of(number)) <= 2
        assert np.abs(np.array(view["objects"][0]["keypoints"][0][:2]) - dot_of(number)).max() < 1.5


def test_the_results_of_several_sources_get_all_the_room(headroom):
    sources = pattern(), pattern() | {"name": "back"}
    viewer = Viewer(headroom, *sources, finder("in", "back"), shown=["finder"])
    panels = json.loads(viewer.ask("/layout").body)["panels"]
    assert [panel["name"] for panel in panels] == ["finder/in", "finder/back"]


def test_it_answers_only_its_own_page_and_name(headroom):
    viewer = Viewer(headroom, pattern(), hosts=["robot.test"])
    for host in ("127.0.0.1", "localhost", "robot.test"):
        address = f"{host}:{viewer.port}"
        assert viewer.ask("/status", Host=address, Origin=f"http://{address}").status == 200
    for host in ("other.test", "127.0.0.1.other.test", ""):
        assert viewer.ask("/status", Host=host).status == 403
    for origin in ("http://other.test", "null", "http://127.0.0.1:1"):
        assert viewer.ask("/panel?index=0", Origin=origin).status == 403
    assert viewer.ask("/controls", "{}", Content_Type="text/plain").status == 415
    for body in ("{", "[]", '{"name": "in.gain", "value": "1"}'):
        assert viewer.ask("/controls", body, Content_Type="application/json").status == 400
    assert viewer.ask("/panel?index=7").status == 400
    assert "frame-ancestors 'none'" in viewer.ask("/").headers["Content-Security-Policy"]
    assert viewer.stop()["flow"]["stop_reason"] == "interrupted"


def test_with_a_token_it_shows_nothing_to_others(headroom):
    viewer = Viewer(headroom, pattern(), token=TOKEN)
    for path in ("/", "/status", "/layout", "/controls", "/panel?index=0", "/?token=open-sesamf"):
        assert viewer.ask(path).status == 401
        assert viewer.ask(path, Authorization="Bearer open").status == 401
    assert viewer.ask("/status", Authorization=f"Bearer {TOKEN}").status == 200
    assert TOKEN not in json.dumps(viewer.stop())


def test_a_port_that_is_taken_is_named(headroom):
    first = Viewer(headroom, pattern())
    file = flow(pattern(), node("Viewer", "viewer", "in", port=first.port))
    assert f"at the port {first.port}" in headroom.refusal("flow", file, code=3)


def test_browsers_that_never_read_hold_nothing_back(headroom):
    source = pattern(width=1280, height=720, realtime=False, preload=2, loop=True)
    viewer = Viewer(headroom, source, lines("in"))
    viewer.panel(0)
    request = b"GET /panel?index=0 HTTP/1.1\r\nHost: localhost\r\n\r\n"
    stuck = [socket.create_connection(("127.0.0.1", viewer.port)) for _ in range(5)]
    for connection in stuck:
        connection.sendall(request * 50)
    viewer.gives(2000)
    assert nodes_of(viewer.stop(code=130))["viewer"]["dropped"] == 0


def find(within, selector):
    return within.find_element(By.CSS_SELECTOR, selector)


def text_of(browser, selector):
    return (
        browser.execute_script("return document.querySelector(arguments[0])?.innerText", selector)
        or ""
    )


def drawn(browser, index):
    """A panel's caption and its canvas, of one moment and at the frame's size."""
    script = """const panel = document.querySelectorAll("#panels section")[arguments[0]];
        return [panel.querySelector(".about").textContent,
                panel.querySelector("canvas").toDataURL()]"""
    wait_until(
        lambda: re.match(r"frame", text_of(browser, f"section:nth-child({index + 1}) .about"))
    )
    caption, url = browser.execute_script(script, index)
    pixels = np.array(Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))), int)[..., :3]
    step = pixels.shape[1] // WIDTH
    return caption, pixels[::step, ::step]


def test_the_page_draws_each_overlay_on_its_frame_and_filters_them(headroom, browser):
    source = pictures(20, loop=True, rate=10)
    viewer = Viewer(headroom, source, *three_models(), shown=["finder", "pose", "depth"])
    browser.get(viewer.url)

    def is_tinted(x, y):
        return np.ptp(drawn(browser, 1)[1][y, x]) > 30

    assert drawn(browser, 1)[0].endswith("2 of 2 shown")
    assert [is_tinted(26, 48), is_tinted(92, 48), is_tinted(112, 18)] == [True, False, True]
    for _ in range(5):
        caption, pixels = drawn(browser, 2)
        number = int(caption.split()[1]) % 20
        assert abs(pixels[60, 120, 1] - level_of(number)) <= 2
        rows, columns = np.nonzero(pixels.min(2) > 190)
        assert np.abs(np.array([columns.mean(), rows.mean()]) - dot_of(number)).max() < 2.5
    assert np.ptp(drawn(browser, 3)[1], axis=2).max() > 60

    panel = find(browser, "#panels section:nth-child(2)")
    panel.find_element(By.XPATH, ".//label[.='cat']/input").click()
    assert drawn(browser, 1)[0].endswith("1 of 2 shown")
    assert [is_tinted(26, 48), is_tinted(112, 18)] == [True, False]
    find(panel, "input[type=range]").send_keys(Keys.END)
    assert drawn(browser, 1)[0].endswith("0 of 2 shown")
    assert not is_tinted(26, 48)

    wait_until(
        lambda: re.search(r"pose\s*[\d.]+ frames/s\s*after [\d.]+ .s", text_of(browser, "#nodes"))
    )
    assert "power unknown" in text_of(browser, "#device") or " W" in text_of(browser, "#device")
    assert "viewer: open http" in text_of(browser, "#log")
    assert browser.get_log("browser") == []
    viewer.stop()
    wait_until(lambda: "The flow has ended" in text_of(browser, "#state"))


def test_panels_fill_the_window_and_labels_keep_apart(headroom, browser):
    crowd = "[{'class': 'a', 'box': [20 + n, 20, 60, 30], 'track': n} for n in range(4)]"
    viewer = Viewer(headroom, pattern(), python(f"return {crowd}", "in"), shown=["own"])
    browser.set_window_size(1600, 900)
    browser.get(viewer.url)
    browser.execute_script("""CanvasRenderingContext2D.prototype.fillRect = (...box) =>
        (window.labels = [...(window.labels ?? []), box].slice(-4))""")
    labels = wait_until(lambda: browser.execute_script("return window.labels"))
    assert len(labels) == 4
    for (ax, ay, aw, ah), (bx, by, bw, bh) in itertools.combinations(labels, 2):
        assert min(ax + aw - bx, bx + bw - ax, ay + ah - by, by + bh - ay) < 1e-6
    assert browser.execute_script("return document.body.scrollHeight == innerHeight")
    assert find(browser, "#panels").size["height"] > 400


def test_the_page_asks_for_the_token_and_sets_a_control(headroom, browser, monkeypatch):
    camera = Camera(monkeypatch)
    viewer = Viewer(headroom, node("Camera", "in", device=camera.device), token=TOKEN)
    browser.get(viewer.url)
    find(browser, "input[name=token]").send_keys(TOKEN, Keys.ENTER)
    wait_until(
        lambda: (
            "in.brightness" in text_of(browser, "#controls") and "gives" in text_of(browser, "#log")
        )
    )
    assert TOKEN not in browser.current_url
    browser.execute_script(
        """const slider = document.getElementsByName("in.brightness")[0];
        slider.value = 64;
        slider.dispatchEvent(new Event("change"))"""
    )
    assert wait_until(camera.changes) == ["Brightness=64"]
    wait_until(lambda: "brightness is now 64" in text_of(browser, "#log"))


def test_names_stay_text_in_the_page(headroom, browser):
    name = "<img id=planted>"
    model = finder("in")
    model["parameters"]["model_wrapper"]["parameters"]["class_names"] = [name, "cat"]
    viewer = Viewer(headroom, pattern(), model, depth("in", name=name), shown=["finder", name])
    browser.get(viewer.url)
    wait_until(
        lambda: all(
            name in text_of(browser, part) for part in ("#nodes", ".filters:has([type=checkbox])")
        )
    )
    assert browser.execute_script("return document.getElementById('planted')") is None
