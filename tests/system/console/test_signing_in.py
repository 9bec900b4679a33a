"""Signing in and out, and the API page, which uses the same session."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.queries import TOWN
from tests.support.servers import ADMIN
from tests.system.console.browser import PHONE, drawn, press, visit

PASSWORD = "pass:wörd 密码"


@pytest.fixture(scope="module")
def central(shared_site):
    central = shared_site.central()
    central.client.import_version(TOWN.write(shared_site.folder / "town.osm"), "town", "v1")
    central.client.activate("town", "v1")
    return central


@pytest.fixture(scope="module")
def home(central):
    return central.url.removesuffix("api")


def sign_in(page, name, password):
    """By keyboard alone."""
    expect(page.get_by_label("User name")).to_be_focused()
    page.keyboard.type(name)
    page.keyboard.press("Tab")
    page.keyboard.insert_text(password)
    page.keyboard.press("Enter")


def watch_for_challenges(page):
    """Return a list of the addresses whose replies would make a browser ask for a password."""
    found = []
    page.on("response", lambda r: "www-authenticate" in r.headers and found.append(r.url))
    return found


def test_in_and_out_by_keyboard_on_a_phone(browser, central, home):
    central.client.add_user("a-rather-long-name", "reader", password=PASSWORD)
    with visit(browser, home, account=None, size=PHONE) as page:
        challenges = watch_for_challenges(page)
        page.goto("#/map?graph=town&version=v1")
        sign_in(page, "a-rather-long-name ", "wrong")
        expect(page.locator(".sign-in")).to_contain_text("The user name or the password is wrong")
        page.keyboard.insert_text(PASSWORD)  # over the wrong one
        with page.expect_response(re.compile(r"\.pbf")) as tile:
            page.keyboard.press("Enter")
        assert tile.value.ok
        drawn(page)
        assert "#/map?graph=town&version=v1" in page.url
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE[0]

        page.get_by_role("button", name="Sign out").press("Enter")
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
        assert "town" not in page.locator("body").inner_text()
        refused = page.context.request.get("api/events")
        assert (refused.status, refused.headers.get("www-authenticate")) == (401, None)
        assert challenges == []


def test_an_ended_session_leads_back_to_where_it_was(browser, central, home):
    token = central.client.add_token("admin", "laptop").secret
    with visit(browser, home, account=("", token)) as page:
        challenges = watch_for_challenges(page)
        with page.expect_response(re.compile("api/events")) as events:
            page.goto("#/versions?graph=town")
        assert events.value.ok
        press(page, "Upload a version")
        central.client.remove_token("admin", "laptop")
        expect(page.get_by_text("Your session has ended")).to_be_visible()
        sign_in(page, *ADMIN)
        expect(page.get_by_role("heading", name="Versions")).to_be_visible()
        assert challenges == []


def test_an_open_server_offers_to_sign_in(browser, site):
    home = site.central(anonymous_role="reader").url.removesuffix("api")
    with visit(browser, home, account=None) as page:
        page.goto("")
        press(page, "Sign in")
        press(page, "Go on without an account")
        expect(page.get_by_text("No graphs yet")).to_be_visible()
        press(page, "Sign in")
        sign_in(page, *ADMIN)
        expect(page.get_by_role("button", name="Upload a version")).to_be_visible()
        press(page, "Sign out")
        expect(page.get_by_text("No graphs yet")).to_be_visible()


def try_out(page, path):
    """Send a GET with the examples' values, by keyboard, and return the reply as it is shown."""
    block = page.locator(".opblock-get", has=page.locator(f'[data-path="{path}"]'))
    block.locator(".opblock-summary-control").press("Enter")
    for name in ("Try it out", "Execute"):
        block.get_by_role("button", name=name).press("Enter")
    return block.locator(".live-responses-table")


def test_the_api_page_leads_through_signing_in_and_cuts_long_replies(browser, central, home, towns):
    central.client.import_version(towns["v1"], "large", "v1")
    central.client.activate("large", "v1")
    account = "viewer", central.client.add_user("viewer", "reader", graphs=["large"])
    with visit(browser, home, account=None, size=PHONE) as page:
        page.goto("api/docs")
        sign_in(page, *account)
        expect(page.get_by_text("Graphium serves road graphs")).to_be_visible()
        expect(page.locator(".opblock-tag").first).to_contain_text("Status")
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE[0]
        expect(try_out(page, "/status")).to_contain_text('"graph": "large"')
        segments = try_out(page, "/segments/graphs/{graph}/versions/{version}")
        expect(segments).to_contain_text("This is only the start")
        assert len(segments.inner_text()) < 60_000 < len(central.read("large").text)
        expect(try_out(page, "/events")).to_contain_text("event: ready")


def test_the_log_and_the_root_lead_to_the_console(central, home):
    assert f"Open the console at {home}\n" in central.log.read_text()
    root = home.removesuffix("graphium/")
    reply = central.http.get(root, auth=None, follow_redirects=True)
    assert (reply.url, reply.status_code) == (home, 200)
    assert "Basic" in central.http.get("session", auth=None).headers["WWW-Authenticate"]
