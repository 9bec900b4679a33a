"""The screens Fleet and Versions, as operators and readers use them."""

import shlex

import pytest
from playwright.sync_api import expect
from pydantic import ValidationError

from central_server.settings import CentralSettings
from tests.support.maps import Map
from tests.system.console.browser import press, visit

DRAWING = """
    A---B---C
        |   |
        D---E
"""
WAYS = {"ABC": "highway=primary", "BD": "maxspeed=<b>fast</b>", "DE": "", "CE": ""}
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def server(shared_site):
    return shared_site.central()


@pytest.fixture(scope="module")
def home(server):
    return server.url.removesuffix("api")


@pytest.fixture(scope="module")
def files(shared_site):
    ways = {"whole": WAYS, "cut": {"ABC": WAYS["ABC"]}}
    return {
        name: Map(DRAWING, some).write(shared_site.folder / f"{name}.osm")
        for name, some in ways.items()
    }


def confirm(page, name):
    press(page.get_by_role("dialog"), name)


def upload(page, path, version, graph=None):
    press(page, "Upload a version")
    page.get_by_label("Files").set_input_files(path)
    page.get_by_role("textbox", name="Version").fill(version)
    page.get_by_label("Description").fill(MARKUP)
    if graph:
        page.get_by_role("textbox", name="Graph").fill(graph)
        expect(page.get_by_text(f"This makes a new graph named {graph}")).to_be_visible()
    confirm(page, "Make the graph and upload" if graph else "Upload")


def entry(page, version):
    return page.locator(f".entry[data-key={version}]")


def test_from_an_empty_server_to_a_forced_version_and_back(browser, server, home, files, tmp_path):
    (tmp_path / "bad.osm").write_text("not a map")
    with visit(browser, home) as page:
        page.goto("")
        expect(page.get_by_text("Import your first graph")).to_be_visible()
        upload(page, tmp_path / "bad.osm", "v1", graph="town")
        expect(page.get_by_role("dialog").locator(".notice.bad")).to_contain_text("bad.osm")
        page.get_by_label("Files").set_input_files(files["whole"])
        confirm(page, "Make the graph and upload")

        expect(entry(page, "v1")).to_contain_text("Imported")
        expect(page.locator(".version")).to_contain_text(MARKUP)
        expect(page.locator(".report")).to_contain_text("maxspeed=<b>fast</b>")
        expect(page.get_by_role("row", name="primary")).to_contain_text("0.9")
        press(page, "Activate")
        confirm(page, "Cancel")
        assert server.current("town") == 404
        press(page, "Activate")
        confirm(page, "Activate")
        expect(entry(page, "v1")).to_contain_text("Current")

        upload(page, files["cut"], "v2")
        expect(entry(page, "v2")).to_contain_text("checks failed")
        press(page, "Activate")
        expect(page.get_by_role("dialog")).to_contain_text("length-lost")
        confirm(page, "Activate")
        refusal = page.get_by_role("dialog", name="v2 fails its checks")
        expect(refusal).to_contain_text("length-lost")
        expect(refusal.get_by_role("button", name="Cancel")).to_be_focused()
        assert server.current("town") == "v1"
        press(refusal, "Activate anyway")
        expect(entry(page, "v2")).to_contain_text("Current")
        expect(page.locator(".version")).to_contain_text("Checks against v1")
        expect(page.locator(".version")).to_contain_text("Published by force: length-lost")
        expect(entry(page, "v2")).to_contain_text("checks failed")
        assert "force" in [each.action for each in server.client.audit("town")]

        press(page, "Roll back to v1")
        confirm(page, "Roll back")
        expect(entry(page, "v1")).to_contain_text("Current")
        expect(page.locator("main :focus")).to_have_count(1)
        expect(entry(page, "v2")).to_contain_text("checks failed")
        press(page, "Activate")
        expect(page.get_by_role("dialog")).to_contain_text("and was published by force")
        confirm(page, "Cancel")
        press(page, "Delete")
        confirm(page, "Delete")
        expect(entry(page, "v2")).to_contain_text("Deleted")

        press(page, "Upload a version")
        name = page.get_by_role("textbox", name="Version")
        name.fill("v 3")
        assert "only the letters" in name.evaluate("input => input.validationMessage")
        confirm(page, "Cancel")
        server.client.import_version(files["cut"], "a_slip", "v1")
        page.goto("")
        expect(page.get_by_label("Graph")).to_have_value("town")
    assert server.current("town") == "v1"


def test_a_rollout_is_shown_as_it_goes(browser, shared_site, server, home, files, graph, tmp_path):
    go = tmp_path / "go"
    script = f"""
        while [ ! -e {go} ]; do sleep 0.1; done
        [ $GRAPHIUM_VERSION = v1 ] || {{ echo '{MARKUP}'; exit 3; }}"""
    hook = f"sh -c {shlex.quote(script)}"
    (north,) = shared_site.satellites("north", graph=graph, group="edge", stage_hook=hook)
    for version in ("v1", "v2"):
        server.client.import_version(files["whole"], graph, version)

    with visit(browser, home) as page:
        page.goto(f"#/versions?graph={graph}&version=v1")
        press(page, "Activate")
        page.get_by_label("Where").select_option("edge")
        confirm(page, "Activate")
        page.get_by_role("link", name="Fleet").click()
        row = page.get_by_role("row", name="north")
        expect(page.locator(".rollout")).to_contain_text("Activating v1 in edge")
        expect(row).to_contain_text("v1: running the stage hook")
        expect(row.get_by_role("progressbar")).to_be_visible()
        evict = row.get_by_role("button", name="Evict north")
        evict.focus()
        go.touch()
        expect(row).to_contain_text("Serving")
        expect(page.locator("#toasts")).to_contain_text("Version v1 is current in edge")
        expect(evict).to_be_focused()
        assert north.current(graph) == "v1"

        page.goto(f"#/versions?graph={graph}&version=v2")
        press(page, "Publish")
        confirm(page, "Publish")
        expect(entry(page, "v2")).to_contain_text("Publishing failed")
        page.go_back()
        expect(row).to_contain_text("Failing")
        expect(row.locator("pre")).to_have_text(MARKUP)

        north.kill()
        server.client.import_version(files["whole"], graph, "v3")
        server.http.put(f"metadata/graphs/{graph}/versions/v3/state/ACTIVE?wait=false")
        press(page, "Stop")
        confirm(page, "Stop")
        expect(page.get_by_text("admin cancelled it")).to_be_visible()
        evict.focus()
        for key in ("Enter", "Tab", "Enter"):
            page.keyboard.press(key)
        expect(page.get_by_text("It has no members.")).to_be_visible()


def test_a_reader_on_a_phone_gets_no_actions(browser, server, home, files, graph):
    for version in ("v1", "v2"):
        server.client.import_version(files["whole"], graph, version * 50)
        server.client.activate(graph, version * 50)
    server.client.create_view(f"{graph}_main", graph, where="frc = 2")
    reader = "reader", server.client.add_user("reader", "reader", graphs=[graph])
    guest = "guest", server.client.add_user("guest", "operator", graphs=[f"{graph}_main"])

    for account, fleet in ((reader, "No satellite"), (guest, "A view has no fleet")):
        with visit(browser, home, account, size=(340, 600)) as page:
            for screen, text in (("fleet", fleet), ("versions", "Skipped or not understood")):
                page.goto(f"#/{screen}")
                expect(page.get_by_text(text)).to_be_visible()
                expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)
                assert page.evaluate("document.documentElement.scrollWidth") == 340
            expect(entry(page, "v2" * 50)).to_contain_text("Current")
            page.goto("#/fleet?graph=elsewhere")
            expect(page.get_by_text("There is no graph elsewhere")).to_be_visible()


def test_a_lost_connection_is_told_until_it_is_back(browser, home):
    with visit(browser, home) as page:
        page.goto("")
        expect(page.locator(".account")).to_contain_text("admin")
        page.context.set_offline(True)
        expect(page.get_by_role("alert")).to_contain_text("The central cannot be reached")
        page.context.set_offline(False)
        expect(page.get_by_role("alert")).to_be_hidden()


def test_the_pages_need_no_account_and_nothing_else_is_served(server, home):
    assert server.http.get(home, auth=None).status_code == 200
    policy = server.http.get(home).headers["Content-Security-Policy"]
    assert "default-src 'none'; script-src 'self';" in policy
    assert "unsafe" not in policy
    assert server.http.get(home[:-1], follow_redirects=True).url == home
    for path in ("%2e%2e/pages.py", "js", "%00", "x" * 5000, "%2fetc%2fpasswd"):
        assert server.http.get(home + path, auth=None).status_code == 404, path
    assert '<a href="../">Console</a>' in server.http.get("docs").text
    assert server.http.post(home).status_code == 404
    assert set(server.http.get("session").json()["account"]) == {"name", "role", "graphs"}


@pytest.mark.parametrize(
    "template",
    [
        "/{z}/{x}/{y}.png",
        "https://a.example/style.json",
        "https://a.example; script-src */{z}{x}{y}",
    ],
)
def test_a_base_map_must_be_an_address_of_tiles(template, tmp_path):
    with pytest.raises(ValidationError, match="give the tiles' address"):
        CentralSettings(data=tmp_path, base_map=template)
