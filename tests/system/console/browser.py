"""The console in headless Chromium."""

from base64 import b64encode
from contextlib import contextmanager
from io import BytesIO

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.support.needs import program
from tests.support.servers import ADMIN, eventually

_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--enable-unsafe-swiftshader",  # WebGL without a graphics card
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
]
_TIMEOUT = 90_000

PHONE = (360, 640)


@contextmanager
def chromium():
    expect.set_options(timeout=_TIMEOUT)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=_FLAGS)


@contextmanager
def visit(browser, home, account=ADMIN, size=(980, 480), also="data:", **options):
    """Yield a page whose `goto` takes addresses such as "#/fleet". It is signed in.

    No script may fail, break the page's policy, or ask for anything outside `home` and `also`.
    """
    context = browser.new_context(
        base_url=home,
        viewport={"width": size[0], "height": size[1]},
        reduced_motion="reduce",
        **options,
    )
    context.set_default_timeout(_TIMEOUT)
    if account:
        login = {"Authorization": "Basic " + b64encode(":".join(account).encode()).decode()}
        assert context.request.post("api/session", headers=login).ok
    page, faults, asked = context.new_page(), [], []
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("request", lambda request: asked.append(request.url))
    try:
        yield page
    finally:
        context.close()
    assert [fault for fault in faults if "Failed to load resource" not in fault] == []
    assert [url for url in asked if not url.startswith((home, also, "blob:", "data:"))] == []


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def drawn(page):
    """Wait until the map has all its tiles."""
    expect(page.locator(".canvas")).to_have_attribute("aria-busy", "false")


def middle(page):
    box = page.locator(".canvas").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def expect_colour(page, wanted, around=(0, 0, 1, 1), within=3):
    """Of the pixel in the middle, or of any in a box: its left and top from there, and its size."""

    def is_wanted(pixel):
        return list(pixel) == pytest.approx(list(bytes.fromhex(wanted)), abs=within)

    def matches():
        (x, y), (left, top, width, height) = middle(page), around
        png = page.screenshot(clip={"x": x + left, "y": y + top, "width": width, "height": height})
        colours = Image.open(BytesIO(png)).convert("RGB").getcolors(width * height)
        assert any(is_wanted(pixel) for _, pixel in colours), colours[:9]
        return True

    eventually(matches)
