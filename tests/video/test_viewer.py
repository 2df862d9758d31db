import base64
import contextlib
import json
import shutil
import tempfile
import threading

import cv2
import numpy as np
import pytest

import gi_features as gi
from gi_features.view import uploads
from gi_features.view.classification import ClassifierView
from gi_features.view.pictures import overlay
from tests.video.scenes import MARKUP, clip, scene

server = pytest.importorskip("gi_features.view.server", exc_type=ModuleNotFoundError)

DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def png(label):
    return cv2.imencode(".png", scene(label)[..., ::-1])[1].tobytes()


@pytest.fixture
def app(model):
    return server.make_app(ClassifierView(model), MARKUP)


def analyse(app, name, content):
    with app.test_client().post("/analyse", query_string={"name": name}, data=content) as response:
        return [json.loads(line) for line in response.text.splitlines()]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "other.invalid"}, 400),
        ({"Host": "localhost.other.invalid"}, 400),
        ({"Origin": "http://other.invalid"}, 403),
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_its_own_page_is_answered(app, headers, status):
    for method, path in [("GET", "/"), ("GET", "/model"), ("POST", "/analyse")]:
        with app.test_client().open(path, method=method, headers=headers) as response:
            assert response.status_code == status
            assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_a_large_upload_is_refused(app):
    app.config["MAX_CONTENT_LENGTH"] = 100
    assert app.test_client().post("/analyse", data=png("red")).status_code == 413


def test_the_mask_lies_on_the_uncropped_frame(app):
    frame, _ = analyse(app, "a.png", png("red"))
    content = base64.b64decode(frame["overlays"][0]["picture"].partition(",")[2])
    tinted = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)[..., 3] > 0
    lit = scene("red").any(axis=2)
    assert tinted[~lit].mean() > 0.95 and tinted[lit].mean() < 0.3


def test_a_long_clip_is_sampled_evenly_and_not_kept(app, tmp_path, monkeypatch):
    content = clip(tmp_path / "a.mkv", ["red"] * 10).read_bytes()
    monkeypatch.setattr(uploads, "MOST_FRAMES", 4)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    first, *frames, last = analyse(app, "a.MKV", content)
    assert (first["expected"], last["kind"]) == (4, "done")
    assert [frame["seconds"] for frame in frames] == [0, 0.12, 0.24, 0.36]
    assert analyse(app, "b.mkv", b"words")[-1]["error"].startswith("b.mkv: not a readable video")
    assert [file.name for file in tmp_path.iterdir()] == ["a.mkv"]


def test_it_listens_on_loopback_and_explains_a_taken_port(app):
    with server.listen(app) as first:
        assert first.socket.getsockname()[0] == "127.0.0.1"
        with pytest.raises(gi.InputError, match="choose another --port"):
            server.listen(app, first.port)


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@contextlib.contextmanager
def opened(browser, app):
    """Serve and open the page; it may raise no error and ask no other address."""
    with server.listen(app) as running, browser.new_page() as page:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        address, faults, requested = f"http://127.0.0.1:{running.port}/", [], []
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda one: one.type == "error" and faults.append(one.text))
        page.on("request", lambda request: requested.append(request.url))
        try:
            page.goto(address)
            page.wait_for_selector("#file:enabled")
            yield page
        finally:
            running.shutdown()
    assert not faults
    assert all(url.startswith((address, "data:")) for url in requested)


def drop(page, name, content):
    page.evaluate(DROP, [name, list(content)])
    page.wait_for_selector("body[aria-busy=false]")


def test_images_in_the_browser(browser, app, model):
    with opened(browser, app) as page:
        drop(page, MARKUP + ".png", png(MARKUP))
        assert page.title() == page.inner_text("#headline") == MARKUP
        assert page.inner_text("#status") == MARKUP + ".png"
        assert page.locator("img").count() == 2  # the frame and its mask; no markup took effect
        pairs = zip(model.predict_proba(scene(MARKUP))[0], model.thresholds_, strict=True)
        expected = [text for p, limit in pairs for text in (f"{p:.3f}", f"| {limit:.3f}")]
        assert page.locator("#classes .number").all_inner_texts() == expected
        assert set(page.locator("#drivers th").all_inner_texts()) == set(model.plan.descriptors)
        page.get_by_role("button", name="red").click()
        assert page.inner_text("#drivers-title") == "What drove red"
        page.uncheck("#show-overlays")
        assert page.is_hidden("#overlays img")

        drop(page, "half.png", png("red")[:900])
        assert page.inner_text("#error").startswith("half.png: ") and page.is_hidden("#result")
        drop(page, "black.png", png(None))
        assert page.inner_text("#headline") == "No tissue" and page.is_hidden("#error")


def test_a_clip_in_the_browser(browser, app, tmp_path):
    video = clip(tmp_path / "a.mkv", ["red", "red", "yellow"], [0, 40, 500])
    with opened(browser, app) as page:
        page.set_input_files("#file", video)
        page.wait_for_selector("body[aria-busy=false]")
        assert page.inner_text("#status") == "a.mkv: 3 of 3 frames"
        page.click("#play")
        page.wait_for_selector("#headline:text-is('yellow')")
        assert page.inner_text("#time") == "frame 2, 0.50 s"
        page.click("#timeline", position={"x": 100, "y": 5})
        assert page.inner_text("#time") == "frame 1, 0.04 s"


def test_a_model_that_gives_only_a_mask(browser):
    class MaskView:
        def summary(self):
            return {}

        def explain(self, rgb):
            layer = overlay("Polyp", rgb.any(axis=2), (0, 255, 0))
            return {"headline": "1 polyp", "note": "", "overlays": [layer]}

    with opened(browser, server.make_app(MaskView(), "masks")) as page:
        drop(page, "a.png", png("red"))
        assert page.is_visible("#overlays img") and page.is_hidden("#charts")
