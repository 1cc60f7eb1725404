"""The page in headless Chromium, served from this machine with and without isolation from other origins."""

import base64
import functools
import http.server
import io
import os
import shutil
import threading

import numpy as np
import pytest
from models import Model, floats, options
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import files

MARKUP = "<img src=x onerror=alert(1)>"

DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, type, text] of files)
    dataTransfer.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], name, { type }));
  document.dispatchEvent(new DragEvent("drop", { dataTransfer, cancelable: true }));
}"""


class Handler(http.server.SimpleHTTPRequestHandler):
    def end_headers(self):
        if self.server.isolates:
            self.send_header("Cross-Origin-Opener-Policy", "same-origin")
            self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
        super().end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(params=[False, True], ids=["plain", "isolated"])
def page(request, package):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=package))
    server.isolates = request.param
    threading.Thread(target=server.serve_forever, daemon=True).start()
    origin = f"http://127.0.0.1:{server.server_port}/"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests = []
        page.on("request", requests.append)
        page.goto(origin + "page/")
        page.has_threads = request.param and len(os.sched_getaffinity(0)) > 1
        yield page
        assert all(each.method == "GET" and each.url.startswith(origin) and "?" not in each.url for each in requests)
    server.shutdown()


def drop(page, *dropped):
    page.evaluate(DROP, [[name, kind, base64.b64encode(contents).decode()] for name, kind, contents in dropped])


def mean_colour():
    model = Model()
    x = model.input(floats(1, 8, 8, 3))
    mean = model.add("MEAN", [x, np.int32([1, 2])], options("Reducer"), [model.tensor(shape=(1, 3))])
    return files.finish(model, mean, **{MARKUP: mean})


def photo(colour):
    Image.new("RGB", (40, 30), colour).save(contents := io.BytesIO(), "PNG")
    return contents.getvalue()


def test_it_classifies_a_dropped_photo_and_shows_names_as_text(page):
    labels = f"red\r\n{MARKUP}\r\nblue\r\n".encode("utf-16")
    drop(
        page,
        ("m.tflite", "", mean_colour()),
        ("p.png", "image/png", photo((51, 255, 0))),
        ("l.txt", "text/plain", labels),
    )
    expect(page.locator("#status")).to_contain_text("Choose the range", timeout=60000)
    page.select_option("#scaling", "unit")
    expect(page.locator("#status")).to_contain_text("threads." if page.has_threads else "on 1 thread.", timeout=60000)
    cells = page.locator("#results td").all_text_contents()
    assert cells == [f"{MARKUP} [1, 3]", "", MARKUP, "1.0000", "red", "0.2000", "blue", "0.0000"]
    assert page.locator("img").count() == 0

    drop(page, ("p.png", "image/png", b"no picture"))
    expect(page.locator("#status")).to_contain_text("p.png is not a picture")
    drop(page, ("m.tflite", "", files.dense()))
    expect(page.locator("#status")).to_contain_text("does not take one image", timeout=60000)
    drop(page, ("m.tflite", "", mean_colour()[:100]))
    expect(page.locator("#status")).to_contain_text("damaged", timeout=60000)
    assert page.locator("#results td").count() == 0
